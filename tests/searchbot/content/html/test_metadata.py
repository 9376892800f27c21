import subprocess
import sys

import pytest

from searchbot.content.dates import parse_date
from searchbot.content.language import language_of
from tests.documents import CHINESE, prose, read

TEXT = f"<p>{prose(1)}</p><p>{prose(2)}</p>"


@pytest.mark.parametrize(
    ("markup", "title"),
    [
        ("<title>Tides | Harbour News</title><h1>Tides</h1>", "Tides"),
        ('<title>Tides - Harbour</title><meta property="og:site_name" content="Harbour">', "Tides"),
        ('<title>Harbour: x | Tides</title><meta property="og:site_name" content="Harbour: x">', "Tides"),
        ("<title>潮汐预报_海港新闻网</title><h1>潮汐预报</h1>", "潮汐预报"),
        ("<title>os — Interfaces — Manual</title><h1>os — Interfaces</h1>", "os — Interfaces"),
        ("<title>Paris - London</title><h1>Timetable</h1>", "Paris - London"),
        ("<title>考试报名的通知-某学院</title><h3>考试报名的通知</h3>", "考试报名的通知"),
        ("<title>考试报名的通知-教务-某学院</title><h1>教务</h1><div><b>考试报名的通知</b></div>", "考试报名的通知"),
        ("<title>通知-某某学院</title><h6>通知</h6><div>某某学院</div>", "通知"),
        ("<title>某学院-考试报名的通知</title><h3>某学院</h3><h4>考试报名的通知</h4>", "某学院-考试报名的通知"),
        ("<title>喜报｜我院获奖</title><p>喜报</p><h3>喜报｜我院获奖</h3>", "喜报｜我院获奖"),
        ("<title>Harbour - Tides</title><header><p>Harbour</p></header>", "Harbour - Tides"),
        ("<title>London - Paris</title><table><tr><td>London<td>Paris</table>", "London - Paris"),
        ("<title>Fish &amp;\n chips</title><svg><title>icon</title></svg>", "Fish & chips"),
        ("<h1>Only a heading</h1>", "Only a heading"),
    ],
)
def test_the_site_s_name_leaves_the_title_only_where_that_is_clear(markup, title):
    assert read(markup + TEXT).title == title


def test_the_summary_is_the_description_or_else_whole_opening_sentences():
    assert read(f'<meta name="Description" content=" About  tides ">{TEXT}').summary == "About tides"
    assert read(f"<p>{prose(1, 20)} {prose(2, 20)}</p>").summary == prose(1, 20)


@pytest.mark.parametrize(
    "markup",
    [
        '<meta property="article:published_time" content="2024-03-05T23:30:00-08:00">',
        '<meta property="article:modified_time" content="2025-01-01"><meta name="DC.date" content="20240305">',
        '<script type="application/ld+json">{"dateModified":"2025-01-01","datePublished":"2024-03-05"}</script>',
        '<h1>Tides</h1><time datetime="2024-03-05">Tuesday</time>',
        "<h1>潮汐</h1><div>2024年3月5日 10:20 来源：本站</div>",
        "<h1>Tides</h1><div>Posted March 5th, 2024, updated 1 June 2025</div>",
    ],
)
def test_the_publication_date_is_found(markup):
    assert read(markup + TEXT).date == "2024-03-05"


@pytest.mark.parametrize(
    ("byline", "path", "day"),
    [
        ('<time datetime="2020-10-24T17:14:12.000Z">2020-10-25</time>', "tides", "2020-10-25"),
        ("", "2020/10/25/tides", "2020-10-25"),
        ("<div>Posted 2020-10-23</div>", "tides", "2020-10-24"),
        ("<div>Last updated 2020-10-25</div>", "tides", "2020-10-24"),
    ],
)
def test_a_time_in_utc_gives_the_day_that_the_page_shows_for_it(byline, path, day):
    meta = '<meta property="article:published_time" content="2020-10-24T17:14:12.000Z">'
    assert read(f"{meta}<h1>Tides</h1>{byline}{TEXT}", url=f"https://example.com/{path}").date == day


def test_a_date_in_the_address_is_the_last_resort():
    assert read(TEXT, url="https://example.com/2024/03/05/tides").date == "2024-03-05"


@pytest.mark.parametrize(
    ("bar", "day"),
    [
        ("<div>2024-03-05</div>", "2024-03-05"),
        ("<div>2024年3月5日</div>", "2024-03-05"),
        ("<div>今天是2024年3月5日 星期二</div>", None),
        ('<div>2024-03-05</div><a href="/news">News</a>', None),
        ("<div hidden>2024-03-05</div>", None),
    ],
)
def test_a_menu_bar_gives_the_date_only_if_it_stands_alone_above_the_headline(bar, day):
    assert read(f'<div class="nav"><nav><a href="/">Home</a></nav>{bar}</div><h1>Tides</h1>{TEXT}').date == day


@pytest.mark.parametrize("cited", ["http://example.org/2014/03/19/tides/ 潮汐", "来源：www.example.org/2014-03-19/a"])
def test_a_date_in_a_cited_address_is_not_the_page_s(cited):
    assert read(f"<h1>Tides</h1>{TEXT}<p>{cited}</p>").date is None


def test_a_date_in_a_sentence_is_not_the_page_s():
    assert read(f"<h1>Tides</h1><p>The pier fell on 5 March 2024.</p>{TEXT}").date is None


