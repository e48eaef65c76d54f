"""From a document to a DoorConfig, or to one error that lists every mistake."""

import difflib
import os
from collections.abc import Collection, Iterator
from dataclasses import MISSING, fields
from typing import Any

from edge_auth.door.config import values
from edge_auth.door.config.document import Document, Finding
from edge_auth.door.config.tables import TABLES, DoorConfig, LockTable, OnGpio, Wiring
from edge_auth.errors import ConfigError

_LOOPBACK = ("localhost", "127.0.0.1", "::1")


def read_config(document: Document) -> DoorConfig:
    """Raises ConfigError with a line and a fix for each mistake."""
    findings: list[Finding] = []
    tables = {name: _read_table(name, content, findings) for name, content in document.content.items()}
    if "sensor" not in tables:
        findings.append(Finding("sensor", None, 'there is no [sensor] table. Add one, with port = "/dev/...".'))
    _refuse(document, findings)
    config = DoorConfig(**tables)
    _refuse(document, [*_missing_parts(config), *_shared_hardware(config), *_unsafe_mqtt(config)])
    return config


def read_lock(document: Document) -> LockTable | None:
    """The [lock] table alone: a mistake elsewhere in the file must not keep a door from being locked."""
    findings: list[Finding] = []
    lock: LockTable | None = _read_despite_mistakes(document, "lock", findings)
    if lock is None:
        _refuse(document, findings)
    return lock


def read_way_out(document: Document) -> Wiring:
    """The lock and the exit button of a broken file, each only if the mistakes leave no doubt of where it is wired."""
    lines = [
        value
        for content in document.content.values()
        if isinstance(content, dict)
        for key, value in content.items()
        if key.endswith("line")
    ]

    def if_sure(name: str) -> Any:
        table = _read_despite_mistakes(document, name, [])
        # A button that is given the line of a reader or a contact could be worked from outside.
        return None if isinstance(table, OnGpio) and lines.count(vars(table)["line"]) > 1 else table

    return Wiring(lock=if_sure("lock"), exit_button=if_sure("exit_button"))


def _read_despite_mistakes(document: Document, name: str, findings: list[Finding]) -> Any:
    table = _read_table(name, document.content[name], findings) if name in document.content else None
    # Any other key that is wrong has a harmless default, but the same line of another chip is another wire.
    has_wrong_chip = difflib.get_close_matches("chip", [(finding.key or "").lower() for finding in findings])
    return None if has_wrong_chip else table


def _refuse(document: Document, findings: list[Finding]) -> None:
    if findings:
        raise ConfigError("\n".join(map(document.describe, findings)))


def _read_table(name: str, content: object, findings: list[Finding]) -> Any:
    """Add the table's mistakes to `findings`. Return the table, unless a key that it needs is missing or wrong."""
    if not isinstance(content, dict):
        findings.append(Finding(name, None, f'"{name}" must stand below one table header, such as [sensor].'))
        return None
    if name not in TABLES:
        findings.append(Finding(name, None, f"unknown table [{name}]. {_suggestion(name, TABLES)}"))
        return None
    content, table_class = dict(content), TABLES[name]
    if isinstance(table_class, dict):
        kind = _convert(name, "kind", values.one_of(*table_class), content.pop("kind", None), findings)
        if kind is None:
            return None
        table_class = table_class[kind]

    known = {field.name: field for field in fields(table_class)}
    accepted = {}
    for key, value in content.items():
        if key not in known:
            findings.append(Finding(name, key, f'unknown key "{key}" in [{name}]. {_suggestion(key, known)}'))
        elif (converted := _convert(name, key, _converter(known[key].type), value, findings)) is not None:
            accepted[key] = converted
    required = [key for key, field in known.items() if field.default is MISSING]
    findings += [Finding(name, None, f"[{name}] needs a line {key} = ...") for key in required if key not in content]
    return table_class(**accepted) if all(key in accepted for key in required) else None


def _converter(annotated_type: Any) -> values.Converter:
    converter: values.Converter = annotated_type.__metadata__[0]
    return converter


def _convert(table: str, key: str, converter: values.Converter, value: object, findings: list[Finding]) -> Any:
    try:
        return converter(value)
    except ValueError as fix:
        # The value is not repeated, as it may be a password.
        findings.append(Finding(table, key, f"{key} in [{table}] {fix}."))
        return None


def _suggestion(word: str, known: Collection[str]) -> str:
    close = difflib.get_close_matches(word.lower(), known, n=1)
    return f'Did you mean "{close[0]}"?' if close else f"Remove it, or use one of: {', '.join(known)}."


def _missing_parts(config: DoorConfig) -> Iterator[Finding]:
    if not (config.reader or config.keypad or config.door.touch_only):
        yield Finding("reader", None, "nobody can say who they are. Add a [reader] or a [keypad] table.")
    if not (config.lock or config.osdp):
        yield Finding("lock", None, "there is no [lock] table. Add one, or [osdp] if an access panel drives the lock.")
    if (lights := config.indicator) and {lights.green_line, lights.red_line, lights.buzzer_line} == {None}:
        yield Finding("indicator", None, "[indicator] needs at least one of green_line, red_line and buzzer_line.")
    if config.osdp:
        for name in ("lock", "exit_button", "contact"):
            if getattr(config, name):
                yield Finding(name, None, f"with [osdp] this belongs to the panel. Remove [{name}] or [osdp].")
        if config.mqtt and config.mqtt.remote_unlock:
            yield Finding("mqtt", "remote_unlock", "with [osdp] only the panel unlocks. Remove remote_unlock.")


def _shared_hardware(config: DoorConfig) -> Iterator[Finding]:
    # By name only: where links lead changes with what is plugged in, and that must not stop the service.
    uses = [(name, "port", os.path.normpath(port)) for name, port in config.ports.items()] + [
        (name, key, f"{table.chip} {line}")
        for name, table in config.gpio_tables.items()
        for key, line in vars(table).items()
        if key.endswith("line") and line is not None
    ]
    first_use: dict[str, tuple[str, str]] = {}
    for name, key, hardware in uses:
        other_name, other_key = first_use.setdefault(hardware, (name, key))
        if (other_name, other_key) != (name, key):
            yield Finding(name, key, f"{key} in [{name}] is also {other_key} in [{other_name}]. Give each its own.")


def _unsafe_mqtt(config: DoorConfig) -> Iterator[Finding]:
    if not (mqtt := config.mqtt):
        return
    if mqtt.password and not mqtt.username:
        yield Finding("mqtt", "password", "a password needs a username. Add a line username = ...")
    if mqtt.ca_file and not mqtt.tls:
        yield Finding("mqtt", "ca_file", "ca_file has no effect with tls = false. Remove one of the two.")
    if mqtt.remote_unlock and mqtt.host not in _LOOPBACK and not (mqtt.tls and mqtt.password):
        yield Finding("mqtt", "remote_unlock", "anyone on the network could open the door. Use TLS and a password.")
