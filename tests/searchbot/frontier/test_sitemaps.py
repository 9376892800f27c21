import gzip

import pytest

from searchbot.content.errors import UnreadableError
from searchbot.frontier.sitemaps import MAX_BYTES, read_sitemap

URL = "https://a.test/sitemap.xml"


def test_entries_are_made_canonical_and_odd_ones_skipped():
    entries = [
        "<loc><![CDATA[https://a.test/中?a=1&b=2]]></loc><priority>high</priority>",
        "<loc>ftp://a.test/</loc>",
        "",
    ]
    body = f"\ufeff\n<?xml version='1.0'?><urlset>{''.join(f'<url>{entry}</url>' for entry in entries)}</urlset>"
    assert read_sitemap(URL, body.encode()) == ("sitemap", {"https://a.test/%E4%B8%AD?a=1&b=2": 0.5})


def test_an_entity_does_not_read_a_local_file(tmp_path):
    (tmp_path / "secret").write_text("s3cret")
    body = f'<!DOCTYPE urlset [<!ENTITY x SYSTEM "{tmp_path}/secret">]><urlset><url><loc>/&x;</loc></url></urlset>'
    assert list(read_sitemap(URL, body.encode())[1]) == ["https://a.test/"]


def test_a_gzip_bomb_is_refused():
    with pytest.raises(UnreadableError, match="more than 50 MB"):
        read_sitemap(URL, gzip.compress(bytes(MAX_BYTES + 1), 1))
