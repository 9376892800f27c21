import os
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from searchbot.cli import searchbot
from tests.corpus import put
from tests.serving import GREEN

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))


def test_the_launchers_index_and_search(tmp_path):
    def launch(script, *arguments):
        command = [sys.executable, ROOT / "scripts" / script, *arguments]
        return subprocess.run(command, env=os.environ | {"SEARCHBOT_DATA": str(tmp_path)}, capture_output=True)

    put(tmp_path, [GREEN])
    assert launch("query.py", "tea").returncode == 1
    assert launch("build_index.py").returncode == 0
    assert GREEN.url.encode() in launch("query.py", "tea").stdout


def test_each_line_of_the_crontab_is_a_valid_quiet_command():
    lines = (ROOT / "scripts/crontab.example").read_text().splitlines()
    jobs = [shlex.split(line.partition(">")[0])[5:] for line in lines if line[:1].isdigit()]
    assert len(jobs) == 4
    for program, name, *arguments in jobs:
        assert program == "searchbot"
        assert searchbot.get_command(None, name).make_context(name, arguments).params["quiet"]


def test_each_dependency_has_a_tested_version_in_its_range():
    lines = (ROOT / "requirements.txt").read_text().splitlines()
    pins = {pin.name: next(iter(pin.specifier)).version for pin in map(Requirement, lines[1:])}
    for wanted in map(Requirement, PROJECT["project"]["dependencies"]):
        assert pins[canonicalize_name(wanted.name)] in wanted.specifier


def test_every_file_of_the_packages_goes_into_the_wheel():
    patterns = ["*.py", ".*", *PROJECT["tool"]["setuptools"]["package-data"]["*"]]
    files = [path for package in ("indexer", "searchbot") for path in (ROOT / package).rglob("*") if path.is_file()]
    assert [path for path in files if "__pycache__" not in path.parts and not any(map(path.match, patterns))] == []
