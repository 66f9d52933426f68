"""The same as `tf-caps visualize`."""

import sys

from tf_caps.cli import main

if __name__ == "__main__":
    sys.exit(main(["visualize", *sys.argv[1:]]))
