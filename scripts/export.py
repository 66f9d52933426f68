"""The same as `tf-caps export`."""

import sys

from tf_caps.cli import main

if __name__ == "__main__":
    sys.exit(main(["export", *sys.argv[1:]]))
