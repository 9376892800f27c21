"""Private pages, rules that outlast their settings, and both through a site's move."""

import json
import os
import shutil
import stat

import pytest

from indexer import Searcher
from tests.clusters import PATIENT, either_folder, put_records, serving_shards, sites_on, titles
from tests.crawls import Folder
from tests.documents import prose
from tests.loopback import Reply, Site, page, redirect


@pytest.fixture(params=["plain", "shards"])
def folder(request, tmp_path, monkeypatch):
    monkeypatch.setenv("SECRET", "a token of the wiki")
    return either_folder(tmp_path, monkeypatch, request.param == "shards", PATIENT)


def found(folder, groups=None, query="-zzz"):
    with Searcher(folder.path, compiled=False) as searcher:
        return sorted(hit.title for hit in searcher.search(query, 100, syntax="strict", groups=groups).hits)


def credentials(site):
    return f'credentials."{site.host}".token_env = "SECRET"'


def rule(prefix, audience='groups = ["hr"]'):
    return f'[access]\nrules = [{{ prefixes = ["{prefix}"], {audience} }}]'


def test_pages_fetched_with_credentials_are_the_owners_until_a_rule_shares_them(folder):
    with sites_on(0, 1) as (wiki, public):
        wiki.routes = {"/": page("wiki", "/news/a") + f'<a href="{public.url()}">layoffs</a>', "/news/a": page("news")}
        public.routes = {"/": page("public")}
        folder.configure(credentials(wiki))
        said = folder.crawl(wiki.url(), public.url()).err
    assert f"{wiki.host} has private pages (2)" in said and "[access]" in said
    folder.run("index")
    folder.configure()  # Privacy is stored with the page.
    assert (found(folder), found(folder, []), found(folder, ["hr"])) == (["news", "public", "wiki"], *[["public"]] * 2)
    assert found(folder, [], "layoffs") == []
    assert folder.status()["private"] == 2
    assert "only the owner" in folder.inspect(wiki.url())["explanation"]
    folder.configure(rule(wiki.url()))
    assert (found(folder, []), found(folder, ["hr"])) == (["public"], ["news", "public", "wiki"])
    assert "gives it to hr" in folder.inspect(wiki.url())["explanation"]
    folder.configure(rule(wiki.url("/news/"), "public = true"))
    assert found(folder, []) == ["news", "public"]


def test_peers_hide_private_pages_from_a_front_that_has_no_settings(tmp_path, monkeypatch):
    folder = either_folder(tmp_path, monkeypatch, True)
    put_records(folder, [{"url": "http://a.example/", "title": "open", "text": "tea"}])
    monkeypatch.setenv("SECRET", "a token of the wiki")
    with Site({"/": page("wiki", text="tea")}) as wiki:
        folder.configure(credentials(wiki))
        folder.crawl(wiki.url())
    folder.run("index")
    front = Folder(tmp_path / "front", PATIENT)
    with serving_shards(sorted((folder.path / "shards").glob("[0-9]"))) as peers:
        search = "search", "tea", "--json", "--peers", ",".join(peers)
        totals = [json.loads(front.run(*search, *flags).out)["total"] for flags in ([], ["--groups", ""])]
    assert totals == [2, 1]


@pytest.mark.parametrize("refusal", [Reply("Who?", 401), redirect("/login?next=/a", 302)], ids=["401", "login"])
def test_a_page_that_begins_to_ask_for_a_login_is_private_at_once_and_kept(folder, refusal):
    public = Reply(page("a"), headers={"ETag": '"1"'})
    form = page("Log in") + '<form><input name="user"><input type="password" name="pw"></form>'
    with Site({"/": page("home", "/a"), "/a": public, "/login?next=/a": form}) as site:
        folder.crawl(site.url())
        folder.run("index")
        site.routes["/a"] = refusal
        for _ in range(4):
            folder.crawl()
            assert (found(folder), found(folder, [])) == (["a", "home"], ["home"])
        site.routes["/a"] = lambda hit: Reply(status=304) if "If-None-Match" in hit.headers else refusal
        folder.crawl()
        assert folder.inspect(site.url("/a"))["private"]
        site.routes["/a"] = public
        folder.crawl()
    folder.run("index")
    assert found(folder, []) == ["a", "home"]


def test_a_public_copy_stands_in_for_a_private_original(folder):
    text = prose("policy")
    with sites_on(0, 1) as (wiki, public):
        wiki.routes, public.routes = {"/": page("Policy", text=text)}, {"/the/copy": page("Policy", text=text)}
        folder.crawl(wiki.url().replace("//", "//ann:secret@"), public.url("/the/copy"))
    folder.run("index")
    assert folder.status()["duplicates"] == 1
    assert [url for url, _ in Searcher(folder.path, compiled=False).top("policy", groups=[])] == [
        public.url("/the/copy")
    ]


