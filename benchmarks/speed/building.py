"""The cost of building both indexes, and of updating Searchbot's."""

import itertools
import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import astuple, dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.speed import corpora
from benchmarks.speed.timing import Cost, python, ratio, row, searchbot
from indexer.index.summary import summarize


@dataclass(frozen=True)
class Bench:
    """One corpus at one scale, and what has been built from it."""

    folder: Path
    chinese: bool

    @property
    def corpus(self) -> Path:
        return self.folder / "corpus.jsonl"

    @property
    def ours(self) -> Path:
        return self.folder / "searchbot"

    @property
    def peers(self) -> Path:
        return self.folder / "tantivy"

    @property
    def record(self) -> Path:
        return self.folder / "costs.json"

    def costs(self) -> dict[str, Cost]:
        return {step: Cost(*cost) for step, cost in json.loads(self.record.read_text()).items()}


def _warm_caches(bench: Bench) -> None:
    """The kernels are compiled and the dictionary is made once for each installation, which is not timed."""
    with TemporaryDirectory(dir=bench.folder) as scratch:
        for start in 0, 1000:
            documents = itertools.islice(corpora.read(bench.corpus), start, start + 1000)
            searchbot("import", Path(scratch), corpora.write(Path(scratch, "some.jsonl"), documents), "--no-dedup")
            searchbot("index", Path(scratch), "--merge")


def build(bench: Bench, rounds: int) -> None:
    _warm_caches(bench)
    bench.record.unlink(missing_ok=True)
    costs: dict[str, list[Cost]] = {"import": [], "index": [], "peer": []}
    for _ in range(rounds):
        for folder in bench.ours, bench.peers:
            shutil.rmtree(folder, ignore_errors=True)
        costs["import"].append(searchbot("import", bench.ours, bench.corpus, "--no-dedup"))
        costs["index"].append(searchbot("index", bench.ours))
        costs["peer"].append(python("-m", "benchmarks.speed.peer", bench.corpus, bench.peers, str(bench.chinese)))
    bench.record.write_text(json.dumps({step: astuple(min(each)) for step, each in costs.items()}))


def report_build(bench: Bench, smallest: Bench) -> None:
    costs = bench.costs()
    both, peer = costs["import"] + costs["index"], costs["peer"]
    row("`index`", costs["index"], peer, ratio(peer, costs["index"], "times as fast"))
    row("`import` and `index`", both, peer, ratio(both, peer, "times as long"))
    if bench != smallest and smallest.record.exists():
        for step in "import", "index":
            small = smallest.costs()[step]
            row(f"`{step}`, against its own at 1x", costs[step], small, ratio(costs[step], small, "times as long"))
    summary = summarize(bench.ours)
    assert summary
    sizes = [(path.suffix == ".store", path.stat().st_size) for path in bench.peers.iterdir()]
    theirs, their_text = (sum(size for is_text, size in sizes if is_text == wanted) for wanted in (False, True))
    for name, ours, other in ("Index", summary.index_bytes, theirs), ("Stored text", summary.text_bytes, their_text):
        row(name, f"{ours / 1e6:.1f} MB", f"{other / 1e6:.1f} MB", f"{ours / other:.2f} times the size")
    row("Segments", summary.segments, len(list(bench.peers.glob("*.store"))), "")


@contextmanager
def changed_copy(bench: Bench, every: int) -> Iterator[tuple[Path, Cost]]:
    """A copy in which one page in `every` has been edited, and the cost of its `index` run."""
    with TemporaryDirectory(dir=bench.folder) as scratch:
        copy = shutil.copytree(bench.ours, Path(scratch, "data"))
        changes = corpora.write(Path(scratch, "changes.jsonl"), corpora.edited(bench.corpus, every))
        searchbot("import", copy, changes, "--no-dedup")
        yield copy, searchbot("index", copy)


def report_change(bench: Bench) -> None:
    with changed_copy(bench, every=100) as (_, cost):
        full = bench.costs()["index"]
        row("`index` of a 1% change, against a full one", cost, full, ratio(cost, full, "of the time"))
