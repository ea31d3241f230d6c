"""`python -m shapesym`."""

import sys

from shapesym.cli import main

if __name__ == "__main__":
    sys.exit(main())
