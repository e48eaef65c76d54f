"""Encrypted rows. Each is bound to its place, so a row that was altered or moved fails to open."""

import hmac
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from shlex import quote

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305

from edge_auth.store.database import Database
from edge_auth.store.errors import DamagedPersonError, StoreError
from edge_auth.store.location import secret_file
from edge_auth.store.person import Person, Visit, VisitData
from edge_auth.store.secret import derive

NONCE_BYTES = 12


@dataclass(frozen=True)
class Settings:
    """`revision` counts changes to people. `applied` has, per exporting device, the last revision applied here."""

    recovery_key: str | None = None
    revision: int = 0
    applied: Mapping[str, int] = field(default_factory=dict)


class Rows:
    """Reads and writes only; the caller holds the transaction."""

    def __init__(self, database: Database, secret: bytes) -> None:
        self._database = database
        device = database.run("SELECT CAST(salt AS BLOB), secret_check FROM device")
        if len(device) != 1:
            raise database.damaged()
        [(salt, secret_check)] = device
        if secret_check != derive(secret, "check", salt):
            raise StoreError(
                f"{secret_file(database.folder)} is not the device secret of the store {database.folder}, "
                "or the store is damaged. Put back the secret that was made with it."
            )
        self._cipher = ChaCha20Poly1305(derive(secret, "rows", salt))
        self._tag_key = derive(secret, "tags", salt)
        self.device_seed = derive(secret, "device", salt)

    @staticmethod
    def prepare(database: Database, secret: bytes, settings: Settings) -> None:
        # The salt makes each new store a new device, even under a secret that was used before.
        salt = os.urandom(32)
        with database.transaction():
            database.create_tables()
            database.run("INSERT INTO device VALUES (?, ?, x'')", salt, derive(secret, "check", salt))
            Rows(database, secret).put_settings(settings)

    def settings(self) -> Settings:
        data = self._decrypt(self._database.value("SELECT settings FROM device"), "settings")
        if data is None:
            raise self._database.damaged()
        return Settings(**json.loads(data))

    def put_settings(self, settings: Settings) -> None:
        data = json.dumps(vars(settings)).encode()
        self._database.run("UPDATE device SET settings = ?", self._encrypt(data, "settings"))

    def names(self) -> list[str]:
        return [str(name) for (name,) in self._database.run("SELECT name FROM people ORDER BY name")]

    def has(self, name: str) -> bool:
        return bool(self._database.value("SELECT 1 FROM people WHERE name = ?", name))

    def person(self, name: str) -> Person | None:
        rows = self._database.run("SELECT record FROM people WHERE name = ?", name)
        return Person.from_bytes(self._decrypt_personal(rows[0][0], "person", name)) if rows else None

    def badge_holder(self, badge: str) -> str | None:
        name = self._database.value("SELECT name FROM people WHERE badge_tag = ?", self._tag("badge", badge))
        return None if name is None else str(name)

    def release_badge(self, name: str) -> None:
        """Let people swap badges within one transaction. The person must be put again before it ends."""
        self._database.run("UPDATE people SET badge_tag = NULL WHERE name = ?", name)

    def template(self, name: str, visit: Visit) -> bytes:
        return self._visit_column("template", name, visit)

    def sealed_sample(self, name: str, visit: Visit) -> bytes:
        return self._visit_column("sample", name, visit)

    def put(self, person: Person, fresh: Mapping[str, VisitData]) -> None:
        """Write the record and its `fresh` visits (by visit id), and erase the visits that it no longer lists."""
        name, badge = person.name, person.access.badge
        self._database.run(
            "INSERT INTO people (name, badge_tag, record) VALUES (?, ?, ?)"
            " ON CONFLICT (name) DO UPDATE SET badge_tag = excluded.badge_tag, record = excluded.record",
            name,
            badge and self._tag("badge", badge),
            self._encrypt(person.to_bytes(), "person", name),
        )
        kept = [visit.key_id for visit in person.visits if visit.id not in fresh]
        marks = ", ".join("?" * len(kept))
        self._database.run(f"DELETE FROM visits WHERE name = ? AND key_id NOT IN ({marks})", name, *kept)
        for visit in person.visits:
            if data := fresh.get(visit.id):
                template = self._encrypt(data.template, "template", name, visit.key_id)
                sample = self._encrypt(data.sealed_sample, "sample", name, visit.key_id) if visit.sealed else None
                insert = "INSERT INTO visits (name, key_id, model, template, sample) VALUES (?, ?, ?, ?, ?)"
                self._database.run(insert, name, visit.key_id, visit.model, template, sample)

    def remove(self, name: str) -> None:
        self._database.run("DELETE FROM visits WHERE name = ?", name)
        self._database.run("DELETE FROM people WHERE name = ?", name)
        self._database.run("INSERT OR IGNORE INTO deleted VALUES (?)", self._tag("deleted", name))

    def was_deleted(self, name: str) -> bool:
        return bool(self._database.value("SELECT 1 FROM deleted WHERE name_tag = ?", self._tag("deleted", name)))

    def erase_samples(self) -> None:
        self._database.run("UPDATE visits SET sample = NULL")
        for person in self.intact_people():
            self.put(replace(person, visits=tuple(replace(visit, sealed=False) for visit in person.visits)), {})

    def intact_people(self) -> list[Person]:
        rows = self._database.run("SELECT name, record FROM people ORDER BY name")
        records = (self._decrypt(record, "person", str(name)) for name, record in rows)
        return [Person.from_bytes(record) for record in records if record]

    def model(self, model_id: str) -> bytes | None:
        return self._decrypt(
            self._database.value("SELECT bundle FROM models WHERE id = ?", model_id), "model", model_id
        )

    def put_model(self, model_id: str, bundle: bytes) -> None:
        if self.model(model_id) is None:
            self._database.run("REPLACE INTO models VALUES (?, ?)", model_id, self._encrypt(bundle, "model", model_id))

    def erase_unused_models(self) -> None:
        self._database.run("DELETE FROM models WHERE NOT EXISTS (SELECT 1 FROM visits WHERE model = models.id)")

    def _visit_column(self, column: str, name: str, visit: Visit) -> bytes:
        stored = self._database.value(f"SELECT {column} FROM visits WHERE name = ? AND key_id = ?", name, visit.key_id)
        return self._decrypt_personal(stored, column, name, visit.key_id)

    def _tag(self, *words: str) -> bytes:
        return hmac.digest(self._tag_key, _place(*words), "sha256")

    def _encrypt(self, data: bytes, *place: str) -> bytes:
        nonce = os.urandom(NONCE_BYTES)
        return nonce + self._cipher.encrypt(nonce, data, _place(*place))

    def _decrypt(self, stored: object, *place: str) -> bytes | None:
        if not isinstance(stored, bytes) or len(stored) < NONCE_BYTES:
            return None
        try:
            return self._cipher.decrypt(stored[:NONCE_BYTES], stored[NONCE_BYTES:], _place(*place))
        except InvalidTag:
            return None

    def _decrypt_personal(self, stored: object, kind: str, name: str, *place: str) -> bytes:
        data = self._decrypt(stored, kind, name, *place)
        if data is None:
            raise damaged_person(name)
        return data


def damaged_person(name: str) -> DamagedPersonError:
    return DamagedPersonError(
        f"The stored record of {name} is damaged or was tampered with; nobody else is affected. "
        f"Run `edge-auth enroll {quote(name)} --replace`."
    )


def _place(*words: str) -> bytes:
    return "\0".join(words).encode()
