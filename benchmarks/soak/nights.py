"""The soak itself: a first crawl, the rough nights, the calm ones, and the verdict."""

import shlex
import signal
import time
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass
from itertools import cycle, islice, pairwise
from pathlib import Path
from random import Random

from benchmarks.soak.comparison import disk_use, exported, page_differences, search_differences
from benchmarks.soak.cron import Cron, Ending, Kill
from benchmarks.soak.disk import full_disk
from benchmarks.soak.hosting import OUTAGES, PASSWORD, REFUSED, USER, Application, Host, Intranet, hosting
from benchmarks.soak.migration import kill_migrations
from benchmarks.soak.site import Site
from benchmarks.soak.visitor import GROUP, visiting
from indexer.meaning.cache import FILE_NAME as VECTORS
from indexer.shards import owner

MOST_DISK = 1.5
_FULL_DISK = "the disk is full"
_EMPTY_SHARD = 1_000_000  # bytes of tables, logs and headers, whatever the site
_MOST_SPARE = 300_000  # bytes that a full disk may have left


@dataclass(frozen=True)
class Plan:
    seed: int = 1
    nights: int = 30
    pages: int = 600
    revisit_days: int = 3  # the longest that a page goes unvisited
    queries: int = 200
    kills: float = 0.4  # the share of crawls and index runs that are marked for a signal
    outages: float = 0.3  # the share of nights
    intranet: bool = False  # a second site, behind a login and an access rule, with office files
    render: bool = False  # a further site, built by scripts
    meaning: bool = False
    workers: int = 1
    shards: int = 0
    full_disk: bool = False  # among the outages; the work folder must then be a small disk
    upgrade_from: Path | None = None  # a checkout of an older release, which makes the first crawl


@dataclass(frozen=True)
class Report:
    faults: list[str]
    events: Counter[str]
    pages: int
    answered: int
    soaked_bytes: tuple[int, int]  # with and without the dictionary
    fresh_bytes: tuple[int, int]


