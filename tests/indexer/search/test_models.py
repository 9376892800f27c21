"""How hits are scored and ordered."""

from math import hypot, log, log2

import pytest

from indexer.store.page import Link, Page

FILLER = "weather report for the coming days with rain and some sun in between"


def order(searcher, query, **options):
    return [hit.url for hit in searcher.search(query, 100, **options).hits]


@pytest.fixture
def fruit(searcher_of):
    return searcher_of(
        Page("a", "Apple", text="apples and pears"),  # 4 words
        Page("b", text="the pear"),  # 2
        Page("c", text="plum plum plum apple fig kiwi"),  # 6
        Page("d", text="图书馆开放"),  # 2
    )


def test_tfidf_by_hand(fruit):
    expected = {"a": 2 / 4 * log2(4 / 2), "c": 1 / 6 * log2(4 / 2) + 3 / 6 * log2(4 / 1)}
    assert dict(fruit.top("the apple plum", model="tfidf")) == pytest.approx(expected)
    assert dict(fruit.top("图书馆", model="tfidf")) == pytest.approx({"d": 1 / 2 * log2(4)})
    assert fruit.top("the", model="tfidf") == [("b", 0)]


def test_cosine_by_hand(fruit):
    # IDF is 1 for apple and pear, and 2 for the rest. The query is (apple 1, plum 2).
    expected = {"a": 2 / hypot(2, 1) / hypot(1, 2), "c": (1 + 6 * 2) / hypot(6, 1, 2, 2) / hypot(1, 2)}
    assert dict(fruit.top("apple plum", model="cosine")) == pytest.approx(expected)
    assert dict(fruit.top("图书馆开放", model="cosine")) == pytest.approx({"d": 1})
    assert dict(fruit.top("pears", model="cosine"))["b"] == pytest.approx(1)


def test_bm25_by_hand(fruit):
    def term(count, length, having):
        return log(1 + (4 - having + 0.5) / (having + 0.5)) * count * 2.2 / (count + 1.2 * (0.25 + 0.75 * length / 3.5))

    expected = {"a": term(2, 4, 2), "b": term(1, 2, 1), "c": term(1, 6, 2) + 2 * term(3, 6, 1)}
    assert dict(fruit.top("the apple plum plum", model="bm25")) == pytest.approx(expected)
    assert dict(fruit.top('"plum apple"', model="bm25")) == pytest.approx({"c": term(1, 6, 1) + term(1, 6, 2)})


def test_fields_weigh_in_order(searcher_of):
    searcher = searcher_of(
        Page("other", "One", headings="plain", text=FILLER, other="kernel"),
        Page("text", "Two", headings="plain", text=f"{FILLER} kernel", other="plain"),
        Page("heading", "Three", headings="kernel", text=f"{FILLER} kernel", other="plain"),
        Page("title", "Kernel", headings="kernel", text=f"{FILLER} kernel", other="plain"),
    )
    assert order(searcher, "kernel") == ["title", "heading", "text", "other"]
    assert "other" not in order(searcher, "kernel", model="bm25")


def test_closer_words_rank_higher(searcher_of):
    searcher = searcher_of(
        far=f"page {FILLER} cache", near=f"cache of page {FILLER}"[:-8], adjacent=f"page cache {FILLER}", none=FILLER
    )
    assert order(searcher, "page cache") == ["adjacent", "near", "far"]


def test_the_form_that_was_typed_ranks_higher(searcher_of):
    searcher = searcher_of(a="a universal joint", b="a university town", c=FILLER)
    assert (order(searcher, "university")[0], order(searcher, "universal")[0]) == ("b", "a")


