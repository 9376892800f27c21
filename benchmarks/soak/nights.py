"""The soak itself: a first crawl, the rough nights, the calm ones, and the verdict."""

import os
import signal
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path
from random import Random

from benchmarks.soak.comparison import disk_use, exported, page_differences, search_differences
from benchmarks.soak.cron import Cron, Ending, Kill
from benchmarks.soak.hosting import OUTAGES, Host, hosting
from benchmarks.soak.site import Site
from benchmarks.soak.visitor import visiting

MOST_DISK = 1.5


@dataclass(frozen=True)
class Plan:
    seed: int = 1
    nights: int = 30
    pages: int = 600
    revisit_days: int = 3  # the longest that a page goes unvisited
    queries: int = 200
    kills: float = 0.4  # the share of crawls and index runs that are marked for a signal
    outages: float = 0.3  # the share of nights


@dataclass(frozen=True)
class Report:
    faults: list[str]
    events: Counter[str]
    pages: int
    answered: int
    soaked_bytes: tuple[int, int]  # with and without the dictionary
    fresh_bytes: tuple[int, int]


class Nights:
    def __init__(self, cron: Cron, host: Host, plan: Plan) -> None:
        self._cron, self._host, self._plan = cron, host, plan
        self._random = Random(f"signals {plan.seed}")
        self._last_good_crawl = 0
        self.faults: list[str] = []
        self.events: Counter[str] = Counter()

    def run(self, night: int, outage: str | None, rough: bool) -> None:
        """The hourly index job runs once during the crawl, and after it until one run ends by itself."""
        host, random = self._host, self._random
        self._cron.pass_a_day()
        host.begin_night(outage)
        # All is drawn beforehand, so that how one run ends does not change what is done to the next.
        overlap, fatal = (random.randint(2, self._plan.pages // 2) for _ in range(2))
        kills = [self._kill(lambda: host.requests >= fatal), self._kill(self._writing()), self._kill(self._writing())]
        at_crawl, during, after = kills if rough else (None, None, None)
        with ThreadPoolExecutor(1) as pool:
            crawl = pool.submit(self._job, night, "crawl", at_crawl, may_fail=outage is not None)
            while rough and host.requests < overlap and not crawl.done():
                time.sleep(0.02)
            if rough and not crawl.done():
                self._job(night, "index", during)
            if crawl.result().status == 0:
                self._last_good_crawl = night
        if self._job(night, "index", after).killed:
            self._job(night, "index")
        for name, job in self._cron.jobs.items():
            if name not in ("crawl", "index") and job.runs_on(night):
                self._job(night, name, may_fail=name == "status" and night - self._last_good_crawl >= 2)

    def _kill(self, ready: Callable[[], bool]) -> Kill | None:
        random = self._random
        kill = Kill(ready, random.expovariate(50), signal.SIGKILL if random.random() < 0.8 else signal.SIGTERM)
        return kill if random.random() < self._plan.kills else None

    def _writing(self) -> Callable[[], bool]:
        """True once an index run has made a few files. A kill by the clock would mostly find Python starting up."""
        index, count = self._cron.folder / "index", self._random.randint(1, 6)
        seen: list[set[str]] = []

        def ready() -> bool:
            names = set(os.listdir(index))  # noqa: PTH208
            if not seen:
                seen.append(names)
            return len(names - seen[0]) >= count

        return ready

    def _job(self, night: int, name: str, kill: Kill | None = None, may_fail: bool = False) -> Ending:
        ending = self._cron.run(self._cron.jobs[name].command, kill)
        outcome = "killed" if ending.killed else "complained" if ending.status else "passed"
        self.events[f"{name} {outcome}"] += 1
        silent, excused = (ending.status, ending.mail) == (0, ""), may_fail and ending.status == 1 and ending.mail
        if "Traceback" in ending.mail or not (silent or excused or ending.killed):
            self.faults.append(f"Night {night}: {name} exited {ending.status}, saying: {ending.mail}")
        return ending


def soak(plan: Plan, work: Path, log: Callable[[str], None]) -> Report:
    random, asking = Random(plan.seed), Random(plan.seed)
    site, outages = Site(random, plan.pages), cycle(OUTAGES)
    soaked, fresh = Cron(work / "soaked"), Cron(work / "fresh")
    with hosting(site) as host:
        _first_crawl(soaked, host, plan)
        nights = Nights(soaked, host, plan)
        with visiting(soaked.environment, lambda: site.query(asking)) as visitor:
            # Once the site is still, each page must fall due twice: to show a link gone, and to prove it has not moved.
            for night in range(1, plan.nights + 2 * plan.revisit_days + 1):
                rough = night <= plan.nights
                outage = next(outages) if rough and random.random() < plan.outages else None
                if rough:
                    site.change()
                nights.events["outage"] += outage is not None
                nights.run(night, outage, rough)
                size, count = disk_use(soaked.folder)[0] / 1e6, len(nights.faults)
                log(f"Night {night}: {host.requests} requests, {size:.1f} MB, {count} faults so far. {outage or ''}")
            _first_crawl(fresh, host, plan)
            pages, faults = exported(fresh), nights.faults
            faults += page_differences(exported(soaked), pages)
            faults += search_differences(visitor, fresh.folder, [site.query(random) for _ in range(plan.queries)])
            faults += visitor.faults
            sizes = disk_use(soaked.folder), disk_use(fresh.folder)
    if (checked := soaked.run(soaked.jobs["check"].command)).status:
        faults.append(f"The last check failed: {checked.mail}")
    if sizes[0][0] > MOST_DISK * sizes[1][0]:
        faults.append(f"The soaked folder is over {MOST_DISK} times the size of the fresh one.")
    return Report(faults, site.changes + nights.events, len(pages), visitor.answered, *sizes)


def _first_crawl(cron: Cron, host: Host, plan: Plan) -> None:
    """As the crontab says: the seed is given once, by hand."""
    cron.folder.mkdir(parents=True)
    settings = f"[crawl]\nmax_revisit_hours = {24 * plan.revisit_days}\nretry_pause = 0.01\n"
    (cron.folder / "searchbot.toml").write_text(settings)
    ending = cron.run(f"searchbot crawl {host.origin}/ --delay 0 && searchbot index")
    if ending.status:
        raise RuntimeError(f"The first crawl into {cron.folder} failed: {ending.mail}")
