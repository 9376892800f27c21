import gzip

import pytest

from searchbot.content.errors import UnreadableError
from searchbot.frontier.sitemaps import MAX_BYTES, is_sitemap, read_sitemap

URL = "https://a.test/sitemap.xml"


def test_entries_are_made_canonical_and_odd_ones_skipped():
    entries = [
        "<loc><![CDATA[https://a.test/中?a=1&b=2]]></loc><priority>high</priority>",
        "<loc>ftp://a.test/</loc>",
        "",
    ]
    body = f"\ufeff\n<?xml version='1.0'?><urlset>{''.join(f'<url>{entry}</url>' for entry in entries)}</urlset>"
    read = read_sitemap(URL, body.encode())
    assert (read.state, read.outlinks) == ("sitemap", {"https://a.test/%E4%B8%AD?a=1&b=2": 0.5})


def test_an_entity_does_not_read_a_local_file(tmp_path):
    (tmp_path / "secret").write_text("s3cret")
    body = f'<!DOCTYPE urlset [<!ENTITY x SYSTEM "{tmp_path}/secret">]><urlset><url><loc>/&x;</loc></url></urlset>'
    assert list(read_sitemap(URL, body.encode()).outlinks) == ["https://a.test/"]


def test_a_gzip_bomb_is_refused():
    with pytest.raises(UnreadableError, match="more than 50 MB"):
        read_sitemap(URL, gzip.compress(bytes(MAX_BYTES + 1), 1))


NOON = 1704110400  # of 1 January 2024


@pytest.mark.parametrize(
    ("body", "state", "lastmod"),
    [
        (
            "<urlset><url><loc>/sitemapindex</loc><lastmod>2024-01-01T20:00+08:00</lastmod></url></urlset>",
            "sitemap",
            NOON,
        ),
        ("<!-- <rss> --><s:urlset xmlns:s='x'><s:url><s:loc>/sitemapindex</s:loc></s:url></s:urlset>", "sitemap", None),
        ("<urlset><url><loc>/sitemapindex</loc><lastmod>0000-00-00</lastmod></url></urlset>", "sitemap", None),
        ("https://a.test/sitemapindex\n", "sitemap", None),
        (
            "<sitemapindex><sitemap><loc>/sitemapindex</loc><lastmod>2024-01-01</lastmod></sitemap></sitemapindex>",
            "index",
            NOON + 12 * 3600,
        ),
        (
            "<?xml version='1.0'?><?xml-stylesheet?><rss><channel><link>/</link><image><url>/logo</url></image>"
            "<item><guid>/sitemapindex</guid><pubDate>Mon, 01 Jan 2024 12:00:00 GMT</pubDate></item></channel></rss>",
            "feed",
            NOON,
        ),
        (
            "<r:RDF xmlns:r='r' xmlns='s' xmlns:dc='d'><item><link>/sitemapindex</link>"
            "<dc:date>2024-01-01T12:00:00Z</dc:date></item></r:RDF>",
            "feed",
            NOON,
        ),
        (
            "<feed xmlns='http://www.w3.org/2005/Atom' xml:base='https://a.test/a/'><entry><link rel='edit' href='/x'/>"
            "<link href='../sitemapindex'/><published>2020-01-01T00:00:00Z</published>"
            "<updated>2024-01-01T12:00:00Z</updated></entry></feed>",
            "feed",
            NOON,
        ),
    ],
)
def test_each_format_is_known_by_its_root(body, state, lastmod):
    read, url = read_sitemap(URL, body.encode()), "https://a.test/sitemapindex"
    assert (read.state, list(read.outlinks), read.lastmods.get(url)) == (state, [url], lastmod)
    assert is_sitemap(body.encode())


@pytest.mark.parametrize("body", ["<!doctype html><p>A <urlset> lists", "http://a.test/ is our site", "<!--" * 9999])
def test_a_page_is_no_sitemap(body):
    assert not is_sitemap(body.encode())
