"""A reading process: bodies in on standard input, answers out on standard output, each a pickle after its length.

A page that crashes or hangs a library takes only this process with it. It ends when its input does, so it
does not outlive a crawl that is killed.
"""

import gc
import os
import pickle
import resource
import signal
import sys
from dataclasses import dataclass, replace

from indexer.store.page import Page, Raw
from searchbot.config.content import Extraction
from searchbot.content.errors import UnreadableError, UnsupportedTypeError, as_unreadable_error
from searchbot.content.parser import parse_page
from searchbot.frontier import traps
from searchbot.frontier.crawldb import LINK, NOFOLLOW, FetchResult, Outlinks
from searchbot.frontier.sitemaps import read_sitemap

_MEMORY = 4 << 30


@dataclass(frozen=True, slots=True)
class ParseJob:
    url: str
    raw: Raw
    sitemap: bool
    config: Extraction
    timeout: float


def read(job: ParseJob) -> tuple[FetchResult, Page | None]:
    """What a body means for the frontier, and the page to store if there is one."""
    try:
        with as_unreadable_error():
            if job.sitemap:
                state, outlinks = read_sitemap(job.url, job.raw.body)
                return FetchResult(state, outlinks=outlinks), None
            return _parse_page(job)
    except UnsupportedTypeError as error:
        return FetchResult("unsupported", str(error)), None
    except UnreadableError as error:
        return FetchResult("failed", str(error), traceback=error.traceback), None


def _parse_page(job: ParseJob) -> tuple[FetchResult, Page | None]:
    parsed = parse_page(job.url, job.raw, job.config)
    page = parsed.page
    outlinks: Outlinks = {}
    for url, _, follow in page.links:
        outlinks[url] = LINK if follow else outlinks.get(url, NOFOLLOW)
    for target in filter(None, (page.canonical, parsed.refresh)):
        outlinks[target] = LINK
    outlinks.pop(job.url, None)
    text_hash, template_hash = traps.hashes(page)
    result = FetchResult("page", outlinks=outlinks, text_hash=text_hash, template_hash=template_hash)
    if parsed.moved:
        return replace(result, state="redirect", redirect=parsed.refresh), None
    return (replace(result, state="noindex"), None) if parsed.noindex else (result, page)


def main() -> None:
    results = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints must not be taken for a result
    if resource.getrlimit(resource.RLIMIT_DATA)[0] == resource.RLIM_INFINITY:
        resource.setrlimit(resource.RLIMIT_DATA, (_MEMORY, _MEMORY))
    gc.freeze()
    gc.disable()  # a page makes many objects, which all live until it is read and all die then
    while size := int.from_bytes(sys.stdin.buffer.read(8)):
        job: ParseJob = pickle.loads(sys.stdin.buffer.read(size))
        signal.setitimer(signal.ITIMER_REAL, job.timeout)  # unhandled, so it ends a loop in C too
        result = pickle.dumps(read(job), pickle.HIGHEST_PROTOCOL)
        signal.setitimer(signal.ITIMER_REAL, 0)
        results.write(len(result).to_bytes(8) + result)
        results.flush()
        gc.collect()
