import pytest

from tests.corpus import index
from tests.serving import PAGES, serving


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    index(folder, PAGES)
    return folder


@pytest.fixture(scope="session")
def client(folder):
    with serving(folder) as client:
        yield client
