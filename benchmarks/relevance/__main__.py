"""python -m benchmarks.relevance FOLDER[=SITE]... --work DIR [--deny RE] [--questions TSV] [--ablate]"""

import argparse
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from functools import partial
from pathlib import Path

import ir_measures

from benchmarks.relevance.judged import Collection, Run
from benchmarks.relevance.peers import bm25s_run, tantivy_run
from benchmarks.relevance.questions import question_sets
from indexer.config import Ranking

System = Callable[[Collection], Run]


def mean(measure: str, collection: Collection, run: Run) -> float:
    """A query with no hits scores 0."""
    judged = collection.judgements()
    scores = ir_measures.iter_calc([ir_measures.parse_measure(measure)], judged, dict(run))
    return float(sum(each.value for each in scores) / len(judged))


def print_table(measure: str, collections: Sequence[Collection], systems: Mapping[str, System]) -> None:
    print(f"| {measure} | {' | '.join(each.folder.name for each in collections)} |")
    print(f"|{' --- |' * (1 + len(collections))}")
    for name, system in systems.items():
        scores = (f"{mean(measure, each, system(each)):.3f}" for each in collections)
        print(f"| {name} | {' | '.join(scores)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+", help="a folder in BEIR's layout; with =SITE, that folder is crawled")
    parser.add_argument("--work", type=Path, required=True, help="indexes are kept here and reused")
    parser.add_argument("--deny", help="URLs not to crawl")
    parser.add_argument("--questions", type=Path, help="visitors' questions about the sites, for a table of MRR@10")
    parser.add_argument("--ablate", action="store_true", help="also leave out each signal in turn")
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    collections = []
    for folder, _, site in (each.partition("=") for each in options.sets):
        collections.append(Collection(Path(folder), Path(site) if site else None, options.work / Path(folder).name))
        if not (collections[-1].data / "index").exists():
            collections[-1].build(options.deny)

    systems: dict[str, System] = {
        "tantivy-py": lambda each: tantivy_run(each.documents(), each.queries()),
        "bm25s": lambda each: bm25s_run(each.documents(), each.queries()),
        "Searchbot, `bm25`": partial(Collection.run, model="bm25"),
        "Searchbot, default": Collection.run,
    }
    signals = [field.name for field in fields(Ranking) if field.name != "prefer"] if options.ablate else []
    systems |= {f"without `{signal}`": partial(Collection.run, without=signal) for signal in signals}
    if options.questions:
        print_table("MRR@10", list(question_sets(options.questions, collections, options.work)), systems)
        print()
    print_table("nDCG@10", collections, systems)


if __name__ == "__main__":
    main()
