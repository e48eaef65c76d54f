"""Who may use the admin page and its API: named accounts, their tokens, and the link that makes an administrator.

| Kind      | Key                    | Value                                  |
|-----------|------------------------|----------------------------------------|
| `account` | The name, case-folded  | The Account, with its password's hash  |
| `token`   | SHA-256 of the token   | The Token                              |
"""

import hashlib
import hmac
import json
import os
import secrets
import time
import unicodedata
from contextlib import suppress
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path

from edge_auth.api.base import Base
from edge_auth.audit.entry import Event, Note
from edge_auth.errors import UnknownNameError, UsageError
from edge_auth.members.changes import visible_name
from edge_auth.members.credentials import as_seen
from edge_auth.store.clock import Moment
from edge_auth.store.location import store_exists
from edge_auth.store.private_files import file_errors, make_folder, write_private
from edge_auth.store.store import Store

MIN_PASSWORD_LENGTH = 12
MAX_PASSWORD_LENGTH = 256
MAX_NAME_LENGTH = 40
MAX_OF_A_KIND = 100
LINK_LIFE_S = 3600.0
TOKEN_PREFIX = "eat_"

_TOKEN_SUFFIX = " (token)"
_RESERVED = ("door", "schedule")  # the log's words for what no person did


class Role(StrEnum):
    ADMINISTRATOR = "administrator"
    VIEWER = "viewer"


@dataclass(frozen=True)
class Account:
    name: str
    role: Role
    password_hash: str = field(repr=False)


@dataclass(frozen=True)
class Token:
    """It goes when the account that made it, `by`, is no longer an administrator. `id` is the token's SHA-256."""

    id: str
    name: str
    role: Role
    by: str
    made_unix_s: int

    @property
    def actor(self) -> str:
        return self.name + _TOKEN_SUFFIX


class Accounts(Base):
    """They belong to this device alone: no export, backup or update carries them."""

    def accounts(self) -> list[Account]:
        if not store_exists(self.folder):
            return []
        with self._device.members() as members:
            return _accounts(members.store)

    def account(self, name: str) -> Account | None:
        """Whatever the name's case."""
        with suppress(UsageError):
            if store_exists(self.folder):
                with self._device.members() as members:
                    return _account(members.store, name)
        return None

    def has_administrator(self) -> bool:
        return any(account.role is Role.ADMINISTRATOR for account in self.accounts())

    def add(self, name: str, password: str, role: Role, *, replace: bool = False) -> Account:
        """With `replace`, an account of that name gets this password and role."""
        account = Account(account_name(name), Role(role), hash_password(good_password(password)))
        with self._device.members() as members, members.transaction():
            earlier = _account(members.store, name)
            if earlier and not replace:
                raise UsageError(f"There is already an account {earlier.name}. Choose another name.")
            if not replace:
                _require_room(members.store, "account")
            _put(members.store, account)
        self._changed(f"account {'set anew' if earlier else 'added'}: {account.name}, {account.role}")
        return account

    def set_password(self, name: str, password: str) -> Account:
        """It ends the account's sessions."""
        password_hash = hash_password(good_password(password))
        with self._device.members() as members, members.transaction():
            _put(members.store, account := replace(_named(members.store, name), password_hash=password_hash))
        self._changed(f"password changed: {account.name}")
        return account

    def set_role(self, name: str, role: Role) -> None:
        with self._device.members() as members, members.transaction():
            _put(members.store, account := replace(_named(members.store, name), role=Role(role)))
            revoked = _settle(members.store)
        self._changed(f"role changed: {account.name}, {account.role}", *revoked)

    def remove(self, name: str) -> None:
        with self._device.members() as members, members.transaction():
            members.store.erase("account", _key((account := _named(members.store, name)).name))
            revoked = _settle(members.store)
        self._changed(f"account removed: {account.name}", *revoked)

    def note_sign_in(self, detail: str) -> None:
        self._device.note(Note(Event.SIGNED_IN, detail=detail))

    # Tokens

    def tokens(self) -> list[Token]:
        with self._device.members() as members:
            return _tokens(members.store)

    def token(self, secret: str) -> Token | None:
        """What a program's secret stands for. It only reads."""
        if not (secret.startswith(TOKEN_PREFIX) and store_exists(self.folder)):
            return None
        with self._device.members() as members:
            data = members.store.intact("token", digest(secret))
        return _token(data) if data else None

    def add_token(self, name: str, role: Role) -> str:
        """Returns the secret, which is not kept. The actor must be an administrator's account."""
        secret = TOKEN_PREFIX + secrets.token_urlsafe(32)
        token = Token(digest(secret), account_name(name), Role(role), self.actor, int(time.time()))
        with self._device.members() as members, members.transaction():
            if _named(members.store, self.actor).role is not Role.ADMINISTRATOR:
                raise UsageError("Only an administrator makes tokens. Ask one.")
            if any(_key(each.name) == _key(name) for each in _tokens(members.store)):
                raise UsageError(f"There is already a token {token.name}. Revoke it, or choose another name.")
            _require_room(members.store, "token")
            members.store.put("token", token.id, json.dumps(vars(token)).encode())
        self._changed(f"token added: {token.name}, {token.role}")
        return secret

    def revoke_token(self, token_id: str) -> None:
        with self._device.members() as members, members.transaction():
            if not (token := next((each for each in _tokens(members.store) if each.id == token_id), None)):
                raise UnknownNameError("There is no such token. It may have been revoked.")
            members.store.erase("token", token.id)
        self._changed(f"token revoked: {token.name}")

    def _changed(self, *details: str) -> None:
        self._device.note(*(Note(Event.ACCOUNT_CHANGED, detail=detail) for detail in details))


