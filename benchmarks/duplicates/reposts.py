"""Reposts made from gold articles, and lookalikes that are not reposts."""

from collections.abc import Callable
from random import Random

import opencc

from benchmarks.extraction.scoring import TOKEN

Edit = Callable[[str, Random], str]
_TRADITIONAL = opencc.OpenCC("s2t")


def _is_chinese(text: str) -> bool:
    return 3 * sum("\u4e00" <= character <= "\u9fff" for character in text) > len(text)


def byline(text: str, random: Random) -> str:
    day = random.randint(1, 28)
    return (f"本报记者 编辑部 2024年3月{day}日\n" if _is_chinese(text) else f"By the news desk, March {day}\n") + text


def source_line(text: str, random: Random) -> str:
    if _is_chinese(text):
        return f"{text}\n本文转载自网络，版权归原作者所有。"
    return f"{text}\nThis article first appeared elsewhere, and is republished with permission."


def paragraph_dropped(text: str, random: Random) -> str:
    paragraphs = [line for line in text.split("\n") if line.strip()]
    if len(paragraphs) > 2:
        del paragraphs[random.randrange(len(paragraphs))]
    return "\n".join(paragraphs)


def words_changed(text: str, random: Random) -> str:
    tokens = TOKEN.findall(text)
    return TOKEN.sub(lambda token: random.choice(tokens) if random.random() < 0.02 else token[0], text)


def traditional(text: str, random: Random) -> str:
    return str(_TRADITIONAL.convert(text))


def all_at_once(text: str, random: Random) -> str:
    for edit in (paragraph_dropped, words_changed, byline, source_line, traditional):
        text = edit(text, random)
    return text


EDITS: tuple[Edit, ...] = (byline, source_line, paragraph_dropped, words_changed, traditional, all_at_once)


def follow_up(text: str, random: Random) -> str:
    """A page of its own on the same subject: it quotes half of the text, and says as much again in its words."""
    tokens = TOKEN.findall(text)
    return f"{text[: len(text) // 2]}\n{' '.join(random.choices(tokens, k=len(tokens) // 2))}"
