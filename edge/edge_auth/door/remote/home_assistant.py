"""The door's MQTT topics, and the messages by which Home Assistant discovers them. No I/O."""

import json

from edge_auth.audit.entry import Event
from edge_auth.door.config.tables import DoorConfig, MqttTable
from edge_auth.door.messages import Note, Status
from edge_auth.members.rules import Mode
from edge_auth.status import Status as SiteStatus

UNKNOWN = "None"  # Home Assistant's word for a state that is not known
UNLOCK, LOCK = b"UNLOCK", b"LOCK"
MAX_FINDINGS = 30  # Home Assistant records at most 16 kB of attributes


def topic(mqtt: MqttTable, leaf: str) -> str:
    return f"edge-auth/{mqtt.id}/{leaf}"


def states(status: Status, site: SiteStatus | None = None) -> dict[str, str]:
    """The payload of each state topic, by its last part. `site` is what `edge-auth status` says, once that is known."""

    def word(state: bool | None, if_true: str, if_false: str) -> str:
        return UNKNOWN if state is None else if_true if state else if_false

    findings, here = (site.findings, site.doors[0]) if site else ((), None)
    is_noisy = any(each.code == "signal_poor" and here and each.door == here.name for each in findings)
    facts = site and {
        "findings": [vars(finding) for finding in findings[:MAX_FINDINGS]],
        "doors_lagging": [door.name for door in site.doors if not door.up_to_date],
        **{key: getattr(site, key) for key in ("exit_code", "clock_trusted", "key_age_days", "last_backup_unix_s")},
    }
    return {
        "attention": word(bool(findings) if site else None, "ON", "OFF"),
        "status": json.dumps(facts or {}),
        "mode": here.mode if here else UNKNOWN,
        "lock": word(status.released, "UNLOCKED", "LOCKED"),
        "door": word(status.is_open, "OPEN", "CLOSED"),
        "alarm": word(status.alarm, "ON", "OFF"),
        "sensor": word(status.sensor_ok and not is_noisy, "OK", "FAULT"),
    }


def event_payload(note: Note) -> str:
    """A note as a message on the event topic."""
    event = {"event_type": note.event, "name": note.name, "detail": note.detail}
    return json.dumps(event | ({"reason_code": note.reason_code} if note.reason_code else {}))


def discovery(config: DoorConfig, mqtt: MqttTable) -> dict[str, str]:
    """Payloads by topic. An empty one removes an entity that an earlier door file had."""

    def binary(name: str, device_class: str, on: str, off: str) -> dict[str, object]:
        return {"name": name, "device_class": device_class, "payload_on": on, "payload_off": off}

    details = {"json_attributes_topic": topic(mqtt, "status")}
    # Home Assistant's lock always has buttons, so without remote unlock the state is a plain sensor.
    entities: list[tuple[str, str, object, dict[str, object]]] = [
        ("lock", "lock", mqtt.remote_unlock, {"name": "Lock", "command_topic": topic(mqtt, "command")}),
        ("binary_sensor", "lock", config.lock and not mqtt.remote_unlock, binary("Lock", "lock", "UNLOCKED", "LOCKED")),
        ("binary_sensor", "door", config.contact, binary("Door", "door", "OPEN", "CLOSED")),
        ("binary_sensor", "alarm", config.contact, binary("Alarm", "problem", "ON", "OFF")),
        ("binary_sensor", "sensor", True, binary("ECG sensor", "problem", "FAULT", "OK")),
        ("binary_sensor", "attention", True, binary("Needs attention", "problem", "ON", "OFF") | details),
        ("sensor", "mode", True, {"name": "Mode", "device_class": "enum", "options": list(Mode)}),
        ("event", "event", True, {"name": "Event", "event_types": list(Event)}),
    ]
    device_id = f"edge-auth-{mqtt.id}"
    messages = {}
    for component, leaf, is_present, settings in entities:
        entity = settings | {
            "unique_id": f"{device_id}-{leaf}",
            "state_topic": topic(mqtt, leaf),
            "availability_topic": topic(mqtt, "availability"),
            "device": {"identifiers": [device_id], "name": mqtt.name, "model": "edge-auth"},
        }
        config_topic = f"{mqtt.discovery_prefix}/{component}/{device_id}-{leaf}/config"
        messages[config_topic] = json.dumps(entity) if is_present else ""
    return messages