RECORDS = [{"url": f"https://w.example/{name}/", "title": name, "text": "tea"} for name in ("hr", "open")]


@pytest.mark.parametrize("loss", ["deleted", "cut short"])
def test_settings_that_have_lost_their_rules_open_nothing(folder, loss):
    put_records(folder, RECORDS)
    folder.run("index")
    folder.configure(rule("https://w.example/hr/"))
    assert found(folder, []) == ["open"]
    folder.configure() if loss == "cut short" else (folder.path / "searchbot.toml").unlink()
    for _ in range(2):
        assert (found(folder, []), found(folder, ["hr"])) == (["open"], ["hr", "open"])
        assert Searcher(folder.path, compiled=False).health().fault
        folder.run("index")
    assert "lost its access rules" in folder.run("status", "--max-age", 1, expect=1).err
    folder.configure("[access]", "rules = []")
    assert found(folder, []) == ["hr", "open"]
    folder.configure()
    assert found(folder, []) == ["hr", "open"] and not Searcher(folder.path, compiled=False).health().fault


def test_an_index_that_was_made_under_rules_shows_nothing_where_they_are_not_known(folder):
    put_records(folder, RECORDS)
    folder.configure(rule("https://w.example/hr/"))
    folder.run("index")
    for name in "searchbot.toml", "access.json":
        (folder.path / name).unlink()
    for flags in [], ["--rebuild"]:
        folder.run("index", *flags)
        assert (found(folder), found(folder, ["hr"])) == (["hr", "open"], [])
    assert "visitors see no page" in folder.run("status", "--max-age", 1, expect=1).err
    folder.configure("[access]", "rules = []")
    assert found(folder, []) == ["hr", "open"]


def test_status_names_a_rule_that_covers_no_page_and_groups_that_nobody_can_be_in(folder):
    put_records(folder, RECORDS)
    prefixes = '["https://w.example/hr/", "https://w.example/", "https://w.example/rh/"]'
    folder.configure("[access]", f'rules = [{{ prefixes = {prefixes}, groups = ["hr"] }}]')
    advice = " ".join(folder.status()["advice"])
    assert "trusted_proxies" in advice and advice.count("No page is under") == 1 and "/rh/" in advice


def test_rules_and_removals_hold_for_a_sites_other_spellings(folder):
    paths = "/hr/a", "/oops", "/drafts/a", "/open"
    put_records(folder, [{"url": f"http://w.example{path}", "title": path, "text": path} for path in paths])
    folder.configure(rule("http://w.example/hr/"))
    folder.run("remove", "--purge", "http://w.example/oops")
    folder.run("remove", "--prefix", "http://w.example/drafts/")
    for start in "https://w.example", "https://www.w.example":
        put_records(folder, [{"url": start + path, "title": path, "text": path} for path in paths])
    folder.run("index")
    assert (set(found(folder)), set(found(folder, []))) == ({"/hr/a", "/open"}, {"/open"})
    folder.run("remove", "--undo", "--prefix", "https://www.w.example/drafts/")
    assert Searcher(folder.path, compiled=False).search("title:drafts", collapse=False).total == 3


@pytest.mark.parametrize("size", [2, 30])
def test_a_site_that_moves_keeps_its_pages_rules_and_removals(folder, size):
    paths = ["/hr/a", "/oops", "/drafts/a", *(f"/{number}" for number in range(size))]
    with sites_on(0, 1) as (old, new):
        old.routes = new.routes = {"/": page("home", *paths)} | {path: page(path) for path in paths}
        folder.configure(f'allow_private = ["{new.host}"]', rule(old.url("/hr/")))
        folder.crawl(old.url(), "--delay", 0)
        folder.run("index")
        folder.run("remove", "--purge", old.url("/oops"))
        folder.run("remove", "--prefix", old.url("/drafts/"))
        before = found(folder), found(folder, []), found(folder, ["hr"])
        old.routes, old.fallback = {}, lambda hit: redirect(new.url(hit.path))
        folder.crawl()
    folder.run("index")
    assert (found(folder), found(folder, []), found(folder, ["hr"])) == before
    assert all(url.startswith(new.url()) for url in titles(folder))
    assert "/oops" not in new.paths()


def test_a_move_to_a_server_that_is_not_set_up_loses_nothing(tmp_path):
    paths = [f"/{number}" for number in range(5)]
    with Site({"/": page("home", *paths)} | {path: page(path) for path in paths}) as old, Site() as new:
        folder = Folder(tmp_path, f'allow_private = ["{new.host}"]')
        folder.crawl(old.url(), "--delay", 0)
        new.fallback = page("Welcome to nginx")
        old.routes, old.fallback = {}, lambda hit: redirect(new.url(hit.path))
        folder.crawl(expect=1)
    assert set(folder.urls()) >= set(map(old.url, ["/", *paths]))


