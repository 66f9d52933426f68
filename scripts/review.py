"""The same as `tf-caps review`."""

import sys

from tf_caps.cli import main

if __name__ == "__main__":
    sys.exit(main(["review", *sys.argv[1:]]))
