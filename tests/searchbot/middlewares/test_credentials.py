from base64 import b64encode

from searchbot.config.crawl import Crawl
from searchbot.crawling.logins import Logins
from searchbot.frontier.seedlist import parse_seed
from tests.crawls import Folder
from tests.loopback import Reply, Site, page, redirect

BASIC = b64encode(b"ann:s3cret@x").decode()


def test_a_configured_secret_goes_to_its_own_host_and_is_kept_nowhere(tmp_path, monkeypatch):
    with Site({"/": page("other"), "/b": page("b")}) as other, Site() as site:
        home = Reply(page("home", other.url(), "/away"), headers={"Set-Cookie": "session=s3cret-cookie"})
        site.routes = {"/": home, "/away": redirect(other.url("/b"))}
        login = f'credentials."{site.host}" = {{ user = "ann", password_env = "WIKI_PASSWORD" }}'
        folder = Folder(tmp_path, f'allow_private = ["{other.host}"]', login)
        assert "WIKI_PASSWORD is not set" in folder.crawl(site.url(), expect=1).err
        monkeypatch.setenv("WIKI_PASSWORD", "s3cret@x")
        folder.crawl(site.url(), "--scope", "any")
    assert {hit.headers["Authorization"] for hit in site.hits} == {f"Basic {BASIC}"}
    assert [hit.headers["Authorization"] for hit in other.hits] == [None] * 3
    assert not folder.holds("s3cret") and not folder.holds(BASIC)


def test_a_login_in_a_seed_is_used_and_forgotten(tmp_path):
    with Site({"/": Reply(status=401)}) as site:
        folder = Folder(tmp_path)
        result = folder.crawl(f"http://ann:s3cret%40x@{site.host}/", expect=1)
    assert site.hits[-1].headers["Authorization"] == f"Basic {BASIC}"
    assert "s3cret" not in result.err + folder.run("seeds").out
    assert not folder.holds("s3cret")


def test_a_secret_for_https_is_not_sent_in_the_clear():
    logins = Logins(Crawl(), [parse_seed("https://ann:pw@example.com/")])
    urls = ["https://example.com/a", "http://example.com/a", "https://www.example.com/", "https://example.com:8443/"]
    assert [bool(logins.authorization(url)) for url in urls] == [True, False, False, False]
