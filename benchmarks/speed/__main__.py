"""Searchbot against tantivy-py on one corpus: building, updating, size and queries."""

import argparse
from importlib.metadata import version
from pathlib import Path

from benchmarks.speed import building, corpora
from benchmarks.speed.building import Bench

MEASURES = ("build", "change", "one-shot", "top", "search", "replaced")
_QUERY_MEASURES = {"one-shot", "top", "search", "replaced"}


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    parser.add_argument("corpus", type=Path, help='JSON Lines of {"_id", "text"}, or a folder of pages')
    parser.add_argument("--work", type=Path, required=True, help="holds the indexes; only `build` makes them anew")
    parser.add_argument("--queries", type=Path, nargs="+", default=[], metavar="FILE", help="one query a line")
    parser.add_argument("--chinese", action="store_true", help="cut the peer's text by rjieba; sample the queries")
    parser.add_argument("--measures", nargs="+", choices=MEASURES, default=MEASURES)
    parser.add_argument("--scales", type=int, nargs="+", default=[1], metavar="N", help="copies of the corpus")
    parser.add_argument("--rounds", type=int, default=3, help="of which the best counts")
    options = parser.parse_args()
    for path in options.corpus, *options.queries:
        if not path.exists():
            parser.error(f"there is no {path}")
    if _QUERY_MEASURES & set(options.measures) and not (options.queries or options.chinese):
        parser.error("the query measures need --queries or --chinese")
    return options


def _bench(options: argparse.Namespace, scale: int) -> Bench:
    return Bench(options.work / f"{options.corpus.stem}-{scale}x", options.chinese)


def _measure_queries(bench: Bench, options: argparse.Namespace) -> None:
    from benchmarks.speed import querying

    queries = corpora.read_queries(options.queries) or corpora.chinese_queries(bench.corpus)
    if "one-shot" in options.measures:
        querying.report_one_shot(bench, queries)
    if "top" in options.measures:
        querying.report_top(bench, queries, options.rounds)
    if "search" in options.measures:
        querying.report_search(bench, queries, options.rounds)
    if "replaced" in options.measures:
        querying.report_replaced(bench, queries, options.rounds)


def main() -> None:
    options = _options()
    benches = {scale: _bench(options, scale) for scale in options.scales}
    for scale, bench in benches.items():  # all before any query, while this process is small
        bench.folder.mkdir(parents=True, exist_ok=True)
        if not bench.corpus.exists():
            corpora.prepare(options.corpus, bench.corpus, scale)
        if "build" in options.measures or not bench.record.exists():
            building.build(bench, options.rounds if "build" in options.measures else 1)
    for bench in benches.values():
        print(f"\n| {bench.folder.name} | Searchbot | tantivy-py {version('tantivy')} | Ratio |\n{'| --- ' * 4}|")
        if "build" in options.measures:
            building.report_build(bench, _bench(options, 1))
        if "change" in options.measures:
            building.report_change(bench)
        if _QUERY_MEASURES & set(options.measures):
            _measure_queries(bench, options)


if __name__ == "__main__":
    main()
