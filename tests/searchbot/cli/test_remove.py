from tests.crawls import Folder
from tests.loopback import Reply, Site, page

PATHS = ["/", "/a", "/drafts/1", "/drafts/2"]


def searchable(folder, site):
    return [path for path in PATHS if folder.inspect(site.url(path))["searchable"]]


def test_removed_pages_leave_search_at_once_and_stay_out_until_undone(tmp_path):
    with Site({"/": page("home", *PATHS)}, fallback=lambda hit: page(f"{hit.path} {hit.time}")) as site:
        folder = Folder(tmp_path)
        folder.crawl(site.url())
        folder.run("index")
        folder.run("remove", f"{site.host}/a#top")
        folder.run("remove", "--prefix", site.url("/drafts/"))
        assert searchable(folder, site) == ["/"]
        folder.crawl()
        folder.run("index")
    assert searchable(folder, site) == ["/"]
    assert "wider rule" in folder.run("remove", "--undo", site.url("/drafts/1"), expect=1).err
    folder.run("remove", "--undo", "--prefix", site.url("/drafts/"))
    assert searchable(folder, site) == ["/", "/drafts/1", "/drafts/2"]


def test_a_purge_erases_the_bytes_and_no_crawl_brings_them_back(tmp_path):
    secret = Reply(page("a", "/drafts/1", text="zqxjsecret"), headers={"ETag": '"1"'})
    with Site({"/": page("home", "/a"), "/a": secret, "/drafts/1": page("1")}) as site:
        folder = Folder(tmp_path)
        folder.crawl(site.url())
        folder.run("index")
        assert folder.holds("zqxjsecret")
        folder.run("remove", "--purge", site.url("/a"))
        assert not folder.holds("zqxjsecret")
        folder.crawl()
        assert not folder.holds("zqxjsecret") and folder.pages() == ["/", "/drafts/1"]
        folder.run("remove", "--undo", site.url("/a"))
        folder.crawl()
    assert "/a" in folder.pages()


def test_an_imported_record_goes_by_its_id(tmp_path):
    (tmp_path / "in.jsonl").write_text('{"_id": "Doc.1", "text": "one"}\n{"_id": "2", "text": "two"}')
    folder = Folder(tmp_path)
    folder.run("import", tmp_path / "in.jsonl")
    folder.run("remove", "Doc.1")
    assert folder.urls() == ["2"]
    assert folder.inspect("2")["state"] == "imported"
