from dataclasses import replace
from string import Formatter
from xml.etree import ElementTree

import pytest

from indexer import LinkedPage, Searcher
from searchbot.web.inquiry import Inquiry
from searchbot.web.pages import Paging, paging, starting_points
from searchbot.web.phrases import _TABLE
from tests.serving import GREEN, href, parsed, serving, texts


def test_the_home_page_offers_each_site_s_best_page_first(client):
    names = ["a1", "a2", "a3", "a4", "a5", "b1", "c1", "b2"]
    pages = [LinkedPage(f"http://{name[0]}.example/{name}", name, 0) for name in names]
    assert [page.title for page in starting_points(pages)] == ["a1", "b1", "c1", "a2", "b2", "a3"]
    assert href(client.get("/"), ".starts a") == GREEN.url


def test_a_hit_shows_all_that_is_known_of_it(client):
    page = client.get("/?q=steamed")
    shown = [texts(page, f".hit {part}") for part in ("h2", "cite", "time", ".tag", ".snippet mark")]
    assert shown == [["Green tea"], ["tea.example/green"], ["2025-03-28"], ["Kinds of tea"], ["steamed"]]
    assert href(page, ".hit h2 a") == GREEN.url
    assert texts(page, ".summary h1")[0].startswith("1 result ·")


def test_a_chinese_address_is_shown_decoded(client):
    assert texts(client.get("/?q=乌龙茶"), "cite") == ["tea.example/乌龙"]


def test_highlights_count_code_points_and_control_characters_are_dropped(client):
    page = client.get("/?q=hostile")
    assert texts(page, ".hit mark") == ["hostile", "hostile"]
    assert not {"\u202e", "\x1b"} & set(page.text)


def test_a_missing_word_can_be_required(client):
    page = client.get("/?q=green+tea")
    assert texts(page, ".missing s") == ["green"]
    assert texts(client.get(href(page, ".missing a")), ".hit h2") == ["Green tea"]


@pytest.mark.parametrize(
    ("query", "word", "required"),
    [
        ("Green tea", "green", "+green tea"),
        ("绿茶水温", "水温", "绿茶水温 +水温"),
        ('"a green cup" green', "green", '"a green cup" +green'),
        ("c++ tea", "c++", '+"c++" tea'),
    ],
)
def test_requiring_a_word_leaves_the_rest_of_the_query(query, word, required):
    assert Inquiry(query, offset=10).requiring(word) == Inquiry(required).address()


@pytest.mark.parametrize("query", ["tea", "steamed OR black", "tea -black", 'tea "', "tea (", "tea NOT black"])
def test_a_facet_narrows_the_whole_query(client, query):
    page = client.get("/", params={"q": query, "category": "Kinds of tea"})
    assert texts(page, ".hit h2") == ["Green tea"]


def test_a_category_of_any_name_can_be_chosen(client):
    assert len(texts(client.get(href(client.get("/?q=hostile"), "#category a")), ".hit")) == 1


def test_a_site_is_browsed_with_no_query_and_narrows_a_typed_filter(client):
    assert len(texts(client.get("/?site=blog.example"), ".hit")) == 5
    assert len(texts(client.get("/?q=site:shop.example+site:blog.example&site=blog.example"), ".hit")) == 5


def test_a_misspelling_links_to_its_correction(client):
    page = client.get("/?q=ketle")
    assert texts(page, ".notice h2") == ["No page matches this search"]
    assert href(page, ".suggestion a") == "./?q=kettle"


def test_similar_pages_and_the_stored_text_are_linked(client):
    page = client.get("/?q=steamed")
    similar = client.get(href(page, ".about a[href*=like]"))
    assert texts(similar, ".chips bdi") == ["Similar to Green tea"]
    assert "Black tea" in texts(similar, ".hit h2")
    stored = client.get(href(page, ".about a[href^=text]"))
    assert texts(stored, "article p[dir]") == GREEN.text.splitlines()
    assert texts(stored, "#match mark") == ["steamed"]
    assert client.get("/text?url=https://tea.example/absent").status_code == 404


def test_a_syntax_error_is_pointed_at_and_can_be_mended(client):
    page = client.get("/", params={"q": "tea AND (green"})
    assert page.status_code == 400
    assert texts(page, "pre mark") == ["("]
    assert parsed(page).get_element_by_id("q").value == "tea AND (green"
    assert texts(page, ".tips")


def test_incomplete_results_say_so(client, folder):
    class Partial(Searcher):
        def search(self, query, **options):
            return replace(super().search(query, **options), incomplete=True)

    assert not texts(client.get("/?q=tea"), "[role=alert]")
    with serving(folder, lambda: Partial(folder, compiled=False)) as partial:
        assert "some results may be missing" in texts(partial.get("/?q=tea"), "[role=alert]")[0]


def test_paging_never_links_past_the_limits(client):
    assert paging(Inquiry("a", n=100), 500) == Paging(None, "./?q=a&offset=100", None)
    assert paging(Inquiry("a", offset=10_000), 20_000) == Paging("./?q=a&offset=9990", None, None)
    assert href(client.get("/?q=kettle&offset=30"), ".notice a") == "./?q=kettle"


@pytest.mark.parametrize(
    ("header", "language"),
    [
        ("zh-TW,zh;q=0.9,en;q=0.8", "zh-Hans"),
        ("en;q=0.5, ZH", "zh-Hans"),
        ("fr,en;q=0.9,zh;q=0.8", "en"),
        ("zh;q=0", "en"),
    ],
)
def test_the_language_is_the_one_that_the_browser_weighs_most(client, header, language):
    assert parsed(client.get("/", headers={"Accept-Language": header})).get("lang") == language


def test_each_phrase_has_both_languages_with_the_same_blanks():
    for key, wordings in _TABLE.items():
        english, chinese = ({name for _, name, _, _ in Formatter().parse(text) if name} for text in wordings)
        assert english == chinese, key


def test_every_example_in_the_tips_is_a_valid_query(client):
    examples = [example for key, pair in _TABLE.items() if key.endswith("_example") for example in pair]
    assert {client.get("/api/search", params={"q": example}).status_code for example in examples} == {200}


@pytest.mark.parametrize("back", ["https://other.example/", "//other.example/", "\\\\other.example", "a\r\nb: c"])
def test_remembering_a_choice_returns_to_this_server_alone(client, back):
    assert client.post("/remember", params={"back": back}).next_request.url.netloc == client.base_url.netloc


@pytest.mark.parametrize("path", ["/", "/a/b", "/api/search", "/static/icon.svg"])
def test_every_response_has_the_policy(client, path):
    headers = client.get(path).headers
    assert headers["content-security-policy"].startswith("default-src 'none'; script-src 'self';")
    assert headers["x-content-type-options"] == "nosniff"


def test_a_page_that_is_not_found_still_leads_home(client):
    assert href(client.get("/a/b/c"), ".brand") == "../../"


def test_the_public_url_is_served_with_or_without_its_prefix(folder):
    with serving(folder, public_url="https://example.com/find", title="Tea & <cake>") as client:
        assert client.get("/find?q=tea").headers["location"] == "/find/?q=tea"
        for prefix in ("", "/find"):
            description = ElementTree.fromstring(client.get(f"{prefix}/opensearch.xml").text)
            assert description.findtext("{*}ShortName") == "Tea & <cake>"
            assert description.find("{*}Url").get("template") == "https://example.com/find/?q={searchTerms}"
