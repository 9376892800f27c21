"""Finding the page that a typed address means, however much of its URL was left out."""

from collections.abc import Sequence
from enum import IntEnum
from functools import partial

from indexer.errors import UsageError
from indexer.moves import site_of
from indexer.store.store import PageStore
from indexer.urls import INDEX_FILES, host_of, path_of, readable_address, spellings, without_index_file
from searchbot.collection.base import Collection
from searchbot.collection.seeds import seeds_of_collection
from searchbot.collection.shard import Shard
from searchbot.frontier.crawldb import read_record, url_ids
from searchbot.frontier.seedlist import parse_seed


class Known(IntEnum):
    """How much is known of a URL. Of the spellings of an address, the best known is taken."""

    NOTHING = 0
    LINK = 1  # The crawl has met it, or it redirects.
    GONE = 2
    DUPLICATE = 3
    PAGE = 4


def resolve(
    collection: Collection,
    texts: Sequence[str],
    *,
    prefix: bool = False,
    undo: bool = False,
    enough: Known = Known.GONE,
) -> list[list[str]]:
    """Return for each text the URL or imported id that it means. Raise UsageError if it can be neither.

    A whole URL means itself if `enough` is known of it. An address with no scheme means every page that results show
    under it, the likeliest first. With `undo`, a URL that is kept out counts even if it has no page.
    """
    options = {text: _candidates(text, prefix) for text in texts}
    known = _known(collection, [url for urls in options.values() for url in urls], prefix)
    # Results decode every escape, so a URL with `%2B` or `%23` in it can be found only by reading all the URLs.
    lost = {
        text
        for text, urls in options.items()
        if not prefix and "/" in text and not host_of(text.strip())
        if not any(known[url] >= Known.DUPLICATE and readable_address(url) == text.strip() for url in urls)
    }
    if lost:
        shown = [pair for pairs in collection.each(partial(_shown_as, lost)) for pair in pairs]
        known |= _known(collection, [url for _, url in shown], prefix)
        for text, url in shown:
            options[text].insert(0, url)
    if undo:
        removed = set[str]().union(*collection.each(partial(_removed, list(known))))
        real = removed | {url for url in known if known[url] >= Known.GONE}
        options = {text: [url for url in urls if url in real] or urls for text, urls in options.items()}
    return [_choose(text, options[text], known, Known.NOTHING if undo else enough) for text in texts]


def urls_to_fetch(collection: Collection, texts: Sequence[str]) -> list[str]:
    """Return the URLs that typed addresses mean, each once. Raise UsageError if one is no address.

    A whole URL means itself. Any other means the pages that results show under it, or else has its site's scheme.
    """
    meant = {text: [parse_seed(text).url] for text in texts}
    if (bare := [text for text in meant if not host_of(text.strip())]) and collection.exists():
        for text, urls in zip(bare, resolve(collection, bare), strict=True):
            typed, known = meant[text][0], _known(collection, urls, prefix=False)
            scheme, *_ = schemes_of(collection, host_of(typed)) or [typed.partition(":")[0]]
            stored = [url for url in urls if host_of(url) and known[url] >= Known.GONE]
            meant[text] = stored or [f"{scheme}:{typed.partition(':')[2]}"]
    return list(dict.fromkeys(url for urls in meant.values() for url in urls))


def with_index_files(collection: Collection, urls: Sequence[str]) -> list[str]:
    """Add to some URLs the stored pages at their other address: a folder's index file, or an index file's folder."""
    folders = {without_index_file(url) for url in urls if host_of(url)}
    others = [folder + name for folder in sorted(folders) if folder.endswith("/") for name in ("", *INDEX_FILES)]
    known = _known(collection, others, prefix=False) if others else {}
    return list(dict.fromkeys([*urls, *(url for url in others if known[url] >= Known.DUPLICATE)]))


def first_known(collection: Collection, urls: Sequence[str]) -> str:
    """Return the first URL of which anything is known, or else the first of all."""
    known = _known(collection, urls, prefix=False)
    return next((url for url in urls if known[url]), urls[0])


