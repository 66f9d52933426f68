"""The same as `tf-caps predict`."""

import sys

from tf_caps.cli import main

if __name__ == "__main__":
    sys.exit(main(["predict", *sys.argv[1:]]))
