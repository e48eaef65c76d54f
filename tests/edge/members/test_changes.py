import json
import random
from dataclasses import replace

import pytest

from edge_auth.errors import DamagedMemberError, StoreError, UnknownNameError, UsageError
from edge_auth.matching.template import Template
from edge_auth.members import changes
from edge_auth.members.member import MAX_VISITS, TAUGHT_LIFE_S, VisitKind
from edge_auth.members.member_list import MemberList
from edge_auth.model.bundle import default_bundle
from edge_auth.results import Reason
from edge_auth.store.clock import DAY_S
from edge_auth.store.database import PAGE_BYTES
from tests.edge.store.support import (
    ALICE,
    BOB,
    PIN,
    Row,
    access,
    api,
    attempt,
    beat_set,
    count,
    dump,
    enrol,
    flip_bit,
    learn,
    names,
    pin_opens,
    stranger,
)

MOST_LEARNED = MAX_VISITS[VisitKind.LEARNED]


def kinds(members, name="alice"):
    return [visit.kind for visit in members.named(name).current_visits(members.clock.now())]


class TestPeople:
    def test_a_repeated_name_is_refused(self, members):
        before = dump(members.store.folder)
        with pytest.raises(UsageError, match=r"already enrolled.*--add.*--replace"):
            enrol(members, "alice", BOB)
        assert dump(members.store.folder) == before

    @pytest.mark.parametrize("mode", ["add", "replace"])
    def test_a_mistyped_name_makes_no_new_person(self, members, mode):
        with pytest.raises(UnknownNameError):
            enrol(members, "alcie", mode=mode)

    def test_replacing_keeps_access_and_nothing_else(self, members):
        before = access(members, "alice", suspended=True)
        after = enrol(members, "alice", BOB, mode="replace")
        assert after.access == before.access
        assert len(after.visits) == 1
        assert (after.id, after.enrolment_id == before.enrolment_id) == (before.id, False)
        access(members, "alice", suspended=False)
        assert attempt(members, "alice", BOB).accepted

    def test_enrolled_visits_are_bounded(self, members):
        for _ in range(MAX_VISITS[VisitKind.ENROLLED] - 1):
            enrol(members, "alice", mode="add")
        with pytest.raises(UsageError, match="limit"):
            enrol(members, "alice", mode="add")

    def test_each_template_has_its_own_key(self, members):
        first, second = members.templates(enrol(members, "alice", mode="add"))
        assert first != second

    @pytest.mark.parametrize("name", ["", "  ", "a" * 65, "eve\x1b[2J", "eve\u202e", "eve\udc80", "a\0b"])
    def test_unusable_names(self, members, name):
        with pytest.raises(UsageError, match="cannot be a name"):
            enrol(members, name)

    @pytest.mark.parametrize("name", ["Robert'); DROP TABLE people;--", "007", "../x", "李 小龙"])
    def test_names_are_only_text(self, members, name):
        enrol(members, name)
        assert members.named(name).name == name
        assert len(names(members)) == 3

    def test_accents_match_however_they_were_typed(self, members):
        enrol(members, "Zoe\u0308")
        assert members.named(" Zo\u00eb").name == "Zo\u00eb"

    def test_someone_without_an_ecg_can_enrol_later(self, members):
        access(members, "carol", new=True, badge="7")
        with pytest.raises(UsageError, match="no ECG"):
            attempt(members, "carol", ALICE)
        assert attempt(members, None, BOB).name == "bob"
        assert enrol(members, "carol").access.badge == "7"

    @pytest.mark.parametrize("name", ["\u200d", "\u3164", "\u2800 \u2800", "\ufe0f\u034f", "\U000e0100"])
    def test_a_name_with_nothing_visible_is_refused(self, members, name):
        with pytest.raises(UsageError, match="nothing of it is visible"):
            access(members, name, new=True)

    @pytest.mark.parametrize("name", ["ali\u200dce", "alice\u200c", "\u3164alice", "alice\ufe0f", "a\u034flice"])
    def test_a_name_that_differs_only_by_invisible_characters_is_refused(self, members, name):
        for add in (enrol, lambda *new: access(*new, new=True), lambda _, new: changes.rename(members, "bob", new)):
            with pytest.raises(UsageError, match="only by invisible characters"):
                add(members, name)
        assert names(members) == ["alice", "bob"]

    def test_a_joiner_that_spells_a_name_is_kept(self, members):
        name = "\u0639\u0644\u06cc\u200c\u0631\u0636\u0627"
        assert access(members, name, new=True).name == members.named(name).name == name

    def test_a_renamed_member_keeps_their_id_visits_badge_and_failures(self, members):
        attempt(members, "alice", stranger())
        before = members.named("alice")
        assert changes.rename(members, "alice", "alicia") == replace(before, name="alicia") == members.by_badge("4711")
        assert [(person.name, person.failures) for person in api(members).people()] == [("alicia", 1), ("bob", 0)]
        assert attempt(members, "alicia", ALICE).accepted
        assert enrol(members, "alice").id != before.id

    def test_a_record_with_a_rule_of_a_later_release_lets_nobody_in(self, members):
        alice = members.named("alice")
        members.store.put("member", alice.id, json.dumps(json.loads(alice.to_bytes()) | {"groups": ["x"]}).encode())
        with pytest.raises(StoreError, match="later release"):
            attempt(members, "alice", ALICE)

    def test_all_templates_come_in_one_read(self, members):
        learn(members, "alice")
        assert members.all_templates() == {
            member.id: dict(zip([visit.id for visit in member.visits], members.templates(member), strict=True))
            for member in members.everyone().members
        }

    def test_the_last_user_of_a_model_takes_it_along(self, members, folder):
        changes.delete(members, "alice")
        assert count(folder, "model") == 1
        changes.delete(members, "bob")
        assert {row[0] for row in dump(folder)["records"]} == {"setting", "deleted"}


