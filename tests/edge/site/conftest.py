import pytest

from edge_auth import upkeep
from edge_auth.site import link
from tests.edge.door.conftest import broker as broker
from tests.edge.site.support import Site


@pytest.fixture
def site(tmp_path):
    """Carried by file, and up to date."""
    site = Site(tmp_path)
    site.carry()
    return site


@pytest.fixture
def linked(tmp_path, broker, monkeypatch):
    """Through Mosquitto, running and up to date. Retries come sooner than in a real site."""
    monkeypatch.setattr(upkeep, "RETRY_S", 0.1)
    monkeypatch.setattr(link, "RETRY_S", 0.5)
    site = Site(tmp_path, broker)
    site.start()
    try:
        site.settle()
        yield site
    finally:
        site.stop()
