import gzip
import itertools
import ssl
import time
import tracemalloc

import pytest
import trustme

from tests.crawls import Folder
from tests.loopback import Reply, Site, page


def test_certificates_are_verified_and_a_private_ca_can_be_named(tmp_path):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    with Site({"/": page("home")}, tls=context) as site, Site(tls=context, address="127.0.0.2") as misnamed:
        folder = Folder(tmp_path)
        assert "certificate is not trusted" in folder.crawl(site.url(), expect=1).err
        folder.configure('ca_file = "ca.pem"')
        assert "Correct crawl.ca_file" in folder.crawl(expect=1).err
        assert not site.hits
        authority.cert_pem.write_to_path(folder.path / "ca.pem")
        assert "mismatch" in folder.crawl(site.url(), misnamed.url(), expect=1).err
    assert folder.urls() == [site.url()]


def drip(hit):
    return Reply(time.sleep(0.05) or b"<p>drip" for _ in range(1000))


def flood(kind):
    return lambda hit: Reply(itertools.repeat(b"x" * 65536, 10000), type=kind)


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (Reply(b"x" * (2 << 20)), "larger than 1 MB"),
        (flood("text/html"), "larger than 1 MB"),
        (flood("video/mp4"), "not HTML, text or PDF"),
        (drip, "longer than 2 seconds"),
        (Reply(b"not gzip", headers={"Content-Encoding": "gzip"}), "damaged"),
        (Reply([b"<p>half"], headers={"Content-Length": "99"}), "cut short"),
        (Reply(b"%PDF-1.4 and no more", type="application/pdf"), "PDF"),
    ],
    ids=["oversized", "endless", "video", "drip", "bad gzip", "cut short", "bad pdf"],
)
def test_a_bad_response_fails_alone_and_is_recorded(tmp_path, reply, reason):
    packed = Reply(gzip.compress(page("good").encode()), headers={"Content-Encoding": "gzip"})
    with Site({"/": page("home", "/bad", "/good"), "/bad": reply, "/good": packed}) as site:
        folder = Folder(tmp_path, "max_page_mb = 1", "retries = 0", *["timeout = 2"] * (reply is drip))
        folder.crawl(site.url(), "--delay", 0)
    assert folder.pages() == ["/", "/good"]
    assert reason in folder.inspect(site.url("/bad"))["explanation"]


def test_a_compression_bomb_is_never_unpacked(tmp_path):
    bomb = Reply(gzip.compress(b" " * (100 << 20), 1), headers={"Content-Encoding": "gzip"})
    with Site({"/": page("home"), "/bomb": bomb}) as site:
        folder = Folder(tmp_path, "max_page_mb = 1")
        folder.crawl(site.url())
        tracemalloc.start()
        try:
            assert "larger than 1 MB" in folder.crawl(site.url("/bomb"), expect=1).err
            assert tracemalloc.get_traced_memory()[1] < 30 << 20
        finally:
            tracemalloc.stop()


def test_encodings_are_read_and_reposts_marked(tmp_path):
    text = "".join(
        f"第{number}章讲述软件包管理与系统维护的基本方法，以及{number * 7}个常见问题。" for number in range(20)
    )
    routes = {"/": page("home", "/gbk", "/repost"), "/repost": page("手册", text=text)}
    with Site(routes | {"/gbk": Reply(page("手册", text=text).encode("gbk"), type="text/html")}) as site:
        folder = Folder(tmp_path)
        folder.crawl(site.url())
    assert folder.exported()["/gbk"]["text"] == text
    assert folder.inspect(site.url("/repost"))["duplicate_of"] == site.url("/gbk")
    assert folder.sql("SELECT length(cuts) > 100 FROM pages WHERE url = ?", site.url("/gbk")) == [(1,)]
