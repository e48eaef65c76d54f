import shutil
import signal
import sys
import time
from datetime import timedelta

import pytest

from edge_auth import EdgeAuth, EdgeAuthError
from edge_auth.errors import SiteError, UsageError
from edge_auth.site import link, messages
from edge_auth.site.broker import topic
from edge_auth.site.calls import call
from tests.edge.door.remote.broker import HOST
from tests.edge.door.rig import Rig
from tests.edge.door.waiting import PATIENCE_S, until
from tests.edge.site.support import claim, copy_card, decisions, put_back_card
from tests.edge.store.support import ALICE, BOB, flip_bit, recording, stranger


def key_of(auth):
    with auth._device.members() as members:
        return members.store.device_key


def has_all_entries(site):
    return decisions(site.office, "back") == decisions(site.back)


def kept_templates(heard):
    """How many members' templates the broker holds. It may hear of one more than once."""
    return sum(bool(payload) for name, payload in dict(list(heard)).items() if "/keys/" in name)


def until_published(site, heard):
    """The head comes after its parts."""
    with site.office._device.members() as members:
        stamp = b"%d" % members.shared.version.stamp
    until(lambda: any(stamp in payload[: link._HINT_BYTES] for _, payload in list(heard)))


def play_again(client, heard):
    """As a broker would that has kept every message, in their order and then backwards."""
    for name, payload in (*(copy := list(heard)), *reversed(copy)):
        client.publish(name, payload, qos=1, retain=name.endswith("/head")).wait_for_publish()


def test_changes_flow_out_and_entries_flow_back_and_the_broker_sees_no_name(linked, broker):
    _, heard = broker.client(bytes)
    assert claim(linked.back) == "match"
    until(lambda: has_all_entries(linked))
    # What is retained comes before what is new, and the first sending of all must be over.
    until(lambda: kept_templates(heard) == 2 and any(name.endswith("/ack") for name, _ in list(heard)))
    before = len(heard)
    linked.office.access("alice", suspended=True)
    linked.settle()
    until_published(linked, heard)
    assert sum(len(payload) for _, payload in heard[before:]) < 20_000
    assert claim(linked.back) == "suspended"
    linked.office.forget("alice")
    until(lambda: all(name != "alice" for _, name, _ in decisions(linked.back)))
    until(lambda: has_all_entries(linked))
    with linked.office._device.members() as members:
        secrets = [b"alice", b"back", b"keeper", members.named("bob").id.encode(), members.membership.site_id.encode()]
    everything = b"".join(name.encode() + payload for name, payload in heard)
    assert [secret for secret in secrets if secret in everything] == []
    until(lambda: kept_templates(heard) == 1)


def test_a_door_that_was_off_catches_up_while_the_office_is_off(linked, broker):
    linked.stop(linked.back)
    _, heard = broker.client(bytes)
    linked.office.delete("alice")
    linked.office.enroll("carol", recording(ALICE), badge="3")
    until(lambda: any("/model/" in name for name, _ in list(heard)))  # which the office sends once, after it starts
    until_published(linked, heard)
    linked.stop(linked.office)
    linked.start(linked.back)
    until(lambda: [each.name for each in linked.back.people()] == ["bob", "carol"])
    assert claim(linked.back, "3") == "match"


@pytest.mark.parametrize("trouble", ["down", "emptied", "old copy", "frozen"])
def test_the_site_heals_after_trouble_with_the_broker(linked, broker, trouble, tmp_path):
    if trouble == "old copy":
        broker.stop(saving=True)
        shutil.copy(broker.database, tmp_path / "old copy")
        broker.start()
    linked.office.access("bob", suspended=True)
    linked.settle()
    broker.process.send_signal(signal.SIGSTOP) if trouble == "frozen" else broker.stop(saving=trouble == "down")
    linked.office.access("alice", suspended=True)
    assert claim(linked.back) == "match"  # from its own copy, without waiting
    assert not linked.office.doors()[1].up_to_date
    if trouble == "old copy":
        shutil.copy(tmp_path / "old copy", broker.database)
    broker.process.send_signal(signal.SIGCONT) if trouble == "frozen" else broker.start()
    linked.settle()
    assert (claim(linked.back), claim(linked.back, "815", BOB)) == ("suspended", "suspended")
    until(lambda: has_all_entries(linked))


