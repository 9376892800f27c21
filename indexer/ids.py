"""Page ids."""

from hashlib import md5


def page_id(url: str) -> int:
    """The first 64 bits of the MD5 of a canonical URL, signed so that SQLite and numpy hold it as it is."""
    return int.from_bytes(md5(url.encode(errors="replace"), usedforsecurity=False).digest()[:8], "big", signed=True)
