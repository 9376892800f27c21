import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.serving import HOSTILE, MARKUP, serving

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on PATH")
expect.set_options(timeout=30_000)


# Playwright's event loop counts as running until it is stopped, which would upset the tests of other modules.
@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=CHROMIUM) as browser:
        yield browser


@pytest.fixture
def visit(browser, client):
    """Opens a page in a fresh profile. No script may fail, break the policy or ask another host for anything."""
    contexts, faults = [], []

    def open_page(path, home=str(client.base_url), **options):
        contexts.append(browser.new_context(base_url=home, **options))
        page = contexts[-1].new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        page.on("request", lambda request: request.url.startswith(home) or faults.append(request.url))
        page.goto(path)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []


def test_typing_searches_and_back_restores_each_search(visit):
    page = visit("/")
    expect(page.locator("#q")).to_be_focused()
    page.keyboard.type("green\n")
    page.wait_for_url("**/?q=green")
    page.keyboard.press("/")
    page.keyboard.type("black\n")
    expect(page.locator(".hit h2")).to_have_text(["Black tea"])
    page.go_back()
    expect(page.locator(".hit h2")).to_have_text(["Green tea"])
    expect(page.locator("#q")).to_have_value("green")


def test_completion_works_with_the_keyboard_and_the_mouse(visit):
    page = visit("/")
    box, options = page.locator("#q"), page.get_by_role("option")
    box.fill("kett")
    expect(options.first).to_have_text("kettle")
    box.press("ArrowDown")
    expect(box).to_have_value("kettle")
    box.press("Escape")
    expect(box).to_have_value("kett")
    expect(options).to_have_count(0)
    box.press("ArrowDown")
    expect(options.first).to_be_visible()
    box.press("ArrowDown")
    box.press("Enter")
    page.wait_for_url("**/?q=kettle")
    box.fill("tempe")
    options.first.click()
    page.wait_for_url("**/?q=temperature")


def test_completion_waits_for_an_input_method(visit):
    page = visit("/")
    asked = []
    page.on("request", lambda request: "suggest" in request.url and asked.append(request.url.partition("?")[2]))
    page.locator("#q").focus()
    session = page.context.new_cdp_session(page)
    session.send("Input.imeSetComposition", {"text": "wulong", "selectionStart": 6, "selectionEnd": 6})
    page.keyboard.press("ArrowDown")
    page.wait_for_timeout(300)  # longer than the pause before a completion
    session.send("Input.insertText", {"text": "乌龙"})
    expect(page.get_by_role("option", name="乌龙茶")).to_be_visible()
    assert asked == ["q=%E4%B9%8C%E9%BE%99"]


def test_more_results_load_in_place_and_survive_reload_and_back(visit):
    page = visit("/?q=kettle")
    hits = page.locator(".hit h2")
    page.evaluate("window.stayed = true")
    for count in (20, 25):
        page.get_by_text("More results").click()
        expect(hits).to_have_count(count)
    assert page.evaluate("window.stayed")
    expect(page.get_by_text("More results")).to_have_count(0)
    titles = hits.all_inner_texts()
    assert len(set(titles)) == 25
    page.reload()
    expect(hits).to_have_text(titles)
    page.get_by_text("Stored text").last.click()
    expect(page.locator("h1")).to_have_text(titles[-1])
    page.go_back()
    expect(hits).to_have_text(titles)


def test_search_and_paging_work_with_scripts_off(visit):
    page = visit("/", java_script_enabled=False)
    page.locator("#q").fill("kettle")
    page.locator("#q").press("Enter")
    page.get_by_text("More results").click()
    page.wait_for_url("**/?q=kettle&offset=10")
    page.get_by_text("More results").click()
    expect(page.locator(".hit")).to_have_count(5)
    page.get_by_text("Previous").click()
    page.wait_for_url("**/?q=kettle&offset=10")


def test_a_facet_narrows_the_results_until_it_is_removed(visit):
    page = visit("/?q=kettle")
    page.locator("#category a", has_text="news").click()
    expect(page.locator(".hit .tag")).to_have_text(["news"] * 5)
    expect(page.locator("#category a")).to_have_text(["reviews 20", "news 5"])
    page.locator(".chips a").click()
    page.locator("#site a", has_text="shop.example").click()
    expect(page.locator(".summary h1")).to_contain_text("20 results")


def test_a_preferred_category_is_lifted_on_later_visits(visit):
    page = visit("/?q=kettle")
    first = page.locator(".hit .tag").first
    expect(first).to_have_text("reviews")
    page.get_by_role("button", name="Prefer news").click()
    expect(first).to_have_text("news")
    page.goto("/?q=kettles")
    expect(first).to_have_text("news")
    page.get_by_role("button", name="Stop preferring news").click()
    expect(first).to_have_text("reviews")


def test_the_language_follows_the_browser_until_it_is_switched(visit):
    page = visit("/?q=kettle", locale="zh-CN")
    expect(page.locator(".summary h1")).to_contain_text("找到 25 条结果")
    page.get_by_role("button", name="English").click()
    expect(page.locator(".summary h1")).to_contain_text("25 results")
    page.goto("/help")
    expect(page.locator("h1")).to_have_text("Search tips")


def test_a_hostile_page_and_query_stay_text(visit):
    page = visit("/?q=hostile")
    expect(page.locator(".hit h2")).to_contain_text(MARKUP)
    expect(page.locator("#category bdi")).to_have_text(HOSTILE.category)
    assert page.locator("main img, main script, [href^=javascript]").count() == 0
    page.locator(".hit h2 a").click()
    expect(page.locator("article")).to_contain_text(f"{MARKUP} hostile {{{{ 7 * 7 }}}} &amp;")
    assert page.locator("main img, main script, [href^=javascript]").count() == 0
    page.locator("#q").fill(MARKUP)
    page.locator("#q").press("Enter")
    expect(page).to_have_title(f"{MARKUP} – Searchbot")
    expect(page.locator("#q")).to_have_value(MARKUP)


def test_nothing_is_wider_than_a_phone(visit):
    page = visit("/", viewport={"width": 320, "height": 640})
    for path in ("/", "/?q=kettle+hostile+tea", "/?q=" + "x" * 200, "/help"):
        page.goto(path)
        assert page.evaluate("document.documentElement.scrollWidth") <= 320, path


def test_everything_stays_under_a_path_prefix(visit, folder):
    with serving(folder, public_url="https://example.com/find/") as client:
        page = visit("./", home=f"{client.base_url}find/")
        page.locator("#q").fill("kett")
        page.get_by_role("option").first.click()
        page.get_by_role("button", name="Prefer news").click()
        expect(page.locator(".hit .tag").first).to_have_text("news")
        page.get_by_text("More results").click()
        page.wait_for_url("**/find/?q=kettle&n=20")
        assert [cookie["path"] for cookie in page.context.cookies()] == ["/find"]
