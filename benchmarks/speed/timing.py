"""Wall time, CPU time and memory, of commands and of functions."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, order=True)
class Cost:
    wall: float  # seconds
    cpu: float
    memory: int = 0  # the most bytes resident, mapped files included

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(self.wall + other.wall, self.cpu + other.cpu, max(self.memory, other.memory))

    def __truediv__(self, count: int) -> "Cost":
        return Cost(self.wall / count, self.cpu / count, self.memory)

    def __str__(self) -> str:
        unit, scale = ("s", 1) if self.wall >= 1 else ("ms", 1e3) if self.wall >= 1e-3 else ("µs", 1e6)
        memory = f", {self.memory / 1e6:.0f} MB" if self.memory else ""
        return f"{self.wall * scale:.1f} {unit} (CPU {self.cpu * scale:.1f}{memory})"


def python(*arguments: str | Path, output: Path = Path(os.devnull)) -> Cost:
    """Run an interpreter to its end. Linux starts a child's peak memory at its parent's, so call this while small."""
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    start = time.perf_counter()
    with output.open("wb") as file:
        process = subprocess.Popen([sys.executable, *arguments], stdout=file, env=environment)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise SystemExit(f"python {' '.join(map(str, arguments))} failed.")
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024)


def searchbot(command: str, folder: Path, *arguments: str | Path, output: Path = Path(os.devnull)) -> Cost:
    return python("-m", "searchbot", command, "--quiet", "--data", folder, *arguments, output=output)


def per_query(engines: Sequence[Callable[[str], object]], queries: Sequence[str], rounds: int) -> list[Cost]:
    """Each engine's mean over the queries, in its best round. They take turns, so that a busy machine slows all."""

    def once(engine: Callable[[str], object]) -> Cost:
        wall, cpu = time.perf_counter(), time.process_time()
        for query in queries:
            engine(query)
        return Cost(time.perf_counter() - wall, time.process_time() - cpu) / len(queries)

    return [min(costs) for costs in zip(*([once(engine) for engine in engines] for _ in range(rounds)), strict=True)]


def row(measure: str, ours: object, other: object, ratio: str) -> None:
    print(f"| {measure} | {ours} | {other} | {ratio} |", flush=True)


def ratio(first: Cost, second: Cost, meaning: str) -> str:
    return f"{first.wall / second.wall:.2f} {meaning} (CPU {first.cpu / second.cpu:.2f})"
