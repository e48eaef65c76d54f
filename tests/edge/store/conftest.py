import pytest

from tests.edge.store.support import household


@pytest.fixture
def store(tmp_path):
    with household(tmp_path / "store") as opened:
        yield opened
