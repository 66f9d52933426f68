"""The same as `tf-caps edit`."""

import sys

from tf_caps.cli import main

if __name__ == "__main__":
    sys.exit(main(["edit", *sys.argv[1:]]))
