"""Groups, rules, holidays, badges, visitors and orders, on one door."""

from datetime import datetime, timedelta

import pytest

from edge_auth import enrolling
from edge_auth.errors import DamagedRecordError, SiteError, UnknownNameError, UsageError
from edge_auth.members import lockout, settings
from tests.edge.site.support import claim
from tests.edge.store.support import BOB, PIN, Row, api, recording, stranger

MONDAY = datetime(2030, 3, 4)


@pytest.fixture
def auth(members):
    members.clock.set(unix_s=(MONDAY + timedelta(hours=12)).timestamp())
    return api(members)


def wait(auth, **length):
    auth.clock.wait(timedelta(**length).total_seconds())


def mode(auth):
    return auth.door_rules().regime.mode


def code_gives(auth, code):
    return auth.begin(code=code).decision.reason_code


class TestRules:
    def test_workshop_only_after_induction(self, auth):
        assert auth.add_rule(door="office", group="Inducted").open_to_all == ()
        assert claim(auth) == "not_this_door"
        auth.access("alice", add_group="INDUCTED")
        assert (claim(auth), claim(auth, "815", BOB), auth.groups()) == ("match", "not_this_door", {"inducted": 1})
        assert auth.remove_rule(door="office", group="inducted").open_to_all == ("office",)

    def test_a_rule_for_every_door_does_not_open_one_that_has_its_own(self, auth):
        auth.add_rule()
        auth.add_rule(door="office", group="inducted")
        assert claim(auth) == "not_this_door"

    def test_hours_holidays_and_a_members_own_hours_all_apply(self, auth):
        auth.add_rule(schedule="mon-fri 08:00-18:00; holiday 14:00-16:00")
        auth.add_rule(group="keepers")
        auth.access("bob", groups=["keepers"])
        auth.add_holiday("2030-03-05", "2030-03-06", name="Carnival")
        seen = []
        for hours in (0, 7, 17, 3):  # Monday 12:00 and 19:00, then the holiday at 12:00 and 15:00
            wait(auth, hours=hours)
            seen.append((claim(auth), claim(auth, "815", BOB)))
        assert seen == [(alice, "match") for alice in ("match", "outside_schedule", "outside_schedule", "match")]
        auth.access("bob", schedule="daily")
        assert claim(auth, "815", BOB) == "outside_schedule"

    def test_an_unsure_clock_denies_only_those_with_hours(self, auth):
        auth.add_rule(schedule="daily")
        auth.add_rule(group="keepers")
        auth.access("bob", add_group="keepers")
        auth.clock.set(trusted=False)
        assert (claim(auth), claim(auth, "815", BOB)) == ("clock_unsynchronised", "match")

    def test_damaged_rules_shut_the_door_until_somebody_has_looked(self, auth, members):
        auth.add_rule(group="inducted")
        Row(members, "setting", "rules").flip_bit()
        with pytest.raises(DamagedRecordError):
            claim(auth)
        assert auth.restore()
        assert claim(auth) == "lockdown"

    def test_many_are_changed_together_or_not_at_all(self, auth):
        with pytest.raises(UsageError, match="carol"):
            auth.access_many(["alice", "carol"], suspended=True)
        assert claim(auth) == "match"
        auth.access_many(["alice", "bob"], expires="2031-01-01")
        assert [(entry.name, entry.detail) for entry in auth.log(last=2).entries] == [
            (name, "expires: 2031-01-01 23:59:59") for name in ("alice", "bob")
        ]

    def test_search(self, auth):
        auth.access("Alina", new=True, groups=["students"])
        found = [auth.search("ALI"), auth.search("0815"), auth.search(group="Students"), auth.search(first=2)]
        assert [([person.name for person in each.people], each.total) for each in found] == [
            (["alice", "Alina"], 2),
            (["bob"], 1),
            (["Alina"], 1),
            (["bob"], 3),
        ]


