"""Why the frontier leaves a URL out, in words."""

_EXPLANATIONS = {
    "scope": "outside the seed's scope",
    "depth": "deeper than the seed's depth limit",
    "deny": "matches a --deny pattern",
    "allow": "matches no --allow pattern",
    "type": "its name is that of an image, an archive or the like",
    "nofollow": "every link to it is marked nofollow",
    "blocked": "its host is blocked",
    "redirects": "too many redirects lead to it",
    "repeating path": "a trap: its path repeats itself",
    "parameters": "a trap: parameters that combine without end",
    "calendar": "a trap: a calendar that goes on with nothing to say",
    "copies": "a trap: the same page under ever new addresses",
    "sameness": "a trap: pages without end that differ only in numbers",
}


def explain_cut(cut: str) -> str:
    return _EXPLANATIONS[cut]
