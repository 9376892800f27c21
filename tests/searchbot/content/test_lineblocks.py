import pytest

from searchbot.content.errors import UnreadableError
from searchbot.content.markup import MAX_DEPTH
from tests.documents import CHINESE, prose, read

MENU = "".join(f'<li><a href="/{name}">{name}</a></li>' for name in ("Home", "Products", "Contact"))
BODY = [prose(number) for number in range(3)]
PARAGRAPHS = "".join(f"<p>{paragraph}</p>" for paragraph in BODY)


def site(content, title="Tides"):
    return (
        f"<html><head><title>{title}</title><style>p {{ color: red }}</style></head><body><nav><ul>{MENU}</ul></nav>"
        f"{content}<footer>All rights reserved</footer><script>track('visitor')</script></body></html>"
    )


def test_a_minified_article_is_told_from_what_surrounds_it():
    aside = '<div class="sidebar"><p>Written beside the harbour.</p></div><div class="ad">Buy boots</div>'
    page = read(site(f"<div><h1>Tides</h1>{PARAGRAPHS}</div>{aside}"))
    assert page.text == "\n".join(BODY)
    assert page.other == "Tides\nWritten beside the harbour."
    assert page.headings == "Tides"


def test_source_line_breaks_change_nothing():
    markup = site(f"<div><h1>Tides</h1>{PARAGRAPHS}</div>")
    assert read(markup.replace("><", ">\n  <").replace("a ", "a\n")) == read(markup)


@pytest.mark.parametrize("sentence", ["The office is closed on Friday.", "周五不办公。"])
def test_a_page_of_one_sentence_keeps_it(sentence):
    assert read(site(f"<p>{sentence}</p>")).text == sentence
    assert read(sentence).text == sentence


def test_a_table_layout_keeps_its_middle_cell():
    cells = f"<td><ul>{MENU}</ul></td><td><font>{'<br><br>'.join(BODY)}</font></td><td><a href=/x>Elsewhere</a></td>"
    assert read(f"<table><tr>{cells}</tr></table>").text == "\n".join(BODY)


def test_lists_tables_and_code_are_main_text():
    parts = (
        "<h2>Use</h2><ul><li>first</li><li>second</li></ul><table><tr><th>Name</th><th>Size</th></tr>"
        "<tr><td>ebb</td><td>12</td></tr></table><pre>if low:\n    <b>wait</b>()</pre>"
    )
    page = read(site(f"<div><p>{BODY[0]}</p>{parts}<p>{BODY[1]}</p></div>"))
    assert page.text == f"{BODY[0]}\nUse\nfirst\nsecond\nName\tSize\nebb\t12\nif low:\n    wait()\n{BODY[1]}"
    assert page.headings == "Use"


def test_a_reference_keeps_its_short_linked_definitions():
    entries = "".join(
        f'<dl><dt>get{n}(<a href="/key">Key</a> key)<a class="headerlink" href="#g{n}">¶</a></dt>'
        f"<dd><p>Returns part {n}.</p></dd></dl>"
        for n in range(12)
    )
    page = read(site(f"<div><h1>Tides</h1><div><p>{BODY[0]}</p><p>{BODY[1]}</p></div>{entries}</div>"))
    for n in range(12):
        assert f"get{n}(Key key)\nReturns part {n}." in page.text


def test_a_headline_of_two_lines_still_shows_where_the_page_s_own_text_is():
    uses = "".join(f"<div><div>Returns part {n} of the day's tide.</div><a href=/{n}>get</a></div>" for n in range(12))
    page = read(
        site(f"<main><h1>Uses of<br>Tide</h1><div><p>{BODY[0]}</p><p>x</p></div><section>{uses}</section></main>", "A")
    )
    assert BODY[0] in page.text and "Returns part 11" in page.text


def test_a_table_of_contents_is_its_page_s_text():
    chapters = [f"Chapter {n}: {prose(n, 4)}" for n in range(15)]
    items = "".join(f'<li><a href="/{n}">{chapter}</a></li>' for n, chapter in enumerate(chapters))
    page = read(site(f"<div><h1>Tides</h1><ul>{items}</ul></div>"))
    assert page.text.split("\n") == chapters


def test_comments_are_findable_but_not_main():
    page = read(site(f'<div>{PARAGRAPHS}</div><div id="comments"><p>{prose(9)}</p></div>'))
    assert (page.text, page.other) == ("\n".join(BODY), prose(9))


def test_a_thread_s_replies_are_main_and_its_signatures_are_not():
    posts = "".join(
        f'<div class="post"><div class="who">user{n} 2024-03-0{n + 1} 10:15</div><div class="body">{text}</div>'
        '<div class="signature">Sent from my boat</div></div>'
        for n, text in enumerate(BODY)
    )
    page = read(site(f"<h1>Tides</h1>{posts}"), url="https://example.com/forum/thread-7")
    assert page.text == "\n".join(["Tides", *BODY])


def test_a_wrapper_named_for_its_sidebar_keeps_the_article():
    assert read(site(f'<div class="content-sidebar"><h1>Tides</h1>{PARAGRAPHS}</div>')).text == "\n".join(BODY)


@pytest.mark.parametrize("attribute", ["hidden", 'style="display: none"', 'class="sr-only"'])
@pytest.mark.parametrize("tag", ["div", "span"])
def test_hidden_text_is_nowhere(tag, attribute):
    page = read(site(f"<div>{PARAGRAPHS}<{tag} {attribute}>secret</{tag}></div>"))
    assert "secret" not in page.searched_text
    assert BODY[2] in page.text


def test_chinese_wrapped_in_the_source_has_no_space_put_in():
    assert read(f"<p>{CHINESE[:3]}\n    {CHINESE[3:]}</p>").text == CHINESE


def test_threshold_and_thickness_decide_what_a_surge_is():
    verse = "".join(f"<p>{prose(n, 5)}</p>" for n in range(30))
    markup = f"<div>{verse}</div><div>{'<p>x</p>' * 12}</div><div><p>{prose(99, 30)}</p><p>y</p></div>"
    assert prose(99, 30) in read(markup).text and prose(0, 5) in read(markup).other
    assert prose(0, 5) in read(markup, threshold=60).text
    assert prose(0, 5) in read(markup, thickness=6).text


def test_configured_phrases_are_dropped_as_whole_words():
    markup = "<title>AD Tides</title><p>Read this ad today.</p><p>Share  on\nTwitter</p><p>正文点击关注结束</p>"
    page = read(markup, drop_phrases=("ad", "share on twitter", "点击关注"))
    assert (page.title, page.text) == ("Tides", "Read this today.\n正文 结束")


def test_nesting_is_read_up_to_the_limit_and_refused_past_it():
    assert read("<div>" * (MAX_DEPTH - 3) + "deep").text == "deep"
    with pytest.raises(UnreadableError, match="nested more than 2,048 deep"):
        read("<div>" * 10_000 + "deep")
