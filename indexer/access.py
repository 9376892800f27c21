"""Which rule of [access] covers a URL. The longest prefix decides."""

import hashlib
import re
from collections.abc import Iterable, Sequence
from urllib.parse import unquote

from msgspec import Struct

from indexer.analysis.urls import ascii_name, host_of
from indexer.config import AccessRule

PUBLIC = -1
_SLASHES = re.compile(r"[/\\]{2,}|\\")


def comparable(url: str) -> str:
    """Servers give one page under many spellings, and a rule must cover them all: any scheme, case or escapes."""
    if "://" in url[:12]:
        host, rest = host_of(url), re.split(r"(?=[/?#])", url.partition("://")[2], maxsplit=1)[1:]
    else:
        host, *rest = re.split(r"(?=[/?#])", url, maxsplit=1)
    return _SLASHES.sub("/", ascii_name(host) + unquote("".join(rest))).casefold()


class Restriction(Struct, frozen=True, gc=False):
    """The rules as they stand for one visitor."""

    prefixes: tuple[str, ...]
    hidden: tuple[bool, ...]  # for each
    digest: str  # of the rules

    def __post_init__(self) -> None:
        if len(self.prefixes) != len(self.hidden):
            raise ValueError("each prefix is hidden or not")


class AccessRules:
    def __init__(self, rules: Iterable[AccessRule]) -> None:
        groups: dict[str, frozenset[str]] = {}
        for rule in rules:
            for prefix in map(comparable, map(str.strip, rule.prefixes)):
                groups[prefix] = groups.get(prefix, frozenset()) | set(rule.groups)
        self.prefixes = tuple(sorted(groups, key=lambda prefix: (-len(prefix), prefix)))
        self.groups = [groups[prefix] for prefix in self.prefixes]
        listed = repr([(prefix, sorted(groups[prefix])) for prefix in self.prefixes])
        self.digest = hashlib.blake2b(listed.encode(), digest_size=8).hexdigest() if groups else ""

    def restriction(self, groups: Sequence[str] | None) -> Restriction | None:
        """None if nothing is hidden from a visitor in those groups. With no list of groups, it is the owner."""
        if groups is None or not any(hidden := tuple(each.isdisjoint(groups) for each in self.groups)):
            return None
        return Restriction(self.prefixes, hidden, self.digest)


def rule_of(prefixes: tuple[str, ...], url: str) -> int:
    """The place of the first of `AccessRules.prefixes` that covers the URL, or PUBLIC. `/hr/` covers `/hr` too."""
    text = comparable(url)
    as_folder = text.partition("?")[0] + "/"
    if not text.startswith(prefixes) and not as_folder.startswith(prefixes):
        return PUBLIC
    return next(at for at, prefix in enumerate(prefixes) if text.startswith(prefix) or as_folder.startswith(prefix))
