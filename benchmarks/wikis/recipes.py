"""A WordPress blog and a MkDocs manual, kept fresh by their feed and their sitemap."""

from pathlib import Path

from benchmarks.wikis.commands import Checks, Folder
from benchmarks.wikis.servers import mkdocs, wordpress

_WORDPRESS_DENY = r"/(author|category|tag|wp-admin)/|/\d{4}/(\d\d/)?$|wp-login|replytocom="


def crawl_public_sites(work: Path, checks: Checks) -> None:
    with wordpress(work / "wordpress") as blog, mkdocs(work / "mkdocs") as manual:
        for site in blog, manual:
            site.write("Leave", "Everyone has twenty days of holiday.")
            site.write("Expenses", "出差回来后十天内提交发票。")
        folder, docs = Folder(work / "data"), f"http://{manual.host}/docs/"
        folder.run("crawl", f"http://{blog.host}/", "--deny", _WORDPRESS_DENY)
        folder.run("crawl", f"{docs}sitemap.xml", "--scope", "prefix")
        folder.run("index")
        # The blog's first page shows its latest posts too.
        checks.equal("a search in English", folder.titles("holiday"), ["Acme", "Leave", "Leave"])
        checks.equal("a search in Chinese", folder.titles("发票"), ["Acme", "Expenses", "Expenses"])
        titles = ["Acme", "Expenses", "Expenses", "Hello world!", "Leave", "Leave", "Manual", "Sample Page"]
        checks.equal("the pages", sorted(page["title"] for page in folder.pages()), titles)

        blog.write("Parking", "The garage is under the canteen.")
        manual.write("Parking", "The garage is under the canteen.")
        folder.run("crawl", "--due")
        folder.run("index")
        checks.equal("new pages after --due", folder.titles("garage"), ["Parking"] * 2)

        for site in blog, manual:
            site.write("Leave", "Everyone may take a sabbatical.")
        folder.run("crawl")
        folder.run("index")
        checks.equal("edits after a whole crawl", folder.titles("sabbatical"), ["Acme", "Leave", "Leave"])