class TestBadges:
    def test_a_lost_one_raises_an_alarm_and_the_other_still_opens(self, auth):
        auth.access("alice", add_badge="1", pin=PIN)
        auth.access("alice", lost_badge="4711")
        assert not auth.begin(badge="4711").takes_pin
        alarm = auth.log(last=1).entries[0]
        assert (alarm.event, alarm.name, alarm.reason_code) == ("alarm", "alice", "badge_lost")
        assert (claim(auth, "1"), auth.access("alice").failures) == ("match", 0)

    def test_a_lost_one_comes_back_only_on_purpose(self, auth):
        auth.access("alice", lost_badge="4711")
        for name, change in (("bob", {"add_badge": "4711"}), ("alice", {"badge": "4711"})):
            with pytest.raises(UsageError, match="4711"):
                auth.access(name, **change)
        assert auth.access("alice", add_badge="4711").lost_badges == ()
        assert claim(auth) == "match"


class TestVisitors:
    def test_a_code_lasts_for_its_day(self, auth):
        code = auth.add_visitor("plumber", starts="2030-03-05").code
        seen = []
        for hours in (0, 13, 22, 2):
            wait(auth, hours=hours)
            seen.append(code_gives(auth, code))
        assert seen == ["not_started", "right_code", "right_code", "expired"]
        assert code not in str(auth.log().entries)

    def test_one_use_and_a_new_code(self, auth):
        first = auth.add_visitor("plumber", one_use=True).code
        assert [code_gives(auth, first) for _ in range(2)] == ["right_code", "code_used"]
        second = auth.add_visitor("plumber", one_use=True).code
        assert (code_gives(auth, first), code_gives(auth, second)) == ("wrong_code", "right_code")

    def test_guessing_blocks_codes_and_no_member(self, auth):
        assert code_gives(auth, "11223344") == "unknown_badge"
        code = auth.add_visitor("plumber").code
        assert {code_gives(auth, f"0000000{n}") for n in range(lockout.FIRST_BLOCK_AT)} == {"wrong_code"}
        blocked = auth.begin(code=code).decision
        assert (blocked.reason_code, blocked.name, claim(auth)) == ("locked_out", None, "match")
        auth.unblock(None)
        assert code_gives(auth, code) == "right_code"

    def test_a_code_is_no_badge_and_no_pin_of_whoever_badged_before(self, auth):
        code = auth.add_visitor("plumber").code
        auth.access("alice", pin=PIN)
        assert auth.begin(badge=code).decision.reason_code == "unknown_badge"
        with auth.begin(badge="4711") as begun:
            assert not begun.is_pin(code)

    def test_rules_and_lockdown_hold_for_them(self, auth):
        auth.add_rule(group="members")
        visitor = auth.add_visitor("plumber")
        assert (visitor.doors, code_gives(auth, visitor.code)) == ((), "not_this_door")
        auth.add_rule(group="visitors")
        auth.lockdown()
        assert code_gives(auth, visitor.code) == "lockdown"

    def test_what_is_refused(self, auth, monkeypatch):
        monkeypatch.setattr(settings, "MAX_CODES", 1)
        auth.add_visitor("plumber")
        for message, change in {
            "is a member": lambda: auth.add_visitor("alice"),
            "in the past": lambda: auth.add_visitor("late", expires="2030-03-03"),
            "needs an end": lambda: auth.access("plumber", expires=None),
            "easy to guess": lambda: auth.add_visitor("another"),
        }.items():
            with pytest.raises(UsageError, match=message):
                change()