class TestBadges:
    def test_lookup_ignores_a_readers_padding(self, members):
        assert members.by_badge("0004711\r").name == "alice"
        assert members.by_badge("4712") is None
        assert members.by_badge("\0\xff") is None

    def test_one_badge_has_one_holder(self, members):
        with pytest.raises(UsageError, match="belongs to alice"):
            access(members, "bob", badge="04711")
        access(members, "alice", badge=None)
        access(members, "bob", badge="04711")
        assert members.by_badge("4711").name == "bob"
        assert members.by_badge("815") is None

    def test_the_record_can_hold_several(self, members):
        alice = members.named("alice")
        members.put(replace(alice, access=replace(alice.access, badges=("4711", "4712"))))
        with api(members).begin(badge="4712") as begun:
            assert (begun.takes_signal, begun.member_id, begun.badge) == (True, alice.id, "4712")
        changes.delete(members, "alice")
        assert (members.badge_holder("4711"), members.badge_holder("4712")) == (None, None)

    def test_a_pin_is_never_the_number_of_a_badge(self, members):
        access(members, "bob", badge=PIN)
        with pytest.raises(UsageError, match="number of a badge"):
            access(members, "alice", pin=PIN)


class TestLearning:
    def test_once_a_day_whatever_the_wall_clock_says(self, members):
        assert learn(members, "alice")
        before = dump(members.store.folder)
        members.clock.wait(DAY_S - 1)
        members.clock.set(unix_s=3e9)
        assert not learn(members, "alice")
        assert dump(members.store.folder) == before
        members.clock.wait(1)
        assert learn(members, "alice")

    def test_a_computer_that_is_off_at_night_still_learns(self, members):
        learn(members, "alice")
        members.clock.reboot()
        assert not learn(members, "alice")
        members.clock.wait(DAY_S)
        members.clock.reboot()
        assert learn(members, "alice")

    def test_the_oldest_learned_visit_goes_and_the_enrolment_stays(self, members):
        enrolled, learned = members.named("alice").visits, []
        for _ in range(MOST_LEARNED + 2):
            members.clock.wait(DAY_S)
            learn(members, "alice")
            learned.append(members.named("alice").visits[-1])
        assert members.named("alice").visits == (*enrolled, *learned[-MOST_LEARNED:])
        assert all(visit.kind is VisitKind.LEARNED and visit.sealed for visit in learned)
        assert count(members.store.folder, "template") == count(members.store.folder, "beats") == 2 + MOST_LEARNED

    def test_nothing_is_learned_into_a_later_enrolment(self, members):
        earlier = members.named("alice")
        enrol(members, "alice", BOB, mode="replace")
        assert not changes.learn(members, earlier, beat_set(ALICE), VisitKind.LEARNED)


