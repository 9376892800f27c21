import itertools
import secrets
from urllib.parse import parse_qs

import pytest

from tests.clusters import either_folder, titles
from tests.crawls import Folder
from tests.loopback import Site, page, redirect

PATHS = ["/", "/a", "/b", "/c", "/d", "/e"]
IDS = [f"{number:x}" * 31 + "0" for number in range(1, 9)]


@pytest.mark.parametrize("kind", ["fresh", "on shards", "kept", "insisted on", "one program", "with a counter"])
def test_a_token_under_any_name_leaves_the_urls(tmp_path, monkeypatch, kind):
    paths = ["/", *(f"/?p={path[1]}" for path in PATHS[1:])] if kind == "one program" else PATHS
    visits = itertools.count()

    def answer(hit):
        path, _, token = hit.path.replace("&s=", "?s=").partition("?s=")

        def link(path):
            return (
                f"{path}{'&' if '?' in path else '?'}s={token if kind == 'kept' and token else secrets.token_hex(16)}"
            )

        if kind == "insisted on" and not token:
            return redirect(link(path), 302)
        counter = f"<p>Visitor {next(visits)}" * (kind == "with a counter")
        return page(path, *map(link, paths)) + counter if path in paths else None

    with Site({"/robots.txt": "", "/start": redirect(f"/?s={IDS[0]}")}, fallback=answer) as site:
        folder = either_folder(tmp_path, monkeypatch, kind == "on shards")
        for _ in range(2):
            site.hits.clear()
            folder.crawl(site.url("/start"), "--delay", 0, "--max-pages", 50)
            assert titles(folder) == {site.url(path): path for path in paths}
            assert len(site.paths()) < 35


@pytest.mark.parametrize("chained", [False, True])
def test_a_catalogue_whose_pages_differ_only_by_a_long_id_is_kept(tmp_path, chained):
    def answer(hit):
        path, _, query = hit.path.partition("?")
        key = parse_qs(query).get("id", IDS)[0]  # the first is the default
        if path == "/item":
            return page("Part", *[f"/item?id={each}" for each in IDS[IDS.index(key) + 1 :][:1]], text=f"Part {key}")
        return page(path) if path in PATHS else None

    shared = [f"{path}?id={key}" for path, key in zip(PATHS[1:], IDS, strict=False)]  # these ignore it
    items = [f"/item?id={key}" for key in IDS]
    with Site({"/": page("home", *(items[:1] if chained else shared + items))}, fallback=answer) as site:
        folder = Folder(tmp_path)
        folder.crawl(site.url(), "--delay", 0)
    texts = [each["text"].split("\n")[0] for path, each in folder.exported().items() if path.startswith("/item")]
    assert sorted(texts) == [f"Part {key}" for key in IDS]


def test_no_trial_asks_for_what_the_crawl_would_not(tmp_path):
    links = f'<a rel="nofollow" href="/vote?t={IDS[0]}">+1</a>'
    with Site({"/": page("home", f"/delete?t={IDS[1]}") + links}) as site:
        Folder(tmp_path).crawl(site.url(), "--deny", "delete")
    assert site.paths() == ["/"]
