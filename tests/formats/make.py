"""Makes the fixture of the current format: `python -m tests.formats.make`. A released one is never made again.

The real commands crawl the sample site. Stand-ins take the place of jieba's word list and OpenCC's table, which
keeps the folder small, and shows that it is read by the analysis that it holds.
"""

import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

from indexer.kernels import cache_folder
from indexer.store.database import current_format
from searchbot.sample import CONFIG, SITE
from tests.loopback import Reply, Site, files, redirect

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


def fill(folder, environment):
    def run(*arguments):
        subprocess.run([sys.executable, "-m", "searchbot", *arguments, "--data", folder], env=environment, check=True)

    folder.mkdir()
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
        fill(scratch / "data", stand_ins(scratch))
        with tarfile.open(Path(__file__).with_name(f"format-{current_format()}.tar.xz"), "w:xz") as archive:
            archive.add(scratch / "data", "data", filter=anonymous)
