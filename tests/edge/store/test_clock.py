from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from edge_auth.store import clock
from edge_auth.store.clock import SiteClock


def wall_time(site):
    return site.wall_time(site.now())


def test_the_time_is_unknown_until_the_clock_is_synchronised(monkeypatch, tmp_path):
    monkeypatch.setattr(clock, "_adjtimex", lambda: None)
    monkeypatch.setattr(clock, "SYNCHRONISED_SINCE_BOOT", tmp_path / "synchronized")
    assert wall_time(SiteClock()) is None
    assert wall_time(SiteClock(trust=True))
    (tmp_path / "synchronized").touch()
    assert wall_time(SiteClock())


def test_the_time_is_the_sites():
    ahead = wall_time(SiteClock(ZoneInfo("Asia/Tokyo"), trust=True)) - datetime.now(UTC).replace(tzinfo=None)
    assert abs(ahead - timedelta(hours=9)) < timedelta(minutes=5)


def test_the_default_settings_need_no_file(tmp_path):
    SiteClock().remember(tmp_path / "store")
    assert list(tmp_path.iterdir()) == []
    assert vars(SiteClock.of(tmp_path / "store")) == vars(SiteClock())


@pytest.mark.parametrize(("good", "bad"), [("{", ""), ("Tokyo", "Atlantis"), (": 1,", ": 2,"), ("false", '"no"')])
def test_damaged_settings_leave_the_time_unknown_until_the_door_starts_again(tmp_path, monkeypatch, good, bad):
    monkeypatch.setattr(clock, "is_synchronised", lambda: True)
    store, file = tmp_path / "store", tmp_path / "store.clock"
    SiteClock(ZoneInfo("Asia/Tokyo")).remember(store)
    file.write_text(file.read_text().replace(good, bad))
    assert wall_time(SiteClock.of(store)) is None
    SiteClock().remember(store)
    assert wall_time(SiteClock.of(store))
