"""Prints the public interface, one fact to a line: commands, flags, settings, JSON, routes and the Python API.

It imports nothing of the tests, so any release can run it: `python tests/formats/interface.py > interface-N.txt`.
"""

import inspect
import json
import re
import shutil
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote
from urllib.request import urlopen

import click

import indexer
from searchbot.cli import searchbot
from searchbot.config import Config

SEARCHBOT = sys.executable, "-m", "searchbot"
KEYED_BY_DATA = ("facets.", "explanation", "states")


def commands():
    context = click.Context(searchbot)
    for name in searchbot.list_commands(context):
        for option in searchbot.get_command(context, name).params:
            for flag in option.opts + option.secondary_opts:
                yield f"searchbot {name} {flag}{'' if getattr(option, 'is_flag', True) else ' VALUE'}"
                yield from (f"searchbot {name} {flag} {choice}" for choice in getattr(option.type, "choices", ()))


def settings(table, prefix=""):
    for field in fields(table):
        value = getattr(table, field.name)
        yield from (
            settings(value, f"{prefix}{field.name}.") if is_dataclass(value) else [f"setting {prefix}{field.name}"]
        )


def signature(name, function):
    for position, parameter in enumerate(inspect.signature(function).parameters.values()):
        place = "keyword" if parameter.kind == parameter.KEYWORD_ONLY else position
        default = "" if parameter.default is parameter.empty else f" = {parameter.default!r}"
        yield f"{name}({place}: {parameter.name}{default})"


def library():
    for name in indexer.__all__:
        kind = getattr(indexer, name)
        if issubclass(kind, Exception):
            yield from (f"{name} is a {base.__name__}" for base in kind.__mro__[1:])
            continue
        yield from signature(name, kind)
        for member in (each for each in dir(kind) if not each.startswith("_") or each == "__enter__"):
            yield f"{name}.{member}"
            if inspect.isfunction(getattr(kind, member)):
                yield from signature(f"{name}.{member}", getattr(kind, member))


def shape(value, path):
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield from shape(item, f"{path}.{'*' if any(each in path for each in KEYED_BY_DATA) else key}")
    elif isinstance(value, list):
        for item in value:
            yield from shape(item, f"{path}[]")
    elif value is not None:
        yield f"{path}: {'number' if type(value) in (int, float) else type(value).__name__}"


def answers(folder):
    def run(*arguments):
        return subprocess.check_output([*SEARCHBOT, *arguments, "--data", folder, "--quiet"], text=True)

    pages = list(map(json.loads, run("export").splitlines()))
    url = min(page["url"] for page in pages)
    yield from shape(pages, "export")
    yield from shape(json.loads(run("search", "oolong tae", "--json", "--explain")), "search --json")
    yield from shape(json.loads(run("status", "--json")), "status --json")
    yield from shape(json.loads(run("inspect", url, "--json")), "inspect --json")
    command = [*SEARCHBOT, "serve", "--port", "0", "--status-page", "--data", folder]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            address = next(found[1] for line in server.stderr if (found := re.search(r"serving at (\S+)/", line)))
            routes = "/api/search?q=oolong+tae", "/api/suggest?q=oo", "/healthz", "/?q=tea", f"/text?url={quote(url)}"
            for route in (*routes, "/help", "/status", "/opensearch.xml", "/robots.txt"):
                with urlopen(address + route) as answer:
                    name, kind = f"GET {route.partition('?')[0]} ", answer.headers.get_content_type()
                    yield name + kind
                    yield from shape(json.load(answer), name) if "json" in kind else ()
        finally:
            server.kill()


def describe():
    with TemporaryDirectory() as scratch:
        shutil.unpack_archive(Path(__file__).with_name("format-1.tar.xz"), scratch)
        return {*commands(), *settings(Config()), *library(), *answers(Path(scratch, "data"))}


if __name__ == "__main__":
    print(*sorted(describe()), sep="\n")
