"""Makes the fixtures of the current format: `python -m tests.formats.make`. A released one is never made again.

The real commands crawl the sample site. Stand-ins take the place of jieba's word list and OpenCC's table, which
keeps the folder small, and shows that it is read by the analysis that it holds.
"""

import json
import os
import shutil
import subprocess
import sys
import tarfile
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from indexer.kernels import cache_folder
from indexer.store.database import current_format
from searchbot.reports.query_log import Event, QueryLog
from searchbot.sample import CONFIG, SITE
from tests.loopback import Reply, Site, files, redirect
from tests.models import topic_model

WORDS = "茶 绿茶 红茶 乌龙茶 普洱 茶叶 发酵 冲泡 水温 盖碗 功夫茶 龙井 高山 铁观音 保存 香气 的 是 和"
OPENCC = """
class OpenCC(str):
    def convert(self, text):
        return text.translate(str.maketrans("烏龍綠紅葉發", "乌龙绿红叶发"))
"""


def stand_ins(scratch):
    """An environment with a cache of its own, so that the small analysis is never taken for the real one."""
    (scratch / "jieba").mkdir()
    (scratch / "jieba/__init__.py").touch()
    (scratch / "jieba/dict.txt").write_text("".join(f"{word} 100 n\n" for word in WORDS.split()), encoding="utf-8")
    (scratch / "opencc.py").write_text(OPENCC, encoding="utf-8")
    paths = {"PYTHONPATH": scratch, "XDG_CACHE_HOME": scratch / "cache", "NUMBA_CACHE_DIR": cache_folder()}
    return os.environ | {name: str(path) for name, path in paths.items()}


def searchbot(folder, environment, *arguments):
    subprocess.run([sys.executable, "-m", "searchbot", *arguments, "--data", folder], env=environment, check=True)


def fill_with_meaning(folder, environment):
    """Vectors by a tiny model, and a query log."""
    topic_model(folder / "model")
    (folder / "searchbot.toml").write_text('[meaning]\nmodel = "model"\n')
    pages = folder.with_suffix(".jsonl")
    pages.write_text("\n".join(json.dumps({"_id": word, "text": word}) for word in ("oolong", "espresso", "kitten")))
    searchbot(folder, environment, "import", pages)
    searchbot(folder, environment, "index", "--meaning")
    QueryLog(folder, 1).add([Event("puppy", 0)])


def fill(folder, environment):
    run = partial(searchbot, folder, environment)
    shutil.copy(CONFIG, folder)
    with Site(fallback=files(SITE)) as site:
        run("crawl", site.url("/index.html"), "--delay", "0")
        run("remove", site.url("/zh/origins/alishan.html"))
        run("index")
        site.routes["/origins/yunnan.html"] = Reply(status=410)
        site.routes["/brewing/cold.html"] = redirect("/brewing/iced.html")
        site.routes["/brewing/iced.html"] = (SITE / "brewing/cold.html").read_text(encoding="utf-8")
        site.routes["/robots.txt"] = f"Sitemap: {site.url('/sitemap.txt')}"
        site.routes["/sitemap.txt"] = site.url("/teas/oolong.html?print=1")
        run("crawl")
        run("index")


def anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


if __name__ == "__main__":
    with TemporaryDirectory() as name:
        scratch = Path(name)
        environment = stand_ins(scratch)
        for kind, make in ("format", fill), ("meaning", fill_with_meaning):
            (scratch / kind).mkdir()
            make(scratch / kind, environment)
            with tarfile.open(Path(__file__).with_name(f"{kind}-{current_format()}.tar.xz"), "w:xz") as archive:
                archive.add(scratch / kind, "data", filter=anonymous)
