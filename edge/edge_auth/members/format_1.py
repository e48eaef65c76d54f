"""Reading format 1, where the name was a person's identity and stood in the clear."""

import json
from typing import Any

from edge_auth.members import lockout
from edge_auth.members.credentials import MAX_NAME_LENGTH
from edge_auth.members.member import Access, Member, Visit, VisitData, VisitKind
from edge_auth.members.member_list import MemberList
from edge_auth.store.clock import Moment
from edge_auth.store.store import Store, format_1_id
from edge_auth.text import printable

_TABLES = ("people", "visits", "models", "deleted", "lockouts")


def read_person(record: bytes) -> Member:
    """A person's record in a store, an export or an update of format 1."""
    person = json.loads(record)
    name, access = person["name"], person["access"]
    badge = access.pop("badge")
    visits = tuple(
        Visit(
            visit["id"],
            VisitKind.LEARNED if visit["learned"] else VisitKind.ENROLLED,
            visit["model"],
            Moment("", 0.0, visit["taken_at"]),
            visit["keyed_at"],
            visit["sealed"],
            sealed_name=name if visit["sealed"] else None,
        )
        for visit in person["visits"]
    )
    return Member(
        format_1_id(name),
        name,
        person["enrolment_id"],
        Access(badges=(badge,) if badge else (), **access),
        visits,
        learned_at=person["learned_at"] and Moment(**person["learned_at"]),
        copied_from=person["copied_from"],
        suspended_by=person["copied_from"],  # format 1 cleared it at any change here
    )


def migrate_tables(members: MemberList, settings: dict[str, Any]) -> None:
    """Move the old tables into records, and wipe them. What was damaged stays damaged, and affects nobody else."""
    store, database = members.store, members.store.database
    for key in ("recovery_key", "applied"):
        store.put_setting(key, settings[key])
    for model_id, stored in database.run("SELECT id, bundle FROM models"):
        if bundle := _decrypt(store, stored, "model", str(model_id)):
            members.put_model(model_id, bundle)
    for row, name in database.run("SELECT rowid, name FROM people"):
        stored = database.value("SELECT record FROM people WHERE rowid = ?", row)
        if record := _decrypt(store, stored, "person", str(name)):
            members.put(read_person(record), _visit_data(store, record))
            # Now, so that the next member reuses these pages and the file does not double.
            database.run("DELETE FROM visits WHERE name = ?", name)
        else:
            shown = printable(str(name))[:MAX_NAME_LENGTH].strip() or "?"
            members.put_name(shown, format_1_id(shown))
    for (name_tag,) in database.run("SELECT CAST(name_tag AS BLOB) FROM deleted"):
        store.put("deleted", name_tag.hex(), b"")
    # total() gives a number even where a row is damaged.
    counts = "SELECT kind, name, total(failures), max(boot_id), total(uptime_s) FROM lockouts GROUP BY kind, name"
    for kind, name, failures, boot_id, uptime_s in database.run(counts):
        key = {"ecg": lockout.ecg, "pin": lockout.pin}.get(kind, lambda _: lockout.IDENTIFY)(format_1_id(str(name)))
        members.put_counter(key, lockout.Counter(int(failures), Moment(str(boot_id), uptime_s)))
    for table in _TABLES:
        database.run(f"DROP TABLE {table}")
    database.wipe_free_pages()


def _visit_data(store: Store, record: bytes) -> dict[str, VisitData]:
    person, data = json.loads(record), {}
    for visit in person["visits"]:
        place = (person["name"], visit["key_id"])
        for template, beats in store.database.run(
            "SELECT template, sample FROM visits WHERE name = ? AND key_id = ?", *place
        ):
            data[visit["id"]] = VisitData(
                _decrypt(store, template, "template", *place), _decrypt(store, beats, "sample", *place)
            )
    return data


def _decrypt(store: Store, stored: object, *place: str) -> bytes:
    return store.cipher.decrypt(stored, "\0".join(place).encode()) or b""
