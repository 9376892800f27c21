"""Search by meaning with a scripted server's vectors, through the commands."""

import json
import threading

import pytest

from indexer import Searcher
from tests.clusters import PATIENT, either_folder, put_records, serving_shards, spread_url
from tests.loopback import Reply, redirect
from tests.model_server import ModelServer, as_json, refusal
from tests.serving import wait_for

PAGES = [
    {"title": "Drinks", "text": "An infusion of oolong."},
    {"title": "Garage", "text": "Put the sedan inside."},
    {"title": "Staff", "text": "This line only takes up room. " * 15 + "Bring no puppy."},
    {"title": "Ledger", "text": "The wage of Quillfeather."},
]
URLS = list(map(spread_url, range(len(PAGES))))


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr("searchbot.inference.queries.PATIENCE", 60)  # The machine may be busy.
    with ModelServer() as server:
        yield server


def make(path, monkeypatch, server, *settings, shards=False):
    folder = either_folder(
        path, monkeypatch, shards, PATIENT, f"[meaning]\nurl = '{server.base}'\nmodel = 'm'", *settings
    )
    put_records(folder, [page | {"url": url} for page, url in zip(PAGES, URLS, strict=True)])
    return folder


@pytest.fixture
def folder(tmp_path, monkeypatch, server):
    return make(tmp_path, monkeypatch, server)


def edit(folder, old, new):
    path = folder.path / "searchbot.toml"
    path.write_text(path.read_text().replace(old, new))


def search(folder, *arguments):
    found = json.loads(folder.run("search", "--json", *arguments).out)
    return [URLS.index(hit["url"]) for hit in found["hits"]], [notice["code"] for notice in found["notices"]]


@pytest.mark.parametrize("shards", [False, True])
def test_pages_are_embedded_once_with_the_key_and_prompts(tmp_path, monkeypatch, server, shards):
    monkeypatch.setenv("EMBEDDING_KEY", "sesame")
    server.noise = 0.0003  # as a GPU's rounding has
    prompts = "key_env = 'EMBEDDING_KEY'\nquery_prompt = 'Q: '\npassage_prompt = 'P: '"
    folder = make(tmp_path, monkeypatch, server, prompts, shards=shards)
    assert "Embedded 4. Passages with vectors: 4 of 4." in folder.run("index", "--meaning").err
    assert search(folder, "automobile") == ([1], [])
    assert {"P: Garage\nPut the sedan inside.", "Q: automobile"} <= set(server.texts())
    assert {hit.headers["Authorization"] for hit in server.hits} == {"Bearer sesame"}
    for flags in (), ("--rebuild",):
        assert "Embedded 0." in folder.run("index", *flags).err
    if shards:
        with serving_shards([folder.path]) as peers:
            assert search(folder, "automobile", "--peers", ",".join(peers)) == ([1], [])


def test_private_text_is_sent_only_if_the_owner_allows_it(tmp_path, monkeypatch, server):
    folder = make(tmp_path, monkeypatch, server, f"[access]\nrules = [{{ prefixes = ['{URLS[3]}'], groups = ['hr'] }}]")
    said = folder.run("index", "--meaning").err
    assert ("3 of 4" in said, "send_private: 1." in said, "again" in said) == (True, True, False)
    assert "Quillfeather" not in str(server.texts())
    assert search(folder, "ledger")[0] == [3]
    edit(folder, "[meaning]", "[meaning]\nsend_private = true")
    assert "Embedded 1." in folder.run("index").err
    assert search(folder, "salary")[0] == [3]


def test_a_withheld_page_has_no_vectors_whatever_was_embedded_before(folder, server):
    folder.run("index", "--meaning")
    copy = f"{URLS[3]}/copy"
    put_records(folder, [PAGES[3] | {"url": copy, "private": True}])
    edit(folder, "[meaning]", f"[access]\nrules = [{{ prefixes = ['{URLS[3]}'], groups = ['hr'] }}]\n[meaning]")
    assert "3 of 5" in folder.run("index").err
    assert search(folder, "salary")[0] == []
    edit(folder, "[meaning]", "[meaning]\nsend_private = true")
    assert "Embedded 0. Passages with vectors: 5 of 5." in folder.run("index").err


def test_a_request_that_is_too_large_is_divided_and_loses_no_text(folder, server):
    server.most_texts, server.longest = 3, 150
    folder.run("index", "--meaning")
    assert search(folder, "hound") == ([2], [])


