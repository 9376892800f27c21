"""What a model costs in processor time, and what it finds by meaning alone."""

import multiprocessing
import time
from collections import defaultdict
from pathlib import Path

import numpy as np

from benchmarks.meaning import sample
from benchmarks.meaning.process import resident_megabytes
from indexer.meaning.vectors import Vectors, cosines, scales_of
from searchbot.models import model_file


def _first_query(path: Path) -> str:
    before, start = resident_megabytes(), time.process_time()
    from indexer.meaning.encoder import Encoder

    Encoder.open(path).embed_query("read a file line by line")
    return f"{1000 * (time.process_time() - start):.0f} ms and {resident_megabytes() - before:.0f} MB"


def run(model: str, questions: Path, sites: list[Path], size: int) -> None:
    from indexer.meaning.encoder import Encoder

    path = model_file(model, Path())
    with multiprocessing.get_context("spawn").Pool(1) as fresh:
        print("The first query of a process, with imports:", fresh.apply(_first_query, [path]))
    encoder = Encoder.open(path)
    floor = encoder.calibration.floor
    print(f"{encoder.calibration}, floor {floor:.3f}")
    encoder.embed_passages(["This loads the vocabulary."])
    for site in sites:
        asked = sample.questions(questions, site.name)
        pages, texts = zip(*sample.passages(site, {page for each in asked for page in each.pages}, size), strict=True)
        tokens, start = sum(len(encoder.tokenizer.encode(text)) for text in texts), time.process_time()
        codes = encoder.embed_passages(texts)
        rate = tokens / (time.process_time() - start)
        print(f"\n{site.name}: {len(texts)} passages, {tokens} tokens, {rate:.0f} tokens a second on a core")
        numbers = {page: number for number, page in enumerate(dict.fromkeys(pages))}
        vectors = Vectors(codes, scales_of(codes), np.array([numbers[page] for page in pages]))

        start = time.process_time()
        queries = [encoder.embed_query(question.text) for question in asked]
        print(f"A query: {1000 * (time.process_time() - start) / len(asked):.1f} ms")
        ranks, found = defaultdict(list), defaultdict(list)
        for question, query in zip(asked, queries, strict=True):
            right = np.array([numbers[page] for page in question.pages if page in numbers], int)
            hits = np.flatnonzero(np.isin(vectors.scan(query).nearest(10).docs[:10], right))
            ranks["Chinese" if sample.is_chinese(question.text) else "English"].append(
                1 / (hits[0] + 1) if len(hits) else 0
            )
            found["A right page"].append(vectors.scan(query).of_docs(right).cosines.max(initial=0))
            found["The median passage"].append(np.median(cosines(codes, vectors.scales, query)))
        for name, others in ("The best, off topic", sample.OFF_TOPIC), ("The best, for gibberish", sample.gibberish()):
            found[name] = [vectors.scan(encoder.embed_query(text)).nearest(1).cosines[0] for text in others]
        for language, values in ranks.items():
            print(f"MRR@10 of {len(values)} questions in {language}: {np.mean(values):.3f}")
        for name, values in found.items():
            spread = " / ".join(f"{value:.2f}" for value in np.percentile(values, [10, 50, 90]))
            print(f"{name}: {spread} (percentiles 10, 50, 90); {np.mean(np.array(values) >= floor):.0%} over the floor")
