from zoneinfo import ZoneInfo

import pytest

from edge_auth.access import clock
from edge_auth.access.site import remember_clock, time_at_site


@pytest.fixture(autouse=True)
def synchronised(monkeypatch):
    monkeypatch.setattr(clock, "is_synchronised", lambda: True)


def test_the_default_settings_need_no_file(tmp_path):
    remember_clock(tmp_path / "store", None, trust_clock=False)
    assert list(tmp_path.iterdir()) == []
    assert time_at_site(tmp_path / "store")


@pytest.mark.parametrize(("good", "bad"), [("{", ""), ("Tokyo", "Atlantis"), (": 1,", ": 2,"), ("false", '"no"')])
def test_damaged_settings_leave_the_time_unknown_until_the_door_starts_again(tmp_path, good, bad):
    store, file = tmp_path / "store", tmp_path / "store.clock"
    remember_clock(store, ZoneInfo("Asia/Tokyo"), trust_clock=False)
    file.write_text(file.read_text().replace(good, bad))
    assert time_at_site(store) is None
    remember_clock(store, None, trust_clock=False)
    assert time_at_site(store)
