"""Hosts' secrets. They come from the environment or from a seed as typed, and live in memory alone."""

import os
from base64 import b64encode
from collections.abc import Sequence

from indexer.analysis.urls import host_of
from indexer.errors import ConfigError
from searchbot.config.crawl import Crawl
from searchbot.frontier.blocklist import parse_host
from searchbot.frontier.options import Seed


class Logins:
    def __init__(self, config: Crawl, seeds: Sequence[Seed]) -> None:
        seeded = {host_of(seed.url) for seed in seeds}
        self._secure = seeded - {host_of(seed.url) for seed in seeds if seed.url.startswith("http:")}
        self._values: dict[str, str] = {}
        for name, credential in config.credentials.items():
            host, variable = parse_host(name, "crawl.credentials"), credential.token_env or credential.password_env
            if secret := os.environ.get(variable, "").strip("\r\n"):
                if not secret.isprintable():
                    raise ConfigError(f"{variable} holds a control character. Set it to the secret alone.")
                self._values[host] = _basic(f"{credential.user}:{secret}") if credential.user else f"Bearer {secret}"
            elif host in seeded:
                raise ConfigError(f"{variable} is not set, and crawl.credentials needs it for {host}. Export it.")
        for seed in seeds:
            if seed.login:
                self._values[host_of(seed.url)] = _basic(seed.login if ":" in seed.login else f"{seed.login}:")

    def authorization(self, url: str) -> str | None:
        """A link to the http side of a site that is crawled over https does not get its secret in the clear."""
        host = host_of(url)
        return None if url.startswith("http:") and host in self._secure else self._values.get(host)


def _basic(login: str) -> str:
    return f"Basic {b64encode(login.encode(errors='surrogateescape')).decode()}"