class TestTaughtVisits:
    @pytest.fixture(autouse=True)
    def taught(self, members):
        access(members, "alice", pin=PIN)
        assert learn(members, "alice", BOB, VisitKind.TAUGHT)

    def test_one_a_day_and_the_latest_two_whatever_is_learned_beside_them(self, members):
        assert not learn(members, "alice", kind=VisitKind.TAUGHT)
        assert learn(members, "alice")
        first = members.named("alice").visits[1]
        for _ in range(2):
            members.clock.wait(DAY_S)
            assert learn(members, "alice", kind=VisitKind.TAUGHT)
        assert kinds(members) == ["enrolled", "learned", "taught", "taught"]
        assert first not in members.named("alice").visits

    def test_it_lets_its_person_in_but_vouches_for_no_more(self, members):
        assert [Template.from_bytes(data).learned for data in members.templates(members.named("alice"))] == [0, 1]
        assert not attempt(members, "alice", BOB).learned

    def test_it_is_not_compared_after_90_days(self, members):
        members.clock.wait(TAUGHT_LIFE_S - 1)
        assert kinds(members) == ["enrolled", "taught"]
        members.clock.set(unix_s=0)
        members.clock.wait(1)
        with api(members).begin("alice") as begun:
            assert [len(templates) for templates in begun._machine._ready.attempt._gallery.people.values()] == [1]
        assert [visit.expired for visit in api(members).visits("alice")] == [False, True]
        learn(members, "alice")
        assert [visit.kind for visit in members.named("alice").visits] == ["enrolled", "learned"]

    @pytest.mark.parametrize(
        ("days", "trusted", "lasts"), [(89, True, True), (90, True, False), (1, False, False), (-1, True, False)]
    )
    def test_after_a_reboot_it_lasts_only_by_a_clock_that_can_be_believed(self, members, days, trusted, lasts):
        members.clock.reboot()
        members.clock.set(unix_s=members.clock.now().unix_s + days * DAY_S, trusted=trusted)
        assert ("taught" in kinds(members)) == lasts

    @pytest.mark.parametrize(
        ("change", "lasts"), [({"pin": "135790"}, False), ({"pin": None}, False), ({"badge": 1}, True)]
    )
    def test_it_goes_with_the_pin(self, members, folder, change, lasts):
        access(members, "alice", **change)
        assert ("taught" in kinds(members), count(folder, "template")) == (lasts, 2 + lasts)

    def test_a_pin_that_was_changed_meanwhile_teaches_nothing(self, members):
        access(members, "bob", pin=PIN)
        matched = members.named("bob")
        access(members, "bob", pin="135790")
        assert not changes.learn(members, matched, beat_set(BOB), VisitKind.TAUGHT)