def test_replayed_and_altered_messages_change_nothing(linked, broker):
    client, heard = broker.client(bytes)
    claim(linked.back)
    until(lambda: has_all_entries(linked))
    linked.office.access("alice", suspended=True)
    linked.settle()
    altered = [(name, data[:-70] + bytes(70)) for name, data in heard] + [(name, b"{") for name, _ in heard]
    play_again(client, [*heard, *altered])
    linked.office.access("bob", add_group="inducted")
    linked.settle()
    assert claim(linked.back) == "suspended"
    until(lambda: has_all_entries(linked))


def test_heads_from_somebody_else_hold_no_revocation_back(linked, broker, monkeypatch):
    monkeypatch.setattr(link, "REPORT_EVERY_S", 10 * PATIENCE_S)
    client, _ = broker.client(bytes)
    client.publish(topic(key_of(linked.back).public, "head"), b"", qos=1).wait_for_publish()
    claim(linked.back)
    until(lambda: has_all_entries(linked))  # so the office has seen that head
    linked.office.access("alice", suspended=True)
    until(lambda: any(each.suspended for each in linked.back.people()))


def test_replays_are_neither_contact_nor_news(linked, broker, monkeypatch):
    client, heard = broker.client(bytes)
    linked.office.limit_silence("back", 0.1)
    linked.settle()
    until(lambda: claim(linked.back) == "match")
    until(lambda: {"report", "ack"} <= {name.rpartition("/")[2] for name, _ in list(heard)})
    linked.stop()
    heard_s = linked.office.doors()[1].last_contact_unix_s
    with linked.back._device.members() as members:
        members.store.put_setting("news", None)
    checked, check, recorded = [], link._Tokens.check, list(heard)
    monkeypatch.setattr(link._Tokens, "check", lambda *arguments: checked.append(True) or check(*arguments))
    for each in (linked.office, linked.back):
        checked.clear()
        linked.start(each)
        until(lambda: play_again(client, recorded) or len(checked) > len(recorded))
        linked.stop(each)
    assert (linked.office.doors()[1].last_contact_unix_s, claim(linked.back)) == (heard_s, "no_news")


def test_parts_that_the_broker_has_lost_are_sent_again(linked, broker):
    linked.stop(linked.back)
    client, heard = broker.client(bytes)
    until(lambda: kept_templates(heard) == 2)
    linked.office.enroll("carol", recording(stranger()), badge="3")
    until_published(linked, heard)
    for name in {name for name, _ in list(heard) if "/keys/" in name or "/list/" in name}:
        client.publish(name, b"", qos=1, retain=True).wait_for_publish()
    linked.start(linked.back)
    linked.settle()
    assert claim(linked.back, "3", stranger()) == "match"


def test_a_door_whose_card_was_put_back_or_is_damaged(linked, tmp_path):
    claim(linked.back)
    until(lambda: has_all_entries(linked))
    linked.stop(linked.back)
    image = copy_card(linked.back, tmp_path / "image")
    linked.start(linked.back)
    linked.office.delete("alice")
    claim(linked.back, "815", BOB)
    linked.settle()
    until(lambda: has_all_entries(linked))
    linked.stop(linked.back)
    before = decisions(linked.back)
    put_back_card(linked.back, image)
    claim(linked.back, "815", stranger())
    with linked.back._device.members() as members:
        flip_bit(members, "template", "bob")
    linked.start(linked.back)
    until(lambda: [(each.name, each.damaged) for each in linked.back.people()] == [("bob", False)])
    until(lambda: decisions(linked.office, "back") == [*before, decisions(linked.back)[-1]])


def test_an_office_that_is_appointed_anew(linked, tmp_path):
    claim(linked.back)
    until(lambda: has_all_entries(linked))
    backup = linked.office.backup(tmp_path / "stick").file
    linked.office.access("alice", suspended=True)
    linked.settle()
    claim(linked.back)
    linked.appoint(backup)
    assert claim(linked.office) == "match"
    linked.start(linked.office)
    linked.settle()
    assert (claim(linked.office), claim(linked.back), claim(linked.back, "815", BOB)) == (
        "suspended",
        "suspended",
        "match",
    )
    until(lambda: has_all_entries(linked))


