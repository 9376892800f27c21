"""Debian's MediaWiki, DokuWiki, WordPress and MkDocs on PHP's built-in server, on loopback, each in one folder."""

import os
import shutil
import socket
import sqlite3
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import datetime
from hashlib import md5
from pathlib import Path
from urllib.parse import quote

from benchmarks.wikis.attachments import SUFFIXES

USER, PASSWORD = "crawler", "Kettle-on-at-4"
# Each has its own settings against calling home. Without these functions, it could not if it tried.
_NO_NETWORK = "curl_exec,curl_multi_exec,fsockopen,pfsockopen,stream_socket_client,mail"
_PHP = ["php", "-d", "allow_url_fopen=0", "-d", f"disable_functions={_NO_NETWORK}", "-d", "display_errors=0"]


@dataclass(frozen=True)
class Server:
    host: str
    write: Callable[[str, str], object]  # gives the page of this name this text, in the site's own markup


@dataclass(frozen=True)
class Wiki(Server):
    home: str  # the first page's name
    delete: Callable[[str], object]
    upload: Callable[[Path], object]  # all files of this folder
    backdate: Callable[[datetime], object]  # every page's last edit


def _run(*command: str | Path, text: str = "", env: Mapping[str, str] = {}) -> None:
    done = subprocess.run(command, input=text, text=True, capture_output=True, env={**os.environ, **env})
    if done.returncode:
        raise SystemExit(f"{' '.join(map(str, command))} failed:\n{done.stdout}{done.stderr}")


def _free_host() -> str:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return f"127.0.0.1:{listener.getsockname()[1]}"


@contextmanager
def _serving(command: list[str | Path], address: str, log: Path, env: Mapping[str, str] = {}) -> Iterator[None]:
    """`address` is a host and a port, or the path of a socket."""
    name, _, port = address.partition(":")
    with log.open("w") as out, subprocess.Popen(command, stdout=out, stderr=out, env={**os.environ, **env}) as server:
        try:
            for _ in range(600):
                with socket.socket(socket.AF_INET if port else socket.AF_UNIX) as client:
                    if client.connect_ex((name, int(port)) if port else name) == 0:
                        break
                time.sleep(0.1)
            else:
                raise SystemExit(f"{command[0]} did not start:\n{log.read_text()}")
            yield
        finally:
            server.terminate()


def _php(folder: Path, prelude: str) -> list[str | Path]:
    (folder / "sessions").mkdir(parents=True)
    (folder / "prelude.php").write_text(f"<?php {prelude}")
    return [*_PHP, "-d", f"session.save_path={folder}/sessions", "-d", f"auto_prepend_file={folder}/prelude.php"]


@contextmanager
def mediawiki(folder: Path, private: bool) -> Iterator[Wiki]:
    host, root, php = _free_host(), Path("/usr/share/mediawiki"), _php(folder, "")
    env, scripts = {"MW_CONFIG_FILE": str(folder / "LocalSettings.php")}, root / "maintenance"
    where = f"--dbpath={folder}", f"--confpath={folder}", f"--server=http://{host}", "--scriptpath="
    _run(*php, scripts / "install.php", "--dbtype=sqlite", *where, f"--pass=Admin-{PASSWORD}", "Acme", "Admin", env=env)
    with (folder / "LocalSettings.php").open("a") as settings:
        settings.write(f"""
            $wgGroupPermissions['*']['read'] = $wgGroupPermissions['*']['edit'] = {str(not private).lower()};
            $wgPingback = $wgUseInstantCommons = $wgEnableEmail = false;
            $wgCacheDirectory = '{folder}/cache';
            $wgParserCacheType = CACHE_NONE;
            $wgEnableUploads = true;
            $wgFileExtensions = {SUFFIXES};
            $wgUploadDirectory = '{folder}/site/images';""")
    (folder / "site/images").mkdir(parents=True)
    for path in root.iterdir():
        if path.name != "images":
            (folder / "site" / path.name).symlink_to(path)
    _run(*php, scripts / "createAndPromote.php", USER, PASSWORD, env=env)

    def write(name: str, text: str) -> None:
        _run(*php, scripts / "edit.php", "-u", "Admin", name, text=text, env=env)

    def delete(name: str) -> None:
        _run(*php, scripts / "deleteBatch.php", "-u", "Admin", text=name, env=env)

    def upload(files: Path) -> None:
        _run(*php, scripts / "importImages.php", "--user=Admin", files, env=env)

    def backdate(moment: datetime) -> None:
        with closing(sqlite3.connect(folder / "my_wiki.sqlite")) as db, db:
            db.execute("UPDATE revision SET rev_timestamp = ?", (f"{moment:%Y%m%d%H%M%S}",))

    with _serving([*php, "-S", host, "-t", folder / "site"], host, folder / "log", env):
        yield Wiki(host, write, "Main Page", delete, upload, backdate)


