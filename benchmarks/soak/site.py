"""A made-up site in Chinese and English, and what a day does to it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate
from random import Random
from typing import Literal
from zlib import crc32

from benchmarks.soak.office import office_file

SECTIONS = 8
_SYLLABLES = [first + rest for first in "bdfgklmnprstvz" for rest in ("a", "e", "i", "o", "u", "an", "or", "el")]
_IDEOGRAPHS = "茶水山云风雨花木石火土金海河湖田春夏秋冬日月星光书画琴棋门窗桥路车船鱼鸟牛羊米麦果叶竹松梅兰城村市店"
_VOCABULARY = 5000
_WEIGHTS = list(accumulate(1 / (2 + rank) for rank in range(_VOCABULARY)))


@dataclass(frozen=True)
class Article:
    title: str
    paragraphs: tuple[str, ...]
    links: tuple[tuple[str, str], ...]  # path and text
    chinese: bool
    listed: Literal["section", "sitemap", "nowhere"]
    state: Literal["live", "noindex", "disallowed", "404", "410", "moved"] = "live"
    target: str = ""  # of a move


@dataclass(frozen=True)
class Response:
    status: int
    body: bytes = b""
    headers: Mapping[str, str] = field(default_factory=dict)


class Site:
    """The home page links to sections, and those to articles, which link to each other."""

    def __init__(self, random: Random, pages: int, suffixes: Sequence[str] = (".html",)) -> None:
        self._random, self._size, self._suffixes = random, pages, suffixes
        self.neighbours: Sequence[str] = ()  # URLs on other sites, one of which each article links to
        self._words = {
            False: ["".join(random.choices(_SYLLABLES, k=random.randint(2, 3))) for _ in range(_VOCABULARY)],
            True: ["".join(random.choices(_IDEOGRAPHS, k=random.randint(2, 3))) for _ in range(_VOCABULARY)],
        }
        self.articles: dict[str, Article] = {}
        self.changes: Counter[str] = Counter()
        for _ in range(pages):
            self._add(self._article())

    def query(self, random: Random) -> str:
        words = random.choices(self._words[random.random() < 0.3], cum_weights=_WEIGHTS, k=2)
        return random.choice(["{}", "{} {}", "{} {}", '"{} {}"', "{} -{}", "title:{}", "{:.3}*"]).format(*words)

    def change(self) -> None:
        """A tenth of the pages are edited, and about as many come as go."""
        shares = {
            "edit": 0.1, "new": 0.04, "repost": 0.005, "removal": 0.025, "unlisting": 0.01, "redirect": 0.015,
            "noindex": 0.005, "robots rule": 0.005, "return": 0.005,
        }  # fmt: skip
        for kind, share in shares.items():
            for _ in range(max(1, round(share * self._size))):
                among = [path for path, each in self.articles.items() if (each.state == "live") != (kind == "return")]
                self._apply(kind, self._random.choice(among))
                self.changes[kind] += 1

    def _apply(self, kind: str, path: str) -> None:
        random, article = self._random, self.articles[path]
        listed = random.choice([article.listed, "nowhere"])  # half of the time, the link is left to dangle
        match kind:
            case "edit":
                paragraphs = list(article.paragraphs)
                paragraphs[random.randrange(len(paragraphs))] = self._text(article.chinese, 20, 120)
                article = replace(article, paragraphs=tuple(paragraphs), links=article.links[1:] + self._links(1))
            case "new":
                self._add(self._article())
            case "repost":
                self._add(replace(article, listed="section"))
            case "removal":
                article = replace(article, state="404" if random.random() < 0.7 else "410", listed=listed)
            case "unlisting":
                article = replace(article, listed="nowhere")
            case "redirect":
                article = replace(article, state="moved", target=self._add(article), listed=listed)
            case "noindex":
                article = replace(article, state="noindex")
            case "robots rule":
                article = replace(article, state="disallowed")
            case "return":
                article = replace(article, state="live", listed="section")
        self.articles[path] = article

    def _add(self, article: Article) -> str:
        number = len(self.articles)
        path = f"/s{self._random.randrange(SECTIONS)}/{self._random.choice(self._words[False])}-{number}"
        path += self._suffixes[number % len(self._suffixes)]
        self.articles[path] = article
        return path

    def _article(self) -> Article:
        random = self._random
        chinese = random.random() < 0.3
        paragraphs = tuple(self._text(chinese, 20, 120) for _ in range(random.randint(2, 12)))
        links = self._links(random.randint(0, 3))
        listed: Literal["section", "sitemap"] = "section" if random.random() < 0.9 else "sitemap"
        return Article(self._text(chinese, 3, 6), paragraphs, links, chinese, listed)

    def _links(self, count: int) -> tuple[tuple[str, str], ...]:
        paths = self._random.sample(list(self.articles), min(count, len(self.articles)))
        return tuple((path, self._text(self.articles[path].chinese, 1, 3)) for path in paths)

    def _text(self, chinese: bool, least: int, most: int) -> str:
        words = self._random.choices(self._words[chinese], cum_weights=_WEIGHTS, k=self._random.randint(least, most))
        return ("" if chinese else " ").join(words)

    def respond(self, path: str, origin: str) -> Response:
        if article := self.articles.get(path):
            if article.state == "moved":
                return Response(301, headers={"Location": article.target})
            if article.state in ("404", "410"):
                return Response(int(article.state))
            if not path.endswith(".html"):
                robots = "noindex" if article.state == "noindex" else "all"
                body = office_file(path[path.rindex(".") :], [article.title, *article.paragraphs])
                return Response(200, body, {"Content-Type": "application/octet-stream", "X-Robots-Tag": robots})
            far = [(self.neighbours[crc32(path.encode()) % len(self.neighbours)], "More")] if self.neighbours else []
            head = '<meta name="robots" content="noindex">' * (article.state == "noindex")
            return _html(article.title, article.paragraphs, (*article.links, *far, ("/", "Home")), head)
        articles = list(self.articles.items())
        if path == "/robots.txt":
            rules = "".join(f"Disallow: {each}\n" for each, article in articles if article.state == "disallowed")
            return Response(200, f"Sitemap: {origin}/sitemap.xml\nUser-agent: *\n{rules}".encode())
        if path == "/sitemap.xml":
            urls = (
                f"<url><loc>{origin}{each}</loc></url>" for each, article in articles if article.listed == "sitemap"
            )
            return Response(200, f"<urlset>{''.join(urls)}</urlset>".encode())
        if path == "/":
            return _html("Home", ("Welcome.",), tuple((f"/s{n}/", f"Section {n}") for n in range(SECTIONS)))
        links = [(each, a.title) for each, a in articles if a.listed == "section" and each.startswith(path)]
        return _html(f"Section {path}", ("Articles.",), tuple(links))


def _html(title: str, paragraphs: tuple[str, ...], links: tuple[tuple[str, str], ...], head: str = "") -> Response:
    text = "".join(f"<p>{paragraph}</p>" for paragraph in paragraphs)
    items = "".join(f'<li><a href="{path}">{label}</a></li>' for path, label in links)
    markup = f"<!doctype html><title>{title}</title>{head}<h1>{title}</h1>{text}<ul>{items}</ul>"
    return Response(200, markup.encode())