class Nights:
    def __init__(self, cron: Cron, hosts: Sequence[Host], plan: Plan) -> None:
        self._cron, self._hosts, self._plan = cron, hosts, plan
        self._random = Random(f"signals {plan.seed}")
        self._last_good_crawl = 0
        self.faults: list[str] = []
        self.events: Counter[str] = Counter()

    def run(self, night: int, outage: str | None, rough: bool) -> None:
        """The hourly index job runs once during the crawl, and after it until one run ends by itself."""
        host, random, full = self._hosts[0], self._random, outage == _FULL_DISK
        for each in self._hosts:
            each.begin_night(outage if each is host or outage == REFUSED else None)
        # All is drawn beforehand, so that how one run ends does not change what is done to the next.
        overlap, fatal = (random.randint(2, self._plan.pages // 2) for _ in range(2))
        kills = [self._kill(lambda: host.requests >= fatal), self._kill(self._writing()), self._kill(self._writing())]
        embedding = self._kill(self._embedding()) if self._plan.meaning and rough else None
        at_crawl, during, after = kills if rough else (None, None, None)
        with ThreadPoolExecutor(1) as pool:
            crawl = pool.submit(self._job, night, "crawl", at_crawl, may_fail=outage is not None)
            while rough and host.requests < overlap and not crawl.done():
                time.sleep(0.02)
            if rough and not crawl.done():
                self._job(night, "index", during, may_fail=full)
            if crawl.result().status == 0:
                self._last_good_crawl = night
        refusals = sum(each.refusals for each in self._hosts if isinstance(each, Intranet))
        if refusals > 1 or (refusals and crawl.result().status == 0):
            self.faults.append(f"Night {night}: crawl exited {crawl.result().status} after {refusals} refused logins.")
        self.events["login refused"] += refusals
        killed = self._job(night, "index", after or embedding, may_fail=full).killed
        if killed and after and embedding:
            after, killed = None, self._job(night, "index", embedding, may_fail=full).killed
        if killed:
            self.events["index killed while embedding"] += after is None
            self._job(night, "index", may_fail=full)
        stale = night - self._last_good_crawl >= 2 or outage == REFUSED
        for name, job in self._cron.jobs.items():
            if name not in ("crawl", "index") and job.runs_on(night):
                self._job(night, name, may_fail=name == "status" and stale)

    def _kill(self, ready: Callable[[], bool]) -> Kill | None:
        random = self._random
        kill = Kill(ready, random.expovariate(50), signal.SIGKILL if random.random() < 0.8 else signal.SIGTERM)
        return kill if random.random() < self._plan.kills else None

    def _writing(self) -> Callable[[], bool]:
        """True once an index run has made a few files. A kill by the clock would mostly find Python starting up."""
        indexes, count = list(self._cron.folder.rglob("index")), self._random.randint(1, 6)
        seen: list[set[Path]] = []

        def ready() -> bool:
            names = {path for index in indexes for path in index.iterdir()}
            if not seen:
                seen.append(names)
            return len(names - seen[0]) >= count

        return ready

    def _embedding(self) -> Callable[[], bool]:
        """True once an index run has put vectors in a cache."""
        caches, first = list(self._cron.folder.rglob(VECTORS)), list[int]()

        def ready() -> bool:
            size = sum(cache.stat().st_size for cache in caches)
            first[:] = [min([*first, size])]  # the commit of the words prunes it
            return size > first[0]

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
    outages = cycle([_FULL_DISK] * plan.full_disk + [REFUSED] * plan.intranet + list(OUTAGES))
    soaked, fresh = Cron(work / "soaked"), Cron(work / "fresh")
    with ExitStack() as stack:
        hosts = _host_sites(stack, plan, random)
        sites, nights = [host.site for host in hosts], Nights(soaked, hosts, plan)
        if plan.upgrade_from:
            _configure(soaked, [], plan)
            _by_hand(soaked, f"export PYTHONPATH={shlex.quote(str(plan.upgrade_from))}", *_crawls(hosts[:1]))
            nights.faults += kill_migrations(soaked, Random(plan.seed), nights.events)
            _by_hand(soaked, "searchbot reprocess")
        _configure(soaked, hosts, plan)
        _by_hand(soaked, *_crawls(hosts, plan.shards, plan.meaning))
        restricted = next((host.origin for host in hosts if isinstance(host, Intranet)), None)
        with visiting(
            soaked.environment,
            lambda: asking.choice(sites).query(asking),
            plan.workers,
            restricted,
        ) as visitor:
            # Once the site is still, each page must fall due twice: to show a link gone, and to prove it has not moved.
            for night in range(1, plan.nights + 2 * plan.revisit_days + 1):
                rough = night <= plan.nights
                outage = next(outages) if rough and random.random() < plan.outages else None
                for site in sites if rough else ():
                    site.change()
                nights.events["outage"] += outage is not None
                soaked.pass_a_day()
                with full_disk(work, random.randrange(_MOST_SPARE)) if outage == _FULL_DISK else nullcontext():
                    nights.run(night, outage, rough)
                size, count = disk_use(soaked.folder)[0] / 1e6, len(nights.faults)
                requests = sum(host.requests for host in hosts)
                log(f"Night {night}: {requests} requests, {size:.1f} MB, {count} faults so far. {outage or ''}")
            _configure(fresh, hosts, plan)
            _by_hand(fresh, *_crawls(hosts, meaning=plan.meaning))
            pages, faults = exported(fresh), nights.faults
            faults += page_differences(exported(soaked), pages)
            queries = [site.query(random) for site in islice(cycle(sites), plan.queries)]
            for groups in ([GROUP], [])[: 1 + plan.intranet]:
                faults += search_differences(visitor, fresh.folder, queries, groups)
            faults += visitor.faults
            sizes = disk_use(soaked.folder), disk_use(fresh.folder)
    if (checked := soaked.run(soaked.jobs["check"].command)).status:
        faults.append(f"The last check failed: {checked.mail}")
    if sizes[0][1] > MOST_DISK * sizes[1][1] + _EMPTY_SHARD * max(plan.shards, 1):
        faults.append(f"The soaked folder is over {MOST_DISK} times the size of the fresh one.")
    events = sum((site.changes for site in sites), nights.events)
    events["session lapsed"] = sum(host.lapses for host in hosts if isinstance(host, Intranet))
    events += visitor.events
    events["office files compared"] = sum(page.get("filetype") in ("docx", "odt") for page in pages.values())
    events["rendered pages compared"] = sum(url.startswith(h.origin) for h in hosts if h.flags for url in pages)
    return Report(faults, +events, len(pages), visitor.answered, *sizes)


def _host_sites(stack: ExitStack, plan: Plan, random: Random) -> list[Host]:
    """The public site first. Each links to the next, and with shards they are on different ones if they can be."""
    kinds: list[tuple[type[Host], Site]] = [(Host, Site(random, plan.pages))]
    if plan.intranet:
        suffixes = ".html", ".docx", ".html", ".odt"
        kinds.append((Intranet, Site(Random(f"intranet {plan.seed}"), max(plan.pages // 4, 20), suffixes)))
    if plan.render:
        kinds.append((Application, Site(Random(f"application {plan.seed}"), max(plan.pages // 20, 20))))
    hosts: list[Host] = []
    for kind, site in kinds:
        host = kind(site)
        while plan.shards and owner(f"{host.origin}/", plan.shards) != len(hosts) % plan.shards:
            host.server_close()
            host = kind(site)
        hosts.append(stack.enter_context(hosting(host)))
    for host, other in pairwise(hosts):
        host.site.neighbours = [other.origin + path for path in other.site.articles]
    return hosts


def _configure(cron: Cron, hosts: Sequence[Host], plan: Plan) -> None:
    cron.folder.mkdir(parents=True, exist_ok=True)
    settings = f"[crawl]\nmax_revisit_hours = {24 * plan.revisit_days}\nretry_pause = 0.01\n"
    for origin in (host.origin for host in hosts if isinstance(host, Intranet)):
        settings += f'[crawl.credentials."{origin.removeprefix("http://")}"]\n'
        settings += f'user = "{USER}"\npassword_env = "PASSWORD"\nlogin_url = "{origin}/login"\n'
        settings += '[access]\ntrusted_proxies = ["127.0.0.1"]\n'
        settings += f'rules = [{{ prefixes = ["{origin}/"], groups = ["{GROUP}"] }}]\n'
        cron.environment["PASSWORD"] = PASSWORD
    (cron.folder / "searchbot.toml").write_text(settings)


def _crawls(hosts: Sequence[Host], shards: int = 0, meaning: bool = False) -> list[str]:
    """As the crontab says: each seed is given once, by hand. A whole crawl then follows the links between the sites."""
    cluster = f"--shards {shards} --cluster local" * bool(shards)
    crawls = [f"searchbot crawl {host.origin}/ --delay 0 {host.flags} {cluster}" for host in hosts]
    return [*crawls, *["searchbot crawl --due"] * (len(hosts) > 1), "searchbot index" + " --meaning" * meaning]


def _by_hand(cron: Cron, *commands: str) -> None:
    if (ending := cron.run(" && ".join(commands))).status:
        raise RuntimeError(f"{' && '.join(commands)} failed in {cron.folder}: {ending.mail}")
