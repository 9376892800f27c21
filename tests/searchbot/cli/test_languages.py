"""Questions in one language and pages in the other, on a plain folder, on shards and with peers."""

import json

import lxml.html
import pytest

from indexer import Searcher
from indexer.rewriting.glossary import load_glossary
from searchbot.peers.client import Peer
from searchbot.peers.searcher import PeerSearcher
from tests.clusters import PATIENT, assert_same_results, either_folder, put_records, serving_shards, spread_url
from tests.serving import serving

# The tiny model knows none of the words for plague, volcano and library, so only glosses find those.
PAGES = [
    {"title": "History", "text": "The plague reached the harbour in spring.", "language": "en"},
    {"title": "地理", "text": "岛上的火山去年喷发了。", "language": "zh"},
    {"title": "通知", "text": "食堂的历史很长。", "language": "zh"},
    {"title": "Notes", "text": "The library is closed on Sundays.", "language": "en", "private": True},
    {"title": "Range", "text": "The price of a car, such as the KX-120 sedan.", "language": "en"},
    {"title": "库存", "text": "KX-210 汽车在仓库里。", "language": "zh"},
]
URLS = list(map(spread_url, range(len(PAGES))))


def make(path, monkeypatch, model, shards, pages=PAGES):
    folder = either_folder(path, monkeypatch, shards, f"[meaning]\nmodel = '{model}'", PATIENT)
    put_records(folder, [{"url": spread_url(number)} | page for number, page in enumerate(pages)])
    folder.run("index", "--meaning")
    return folder


@pytest.fixture(scope="module", params=["plain", "shards"])
def folder(request, tmp_path_factory, tiny_model):
    with pytest.MonkeyPatch.context() as monkeypatch:
        return make(tmp_path_factory.mktemp("languages"), monkeypatch, tiny_model, request.param == "shards")


def search(folder, query, **options):
    with Searcher(folder.path, compiled=False) as searcher:
        return searcher.search(query, **options)


def numbers(results):
    return [URLS.index(hit.url) for hit in results.hits]


def glossed(results):
    return [notice.values["words"] for notice in results.notices if notice.code == "glossed"]


def test_the_glossary_has_words_both_ways_and_no_notes_on_them():
    translations = load_glossary().translations
    assert translations("删除") == ["delete", "cancel"]
    assert translations("茶") == ["tea", "plant"]  # Its measure words are left out.
    assert "删除" in translations("delet")
    assert translations("") == translations("xqzv") == translations("\U0010ffff") == []


def test_a_part_of_a_phrase_is_no_gloss():
    translations = load_glossary().translations
    assert translations("查看") == ["examine", "look", "check", "ferret"]
    assert "out" not in translations("发现")
    assert "up" in translations("向上")
    assert "作为" not in translations("view")
    assert "只要" not in translations("only")
    assert "bad" not in translations("不错")


@pytest.mark.parametrize(
    ("query", "page", "marked", "said"),
    [
        ("瘟疫", 0, "plague", "瘟疫 → plague"),
        ("volcanoes", 1, "火山", "volcanoes → 火山"),
    ],
)
def test_a_gloss_finds_the_page_and_is_marked_and_told_of(folder, query, page, marked, said):
    results = search(folder, query, explain=True)
    (hit,) = results.hits
    assert (hit.url, results.total, glossed(results)) == (URLS[page], 1, [said])
    assert [hit.snippet[start:end] for start, end in hit.highlights] == [marked]
    assert hit.missing == []
    assert sum(hit.explanation.values()) == pytest.approx(hit.score, abs=1e-4)


def test_a_question_on_another_subject_gets_no_hits_from_one_gloss(folder):
    assert search(folder, "春天 滑雪").total == 0
    assert glossed(search(folder, "春天 食堂")) == ["春天 → spring"]


def test_only_glosses_that_stand_in_for_a_word_in_sight_are_told_of(tmp_path, monkeypatch, tiny_model):
    pages = [
        {"title": "地理", "text": "岛上有火山 (volcano)。", "language": "zh"},
        {"title": "Past", "text": "The plague came in spring.", "language": "en"},
    ]
    folder = make(tmp_path, monkeypatch, tiny_model, False, pages)
    results = search(folder, "火山")
    assert (numbers(results), glossed(results)) == ([0], [])
    assert glossed(search(folder, "火山 瘟疫")) == ["瘟疫 → plague"]
    assert glossed(search(folder, "火山 岛上 瘟疫", limit=1)) == []


def test_a_hit_in_the_other_language_offers_no_word_to_require(folder):
    with serving(folder.path) as client:
        for query, own, other in ("火山 历史", 1, 0), ("history price", 0, 2):
            page = lxml.html.fromstring(client.get("/", params={"q": query}).text)
            offers = {hit.get("data-url"): "Must include" in hit.text_content() for hit in page.find_class("hit")}
            assert (offers[URLS[own]], offers[URLS[other]]) == (True, False)


def test_the_terminal_tells_of_the_glosses(folder):
    assert "瘟疫 → plague" in folder.run("search", "瘟疫").out


def test_the_word_as_typed_beats_its_gloss(folder):
    assert numbers(search(folder, "history")) == [0, 2]


