"""python -m benchmarks.relevance FOLDER[=SITE]... --work DIR [--deny RE] [--questions TSV]... [--meaning] [--ablate]"""

import argparse
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from functools import partial
from pathlib import Path

import ir_measures

from benchmarks.relevance.judged import Collection, Run, searchbot
from benchmarks.relevance.links import count_links
from benchmarks.relevance.peers import bm25s_run, tantivy_run
from benchmarks.relevance.products import products
from benchmarks.relevance.questions import QuestionSet, question_sets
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


def print_counts(sets: Sequence[QuestionSet], meanings: Sequence[bool]) -> None:
    """Where the links to right pages land; or, of questions with no answer, how many find nothing."""
    for collection, answers in sets:
        for meaning in meanings:
            counts: Counter[str] = Counter(questions=len(answers))
            for question, paths in answers.items():
                hits = collection.hits(question, meaning)
                counts["with no hits"] += not hits
                counts.update(count_links(collection.site, hits, paths) if collection.site and paths else {})
            figures = ", ".join(f"{name} {count}" for name, count in counts.items())
            print(f"{collection.folder.name}, {'with meaning' if meaning else 'by words'}: {figures}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+", help="a folder in BEIR's layout; with =SITE, that folder is crawled")
    parser.add_argument("--work", type=Path, required=True, help="indexes are kept here and reused")
    parser.add_argument("--deny", help="URLs not to crawl")
    parser.add_argument("--questions", type=Path, action="append", help="visitors' questions about the sites")
    parser.add_argument("--meaning", action="store_true", help="also embed the sets, and search them by meaning")
    parser.add_argument("--no-peers", action="store_true", help="leave out the other engines and models")
    parser.add_argument(
        "--products", action="store_true", help="also ask the questions of Omega, Pagefind, Meilisearch"
    )
    parser.add_argument("--ablate", action="store_true", help="also leave out each signal in turn")
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    collections = []
    for folder, _, site in (each.partition("=") for each in options.sets):
        collections.append(Collection(Path(folder), Path(site) if site else None, options.work / Path(folder).name))
        if not (collections[-1].data / "index").exists():
            collections[-1].build(options.deny)
        if options.meaning:
            searchbot("index", "--meaning", "--data", collections[-1].data)

    systems: dict[str, System] = {
        "tantivy-py": lambda each: tantivy_run(each.documents(), each.queries()),
        "bm25s": lambda each: bm25s_run(each.documents(), each.queries()),
        "Searchbot, `bm25`": partial(Collection.run, model="bm25"),
    }
    systems = ({} if options.no_peers else systems) | {"Searchbot, by words": Collection.run}
    if options.meaning:
        systems["Searchbot, with meaning"] = partial(Collection.run, meaning=True)
    signals = [each.name for each in fields(Ranking) if each.name not in ("prefer", "meaning") and options.ablate]
    systems |= {f"without `{signal}`": partial(Collection.run, without=signal) for signal in signals}
    for path in options.questions or ():
        sets = list(question_sets(path, collections, options.work))
        print(path.name)
        if answered := [each.collection for each in sets if any(each.answers.values())]:
            print_table("MRR@10", answered, (products() if options.products else {}) | systems)
        print_counts(sets, [False, True][: 1 + options.meaning])
        print()
    print_table("nDCG@10", [each for each in collections if each.judgements()], systems)


if __name__ == "__main__":
    main()
