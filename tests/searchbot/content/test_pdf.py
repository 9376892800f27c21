from tests.documents import pdf, read


def outline(page):
    """Each section's first line, title, fragment and level."""
    return [(page.text[start:].partition("\n")[0], *rest) for start, *rest in page.sections]


def test_pages_are_sections_named_by_their_numbers():
    page = read(pdf("High water", "", "Low water"))
    assert outline(page) == [("High water", "1 / 3", "page=1", 1), ("Low water", "3 / 3", "page=3", 1)]
    assert page.headings == ""


def test_a_bookmark_starts_at_its_heading_and_names_the_pages_under_it():
    pages = "Cover", "Chapter 1: Tides 2\n1 Tides\nThey turn.\n1.1 大潮\nThey are high.", "And then low.", "A chart"
    page = read(pdf(*pages, bookmarks=[("Tides", 1), (">大潮", 1), ("Charts", 3)]))
    assert outline(page) == [
        ("Cover", "1 / 4", "page=1", 1),
        ("Chapter 1: Tides 2", "2 / 4", "page=2", 1),
        ("1 Tides", "Tides", "page=2", 1),
        ("1.1 大潮", "大潮", "page=2", 2),
        ("And then low.", "大潮", "page=3", 2),
        ("A chart", "Charts", "page=4", 2),
    ]
    assert page.headings == "Tides\n大潮\nCharts"


def test_offsets_hold_after_unwrapping_and_dropped_phrases():
    pages = "Draft copy\n" + "潮汐" * 15 + "\n表格\nDraft copy", "Draft copy", "Draft copy\nLow water"
    page = read(pdf(*pages), drop_phrases=("draft copy",))
    assert outline(page) == [("潮汐" * 15 + "表格", "1 / 3", "page=1", 1), ("Low water", "3 / 3", "page=3", 1)]
