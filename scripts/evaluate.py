"""The same as `tf-caps evaluate`."""

import sys

from tf_caps.cli import main

if __name__ == "__main__":
    sys.exit(main(["evaluate", *sys.argv[1:]]))