def test_a_stolen_door_cannot_upset_the_office_and_is_emptied_once_removed(linked, broker):
    thief, (client, heard) = messages.Peer(key_of(linked.back), key_of(linked.office).public), broker.client(bytes)
    linked.stop(linked.back)
    good = {
        "condition": {},
        "after": None,
        "entries": [],
        "waited": True,
        "misses": ["keys/x", "list/#", "list/\x01", "model/x"],
    }
    for fields in ({}, {"entries": 5}, {"entries": [{"unix_s": "x"}]}, {"misses": [None]}, {"seal": [1]}):
        count = len(heard)
        client.publish(topic(thief.own.public, "report"), thief.wrap("report", {"token": "", "echo": ""}))
        ack = until(lambda count=count: next((data for name, data in heard[count:] if name.endswith("/ack")), None))
        tokens = {"token": "", "echo": thief.unwrap(ack, "ack").fields["token"]}
        condition = vars(link.Condition())
        for leaf in ("report", "list"):
            client.publish(
                topic(thief.own.public, leaf), thief.wrap(leaf, good | {"condition": condition} | fields | tokens)
            )
    linked.office.remove_door("back")
    linked.start(linked.back)
    until(lambda: not linked.back.people())
    assert linked.back.door_rules().regime.mode == "lockdown"
    assert not linked.office.log(event="fault").entries
    until(lambda: not kept_templates(heard))


def test_a_wrong_account_is_found_when_it_is_set(linked, broker):
    with pytest.raises(SiteError, match="Not authorized"):
        linked.office.set_broker(HOST, port=broker.port, ca_file=broker.certificate, username="x", password="y")
    with pytest.raises(SiteError, match="certificate"):
        linked.office.set_broker(HOST, port=broker.port)


class TestTheRealService:
    @pytest.fixture
    def rig(self, linked, tmp_path, monkeypatch):
        monkeypatch.setattr("tests.edge.door.rig.BASE_INSTALL", [sys.executable, "-m", "edge_auth"])
        linked.stop(linked.back)
        (tmp_path / "rig").mkdir()
        with Rig(tmp_path / "rig", linked.back.folder) as rig:
            rig.write_config("\n[door]\ntrust_clock = true\n")
            rig.start()
            until(lambda: linked.office.doors()[1].sensor_ok)
            yield rig

    def test_enrol_there_from_the_office_then_unlock_hold_and_lock_down(self, linked, rig):
        office = linked.office
        rig.show_badge("77")
        rig.expect("refused")
        assert until(lambda: office.last_unknown_badge("back")) == "77"
        rig.sensor.play(recording(stranger()))
        office.enroll("carol", office.sensor("back"), badge="77")
        rig.sensor.play(recording(stranger()))
        assert office.trial("carol", office.sensor("back"))
        rig.sensor.play(None)
        linked.settle()
        rig.expect("connected: sensor")
        rig.lines.clear()
        assert rig.attempt(recording(stranger()), "77") == "unlocked: carol: ECG"
        assert [rig.relay.next_order(PATIENCE_S) for _ in range(2)] == [True, False]

        office.unlock("back")
        assert rig.expect("unlocked") == "unlocked: ordered by keeper"
        assert [rig.relay.next_order(PATIENCE_S) for _ in range(2)] == [True, False]
        office.hold_open(timedelta(minutes=5), "back")
        assert rig.relay.next_order(PATIENCE_S) is True
        office.lockdown()
        assert rig.relay.next_order(PATIENCE_S) is False
        with pytest.raises(UsageError, match="lockdown"):
            office.unlock("back")
        office.end_lockdown()
        rig.expect("mode_changed: normal")
        rig.assert_stayed_locked()

    def test_an_unlock_that_is_replayed_or_held_back_opens_nothing(self, linked, rig, broker):
        client, heard = broker.client(bytes)
        linked.office.unlock("back")
        assert [rig.relay.next_order(PATIENCE_S) for _ in range(2)] == [True, False]
        play_again(client, [each for each in heard if each[0].endswith("/call")])

        # The door hands out its ticket, and then nothing reaches it for a while.
        with linked.office._device.members() as members, call(members, members.rules.door_named("back")) as line:
            time.sleep(3.5)
            line.send(do="unlock", by="keeper", at_s=time.monotonic())
            assert "too late" in line.receive()["error"]
        rig.assert_stayed_locked()

    def test_an_unlock_that_waited_for_a_stopped_service_opens_nothing(self, linked, rig):
        rig.service.send_signal(signal.SIGSTOP)
        try:
            with pytest.raises(EdgeAuthError, match="has stopped"):
                EdgeAuth(linked.back.folder).unlock()
        finally:
            rig.service.send_signal(signal.SIGCONT)
        rig.expect("try_again: a remote command came too late")
        assert True not in iter(lambda: rig.relay.next_order(0.5), None)
