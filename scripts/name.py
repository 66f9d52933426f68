"""The same as `tf-caps name`."""

import sys

from tf_caps.cli import main

if __name__ == "__main__":
    sys.exit(main(["name", *sys.argv[1:]]))