def is_address(collection: Collection, text: str) -> bool:
    """Test whether a text is meant as an address, and not as words such as `config.php` or `2.7.6`."""
    try:
        site = site_of(host_of(parse_seed(text).url))
    except UsageError:
        return False
    return "/" in text or any(site == site_of(host_of(seed)) for seed in seeds_of_collection(collection))


def schemes_of(collection: Collection, host: str) -> list[str]:
    """Return the schemes of a host's stored pages, or else of its seeds."""
    if not collection.exists():
        return []
    roots = {scheme: f"{scheme}://{host}/" for scheme in ("https", "http")}
    known, seeds = _known(collection, list(roots.values()), prefix=True), seeds_of_collection(collection)
    stored = [scheme for scheme, root in roots.items() if known[root] >= Known.DUPLICATE]
    return stored or [scheme for scheme, root in roots.items() if any(seed.startswith(root) for seed in seeds)]


def _candidates(text: str, prefix: bool) -> list[str]:
    """Return the imported id and the URLs that a text may mean, the likeliest first."""
    # As a prefix, "http" would match every URL.
    may_be_id = text.isprintable() and "://" not in text and not "https://".startswith(text)
    try:
        parse_seed(text)
    except UsageError:
        return [text] * may_be_id
    return [text] * may_be_id + spellings(text, prefix=prefix)


def _choose(text: str, urls: Sequence[str], known: dict[str, Known], enough: Known) -> list[str]:
    """Choose among the URLs that a text may mean."""
    if text in urls and not host_of(text) and known[text]:
        return [text]
    typed = parse_seed(text).url
    if host_of(text.strip()):
        exact = [url for url in urls if url.partition("#")[0] == typed]
        if exact and max(known[url] for url in exact) >= enough:
            urls = exact
    urls = [url for url in urls if host_of(url)]

    def merit(url: str) -> tuple[Known, int, Known]:
        """Rank stored pages first, and among them the one that matches most of the text, such as its `#/route`."""
        return min(known[url], Known.DUPLICATE), len(readable_address(url)), known[url]

    ranked = sorted(urls, key=merit, reverse=True)
    if not (ranked and known[best := ranked[0]]):
        return [typed] if typed in urls or not ranked else ranked[:1]
    if host_of(text.strip()):
        return [best]
    by_path = {path_of(best): best}
    for url in ranked:
        if known[url] >= Known.GONE and readable_address(url) == readable_address(best):
            by_path.setdefault(path_of(url), url)  # A removal covers both schemes.
    return list(by_path.values())


def _known(collection: Collection, urls: Sequence[str], prefix: bool) -> dict[str, Known]:
    """Return the most that any shard knows of each URL."""
    by_shard = collection.each(partial(_known_on_shard, urls, prefix))
    return {url: max(each) for url, each in zip(urls, zip(*by_shard, strict=True), strict=True)}


def _known_on_shard(urls: Sequence[str], prefix: bool, shard: Shard) -> list[Known]:
    return [_known_in(shard.store, url, prefix) for url in urls]


def _known_in(store: PageStore, url: str, prefix: bool) -> Known:
    states = {state for _, state, _ in store.find(url, prefix)}
    if "live" in states:
        return Known.DUPLICATE if not prefix and store.original(url) else Known.PAGE
    if "gone" in states:
        return Known.GONE
    return Known.LINK if states or any(read_record(store.db, key) for key in url_ids(url)) else Known.NOTHING


def _shown_as(texts: set[str], shard: Shard) -> list[tuple[str, str]]:
    """Pair each text with this shard's URLs that have escapes, and that results show as that text."""
    by_address = {text.strip().removesuffix("/"): text for text in texts}
    escaped = shard.store.urls("instr(url, '%')")
    return [(text, url) for url in escaped if (text := by_address.get(readable_address(url)))]


def _removed(urls: Sequence[str], shard: Shard) -> set[str]:
    return set(filter(shard.store.is_removed, urls))
