import json
from dataclasses import replace

import pytest

from edge_auth.audit.entry import Event
from edge_auth.door.config.tables import MqttTable
from edge_auth.door.messages import Health, Note, RemoteCommand, Status
from tests.edge.door.remote.broker import HOST, PASSWORD, USERNAME, make_certificate
from tests.edge.door.test_machine import CONFIG
from tests.edge.door.waiting import until

LOCKED = Status(released=False, is_open=False, alarm=False, sensor_ok=True)
COMMAND = "edge-auth/door/command"


@pytest.fixture
def link(broker, start, inbox):
    from edge_auth.door.remote.mqtt import MqttLink

    def link(**changes):
        table = MqttTable(
            host=HOST, port=broker.port, ca_file=str(broker.certificate), username=USERNAME, password=PASSWORD
        )
        link = MqttLink(CONFIG, replace(table, **changes), inbox.post)
        link.retry_s = 0.1
        link.tell(LOCKED)
        return start(link)

    return link


def test_a_later_listener_discovers_every_entity_and_its_state(broker, link, inbox):
    link(remote_unlock=True)
    inbox.take(Health, problem=None)
    _, heard = broker.client()
    until(lambda: len(dict(filter(lambda message: message[1], heard))) == 15)
    retained = dict(heard)
    entities = {topic: json.loads(text) for topic, text in retained.items() if topic.endswith("/config") and text}
    assert {topic: retained.get(entity["state_topic"]) for topic, entity in entities.items()} == {
        "homeassistant/lock/edge-auth-door-lock/config": "LOCKED",
        "homeassistant/binary_sensor/edge-auth-door-door/config": "CLOSED",
        "homeassistant/binary_sensor/edge-auth-door-alarm/config": "OFF",
        "homeassistant/binary_sensor/edge-auth-door-sensor/config": "OK",
        "homeassistant/binary_sensor/edge-auth-door-attention/config": "None",
        "homeassistant/sensor/edge-auth-door-mode/config": "None",
        "homeassistant/event/edge-auth-door-event/config": None,
    }
    assert entities["homeassistant/lock/edge-auth-door-lock/config"]["command_topic"] == COMMAND
    assert {retained[entity["availability_topic"]] for entity in entities.values()} == {"online"}


def test_news_arrives_in_order_and_a_name_stays_text(broker, link, inbox):
    _, heard = broker.client()
    door = link()
    inbox.take(Health, problem=None)
    for news in (replace(LOCKED, released=True), Note(Event.UNLOCKED, 'a/#"b', "ECG"), LOCKED):
        door.tell(news)
    door.stop()
    until(lambda: ("edge-auth/door/availability", "offline") in heard)
    assert [text for topic, text in heard if topic == "edge-auth/door/lock"] == ["LOCKED", "UNLOCKED", "LOCKED"]
    event = json.loads(dict(heard)["edge-auth/door/event"])
    assert event == {"event_type": "unlocked", "name": 'a/#"b', "detail": "ECG"}
    assert "unlocked" in json.loads(dict(heard)["homeassistant/event/edge-auth-door-event/config"])["event_types"]


def test_a_retained_command_never_opens(broker, link, inbox):
    client, heard = broker.client()
    client.publish(COMMAND, "UNLOCK", qos=1, retain=True).wait_for_publish()
    link(remote_unlock=True)
    until(lambda: ("edge-auth/door/availability", "online") in heard)
    client.publish(COMMAND, "UNLOCK", retain=True)
    client.publish(COMMAND, "unlock please")
    client.publish(COMMAND, "LOCK")
    assert inbox.take(RemoteCommand).unlock is False
    client.publish(COMMAND, "UNLOCK")
    assert inbox.take(RemoteCommand).unlock is True


def test_by_default_no_command_is_heard_and_no_button_offered(broker, link, inbox):
    client, heard = broker.client()
    door = link()
    until(lambda: ("edge-auth/door/availability", "online") in heard)
    client.publish(COMMAND, "UNLOCK", qos=1).wait_for_publish()
    door.tell(replace(LOCKED, sensor_ok=False))
    until(lambda: ("edge-auth/door/sensor", "FAULT") in heard)
    assert not any(isinstance(message, RemoteCommand) for message in inbox)
    assert dict(heard)["homeassistant/lock/edge-auth-door-lock/config"] == ""


def test_a_broker_that_comes_back_gets_the_present_state_and_no_stale_event(broker, link, inbox):
    door = link()
    inbox.take(Health, problem=None)
    broker.stop()
    inbox.take_fault()
    door.tell(replace(LOCKED, is_open=True))
    door.tell(Note(Event.FORCED_OPEN))
    broker.start()
    _, heard = broker.client()
    until(lambda: ("edge-auth/door/door", "OPEN") in heard)
    assert "edge-auth/door/event" not in dict(heard)


def test_a_wrong_password_is_named(link, inbox):
    link(password="wrong")
    assert "password" in inbox.take_fault()


def test_a_broker_with_another_certificate_is_not_trusted(link, inbox, tmp_path):
    link(ca_file=str(make_certificate(tmp_path, "other")[1]))
    assert "CERTIFICATE_VERIFY_FAILED" in inbox.take_fault()
