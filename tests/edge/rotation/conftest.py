import pytest

from tests.edge.store.conftest import members as members
from tests.edge.store.support import empty


@pytest.fixture
def other(tmp_path):
    """A second, empty device of the same owner."""
    with empty(tmp_path / "other") as opened:
        yield opened