class Link(Base):
    """The one-time code with which whoever has the console becomes an administrator. A new one ends the last.

    Its hash is in a file beside the store, as there may be no store yet. Once there is, the file must be vouched for
    by the device secret, or be this instance's own, so that being able to write a file is no way in.
    """

    _written: bytes | None = None

    def new_code(self) -> str:
        code = secrets.token_urlsafe(24)
        text = json.dumps([digest(code), self.clock.now()])
        self._written = f"{text}\n{self._seal(text)}".encode()
        with file_errors("make", self.folder.parent):
            make_folder(self.folder.parent)
        write_private(self._file, self._written)
        return code

    def is_valid(self, code: str) -> bool:
        with suppress(OSError, ValueError, TypeError):
            data, owner = self._file.read_bytes(), self._file.stat().st_uid
            text, seal = data.decode().split("\n")
            wanted, since = json.loads(text)
            return (
                hmac.compare_digest(wanted, digest(code))
                and self.clock.now().at_most_since(Moment(*since)) < LINK_LIFE_S
                and owner in (os.geteuid(), self.folder.parent.stat().st_uid)
                and (data == self._written or hmac.compare_digest(seal, self._seal(text)))
            )
        return False

    def use(self, code: str) -> bool:
        """True for one caller only."""
        with suppress(FileNotFoundError):
            if self.is_valid(code):
                self._file.unlink()
                return True
        return False

    @property
    def _file(self) -> Path:
        return self.folder.parent / f"{self.folder.name}.link"

    def _seal(self, text: str) -> str:
        if not store_exists(self.folder):
            return ""
        with self._device.members() as members:
            return members.store.keyed_hash("link", text).hex()


def account_name(text: str) -> str:
    """Of an account or a token. It stands in the log as the actor, so it must not pass for another kind of actor."""
    name = visible_name(text)
    if len(name) > MAX_NAME_LENGTH:
        raise UsageError(f"That name is too long. Use at most {MAX_NAME_LENGTH} characters.")
    if _key(name) in _RESERVED or _key(name).endswith(_TOKEN_SUFFIX.strip()):
        raise UsageError(f"The log uses {name!r} for something else. Choose another name.")
    return name


def good_password(password: str) -> str:
    """Raises UsageError for one that is too short, too long or too plain."""
    if not MIN_PASSWORD_LENGTH <= len(password) <= MAX_PASSWORD_LENGTH:
        raise UsageError(
            f"A password has {MIN_PASSWORD_LENGTH} to {MAX_PASSWORD_LENGTH} characters. A few words make a good one."
        )
    if len(set(password)) < 5 or password in "01234567890123456789" or password.casefold().startswith("password"):
        raise UsageError("That password is among the first that a thief tries. Use a few unrelated words.")
    return password


def hash_password(password: str, salt: bytes | None = None) -> str:
    """Slow on purpose. Its work is in `p`, since a larger `n` would take memory that a Pi needs for the door."""
    salt, typed = salt or os.urandom(16), unicodedata.normalize("NFKC", password).encode(errors="replace")
    return f"scrypt2${salt.hex()}${hashlib.scrypt(typed, salt=salt, n=2**14, r=8, p=5, dklen=32).hex()}"


def password_matches(account: Account | None, password: str) -> bool:
    """It takes as long without an account, so that the time does not tell which names exist."""
    salt = bytes.fromhex(account.password_hash.split("$")[1]) if account else None
    return hmac.compare_digest(hash_password(password, salt), account.password_hash if account else "")


def digest(secret: str) -> str:
    """What is kept of a long random secret."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def _key(name: str) -> str:
    return as_seen(visible_name(name)).casefold()


def _read(data: bytes) -> Account:
    fields = json.loads(data)
    return Account(fields["name"], Role(fields["role"]), fields["password_hash"])


def _accounts(store: Store) -> list[Account]:
    return [_read(data) for _, data in sorted(store.scan("account").items())]


def _account(store: Store, name: str) -> Account | None:
    data = store.intact("account", _key(name))
    return _read(data) if data else None


def _named(store: Store, name: str) -> Account:
    if not (account := _account(store, name)):
        raise UnknownNameError(f"There is no account {name}. It may have been removed.")
    return account


def _put(store: Store, account: Account) -> None:
    store.put("account", _key(account.name), json.dumps(vars(account)).encode())


def _token(data: bytes) -> Token:
    fields = json.loads(data)
    return Token(**fields | {"role": Role(fields["role"])})


def _tokens(store: Store) -> list[Token]:
    return sorted(map(_token, store.scan("token").values()), key=lambda token: token.name.casefold())


def _require_room(store: Store, kind: str) -> None:
    if len(store.intact_keys(kind)) >= MAX_OF_A_KIND:
        raise UsageError(f"There can be {MAX_OF_A_KIND} {kind}s. Remove one first.")


def _settle(store: Store) -> list[str]:
    """Keep one administrator, and revoke the tokens of those who no longer are. Returns what to log."""
    administrators = {_key(account.name) for account in _accounts(store) if account.role is Role.ADMINISTRATOR}
    if not administrators:
        raise UsageError("That is the last administrator. Make another one first.")
    orphans = [token for token in _tokens(store) if _key(token.by) not in administrators]
    for token in orphans:
        store.erase("token", token.id)
    return [f"token revoked: {token.name}" for token in orphans]