class TestOrders:
    def test_a_hold_ends_by_itself_and_is_logged_with_who_ordered_it(self, auth):
        auth.hold_open("13:30")
        entry = auth.log(last=1).entries[0]
        assert (entry.event, entry.actor, entry.detail) == (
            "ordered",
            auth.actor,
            "office: open until 2030-03-04 13:30",
        )
        wait(auth, minutes=89)
        assert mode(auth) == "open"
        auth.clock.set(unix_s=MONDAY.timestamp())  # a clock that is set back does not prolong it
        wait(auth, minutes=2)
        assert mode(auth) == "normal"

    def test_after_a_restart_a_hold_waits_for_the_clock_and_a_lockdown_does_not(self, auth):
        auth.hold_open(timedelta(hours=1))
        auth.clock.reboot()
        seen = []
        for trusted in (False, True):
            auth.clock.set(trusted=trusted)
            seen.append(mode(auth))
        auth.lockdown()
        auth.clock.reboot()
        auth.clock.set(trusted=False)
        assert [*seen, mode(auth), claim(auth)] == ["normal", "open", "lockdown", "lockdown"]

    def test_a_lockdown_ends_a_hold_for_good_and_takes_no_new_one(self, auth):
        auth.hold_open("18:00")
        auth.lockdown("office")
        for order in (lambda: auth.hold_open("18:00"), auth.unlock):
            with pytest.raises(UsageError, match="lockdown"):
                order()
        auth.lock()
        assert mode(auth) == "lockdown"
        auth.end_lockdown()
        assert mode(auth) == "normal"

    @pytest.mark.parametrize("until", ["2030-03-06 12:00", "2030-03-04 11:00", "soon", timedelta(days=2), None])
    def test_an_end_that_will_not_do(self, auth, until):
        with pytest.raises(UsageError):
            auth.hold_open(until)

    def test_a_period_pauses_on_a_holiday_and_lock_ends_only_the_one_under_way(self, auth):
        auth.add_period("open", "daily 11:00-14:00; daily 18:00-20:00")
        auth.add_holiday("2030-03-05")
        seen = [mode(auth)]
        auth.lock()
        for hours in (0, 1.9, 5, 24, 24):
            wait(auth, hours=hours)
            seen.append(mode(auth))
        assert seen == ["open", "normal", "normal", "open", "normal", "open"]

    def test_a_period_that_was_ended_stays_so_after_a_hold_and_a_lockdown(self, auth):
        auth.add_period("open", "daily 11:00-14:00")
        auth.lock()
        auth.hold_open(timedelta(minutes=5))
        seen = [mode(auth)]
        wait(auth, minutes=6)
        seen.append(mode(auth))
        auth.lockdown()
        auth.end_lockdown()
        assert [*seen, mode(auth)] == ["open", "normal", "normal"]

    def test_badge_only_is_for_a_sound_badge_of_somebody_who_may_come_in(self, auth):
        for _ in range(lockout.FIRST_BLOCK_AT):
            claim(auth, "815", stranger())
        auth.add_period("badge_only", "daily")
        assert [auth.begin(badge=badge).decision.reason_code for badge in ("4711", "815", "1")] == [
            "badge_only",
            "locked_out",
            "unknown_badge",
        ]
        assert auth.begin(code="4711").decision is auth.begin("alice").decision is None
        auth.access("alice", suspended=True)
        assert claim(auth) == "suspended"

    def test_unlock_says_when_no_door_runs(self, auth):
        with pytest.raises(SiteError, match="not running"):
            auth.unlock()


def test_a_guest_who_joins_does_not_keep_their_code(auth):
    code = auth.add_visitor("guest").code
    auth.access("guest", expires="2030-03-04 18:00")
    assert code_gives(auth, code) == "right_code"
    wait(auth, days=7)
    assert "code: none" in auth.import_members(b"name,badge,expires\nguest,3,2031-03-31\n").changes[0].what
    with auth._device.members() as members:
        assert members.by_code(code) is None


@pytest.mark.parametrize("change", [lambda auth: auth.delete("carol"), lambda auth: auth.rename("carol", "Carol Roth")])
def test_nobody_is_enrolled_under_a_name_that_went_during_the_capture(auth, monkeypatch, change):
    auth.access("carol", new=True, suspended=True)
    capture_visit = enrolling.capture_visit

    def meanwhile(*arguments):
        change(auth)
        return capture_visit(*arguments)

    monkeypatch.setattr(enrolling, "capture_visit", meanwhile)
    with pytest.raises(UsageError, match="renamed or deleted"):
        auth.enroll("carol", recording(stranger()))
    assert "carol" not in [each.name for each in auth.people()]


def test_a_disclosure_follows_the_person_and_not_the_name(auth):
    claim(auth)
    auth.rename("alice", "Alice Roth")
    with pytest.raises(UnknownNameError):
        auth.disclose("alice")
    auth.delete("Alice Roth")
    assert [entry["event"] for entry in auth.disclose("Alice Roth")["log"]] == ["accepted", "renamed", "deleted"]