def test_passing_faults_are_retried_and_a_failed_run_is_resumed(folder, server):
    put_records(folder, [{"url": f"https://a.example/{n}", "text": f"Entry {n} of {n * n}."} for n in range(200)])
    server.replies = [refusal(429, "slow down", headers={"Retry-After": "1"}), refusal(500, "oops"), Reply(status=0)]
    server.replies += [None] * 7 + [refusal(401, "no credit")] * 3  # after the calibration and one step
    assert "answered 401 (no credit)" in folder.run("index", "--meaning", expect=1).err
    assert server.hits[1].time - server.hits[0].time >= 1
    server.requests.clear()
    server.replies.clear()  # The run may have ended before its other requests were sent.
    assert "Embedded 80. Passages with vectors: 204 of 204." in folder.run("index").err
    assert sum("Entry" in text for text in server.texts()) <= 80


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (refusal(401, "Incorrect API key: sesame\x1b[2J"), "answered 401 (Incorrect API key: *** [2J). Check the key"),
        (as_json({"error": "model not found"}, 404), "(model not found). Check [meaning] model"),
        (redirect("/elsewhere", 307), "answered 307"),
        (Reply("<html>Log in</html>"), "something other than embeddings"),
        (as_json({"data": []}), "0 vectors came for 1 texts"),
        (as_json({"data": [{"embedding": [None]}]}), "something other than embeddings"),
        (as_json({"data": [{"embedding": [0, 0]}]}), "vectors of zeros"),
    ],
)
def test_a_refusal_is_explained_and_the_words_are_indexed(folder, server, monkeypatch, reply, message):
    monkeypatch.setenv("EMBEDDING_KEY", "sesame")
    edit(folder, "[meaning]", "[meaning]\nkey_env = 'EMBEDDING_KEY'")
    server.replies = [reply]
    assert message in folder.run("index", "--meaning", expect=1).err
    assert (search(folder, "sedan"), server.paths()) == (([1], ["no_model"]), ["/v1/embeddings"])


def test_a_missing_key_or_a_mistaken_setting_is_named(folder):
    edit(folder, "[meaning]", "[meaning]\nkey_env = 'NO_SUCH_KEY'")
    assert "holds no key" in folder.run("index", "--meaning", expect=1).err
    edit(folder, "NO_SUCH_KEY", "sk-123")
    assert "not the key itself" in folder.run("index", expect=1).err
    edit(folder, "http://", "http://me:secret@")
    assert "url must be like" in folder.run("index", expect=1).err


@pytest.mark.parametrize("shards", [False, True], ids=["folder", "shards"])
def test_lost_settings_do_not_replace_the_vectors_with_the_default_models(tmp_path, monkeypatch, server, shards):
    folder = make(tmp_path, monkeypatch, server, shards=shards)
    folder.run("index", "--meaning")
    file = folder.path / "searchbot.toml"
    file.rename(aside := tmp_path / "aside.toml")
    assert "The vectors are kept" in folder.run("index", expect=1).err
    with monkeypatch.context() as patch:  # The file is put back in the middle of a run.
        patch.setattr("searchbot.collection.reprocessing.upgrade_pages", lambda *_: aside.rename(file))
        assert "The vectors are kept" in folder.run("index", expect=1).err
    assert "Embedded 0." in folder.run("index").err


def test_a_changed_model_is_noticed_even_under_the_same_name(folder, server):
    folder.run("index", "--meaning")
    server.weights = 1
    assert search(folder, "sedan") == ([1], ["changed_model"])
    assert "Embedded 4." in folder.run("index").err
    assert search(folder, "automobile") == ([1], [])
    edit(folder, "model = 'm'", "model = 'other'")
    assert (search(folder, "automobile"), server.requests[-1]["model"]) == (([1], []), "m")  # until the next run
    assert "Embedded 4." in folder.run("index").err


def test_search_goes_on_by_words_while_the_server_is_slow_or_down(folder, server, monkeypatch):
    folder.run("index", "--meaning")
    server.requests.clear()
    loaded = threading.Event()
    monkeypatch.setattr("searchbot.inference.queries.PATIENCE", 1)
    server.replies = [lambda request: loaded.wait(60) and refusal(503, "loading")]
    assert search(folder, "sedan") == search(folder, "sedan") == ([1], ["no_server"])
    assert len(server.requests) == 1
    loaded.set()
    wait_for(lambda: search(folder, "automobile") == ([1], []))
    assert [notice.code for notice in Searcher(folder.path, compiled=False).search("sedan").notices] == ["no_server"]
    server.stop()
    assert search(folder, "sedan") == ([1], ["no_server"])
