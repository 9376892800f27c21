import json

from tests.crawls import Folder, path_of
from tests.documents import sample
from tests.loopback import Reply, Site, page


def download(body, name="", **headers):
    headers |= {"Content-Disposition": f'attachment; filename="{name}"'} if name else {}
    return Reply(body, headers=headers, type="application/octet-stream")


def found(folder, query):
    return sorted(path_of(hit["url"]) for hit in json.loads(folder.run("search", query, "--json").out)["hits"])


def test_files_are_found_by_their_text_or_else_by_their_names_and_links(tmp_path):
    routes = {
        "/down?id=1": download(sample("policy.ppt"), "差旅培训.ppt".encode("gbk").decode("latin-1")),
        "/rates.xlsx": download(sample("policy.xlsx")),
        "/File:Form.docx": page("About the form"),
        "/File:Logo.png": page("About the logo"),
        "/down?id=2": download(sample("locked.doc"), "Salary-bands.doc"),
        "/big.pptx": download(sample("policy.pptx") + bytes(1 << 20)),
        "/private.doc": download(sample("locked.doc"), **{"X-Robots-Tag": "noindex"}),
    }
    home = page("home", *routes) + '<a href="/big.pptx">Induction slides</a>'
    with Site(routes | {"/": home}) as site:
        folder = Folder(tmp_path, "max_page_mb = 1")
        folder.crawl(site.url(), "--delay", 0)
    folder.run("index")
    assert folder.pages() == sorted({"/", *routes} - {"/private.doc"})
    assert found(folder, "西安 filetype:xlsx") == ["/rates.xlsx"]
    assert found(folder, "卧铺") == found(folder, "培训") == ["/down?id=1"]
    assert found(folder, "salary bands") == ["/down?id=2"]
    assert found(folder, "induction filetype:pptx") == ["/big.pptx"]
    assert {cause["reason"] for cause in folder.status()["errors"]} == {
        "the file is encrypted",
        "it is larger than 1 MB",
    }
    explanation = folder.inspect(site.url("/down?id=2"))["explanation"]
    assert explanation == "It is searchable. Text is missing from it, because the file is encrypted."


def test_damage_keeps_the_earlier_text_and_encryption_does_not(tmp_path):
    good, folder, served = sample("policy.doc"), Folder(tmp_path), []
    with Site({"/": page("home", "/a.doc"), "/a.doc": lambda hit: download(served[-1])}) as site:
        for body, readable in (good, True), (good[:2000], True), (sample("locked.doc"), False), (good, True):
            served.append(body)
            folder.crawl(site.url(), "--delay", 0)
            assert ("西安" in folder.exported()["/a.doc"]["text"]) == readable