def test_what_is_asked_for_exactly_is_not_glossed(folder):
    for query, options in [
        ('"瘟疫"', {}),
        ("+瘟疫", {}),
        ("瘟疫 OR 地震", {}),
        ("瘟疫", {"match": "all"}),
        ("瘟疫", {"meaning": False}),
        ("瘟疫", {"model": "bm25"}),
        ("瘟疫 -harbour", {}),
        ("瘟疫 lang:zh", {}),
    ]:
        results = search(folder, query, syntax="strict", **options)
        assert (results.total, glossed(results)) == (0, []), (query, options)


def test_a_word_that_only_a_hidden_page_has_is_no_gloss(folder):
    assert glossed(search(folder, "图书馆 瘟疫")) == ["图书馆 → library, 瘟疫 → plague"]
    results = search(folder, "图书馆 瘟疫 食堂", groups=[])
    assert (numbers(results), glossed(results)) == ([2, 0], ["瘟疫 → plague"])


def test_an_exact_code_beats_a_near_meaning_in_the_other_language(folder):
    for code in "KX-210", "ＫＸ－２１０":
        assert numbers(search(folder, f"{code} 汽车的价格")) == [5, 4]
    assert numbers(search(folder, "ZT-77 汽车的价格"))[0] == 4  # No page has this code.


def test_meaning_in_the_other_language_is_raised_unless_a_page_has_every_word(tmp_path, monkeypatch, tiny_model):
    pages = [{"title": "甲", "text": "猫", "language": "zh"}, {"title": "B", "text": "A kitten.", "language": "en"}]
    folder = make(tmp_path, monkeypatch, tiny_model, False, pages)

    def ratio(query):
        meaning = {hit.lang: hit.explanation["meaning"] for hit in search(folder, query, explain=True).hits}
        return meaning["zh"] / meaning["en"]

    assert ratio("feline") == pytest.approx(1.3, abs=0.05)
    assert ratio("kitten") < 1


@pytest.mark.parametrize("shards", [False, True], ids=["plain", "shards"])
def test_meaning_is_raised_less_in_a_language_that_few_pages_have(tmp_path, monkeypatch, tiny_model, shards):
    pages = [{"title": "甲", "text": "猫", "language": "zh"}, {"title": "B", "text": "A kitten.", "language": "en"}]
    pages += [{"title": f"Car {number}", "text": f"Sedan {number}.", "language": "en-GB"} for number in range(7)]
    hits = search(make(tmp_path, monkeypatch, tiny_model, shards, pages), "feline", explain=True).hits
    meaning = {hit.lang: hit.explanation["meaning"] for hit in hits}
    assert meaning["zh"] / meaning["en"] == pytest.approx(1.1, abs=0.05)


def test_a_page_found_by_a_gloss_gives_way_to_its_translation_in_the_querys_language(tmp_path, monkeypatch, tiny_model):
    pages = [
        {
            "url": "https://example.org/en/pets.html",
            "title": "Pets",
            "text": "A puppy, a kitten, a volcano.",
            "language": "en",
        },
        {"url": "https://example.org/zh/pets.html", "title": "宠物", "text": "一只狗和一只猫。", "language": "zh"},
    ]
    folder = make(tmp_path, monkeypatch, tiny_model, False, pages)
    (hit,) = search(folder, "火山 小猫 小狗").hits
    assert (hit.lang, [other.lang for other in hit.others]) == ("zh", ["en"])


def test_a_page_does_not_score_twice_for_a_word_and_its_gloss(tmp_path, monkeypatch, tiny_model):
    texts = {"en": "volcano volcano lava ash", "zh": "volcano 火山 lava"}
    pages = [{"title": "-", "text": text, "language": language} for language, text in texts.items()]
    folder = make(tmp_path, monkeypatch, tiny_model, False, pages)
    glossing, plain = (search(folder, "volcano", meaning=meaning).hits for meaning in (True, False))
    assert [hit.lang for hit in glossing] == ["en", "zh"]
    assert glossing[0].score == pytest.approx(plain[0].score)
    with Searcher(folder.path) as pruning:
        assert [hit.score for hit in pruning.search("volcano").hits] == pytest.approx([hit.score for hit in glossing])


def test_a_site_in_one_language_is_not_glossed_for_its_own(tmp_path, monkeypatch, tiny_model):
    pages = [{"title": "命令", "text": "用 delete 即可。", "language": "zh"}]
    assert search(make(tmp_path, monkeypatch, tiny_model, False, pages), "删除").total == 0


def test_shards_and_peers_answer_as_one_machine_in_no_more_round_trips(tmp_path, monkeypatch, tiny_model):
    alone, sharded = (make(tmp_path / str(shards), monkeypatch, tiny_model, shards) for shards in (False, True))
    asked, call = [], Peer.call
    monkeypatch.setattr(Peer, "call", lambda peer, *more: asked.append(peer.url) or call(peer, *more))

    def printed(folder, *arguments):
        return json.loads(folder.run("search", "--json", *arguments).out)

    with serving_shards(sorted((sharded.path / "shards").glob("[0-9]"))) as urls:
        for query in "瘟疫的历史", "volcano history automobile", "汽车 价格", "history":
            expected = printed(alone, query)
            assert [notice["code"] for notice in expected["notices"]] == ["glossed"]
            assert_same_results(printed(sharded, query), expected)
            assert_same_results(printed(sharded, query, "--peers", ",".join(urls)), expected)

        def round_trips(query, **options):
            with PeerSearcher(urls, tmp_path, 60, print) as searcher:
                searcher.search("the")
                asked.clear()
                searcher.search(query, **options)
            return asked.count(urls[0])

        assert 0 < round_trips("食堂 历史") <= round_trips("食堂 历史", meaning=False)
