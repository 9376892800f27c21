"""What a release offered, every later one offers. Never record an interface again to pass this."""

from pathlib import Path

from tests.formats.interface import describe


def test_nothing_that_was_released_is_gone():
    records = Path(__file__).parent.glob("interface-*.txt")
    released = {line for path in records for line in path.read_text("utf-8").splitlines()}
    assert "searchbot search --json" in released
    assert released - describe() == set()
