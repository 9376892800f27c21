#!/usr/bin/env python3
"""The same as `searchbot search`."""

import sys

try:
    from searchbot.cli import main
except ModuleNotFoundError:
    sys.exit("Searchbot is not installed for this Python. Run scripts/quickstart, then `. .venv/bin/activate`.")

main(["search", *sys.argv[1:]])
