import pytest

from edge_auth.store.store import Store
from tests.edge.store.conftest import store as store
from tests.edge.store.support import RECOVERY


@pytest.fixture
def other(tmp_path):
    """A second, empty device of the same owner."""
    with Store.create(tmp_path / "other", RECOVERY.public) as opened:
        yield opened
