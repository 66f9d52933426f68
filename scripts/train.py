"""The same as `tf-caps train`."""

import sys

from tf_caps.cli import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
