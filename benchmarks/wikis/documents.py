"""Public wikis with an attachment of each type in each language, crawled with no settings."""

from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import unquote

from benchmarks.wikis.attachments import make_attachments
from benchmarks.wikis.commands import Checks, Folder
from benchmarks.wikis.servers import dokuwiki, mediawiki
from indexer import Searcher

# By title: a query, and the text, in which `==` marks a heading.
_PAGES = {
    "Leave": ("holiday", "Everyone has twenty days of holiday."),
    "Travel": ("receipts", "Book early.\n== Trains ==\nSit.\n== Hotels ==\nSleep.\n== Meals ==\nKeep receipts."),
    "报销": ("发票", "出差回来后十天内提交发票。"),
    "会议室": ("投影仪", "提前预订。\n== 一楼 ==\n十个座位。\n== 二楼 ==\n有投影仪。\n== 三楼 ==\n正在装修。"),
}
_EDITED = datetime(2025, 6, 7, 12, tzinfo=UTC)


def read_documents(work: Path, checks: Checks) -> None:
    titled, untitled = make_attachments(work / "files")
    with mediawiki(work / "mediawiki", private=False) as media, dokuwiki(work / "dokuwiki", private=False) as doku:
        for wiki, files, link in (media, titled, "[[File:{}]]"), (doku, untitled, "{{{{:{}}}}}"):
            wiki.upload(files[0].path.parent)
            links = [f"[[{title}]]" for title in _PAGES] + [link.format(file.path.name) for file in files]
            wiki.write(wiki.home, f"All that there is: {', '.join(links)}")
            for title, (_, text) in _PAGES.items():
                wiki.write(title, text)
            wiki.backdate(_EDITED)  # DokuWiki marks a page noindex for its first five days
        folder = Folder(work / "data")
        folder.run("crawl", f"http://{media.host}/", f"http://{doku.host}/")
    folder.run("index")
    with Searcher(folder.path, compiled=False) as searcher:

        def found(query: str, host: str) -> list[tuple[str, str, str | None, str]]:
            hits = searcher.search(f"{query} site:{host}").as_json()["hits"]
            return [(unquote(hit["url"]).lower(), hit["title"], hit["date"], hit["snippet"]) for hit in hits]

        for wiki, files in (media, titled), (doku, untitled):
            wanted: list[tuple[str, str, str, str, str | None]]
            wanted = [(title, title, *page, _EDITED.date().isoformat()) for title, page in _PAGES.items()]
            wanted += [(file.path.name, file.title, file.query, file.text, file.date) for file in files]
            for name, title, query, text, date in wanted:
                hits = found(query, wiki.host)
                got = [
                    (url.endswith(name.lower()), shown, date and dated, _foreign(snippet, f"{title} {text}"))
                    for url, shown, dated, snippet in hits
                ]
                checks.equal(f"{name} on {wiki.host}, which gave {hits}", got, [(True, title, date, [])])


def _foreign(snippet: str, own: str) -> list[str]:
    """The snippet's words that are not the author's."""
    return [word for word in snippet.replace("…", " ").split() if word not in own] if snippet else ["(no snippet)"]
