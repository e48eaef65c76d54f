import pytest

from tests.edge.store.support import household


@pytest.fixture
def members(tmp_path):
    """Alice with badge 4711 and Bob with 815, in the default store."""
    with household(tmp_path / "home" / "store") as opened:
        yield opened


@pytest.fixture
def folder(members):
    return members.store.folder
