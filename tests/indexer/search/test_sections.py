"""The section that a hit names, its passages, and the best passage's part in the score."""

import pytest

from indexer import SectionLink
from indexer.analysis.passages import LATIN_CHARACTERS
from indexer.store.page import Page, Section

URL = "https://example.com/guide"
FILLER = "The water was calm and nothing else happened that day. " * 20


def outlined(url, title, **sections):
    """Each keyword is a fragment, and its text's first line is the heading."""
    text, outline = "", []
    for fragment, body in sections.items():
        outline.append(Section(len(text), body.partition("\n")[0], fragment, 2))
        text += body + "\n"
    return Page(url, title, text=text.strip(), sections=tuple(outline))


SECTIONS = {
    "intro": f"Welcome\nEvery visiting yacht is greeted. {FILLER}",
    "moor": f"Mooring\n{FILLER}Tie a rope to the bollard. {FILLER}",
    "fuel": f"Fuel\nThe diesel pump is by the harbour office. A permit is needed. {FILLER}",
    "tide": "潮汐\n涨潮时水位上升两米。",
    "crane": f"Crane\nIt lifts a boat. A permit is needed. {FILLER}",
    "slip": f"Slipway\nIt is steep. A permit is needed. {FILLER}",
    "waste": f"Waste\nOil goes in the tank. A permit is needed. {FILLER}",
}
GUIDE = outlined(URL, "Harbour guide", **SECTIONS)
PLAIN = Page("https://example.com/plain", text="An anchor and a chain")


@pytest.fixture
def searcher(searcher_of):
    return searcher_of(GUIDE, PLAIN)


def test_a_hit_names_the_section_that_its_snippet_is_from(searcher):
    expected = {
        "rope bollard": ("Mooring", "moor", "Tie a rope"),
        "mooring": ("Mooring", "moor", "Mooring"),
        "harbour diesel": ("Fuel", "fuel", "The diesel pump"),
        "水位": ("潮汐", "tide", "水位上升"),
    }
    for query, (title, fragment, quoted) in expected.items():
        [hit] = searcher.search(query).hits
        assert (hit.url, hit.section, hit.more_sections) == (URL, SectionLink(title, f"{URL}#{fragment}"), []), query
        assert quoted in hit.snippet
        assert hit.snippet.strip("…") in " ".join(SECTIONS[fragment].split())


def test_the_link_is_to_the_top_for_the_whole_page_its_opening_or_no_outline(searcher):
    for query in "harbour guide", "harbour", "yacht", "anchor":
        assert searcher.search(query).hits[0].section is None, query


def test_up_to_two_more_sections_are_listed(searcher):
    [hit] = searcher.search("permit").hits
    titles = {link.title for link in (hit.section, *hit.more_sections)}
    assert len(titles) == 3 and titles < {"Fuel", "Crane", "Slipway", "Waste"}


def test_a_route_gets_no_second_fragment(searcher_of):
    route = "https://example.com/#/guide"
    [hit] = searcher_of(outlined(route, "Guide", **SECTIONS), PLAIN).search("bollard").hits
    assert hit.section == SectionLink("Mooring", route)


def test_passages_are_bounded_and_lie_within_their_sections(searcher):
    assert searcher.search("permit").hits[0].passages is None
    passages = searcher.search("bollard permit", passages=4).hits[0].passages
    assert len({each.url for each in passages}) == 4
    for passage in passages:
        assert passage.text in SECTIONS[passage.url.partition("#")[2]]
        assert len(passage.text) <= LATIN_CHARACTERS
        assert "permit" in passage.text or "bollard" in passage.text


def test_a_pages_sections_say_where_they_start_in_its_text(searcher):
    page = searcher.page(URL)
    assert [each.url for each in page.sections] == [f"{URL}#{fragment}" for fragment in SECTIONS]
    assert all(page.text.startswith(each.title, each.start) for each in page.sections)


def test_the_best_passage_lifts_a_page_by_its_weight(searcher_of):
    apart = outlined("apart", "", a=f"One\nA rope. {FILLER}", b=f"Two\nA bollard. {FILLER}")
    near = outlined("near", "", a=f"One\nA rope. {FILLER[:110]}A bollard.", b=f"Two\n{FILLER * 3}")

    def ranked(config):
        hits = searcher_of(apart, near, PLAIN, config=config).search("rope bollard", explain=True).hits
        assert all(sum(hit.explanation.values()) == pytest.approx(hit.score, abs=1e-3) for hit in hits)
        return [hit.url for hit in hits], [hit.explanation.get("best passage") for hit in hits]

    assert ranked("[ranking]\npassage = 0") == (["apart", "near"], [None, None])
    assert ranked("")[0] == ["near", "apart"]
    once, twice = (ranked(f"[ranking]\npassage = {weight}")[1] for weight in (1, 2))
    assert twice == pytest.approx([2 * each for each in once])
