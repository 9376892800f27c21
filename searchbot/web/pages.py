"""The pages that visitors see."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import chain, zip_longest

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from indexer import Hit, LinkedPage, Results
from indexer.hosts import host_of
from searchbot.config.serve import Serve
from searchbot.web.engine import Engine, Searching
from searchbot.web.failures import Failure
from searchbot.web.inquiry import GREATEST_OFFSET, MOST_HITS, PAGE_SIZE, Inquiry
from searchbot.web.rendering import Renderer
from searchbot.web.visitor import visitor_of

_STARTING_POINTS = 6
_CANDIDATES = 100
_FACET_VALUES = 12
_MARKED_WORDS = 8


@dataclass(frozen=True)
class Findings:
    results: Results
    facets: dict[str, list[tuple[str, int]]]
    examples: dict[str, str]  # the title of each `like` page


@dataclass(frozen=True)
class Paging:
    previous: str | None
    next: str | None
    longer: str | None  # this page with the next hits added, which the script loads in place


def starting_points(pages: Iterable[LinkedPage]) -> list[LinkedPage]:
    """The sites take turns, or the menu of the largest would fill the list."""
    by_host = defaultdict(list)
    for page in pages:
        by_host[host_of(page.url)].append(page)
    return list(filter(None, chain(*zip_longest(*by_host.values()))))[:_STARTING_POINTS]


def find(searcher: Searching, inquiry: Inquiry) -> Findings:
    results = inquiry.run(searcher)
    facets = {}
    for facet, chosen, others in (
        ("category", inquiry.category, replace(inquiry, category="", n=0, offset=0)),
        ("site", inquiry.site, replace(inquiry, site="", n=0, offset=0)),
    ):
        # A facet is counted without its own filter, so that the visitor can see what else there is.
        counts = (others.run(searcher) if chosen and not others.blank else results).facets[facet]
        facets[facet] = list(counts.items())[:_FACET_VALUES]
    examples = {url: ((page := searcher.page(url)) and page.title) or url for url in inquiry.like}
    return Findings(results, facets, examples)


def paging(inquiry: Inquiry, total: int) -> Paging:
    end = inquiry.offset + inquiry.n
    more = end < total and end <= GREATEST_OFFSET
    return Paging(
        inquiry.address(n=PAGE_SIZE, offset=max(inquiry.offset - PAGE_SIZE, 0)) if inquiry.offset else None,
        inquiry.address(n=PAGE_SIZE, offset=end) if more else None,
        inquiry.address(n=inquiry.n + PAGE_SIZE) if more and inquiry.n + PAGE_SIZE <= MOST_HITS else None,
    )


def matched_words(hit: Hit) -> list[str]:
    """The query's words as this page spells them."""
    return list(dict.fromkeys(hit.snippet[start:end].lower() for start, end in hit.highlights))[:_MARKED_WORDS]


def occurrences(words: list[str], line: str) -> list[tuple[int, int]]:
    """A Latin word counts only when it stands alone."""
    choices = "|".join(map(re.escape, sorted(words, key=len, reverse=True)))
    pattern = rf"(?:(?<![a-z])|(?![a-z]))(?:{choices})(?:(?<![a-z])|(?![a-z]))"
    return [found.span() for found in re.finditer(pattern, line, re.IGNORECASE)] if words else []


class Pages:
    def __init__(self, engine: Engine, renderer: Renderer, settings: Serve) -> None:
        self._engine = engine
        self._renderer = renderer
        self._settings = settings

    async def search(self, request: Request) -> Response:
        inquiry = Inquiry.parse(request.query_params)
        if inquiry.blank:
            starts = await self._engine.ask(lambda searcher: starting_points(searcher.most_linked(_CANDIDATES)))
            return self._renderer.page(request, "home.html", inquiry=inquiry, starts=starts)
        lifted = replace(inquiry, prefer=tuple(dict.fromkeys(inquiry.prefer + visitor_of(request).preferred)))
        found = await self._engine.ask(lambda searcher: find(searcher, lifted))
        pages = paging(inquiry, found.results.total)
        return self._renderer.page(
            request, "results.html", inquiry=inquiry, paging=pages, matched_words=matched_words, **vars(found)
        )

    async def stored_text(self, request: Request) -> Response:
        url = request.query_params.get("url", "")
        words = [word for word in request.query_params.getlist("mark")[:_MARKED_WORDS] if 0 < len(word) <= 100]

        def render(searcher: Searching) -> Response:  # a long page takes a while, so this too is kept off the loop
            page = searcher.page(url)
            if page is None:
                raise HTTPException(404)
            lines = [(line, occurrences(words, line)) for line in page.text.splitlines() if line.strip()]
            return self._renderer.page(request, "text.html", page=page, lines=lines)

        return await self._engine.ask(render)

    async def help(self, request: Request) -> Response:
        return self._renderer.page(request, "help.html")

    async def opensearch(self, request: Request) -> Response:
        home = (self._settings.public_url or str(request.base_url)).rstrip("/")
        description = self._renderer.templates.get_template("opensearch.xml").render(home=home)
        return Response(description, media_type="application/opensearchdescription+xml")

    async def robots(self, request: Request) -> Response:
        """Results lead on to more results for ever, which is a trap for other crawlers."""
        return Response("User-agent: *\nAllow: /$\nDisallow: /\n", media_type="text/plain")

    def failure(self, request: Request, failure: Failure) -> Response:
        typed = Inquiry(q=request.query_params.get("q", ""))
        return self._renderer.page(request, "failure.html", failure.status, failure=failure, inquiry=typed)