def test_a_purge_takes_exact_copies_and_names_near_ones(folder):
    text = f"The leak. {prose('leak')}"
    pages = {
        "http://a.example/oops": text,
        "http://a.example/oops?print=1": text,
        "http://b.example/mirror": text,
        "http://c.example/edited/version": f"{text} Corrected.",
        "http://a.example/other": prose("other"),
    }
    put_records(folder, [{"url": url, "title": "The leak", "text": each} for url, each in pages.items()])
    folder.run("index")
    said = folder.run("remove", "--purge", "http://a.example/oops").err
    assert sorted(titles(folder)) == ["http://a.example/other", "http://c.example/edited/version"]
    assert "Purged 3 pages" in said and "http://c.example/edited/version is much like" in said


@pytest.mark.parametrize(("name", "typed"), [("index.html", ""), ("index.html", "index.html"), ("index.jsp", "")])
def test_a_folder_and_its_index_file_are_removed_and_restored_together(folder, name, typed):
    typed, paths = f"https://a.example/news/{typed}", ("news/", f"news/{name}", "news/old.html")
    put_records(folder, [{"url": f"https://a.example/{path}", "text": "A quince"} for path in paths])
    folder.run("index")
    folder.run("remove", typed)
    found = json.loads(folder.run("search", "quince", "--json", "--no-collapse").out)["hits"]
    assert [hit["url"] for hit in found] == ["https://a.example/news/old.html"]
    assert "Restored 2 pages" in folder.run("remove", typed, "--undo").err


def test_inspect_finds_a_folder_s_page_under_its_index_file(folder):
    put_records(folder, [{"url": "https://a.example/news/index.html", "text": "A quince"}])
    folder.run("index")
    assert "https://a.example/news/index.html" in folder.run("inspect", "https://a.example/news/").out


def modes(folder):
    return {path: stat.S_IMODE(path.stat().st_mode) for path in folder.rglob("*") if path.name != "searchbot.toml"}


def test_what_searchbot_makes_is_closed_to_others_and_the_owners_modes_are_kept(folder):
    before = os.umask(0o022)
    try:
        folder.configure(rule("https://w.example/hr/"))
        put_records(folder, RECORDS[:1])
        folder.run("index")
        assert not [path for path, mode in modes(folder.path).items() if mode & 0o077]
        for path, mode in modes(folder.path).items():
            path.chmod(mode | (mode & 0o500) >> 3)
        put_records(folder, RECORDS[1:])
        folder.run("index", "--merge")
        kept = {path: mode for path, mode in modes(folder.path).items() if path.suffix != ".lock"}
        assert not [path for path, mode in kept.items() if mode & 0o047 != 0o040]
    finally:
        os.umask(before)


def test_a_data_folder_that_searchbot_makes_is_closed(tmp_path):
    folder = Folder(tmp_path)
    shutil.rmtree(folder.path)
    with Site({"/": page("home")}) as site:
        folder.crawl(site.url())
    assert stat.S_IMODE(folder.path.stat().st_mode) == 0o700


def test_behind_a_login_a_fresh_wiki_page_is_kept_though_it_is_marked_noindex(folder):
    noindex = '<meta name="robots" content="noindex,nofollow">'
    with Site() as wiki:
        fresh = {path: f'{noindex}<link rel="canonical" href="{path}">' for path in ("/", "/a")}
        wiki.routes = {"/": page("home", "/a", "/edit", head=fresh["/"]), "/a": page("a", head=fresh["/a"])}
        wiki.routes["/edit"] = page("editor", head=noindex)
        folder.crawl(wiki.url(), expect=1)
        folder.configure(credentials(wiki))
        folder.crawl()
    folder.run("reprocess")
    assert sorted(titles(folder).values()) == ["a", "home"]


def test_a_pin_holds_when_its_site_moves(folder):
    with sites_on(0, 1) as (old, new):
        new.routes = {"/": page("home", "/a"), "/a": page("a")}
        old.fallback = lambda hit: redirect(new.url(hit.path))
        folder.configure(f'allow_private = ["{new.host}"]', "[[pins]]", 'queries = ["tea"]', f'url = "{old.url("/a")}"')
        folder.crawl(old.url())
    folder.run("index")
    assert found(folder, query="tea") == ["a"] and not folder.status()["advice"]


def test_a_page_that_is_imported_again_as_noindex_goes(tmp_path):
    folder, file = Folder(tmp_path), tmp_path / "pages.jsonl"
    marked = [{"noindex": True}, {"html": '<meta name="robots" content="noindex">tea', "text": ""}]
    for changes in [{}, {}], marked:
        file.write_text("\n".join(json.dumps(each | change) for each, change in zip(RECORDS, changes, strict=True)))
        folder.run("import", file)
        assert len(folder.urls()) == (0 if changes is marked else 2)
