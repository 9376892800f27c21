import pytest

from indexer.errors import UsageError
from searchbot.frontier.options import Seed
from searchbot.frontier.seedlist import read_seeds


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("seeds.txt", "https://a.test/ world news\nhttps://b.test/#top\n"),
        ("seeds.txt", "\ufeff# sites\r\n\r\n  https://a.test\tworld news  # daily\r\nhttps://b.test"),
        ("seeds.txt", "https://a.test/，world news\nhttps://b.test/,\n"),
        ("seeds.csv", "url,category\nhttps://a.test/,world news\nhttps://b.test/,\n,\n"),
        ("seeds.csv", '"https://a.test/";"world news"\n"https://b.test/";""\n'),
    ],
)
def test_a_list_is_read_however_it_was_saved(tmp_path, name, text):
    (tmp_path / name).write_text(text, "utf-8")
    assert read_seeds(tmp_path / name) == [Seed("https://a.test/", "world news"), Seed("https://b.test/")]


def test_a_bad_line_is_named_without_its_password(tmp_path):
    (tmp_path / "seeds.txt").write_text("https://a.test/\nftp://ann:s3cret@b.test/\n")
    with pytest.raises(UsageError, match=r"line 2: 'ftp://b\.test/' is not"):
        read_seeds(tmp_path / "seeds.txt")


def test_a_line_of_half_a_million_commas_is_refused(tmp_path):
    (tmp_path / "seeds.txt").write_text(f"https://a.test/{',;' * 250_000}x")
    with pytest.raises(UsageError, match="line 1"):
        read_seeds(tmp_path / "seeds.txt")
