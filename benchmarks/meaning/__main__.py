"""python -m benchmarks.meaning scan [--size N] | model QUESTIONS SITE... [--model NAME] [--size N]"""

import argparse
from pathlib import Path

from benchmarks.meaning import model, scan
from indexer.config import Meaning


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("scan").add_argument("--size", type=int, default=1_000_000, help="passages")
    of_model = commands.add_parser("model")
    of_model.add_argument("questions", type=Path, help="lines of a site, a question and its answers, with tabs between")
    of_model.add_argument("sites", type=Path, nargs="+", help="folders of HTML, named as in the questions")
    of_model.add_argument("--model", default=Meaning().model)
    of_model.add_argument("--size", type=int, default=2500, help="passages of each site")
    options = parser.parse_args()
    if options.command == "scan":
        scan.run(options.size)
    else:
        model.run(options.model, options.questions, options.sites, options.size)


if __name__ == "__main__":
    main()
