"""python -m benchmarks.extraction DATA, where DATA holds *.jsonl.gz files of {"url", "html", "text"}."""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

import trafilatura

from benchmarks.extraction.scoring import Sample, load, mean, score
from indexer.pages.page import Raw
from searchbot.config.content import Extraction
from searchbot.content.reading import read_page


def searchbot(sample: Sample) -> str:
    """All of reading is timed: decoding, metadata and links too."""
    raw = Raw(sample.html.encode(errors="replace"), (("Content-Type", "text/html; charset=utf-8"),), 0)
    return read_page(sample.url, raw, Extraction()).page.text


def peer(**options: bool) -> Callable[[Sample], str]:
    return lambda sample: trafilatura.extract(sample.html, url=sample.url, **options) or ""


EXTRACTORS = {
    "Searchbot": searchbot,
    "trafilatura": peer(),
    "trafilatura, no comments": peer(include_comments=False),
    "trafilatura, no comments, precision": peer(include_comments=False, favor_precision=True),
    "trafilatura, recall": peer(favor_recall=True),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    paths = sorted(parser.parse_args().data.glob("*.jsonl.gz"))
    if not paths:
        parser.error("DATA holds no *.jsonl.gz file")
    print(f"trafilatura {trafilatura.__version__}\n")
    print("| Set | Extractor | Precision | Recall | F1 | ms a page | Searchbot's share of that time |")
    print("| --- | --- | --- | --- | --- | --- | --- |")
    for path in paths:
        samples = load(path)
        seconds = dict.fromkeys(EXTRACTORS, 0.0)
        texts: dict[str, list[str]] = {name: [] for name in EXTRACTORS}
        for extract in EXTRACTORS.values():
            extract(samples[0])  # lazy imports are not timed
        for sample in samples:  # in turns, so that a busy machine slows all alike
            for name, extract in EXTRACTORS.items():
                start = time.process_time()
                texts[name].append(extract(sample))
                seconds[name] += time.process_time() - start
        for name in EXTRACTORS:
            total = mean([score(text, sample.text) for text, sample in zip(texts[name], samples, strict=True)])
            print(
                f"| {path.name.partition('.')[0]} | {name} | {total.precision:.3f} | {total.recall:.3f} "
                f"| {total.f1:.3f} | {1000 * seconds[name] / len(samples):.1f} "
                f"| {seconds['Searchbot'] / seconds[name]:.2f} |"
            )


if __name__ == "__main__":
    main()
