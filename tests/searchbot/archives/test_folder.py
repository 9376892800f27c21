from tests.documents import pdf, sample


def test_a_folder_is_read_as_a_server_would_serve_it(folder, write, tmp_path):
    write("site/index.html", '<title>Home</title><a href="指南/a b.txt">guide</a><a href="docs/">docs</a>')
    write("site/指南/a b.txt", "Plain words")
    write("site/docs/index.html", "<p>Docs")
    write("site/about", "<!doctype html><p>No suffix")
    write("site/paper.PDF", pdf("On tides"))
    write("site/logo.png", b"\x89PNG")
    write("site/.git/notes.txt", "not served")
    result = folder.run("import", tmp_path / "site", "--base-url", "example.com/v1")
    pages = folder.exported()
    guide = "/v1/%E6%8C%87%E5%8D%97/a%20b.txt"
    assert sorted(pages) == [guide, "/v1/about", "/v1/docs/index.html", "/v1/index.html", "/v1/paper.PDF"]
    assert pages["/v1/index.html"]["links"][0] == f"https://example.com{guide}"
    assert folder.sql("SELECT state FROM pages WHERE url = 'https://example.com/v1/docs/'") == [("redirect",)]
    assert "skipped 1 (not a type that is read)" in result.err


def test_a_file_that_cannot_be_read_is_named_and_the_rest_are_kept(folder, write, tmp_path):
    write("site/a.pdf", pdf("x", encrypted=True))
    write("site/b.html", "<p>Sound")
    result = folder.run("import", tmp_path / "site", "--base-url", "https://example.com/", expect=1)
    assert "a.pdf: the PDF is encrypted." in result.err
    assert folder.pages() == ["/a.pdf", "/b.html"]


def test_documents_are_read_and_one_that_cannot_be_keeps_its_name_or_its_text(folder, write):
    write("site/down.jsp?id=1", sample("policy.docx"))
    write("site/~$rates.xlsx", "lock")
    write("site/cut.odt", sample("policy.odt")[:2000])
    site = write("site/rates.xlsx", sample("policy.xlsx")).parent
    for _ in range(2):
        assert "cut.odt: the file is damaged." in folder.run("import", site, "--base-url", "a.example", expect=1).err
        pages = {path: (page["filetype"], page["title"]) for path, page in folder.exported().items()}
        title = "差旅管理办法"
        assert pages == {
            "/cut.odt": ("odt", "cut.odt"),
            "/down.jsp%3Fid=1": ("docx", title),
            "/rates.xlsx": ("xlsx", title),
        }
        write("site/rates.xlsx", "half")
    folder.run("reprocess")
