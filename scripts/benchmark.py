"""The same as `tf-caps benchmark`."""

import sys

from tf_caps.cli import main

if __name__ == "__main__":
    sys.exit(main(["benchmark", *sys.argv[1:]]))