class TestRemovingAVisit:
    @pytest.fixture(autouse=True)
    def visits(self, members):
        enrol(members, "alice", stranger(), mode="add")
        learn(members, "alice", stranger())
        learn(members, "alice", stranger(), VisitKind.TAUGHT)

    def test_an_enrolled_one_takes_along_all_that_it_may_have_let_in(self, members, folder):
        assert api(members).remove_visit("alice", 2) == 3
        assert (kinds(members), count(folder, "template"), count(folder, "beats")) == (["enrolled"], 2, 2)
        assert [attempt(members, "alice", person).accepted for person in (stranger(), ALICE)] == [False, True]

    def test_a_learned_one_goes_alone(self, members):
        assert api(members).remove_visit("alice", 3) == 1
        assert kinds(members) == ["enrolled", "enrolled", "taught"]

    @pytest.mark.parametrize(
        ("number", "message"), [(1, "last enrolled"), (0, "no visit"), (2, "no visit"), ("1", "no visit")]
    )
    def test_the_last_enrolled_one_stays(self, members, number, message):
        changes.remove_visit(members, "alice", 2)
        with pytest.raises(UsageError, match=message):
            changes.remove_visit(members, "alice", number)


class TestDamage:
    @pytest.mark.parametrize("kind", ["member", "template"])
    @pytest.mark.parametrize(
        "damage", [Row.flip_bit, Row.delete, lambda row: row.write(7), lambda row: row.write(b"0")]
    )
    def test_a_damaged_row_affects_that_member_only(self, members, kind, damage):
        damage(Row.of(members, kind, "alice"))
        with pytest.raises(DamagedMemberError, match=r"alice.*nobody else.*--replace"):
            attempt(members, "alice", ALICE)
        assert attempt(members, "bob", BOB).accepted
        identified = attempt(members, None, BOB)
        assert (identified.name, identified.damaged) == ("bob", ("alice",))
        assert [(person.name, person.damaged) for person in api(members).people()] == [("alice", True), ("bob", False)]
        enrol(members, "alice", mode="replace")
        access(members, "alice", suspended=False)
        assert attempt(members, "alice", ALICE).accepted

    def test_replacing_a_damaged_record_lifts_no_suspension(self, members):
        access(members, "alice", suspended=True, pin=PIN)
        flip_bit(members, "member", "alice")
        enrol(members, "alice", mode="replace")
        assert attempt(members, "alice", ALICE).reason_code is Reason.SUSPENDED
        assert not pin_opens(members, "4711", PIN)

    def test_a_damaged_member_can_be_deleted_with_all_their_parts(self, members, folder):
        flip_bit(members, "member", "alice")
        changes.delete(members, "alice")
        assert names(members) == ["bob"]
        assert [count(folder, kind) for kind in ("member", "name", "badge", "template", "beats")] == [1] * 5

    @pytest.mark.parametrize(("kind", "key"), [("name", "alice"), ("badge", "4711")])
    def test_a_damaged_index_keeps_nobody_out(self, members, kind, key):
        Row(members, kind, key).flip_bit()
        assert members.by_badge("4711") == members.named("alice")
        assert names(members) == ["alice", "bob"]

    def test_a_damaged_copy_of_the_shipped_model_locks_nobody_out(self, members):
        Row(members, "model", default_bundle().id).flip_bit()
        assert attempt(members, "alice", ALICE).accepted

    def test_damage_anywhere_gives_a_message_and_no_wrong_member(self, folder):
        path, choose, refusals = folder / "store.db", random.Random(2), 0
        intact = path.read_bytes()
        for _ in range(150):
            # The first pages hold the schema, the indexes, the ledger and the start of every row.
            at = choose.randrange(14) * PAGE_BYTES + choose.choice(
                [choose.randrange(24), -choose.randrange(200) % PAGE_BYTES]
            )
            path.write_bytes(intact[:at] + choose.randbytes(4) + intact[at + 4 :])
            folder.with_suffix(".anchor").unlink(missing_ok=True)
            try:
                with MemberList.open(folder) as damaged:
                    names(damaged)
                    assert damaged.by_badge("815") in (None, damaged.named("bob"))
                    changes.delete(damaged, "alice")
            except (StoreError, UnknownNameError):
                refusals += 1
        assert 0 < refusals < 150
