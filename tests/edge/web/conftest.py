import hashlib
from functools import partial

import pytest

pytest.importorskip("fastapi", reason="the [web] extra is not installed")

from tests.edge.web.support import Site


@pytest.fixture
def quick_passwords(monkeypatch):
    """The tests that start the real command use the real cost."""
    scrypt = hashlib.scrypt
    monkeypatch.setattr(hashlib, "scrypt", lambda *args, **cost: partial(scrypt, **cost)(*args, n=16, p=1))


@pytest.fixture
def site(tmp_path, quick_passwords):
    return Site(tmp_path / "site" / "store")


@pytest.fixture
def ada(site):
    return site.signed_in("ada")
