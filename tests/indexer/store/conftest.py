import pytest

from tests.corpus import store_in


@pytest.fixture
def store(tmp_path):
    with store_in(tmp_path) as opened:
        yield opened
