"""What a URL identifies: a page, and a host. A host is a name and a port, with 80 and 443 counting as one."""

import re
from contextlib import suppress
from hashlib import md5
from urllib.parse import unquote

MIN_ID, MAX_ID = -(1 << 63), (1 << 63) - 1
INDEX_FILES = tuple(f"index.{suffix}" for suffix in ("html", "htm", "shtml", "php", "asp", "aspx", "jsp", "cfm", "cgi"))
_AUTHORITY = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*://(?:[^/?#]*@)?([^/?#]*?)(?::(?:80|443)?)?(?=[/?#]|$)")


def page_id(url: str) -> int:
    """Return the first 64 bits of the MD5 of a canonical URL, signed so that SQLite and numpy hold it as it is."""
    return int.from_bytes(md5(url.encode(errors="replace"), usedforsecurity=False).digest()[:8], "big", signed=True)


def page_ids(url: str) -> tuple[int, ...]:
    """Return the ids that a page may have, given its URL as a browser shows it, or the name it was imported under."""
    from indexer.canonical_urls import canonical, route_of  # Its parser is slow to import, and few queries need it.

    plain = canonical(url) or url
    spellings = url, plain + route_of(url), plain
    return tuple(dict.fromkeys(map(page_id, spellings)))


def without_index_file(url: str) -> str:
    """Return the folder's URL if this names a folder's index file, and otherwise the URL itself."""
    return url[: url.rfind("/") + 1] if url.rpartition("/")[2] in INDEX_FILES else url


def readable_address(url: str) -> str:
    """Return a URL as results show it: without its scheme and its closing slash, and with its path decoded.

    The host stays in ASCII, so that a look-alike cannot pass for it.
    """
    found = re.fullmatch(r"https?://([^/?]*)(.*?)/?", url)
    return found[1] + unquote(found[2]) if found else url


def spellings(address: str, *, prefix: bool = False) -> list[str]:
    """Return the canonical URLs that a typed address may stand for, the likeliest first.

    They have either scheme, and come with and without its #route and a closing slash. A `prefix` keeps its end.
    """
    from indexer.canonical_urls import canonical, route_of

    address = address.strip()
    has_scheme = re.match(r"https?:/", address, re.IGNORECASE)
    if not (url := canonical(address if has_scheme else f"http://{address}")):
        return []
    scheme, _, rest = url.partition("://")
    ends = [rest + route_of(address), rest]
    if not prefix:
        ends = [each for end in ends for each in (end, end[:-1] if end.endswith("/") else f"{end}/") if "/" in each]
    schemes = [scheme] * bool(has_scheme) + ["https", "http"]
    return list(dict.fromkeys(f"{each}://{end}" for end in ends for each in schemes))


def host_of(url: str) -> str:
    """Return a URL's host, such as `example.com:8080`, or "" for an imported id that is not a URL."""
    found = _AUTHORITY.match(url)
    return found[1].lower() if found else ""


def path_of(url: str) -> str:
    """Return all that follows the host, the query included. It is empty for an imported id that is no URL."""
    found = _AUTHORITY.match(url)
    return url[found.end() :] if found else ""


def ascii_name(name: str) -> str:
    """Return a host's name as a canonical URL has it, given the name as a person writes it."""
    if not name.isascii():
        from ada_url import idna  # Python's own codec makes `strasse` of `straße`, as browsers no longer do.

        host, colon, port = name.partition(":")
        with suppress(UnicodeError):
            name = (idna.encode(host).decode() or host) + colon + port
    return name.lower().removesuffix(".")
