"""A data folder to run real commands on."""

import contextlib
import io
import json
import re
import sqlite3
import subprocess
import sys
import time
from dataclasses import dataclass
from urllib.parse import urlsplit

from searchbot.cli import main


@dataclass(frozen=True)
class Result:
    status: int
    out: str
    err: str


class Folder:
    """`settings` are lines of the [crawl] section."""

    def __init__(self, path, *settings):
        self.path = path / "data"
        self.path.mkdir(parents=True, exist_ok=True)
        self.configure(*settings)

    def configure(self, *settings):
        (self.path / "searchbot.toml").write_text("\n".join(["[crawl]", "retry_pause = 0.01", *settings]))

    def run(self, *arguments, expect=0):
        """In this process, which saves a second of start-up."""
        out, err = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True), io.StringIO()
        with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
            try:
                main([*map(str, arguments), "--data", str(self.path)])
            except SystemExit as ended:
                # Whichever test first needs a kernel is told that it is being compiled.
                said = re.sub(r"(?m)^Compiling .*\n", "", err.getvalue())
                result = Result(ended.code, out.buffer.getvalue().decode(), said)
        assert result.status == expect, result
        return result

    def crawl(self, *arguments, expect=0):
        return self.run("crawl", *arguments, expect=expect)

    @contextlib.contextmanager
    def spawn(self, *arguments):
        """In a process of its own, which is killed at the end of the block."""
        command = [sys.executable, "-m", "searchbot", *map(str, arguments), "--data", str(self.path)]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            try:
                yield process
            finally:
                process.kill()

    def sql(self, query, *values):
        with contextlib.closing(sqlite3.connect(self.path / "pages.sqlite", timeout=60)) as db, db:
            return db.execute(query, values).fetchall()

    def urls(self):
        return sorted(url for (url,) in self.sql("SELECT url FROM pages WHERE state = 'live' AND NOT removed"))

    def pages(self):
        """The stored pages' paths and queries, sorted."""
        return sorted(path_of(url) for url in self.urls())

    def exported(self):
        return {path_of(page["url"]): page for page in map(json.loads, self.run("export").out.splitlines())}

    def status(self):
        return json.loads(self.run("status", "--json").out)

    def inspect(self, url):
        return json.loads(self.run("inspect", url, "--json").out)

    def holds(self, text):
        """Whether any file here has this text in the clear."""
        return any(text.encode() in file.read_bytes() for file in self.path.rglob("*") if file.is_file())


def path_of(url):
    return urlsplit(url)._replace(scheme="", netloc="").geturl()


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)