@contextmanager
def dokuwiki(folder: Path, private: bool) -> Iterator[Wiki]:
    host, php = _free_host(), _php(folder, f"define('DOKU_CONF', '{folder}/');")
    for name in "attic cache index locks log media media_attic media_meta meta pages tmp".split():  # noqa: SIM905
        (folder / "data" / name).mkdir(parents=True)
    settings = {"title": "'Acme'", "savedir": f"'{folder}/data'", "useacl": 1, "updatecheck": 0, "dnslookups": 0}
    (folder / "local.php").write_text("<?php " + "".join(f"$conf['{key}'] = {each};" for key, each in settings.items()))
    (folder / "acl.auth.php").write_text(f"*\t@ALL\t{int(not private)}\n*\t@user\t1\n")
    (folder / "mime.local.conf").write_text("txt text/plain\nepub !application/epub+zip\n")
    hashed = md5(PASSWORD.encode(), usedforsecurity=False).hexdigest()
    (folder / "users.auth.php").write_text(f"{USER}:{hashed}:Crawler:crawler@example.com:user\n")

    def file_of(name: str) -> Path:
        return folder / "data/pages" / f"{quote(name.lower())}.txt"

    def write(name: str, text: str) -> None:
        file_of(name).write_text(f"====== {name} ======\n{text.replace('==', '=====')}")

    def upload(files: Path) -> None:
        for path in files.iterdir():
            shutil.copy(path, folder / "data/media" / quote(path.name))

    def backdate(moment: datetime) -> None:
        for path in (folder / "data/pages").iterdir():
            os.utime(path, (moment.timestamp(),) * 2)

    with _serving([*php, "-S", host, "-t", "/usr/share/dokuwiki"], host, folder / "log"):
        yield Wiki(host, write, "Start", lambda name: file_of(name).unlink(), upload, backdate)


_WP_ROUTER = """<?php
if (is_file(ABSPATH . parse_url($_SERVER['REQUEST_URI'], PHP_URL_PATH))) return false;
$_SERVER['SCRIPT_NAME'] = $_SERVER['PHP_SELF'] = '/index.php';
unset($_SERVER['PATH_INFO']);
require ABSPATH . 'index.php';"""
_WP_INSTALL = """<?php
define('WP_INSTALLING', true);
function wp_new_blog_notification() {}
require ABSPATH . 'wp-load.php';
require ABSPATH . 'wp-admin/includes/upgrade.php';
add_filter('pre_http_request', fn() => new WP_Error());
wp_install('Acme', 'admin', 'admin@example.com', true);
update_option('permalink_structure', '/%postname%/');
update_option('ping_sites', '');"""
_WP_WRITE = """<?php
require ABSPATH . 'wp-load.php';
flush_rewrite_rules(false);
$old = get_page_by_path(strtolower($argv[1]), OBJECT, 'post');
$post = ['post_title' => $argv[1], 'post_content' => $argv[2], 'post_status' => 'publish', 'post_author' => 1];
$old ? wp_update_post(['ID' => $old->ID] + $post) : wp_insert_post($post);"""


@contextmanager
def wordpress(folder: Path) -> Iterator[Server]:
    host, root, database = _free_host(), folder / "site", str(folder / "mariadb.sock")
    prelude = f"defined('ABSPATH') || define('ABSPATH', '{root}/');"
    php = _php(folder, prelude)
    root.mkdir()
    for path in Path("/usr/share/wordpress").iterdir():
        if path.name != "wp-config.php":
            (root / path.name).symlink_to(path)
    constants = {"DB_NAME": "test", "DB_USER": "root", "DB_PASSWORD": "", "DB_HOST": f"localhost:{database}"}
    constants |= {"WP_HOME": f"http://{host}", "WP_SITEURL": f"http://{host}", "WP_DEFAULT_THEME": "twentytwentyone"}
    constants |= dict.fromkeys(["WP_HTTP_BLOCK_EXTERNAL", "DISABLE_WP_CRON", "AUTOMATIC_UPDATER_DISABLED"], "1")
    defined = "".join(f"define('{name}', '{value}');" for name, value in constants.items())
    (root / "wp-config.php").write_text(f"<?php {defined} $table_prefix = 'wp_'; require ABSPATH . 'wp-settings.php';")
    for name, code in ("router", _WP_ROUTER), ("install", _WP_INSTALL), ("write", _WP_WRITE):
        (folder / f"{name}.php").write_text(code.replace("<?php", f"<?php {prelude}"))
    own = ["--no-defaults", f"--datadir={folder}/mariadb", *["--user=root"] * (os.geteuid() == 0)]
    _run("mariadb-install-db", *own, "--auth-root-authentication-method=normal")
    with _serving(
        ["/usr/sbin/mariadbd", *own, "--skip-networking", f"--socket={database}"], database, folder / "db.log"
    ):
        _run(*php, folder / "install.php")
        with _serving([*php, "-S", host, "-t", root, folder / "router.php"], host, folder / "log"):
            yield Server(host, lambda name, text: _run(*php, folder / "write.php", name, text))


@contextmanager
def mkdocs(folder: Path) -> Iterator[Server]:
    host = _free_host()
    for name in "docs", "www":
        (folder / name).mkdir(parents=True)
    (folder / "docs/index.md").write_text("# Manual\n\nAll that we know.")
    (folder / "mkdocs.yml").write_text(f"site_name: Manual\nsite_url: http://{host}/docs/\nsite_dir: www/docs")

    def write(name: str, text: str) -> None:
        (folder / "docs" / f"{name.lower()}.md").write_text(f"# {name}\n\n{text}")
        _run("mkdocs", "build", "--config-file", folder / "mkdocs.yml")

    with _serving([*_PHP, "-S", host, "-t", folder / "www"], host, folder / "log"):
        yield Server(host, write)
