"""``python -m conformance``: ``nanni conformance`` from a checkout, with nothing installed."""

import sys

from nanni_port.cli import main

if __name__ == "__main__":
    sys.exit(main(["conformance", *sys.argv[1:]]))
