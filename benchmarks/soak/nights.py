"""The kinds of night. In each, the sites change, every site is crawled, something happens, and search is checked."""

import json
import re
import shutil
import signal
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from random import Random
from urllib.parse import urlencode

from benchmarks.soak.disk import full_disk
from benchmarks.soak.hosting import Host, Outage
from benchmarks.soak.ledger import State, leaks, losses, searchable
from benchmarks.soak.service import OUTSIDER, OWNER, Service, StatusError, wait_until
from benchmarks.soak.world import World, url_of
from indexer.config import FILE_NAME

FULL_DISK = "the disk fills"
_MOST_SPARE = 300_000  # A full disk has up to so many bytes left.
_FULL_FOR = 20.0  # It stays full for so many seconds.
_RELOAD = 3.0  # A server has so many seconds to load a commit, and answers from the last one meanwhile.
_BATCH = 4  # A push has so many records.
_OUTAGES = (
    (Outage.MAINTENANCE, Outage.SOME_FAIL, Outage.REFUSED),
    (Outage.CAPTCHA, Outage.UNAVAILABLE, Outage.EXPIRED),
    (Outage.NOT_FOUND, Outage.NO_ROBOTS),
    (Outage.HANGS_UP, Outage.CAPTCHA),
)


class Nights:
    """Each kind of night returns whether its event really happened."""

    def __init__(self, world: World, service: Service, backup: Path, random: Random, flags: list[str]) -> None:
        self._world, self._service, self._backup, self._random, self._flags = world, service, backup, random, flags
        self._found: State = {}  # Search had this at the last check.
        self._pins: dict[str, str] = {}
        self._kill_tonight = False
        self.counts: Counter[str] = Counter()
        self.faults: list[str] = []

    def run(self, kind: str, with_kill: bool) -> bool:
        """Change the sites, and pass a night. `with_kill` adds a kill to its first crawl."""
        self._kill_tonight = with_kill
        for host in self._world.seeded:
            host.site.change()
        self._push()
        return KINDS[kind](self)

    def check(self, *others: State) -> None:
        """Check that each page is in search as its site has it now, or else as it is in one of the other states."""
        self._check([self._world.truth(), *others])

    def _check(self, states: Sequence[State]) -> None:
        service, hosts = self._service, self._world.host_names()
        self._found = searchable(service, hosts, states)
        if any(losses(self._found, states)):  # The reading takes many requests, and a commit may come between two.
            time.sleep(_RELOAD)
            self._found = searchable(service, hosts, states)
            self.counts["checks that were read again"] += 1
        self.faults += [*losses(self._found, states), *leaks(service, hosts, self._found)]
        self.counts["pages checked"] += len(self._found)

    def check_all(self) -> None:
        """Check a folder in which all should be well: its pages, its health, and the owner's pins."""
        self.check()
        if (health := json.loads(self._service.request(OUTSIDER, "/healthz")))["status"] != "ok":
            self.faults.append(f"After a good crawl, /healthz gives {health}.")
        for query, url in self._pins.items():
            if [hit["url"] for hit in self._service.search(OUTSIDER, query, n=1)["hits"]] != [url]:
                self.faults.append(f"The pin of {url} is lost.")

    def calm(self) -> bool:
        self._crawl()
        self.check_all()
        return True

    def outages(self, outages: Sequence[Outage]) -> bool:
        """The largest site, the smallest and the private one have one each, and must keep the pages that they had."""
        world, crawls = self._world, 1 + self._kill_tonight
        hosts = [world.public[0], world.public[-1].moved_to or world.public[-1], world.intranet][: len(outages)]
        for host, outage in zip(hosts, outages, strict=True):
            host.outage, host.wrong_answers = outage, 0
        self._crawl()
        for host in hosts:
            host.outage = None
        self.check(self._as_before(hosts))
        if Outage.REFUSED in outages and world.intranet.wrong_answers > crawls:
            self.faults.append(f"A refused password was sent {world.intranet.wrong_answers} times.")
        return all(host.wrong_answers for host in hosts)

    def steps_are_killed(self) -> bool:
        service, model = self._service, self._world.model
        self._kill_tonight = False  # An earlier kill would leave no crawl to kill.
        with self._during_crawl():
            kills = [service.kill_step("crawl")]
            with service.down():
                kills.append(service.kill_step("serve"))
            files = self._index_files()
            self._push()
            wait_until(lambda: self._index_files() - files, "the indexer to write", interval=0.002)
            kills.append(service.kill_step("--follow"))
        service.settle()
        with model.hanging():
            self._push_until_embedding_hangs()
            kills.append(service.kill_step("--wait"))
        service.settle()
        self.check_all()
        self.counts["kills"] += sum(kills)
        return all(kills)

    def run_is_killed(self) -> bool:
        """It is killed just after a push. Once it has gone on with its crawl, it is restarted in good order."""
        host = self._world.public[0]
        with self._during_crawl() as is_crawling:
            self._push()
            self._restart(signal.SIGKILL)
            requests = host.requests
            wait_until(lambda: host.requests > requests + 2 or self._service.is_idle(), "the crawl to go on")
            self._restart(signal.SIGTERM)
        self.check_all()
        return is_crawling

    def disk_fills(self) -> bool:
        """Searches go on. A push may be refused, and the CMS then sends it again."""
        world, said = self._world, self._service.log.stat().st_size
        self._service.settle(with_vectors=False)
        records = [world.record() for _ in range(_BATCH)]
        with self._during_crawl(), full_disk(self._service.folder.parent, self._random.randrange(_MOST_SPARE)):
            world.public[0].slow_after, unpushed = None, world.truth()
            with suppress(StatusError):
                self._push(records)
                records = []
            time.sleep(_FULL_FOR)
            self.check(unpushed, self._found)
        if records:
            self._push(records)
        self.calm()
        return bool(re.search("full|No space", self._service.log.read_bytes()[said:].decode()))

    def site_moves(self) -> bool:
        """Its access rule and a removal name only the old host, and must hold on the new one."""
        old = self._world.public[-1]
        self._remove(old)
        old.moved_to = self._world.new_home
        self.calm()
        return any(url.startswith(old.moved_to.origin) for url in self._found)

    def new_version(self) -> bool:
        pages = self._world.public[-1].site.release()
        self.calm()
        return pages > 0

    def pushes(self) -> bool:
        world = self._world
        with self._during_crawl() as is_crawling:
            for _ in range(5):
                self._push()
            url = self._random.choice(sorted(world.pushed))
            self._service.request(OWNER, "/api/pages", method="DELETE", url=url)
            world.removed.add((None, url))
            urls = [url_of(host, path) for host in world.seeded for path in self._some_paths(host, 3)]
            self._service.request(OWNER, "/api/recrawl", json.dumps({"urls": urls}))
        self.check_all()
        return is_crawling

    def console(self) -> bool:
        """The owner uses each screen during a crawl, and later forgets the site that was added."""
        world, host, extra = self._world, self._world.public[0], f"{self._world.extra.origin}/"
        with self._during_crawl() as is_crawling:
            query, url = "opening hours", url_of(host, self._random.choice(host.site.steady))
            self._form("/admin/question", {"q": query}, expect=200, action="pin", url=url)
            self._pins[query] = url
            self._form("/admin/question", {"q": "db"}, expect=200, action="synonym", asked="db", written="database")
            self._form(
                "/admin/settings",
                action="save",
                title="Our manuals",
                was_title="Searchbot",
                query_log="on",
                was_query_log="",
            )
            self._remove(host)
            path = self._remove(host)
            self._form("/admin/page", action="restore", url=url_of(host, path))
            world.removed.remove((host, path))
            self._form("/admin", action="add", url=extra)
            world.seeded.append(world.extra)
        self.check_all()
        self._form("/admin", action="forget", url=extra)
        world.seeded.remove(world.extra)
        self._service.settle(with_vectors=False)
        self.check_all()
        return is_crawling

    def settings_are_lost(self) -> bool:
        """`run` starts again without them. It can neither log in nor reach a moved site, and must keep what it has."""
        world, file = self._world, self._service.folder / FILE_NAME
        self._service.settle()
        settings, embedded = file.read_bytes(), world.model.passages
        with self._during_crawl() as is_crawling:
            file.unlink()
            self._restart(signal.SIGKILL)
        before = self._as_before([world.intranet, world.new_home])
        self.check({**before, f"{world.intranet.origin}/login": world.intranet.login_mark})
        file.write_bytes(settings)
        self._form("/admin", action="embed")
        self.calm()
        self._service.settle()
        if world.model.passages - embedded > embedded / 2:
            self.faults.append(f"The vectors were lost, and {world.model.passages - embedded} were made again.")
        return is_crawling

    def model_hangs(self) -> bool:
        """Search by words stays up to date meanwhile."""
        model = self._world.model
        self._service.settle()
        with model.hanging():
            self._push_until_embedding_hangs()
            self._crawl()
            self.check()
            has_hung = bool(model.hung_batches and model.hung_queries)
        self._service.settle()
        self.check_all()
        return has_hung

    def folder_is_lost(self) -> bool:
        """A backup is made during a crawl. Later the folder is deleted, and the backup restored in its place."""
        service, before = self._service, self._as_before(self._world.hosts)
        with self._during_crawl() as is_crawling:
            service.command("backup", self._backup)
        with service.down():
            service.stop()
            shutil.rmtree(service.folder)
            service.command("restore", self._backup)
            service.start("serve")  # `run` would crawl at once, and so hide what the backup lacks.
        self.check(before)
        self._restart(signal.SIGTERM)
        self.calm()
        return is_crawling

    def backup_is_restored(self) -> bool:
        """Last evening's backup is restored under the running server. Tonight's removal must stay, and its push go."""
        world, service = self._world, self._service
        service.settle()
        service.command("backup", self._backup)
        pushed, before = dict(world.pushed), self._as_before(world.hosts)
        self._push()
        self._remove(world.public[0])
        self.calm()
        service.command("restore", self._backup)
        world.pushed, removed = pushed, world.removed_urls()
        latest = self._found
        self._check([{url: mark for url, mark in before.items() if url not in removed}])
        has_gone_back = self._found != latest
        self.calm()
        return has_gone_back

    @contextmanager
    def _during_crawl(self) -> Iterator[bool]:
        """Start a crawl, hold it up at a random request for the block, and then wait until its words are indexed.

        The value says whether the crawl was still running when the block began.
        """
        service, host = self._service, self._world.public[0]
        for each in self._world.hosts:
            each.requests = 0
        host.slow_after = middle = self._random.randint(3, len(host.site.pages) // 2)
        self._form("/admin", action="crawl")
        wait_until(lambda: host.requests > middle or service.is_idle(), "the crawl")
        if self._kill_tonight:
            self._kill_tonight = False
            if self._random.random() < 0.5:
                self.counts["kills"] += service.kill_step("crawl")
            else:
                self._restart(signal.SIGKILL)
        yield not service.is_idle()
        host.slow_after = None
        service.settle(with_vectors=False)

    def _crawl(self) -> None:
        with self._during_crawl():
            pass

    def _restart(self, how: signal.Signals) -> None:
        with self._service.down():
            self._service.stop(how)
            self._service.start("run", *self._flags)
        self.counts["kills"] += how == signal.SIGKILL

    def _as_before(self, hosts: Iterable[Host]) -> State:
        """Return the truth, but with these hosts' pages as they were at the last check."""
        origins = tuple(f"{host.origin}/" for host in hosts)
        state = {url: mark for url, mark in self._world.truth().items() if not url.startswith(origins)}
        return state | {url: mark for url, mark in self._found.items() if url.startswith(origins)}

    def _push(self, records: list[dict[str, object]] | None = None) -> None:
        records = records or [self._world.record() for _ in range(_BATCH)]
        self._world.pushed |= {str(record["url"]): record for record in records}
        self._service.request(OWNER, "/api/pages", "\n".join(map(json.dumps, records)))
        self.counts["pages pushed"] += len(records)

    def _push_until_embedding_hangs(self) -> None:
        """Push public pages until the embedder waits for the hanging server."""
        model = self._world.model
        self._push([self._world.record() for _ in range(5 * _BATCH)])
        wait_until(lambda: model.hung_batches, "the embedder")

    def _remove(self, host: Host) -> str:
        """Remove one of a site's pages in the console, and return its path."""
        (path,) = self._some_paths(host, 1)
        self._form("/admin/page", action="remove", url=url_of(host, path))
        self._world.removed.add((host, path))
        return path

    def _some_paths(self, host: Host, count: int) -> list[str]:
        """Choose among a site's pages that are in search and may change."""
        paths = (path for path in host.site.marks() if path.endswith(".html") and path not in host.site.steady)
        found = self._found.keys() - self._world.removed_urls()
        return self._random.sample([path for path in paths if url_of(host, path) in found], count)

    def _form(self, path: str, query: dict[str, str] | None = None, expect: int = 303, **fields: str) -> None:
        """Send one of the console's forms, with the key that its pages hold."""
        key, *_ = re.findall(r'name="key" value="(\w+)"', self._service.request(OWNER, "/admin/settings"))
        body = urlencode(fields | {"key": key, "confirmed": "yes"})
        self._service.request(OWNER, path, body, "POST", expect, **query or {})

    def _index_files(self) -> set[Path]:
        folder = self._service.folder
        return {*folder.glob("index/*"), *folder.glob("shards/*/index/*")}


KINDS: dict[str, Callable[[Nights], bool]] = {
    **{
        "outages: " + "; ".join(each.value for each in some): partial(Nights.outages, outages=some) for some in _OUTAGES
    },
    "each step is killed": Nights.steps_are_killed,
    "run is killed": Nights.run_is_killed,
    FULL_DISK: Nights.disk_fills,
    "a site moves": Nights.site_moves,
    "a new version": Nights.new_version,
    "pushes during a crawl": Nights.pushes,
    "edits in the console": Nights.console,
    "the settings are lost": Nights.settings_are_lost,
    "the model's server hangs": Nights.model_hangs,
    "the folder is lost": Nights.folder_is_lost,
    "a backup is restored": Nights.backup_is_restored,
}