def test_anchor_text_finds_a_page_but_a_menu_does_not_drown_the_text(searcher_of):
    menu = (Link("home", "Backup", True), Link("photo", "Portrait", True))
    searcher = searcher_of(
        Page("guide", "Backup", headings="Backup", text=f"How to make a backup, and test the backup. {FILLER}"),
        Page("home", "Welcome", text=FILLER),
        Page("photo", "Untitled", text=FILLER),
        *(Page(f"p{number}", "News", text=FILLER, links=menu) for number in range(200)),
    )
    assert order(searcher, "backup") == ["guide", "home"]
    assert order(searcher, "portrait") == ["photo"]


@pytest.mark.parametrize("farm_text", [FILLER, f"cheap flights {FILLER}"])
def test_a_link_farm_does_not_beat_a_plainly_better_answer(searcher_of, farm_text):
    links = (Link("spam", "cheap flights", True),)
    searcher = searcher_of(
        Page("answer", "Cheap flights", text=f"Finding cheap flights. When flights are cheap, book. {FILLER}"),
        Page("spam", "Casino", text=f"cheap watches {FILLER} flights", links=(Link("farm0", "", True),)),
        *(Page(f"farm{number}", "Farm", text=farm_text, links=links) for number in range(300)),
    )
    assert order(searcher, "cheap flights")[0] == "answer"


@pytest.mark.parametrize("linked", ["a", "b"])
def test_pagerank_decides_between_equal_pages(searcher_of, linked):
    searcher = searcher_of(Page("hub", text="list", links=(Link(linked, "", True),)), a="twin text", b="twin text")
    assert order(searcher, "twin")[0] == linked
    assert searcher.most_linked(1)[0].url == linked


@pytest.mark.parametrize("model", ["web", "bm25", "cosine", "tfidf"])
def test_a_preferred_category_is_lifted_and_explanations_add_up(searcher_of, model):
    searcher = searcher_of(
        Page("a", text="solar panel news", category="news"),
        Page("b", text="solar panel shop price", category="shop", links=(Link("a", "", True),)),
        Page("c", text=FILLER, category="shop"),
    )
    assert order(searcher, "solar panel", model=model) == ["a", "b"]
    hits = searcher.search("solar panel", model=model, prefer=["Shop"], explain=True).hits
    assert [hit.url for hit in hits] == ["b", "a"]
    assert [sum(hit.explanation.values()) for hit in hits] == pytest.approx([hit.score for hit in hits])
    assert ["preferred category" in hit.explanation for hit in hits] == [True, False]


def test_a_least_score_drops_hits_from_the_total_too(fruit):
    scores = [hit.score for hit in fruit.search("apple pear").hits]
    results = fruit.search("apple pear", 1, min_score=scores[1])
    assert (len(scores), results.total, results.total_full, len(results.hits)) == (3, 2, 1, 1)


def test_paging_through_ties_neither_repeats_nor_skips(searcher_of):
    searcher = searcher_of(**{f"p{number}": "same words" + " more" * (number % 3) for number in range(40)})
    paged = [hit.url for offset in range(0, 49, 7) for hit in searcher.search("same words", 7, offset).hits]
    assert paged == order(searcher, "same words")
    assert len(set(paged)) == 40


def test_feedback_finds_similar_pages_and_moves_a_query(searcher_of):
    searcher = searcher_of(
        cat="the jaguar hunts prey in the jungle",
        cat2="a jaguar sleeps, then stalks jungle prey for hours",
        car="the jaguar has a fast engine and wheels",
        car2="a jaguar engine turns four wheels for hours",
        tiger="the tiger hunts prey",
        tea="绿茶和红茶的发酵程度",
        tea2="红茶需要发酵",
    )
    assert order(searcher, "", like=["cat"])[:2] in (["cat2", "tiger"], ["tiger", "cat2"])
    assert "cat" not in order(searcher, "", like=["cat"])
    assert order(searcher, "", like=["tea"]) == ["tea2"]
    for model in "web", "bm25", "cosine", "tfidf":
        assert set(order(searcher, "jaguar", like=["car"], model=model)[:2]) == {"car", "car2"}
        assert set(order(searcher, "jaguar", like=["cat"], model=model)[:2]) == {"cat", "cat2"}