@pytest.mark.parametrize("text", ["2024/3/5", "2024.03.05", "5 Mar 2024", "二〇二四年三月五日", "２０２４年３月５日"])
def test_dates_are_read_as_people_write_them(text):
    assert parse_date(text) == "2024-03-05"


@pytest.mark.parametrize("text", ["03/05/2024", "2023-02-29", "version 1.2024.3.5", "2024-13-01", ""])
def test_what_is_ambiguous_or_impossible_is_no_date(text):
    assert parse_date(text) is None


@pytest.mark.parametrize(
    ("text", "declared", "language"),
    [
        (CHINESE, "en", "zh"),
        ("これは検索エンジンの説明です。", "", "ja"),
        ("이것은 검색 엔진입니다", "", "ko"),
        ("Это поисковая система", "en", "ru"),
        ("Це пошукова система", "uk", "uk"),
        ("This is the part of the manual that is not translated, and it will be.", "zh-CN", "en"),
        ("Das ist nicht der Weg und die Zeit.", "", "de"),
        ("The café is open — come in.", "", "en"),
        ("Bonjour", "fr-CA", "fr"),
        ("Det här är en sida om hur du söker efter böcker på biblioteket.", "", "sv"),
        ("Це сторінка про те, як шукати книжки в бібліотеці.", "", "uk"),
        ("Це сторінка про те, як шукати книжки в бібліотеці.", "en", "uk"),
        ("Op deze pagina lees je hoe je een boek in de bibliotheek zoekt.", "xx", "nl"),
        ("HugeGraph API", "cn", "zh"),
        ("HugeGraph API", "JP", "ja"),
        ("HugeGraph API", "und", "en"),
        ("HugeGraph API", "fil-PH", "fil"),
        ("", "", ""),
    ],
)
def test_the_text_s_script_outranks_the_declared_language(text, declared, language):
    assert language_of(text, declared) == language


def test_english_chinese_and_declared_pages_do_not_load_the_language_model():
    cases = [("Small silvery fish found off California.", ""), (CHINESE, ""), ("Це пошукова система", "uk")]
    cases.append(("su postgres\nmkdir -p /var/lib/pg/data\nchown postgres /var/lib/pg/data\nsudo /usr/bin/initdb", ""))
    program = f"""import sys
from searchbot.content.language import language_of
print(*(language_of(*case) for case in {cases!a}), "py3langid" in sys.modules)"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == [
        "en",
        "zh",
        "uk",
        "en",
        "False",
    ]


@pytest.mark.parametrize(
    ("markup", "title"),
    [
        ('<title>start [Acme]</title><h1 class="logo">Acme</h1><h1>Welcome</h1>', "Welcome"),
        ("<title>Acme Corp</title><h1>Refund policy</h1>", "Refund policy"),
        ("<title>海港市人民政府</title><h1>关于调整航线的通知</h1>", "关于调整航线的通知"),
        ('<title>海港市人民政府</title><meta name="ArticleTitle" content="航线通知">', "航线通知"),
        ('<title>Acme</title><header><h1><a href="/">Acme</a></h1></header><h2>Refund policy</h2>', "Refund policy"),
        ('<title>Acme</title><a href="/">Acme</a><meta property="og:title" content="Refunds | Acme">', "Refunds"),
        ("<title>Refund policy</title><header><h1>Acme Corp</h1></header>", "Refund policy"),
        ('<title>Refund policy</title><h1 class="site-title">Acme Corp</h1>', "Refund policy"),
        ("<title>Refund policy</title><h1>Acme Corp</h1><h2>Refund policy</h2>", "Refund policy"),
        ("<title>Function (Kit 17)</title><h1>Interface Function of two types</h1>", "Function (Kit 17)"),
    ],
)
def test_a_title_that_is_only_the_site_s_name_gives_way_to_the_headline(markup, title):
    assert read(markup + TEXT).title == title


def test_a_title_that_gave_way_is_still_searched():
    assert read(f"<title>Returns</title><h1>Refund policy</h1>{TEXT}").headings == "Refund policy\nReturns"


@pytest.mark.parametrize(
    ("path", "date"),
    [
        ("/202304/t20230407_51.html", "2023-04-07"),
        ("/2023/0407/c1.html", "2023-04-07"),
        ("/2023-04/07/content_1.htm", "2023-04-07"),
        ("/item/2023040712345", None),
        ("/item/20231345", None),
    ],
)
def test_the_forms_of_a_date_in_an_address(path, date):
    assert read(TEXT, url=f"https://example.com{path}").date == date


@pytest.mark.parametrize("line", ["Last updated: March 5, 2024", "此页面最后编辑于2024年3月5日 (星期二) 10:00。"])
def test_the_last_edit_dates_a_page_that_names_no_publication(line):
    assert read(f"{TEXT}<footer>{line}</footer>").date == "2024-03-05"
    assert read(f'<meta name="date" content="2020-01-02">{TEXT}<footer>{line}</footer>').date == "2020-01-02"


def test_the_last_modified_header_is_no_date():
    headers = [("Date", "Fri, 08 Mar 2024 10:00:00 GMT"), ("Last-Modified", "Tue, 05 Mar 2024 10:00:00 GMT")]
    assert read(TEXT, headers=headers).date is None
