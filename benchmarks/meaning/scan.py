"""The scan of made-up vectors, mapped from a file, against exact cosines in single precision."""

import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from benchmarks.meaning.process import resident_megabytes
from indexer.arrayfile import Array, ArrayFile, ArrayWriter
from indexer.index import bitset
from indexer.meaning.vectors import Vectors, quantize, scales_of

DIMENSIONS, BATCH, PER_PAGE, PER_TOPIC, QUERIES = 384, 20_000, 8, 1000, 100
# The shares of a vector's square that all passages have in common, then those of a topic, those of a page, and its own.
# With the default model, two passages of a manual have a cosine near 0.75, and a passage and its nearest near 0.93.
SHARES = np.sqrt(np.array([0.75, 0.11, 0.07, 0.07], np.float32))


def _directions(draw: np.random.Generator, count: int) -> Array:
    values = (
        draw.standard_normal((count, DIMENSIONS), np.float32) / np.arange(4, DIMENSIONS + 4, dtype=np.float32) ** 0.3
    )
    unit: Array = values / np.linalg.norm(values, axis=1, keepdims=True)
    return unit


def _batches(size: int) -> Iterator[Array]:
    draw = np.random.default_rng(0)
    common = _directions(draw, 1)
    common[0, -3:] = 1  # A real model has a few huge dimensions.
    common /= np.linalg.norm(common)
    for _ in range(size // BATCH):
        topics, pages, own = (_directions(draw, BATCH // each).repeat(each, 0) for each in (PER_TOPIC, PER_PAGE, 1))
        vectors = SHARES[0] * common + SHARES[1] * topics + SHARES[2] * pages + SHARES[3] * own
        yield vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def _milliseconds(work: Callable[[Array], object], queries: Array) -> str:
    times = []
    for query in queries:
        start = time.thread_time()
        work(query)
        times.append(1000 * (time.thread_time() - start))
    return f"median {np.median(times):.1f} ms, 95th percentile {np.percentile(times, 95):.1f} ms"


def run(size: int) -> None:
    size = max(size // BATCH, 1) * BATCH
    # Each query is as near to some passage as a question is to its answer.
    asked = next(_batches(size))[:: BATCH // QUERIES] + 0.55 * _directions(np.random.default_rng(1), QUERIES)
    exact = []
    with tempfile.TemporaryDirectory() as folder:
        with (path := Path(folder, "vectors")).open("wb") as file:
            writer, scales = ArrayWriter(file), []
            for batch in _batches(size):
                writer.append("codes", (codes := quantize(batch)).ravel())
                scales.append(scales_of(codes))
                exact.append((asked @ batch.T).reshape(QUERIES, -1, PER_PAGE).max(2))
            writer.finish({"scales": np.concatenate(scales), "docs": np.arange(size, dtype="<u4") // PER_PAGE})
        best = [np.argsort(-row)[:10].tolist() for row in np.hstack(exact)]
        before, start = resident_megabytes(), time.thread_time()
        mapped = ArrayFile.open(path)
        vectors = Vectors(mapped["codes"].reshape(size, -1), mapped["scales"], mapped["docs"])
        print(f"{size:,} passages; mapping and verifying them: {1000 * (time.thread_time() - start):.0f} ms")
        queries, draw, pages = quantize(asked), np.random.default_rng(2), size // PER_PAGE
        half, few = (bitset.of_mask(draw.random(pages) < share) for share in (0.5, 0.0005))
        named = draw.integers(pages, size=100)
        print("Best 100 pages:", _milliseconds(lambda query: vectors.scan(query).nearest(100), queries))
        print("Of half the pages:", _milliseconds(lambda query: vectors.scan(query).nearest(100, half), queries))
        print("Of one page in 2,000:", _milliseconds(lambda query: vectors.scan(query).nearest(100, few), queries))
        print("100 named pages:", _milliseconds(lambda query: vectors.scan(query).of_docs(named), queries))
        print(f"Memory: {resident_megabytes() - before:.0f} MB more")
        found = [vectors.scan(query).nearest(10).docs[:10] for query in queries]
        print(f"Of the exact top ten: {np.mean([np.isin(*pair) for pair in zip(best, found, strict=True)]):.1%}")
