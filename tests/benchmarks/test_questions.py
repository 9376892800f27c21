from pathlib import Path

from benchmarks.relevance.judged import Collection
from benchmarks.relevance.questions import question_sets


def test_questions_are_grouped_by_site_and_language_and_judged_by_page(tmp_path):
    lines = ["tea\thow hot\ta.html#one a.html#two b.html", "tea\t水温 80\ta.html", "pots\t茶壶\tzh/c.html"]
    path = tmp_path / "questions.tsv"
    path.write_text("\n".join(lines), "utf-8")
    sites = [Collection(tmp_path, Path("sites", name), tmp_path / name) for name in ("tea", "pots/zh")]
    sets, answers = zip(*question_sets(path, sites, tmp_path), strict=True)
    assert [(each.data, each.syntax, each.queries(), each.judgements()) for each in sets] == [
        (sites[0].data, "auto", {"q0": "how hot"}, {"q0": {"a.html": 1, "b.html": 1}}),
        (sites[0].data, "auto", {"q0": "水温 80"}, {"q0": {"a.html": 1}}),
        (sites[1].data, "auto", {"q0": "茶壶"}, {"q0": {"c.html": 1}}),
    ]
    assert answers[0] == {"how hot": ["a.html#one", "a.html#two", "b.html"]}
    assert len(list(question_sets(path, sites[:1], tmp_path))) == 2
