"""The same as `tf-caps doctor`."""

import sys

from tf_caps.cli import main

if __name__ == "__main__":
    sys.exit(main(["doctor", *sys.argv[1:]]))
