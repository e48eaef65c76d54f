"""Signing in, and staying signed in. All of it is in memory, so a stranger's attempts write nothing anywhere."""

import math
import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from edge_auth.api.accounts import Account, Accounts, digest, password_matches
from edge_auth.errors import LockedOutError, UsageError
from edge_auth.members.lockout import ALARM_AT, FIRST_BLOCK_AT, Counter
from edge_auth.store.clock import DAY_S, Moment, SiteClock

IDLE_S = 3600.0
LIFE_S = 12 * 3600.0
MAX_SESSIONS = 20  # of one account
MAX_COUNTERS = 10_000
MAX_WAITING = 4

# How many more failures a name or an address gets than one name at one address, before its first block.
_SPARE = {"pair": 0, "name": ALARM_AT - FIRST_BLOCK_AT, "address": ALARM_AT - FIRST_BLOCK_AT}


@dataclass
class Session:
    """`notes` is for the page: what it has to show once."""

    account: Account
    began: Moment
    used: Moment
    secret: str = field(default_factory=lambda: secrets.token_urlsafe(32), repr=False)
    csrf_token: str = field(default_factory=lambda: secrets.token_urlsafe(32), repr=False)
    notes: dict[str, str] = field(default_factory=dict, repr=False)


class Sessions:
    """Of one running server. Times are uptime, which nobody can set."""

    def __init__(self, folder: Path, clock: SiteClock | None = None) -> None:
        self._accounts, self._clock = Accounts(folder), clock or SiteClock()
        self._sessions: dict[str, Session] = {}
        self._counters: dict[tuple[str, ...], Counter] = {}
        self._known: set[tuple[str, ...]] = set()  # pairs of name and address that have signed in
        self._places = threading.Semaphore(MAX_WAITING)
        self._hashing = threading.Lock()

    def sign_in(self, name: str, password: str, address: str) -> Session:
        """Raises as `check` does."""
        account, failures = self.check(name, password, address)
        return self.begin(account, f"from {address}" + (f"; wrong passwords before: {failures}" if failures else ""))

    def check(self, name: str, password: str, address: str) -> tuple[Account, int]:
        """The account, and its failures since the last success. Raises UsageError, or LockedOutError for too many.

        Strangers cannot block a name at an address from which it has signed in before.
        """
        with self._turn():
            account, now = self._accounts.account(name), self._clock.now()
            who = digest((account.name if account else " ".join(name.split())).casefold())
            keys = pair, by_name, _ = ("pair", who, address), ("name", who), ("address", address)
            if wait_s := max(self._wait_s(key, now) for key in ([pair] if pair in self._known else keys)):
                raise LockedOutError(f"Too many wrong passwords. Try again in {math.ceil(wait_s)} seconds.")
            if not (password_matches(account, password) and account):
                for key in keys:
                    failures = self._counter(key, now).failures + 1
                    self._counters.pop(key, None)
                    self._counters[key] = Counter(failures, now)
                while len(self._counters) > MAX_COUNTERS:
                    del self._counters[next(iter(self._counters))]
                raise UsageError("The name or the password is wrong.")
            self._known.add(pair)
            self._counters.pop(pair, None)
            return account, self._counters.pop(by_name, Counter()).failures

    def begin(self, account: Account, how: str) -> Session:
        """For somebody who has shown who they are. The log says `how`."""
        now = self._clock.now()
        own = [each for each in list(self._sessions.values()) if each.account.name == account.name]
        for oldest in own[: 1 - MAX_SESSIONS]:
            self.end(oldest)
        session = Session(account, now, now)
        Accounts(self._accounts.folder, actor=account.name).note_sign_in(how)
        self._sessions[digest(session.secret)] = session
        return session

    def find(self, secret: str, *, is_use: bool = True) -> Session | None:
        """With the account as it is now. A session ends with its account, and with a change of password."""
        if not (session := self._sessions.get(digest(secret))):
            return None
        account = self._accounts.account(session.account.name)
        # In this order: a request beside this one may move `used` past an earlier `now`, which would count as a reboot.
        used, now = session.used, self._clock.now()
        has_expired = now.at_most_since(used) > IDLE_S or now.at_most_since(session.began) > LIFE_S
        if has_expired or not account or account.password_hash != session.account.password_hash:
            self.end(session)
            return None
        session.account, session.used = account, now if is_use else session.used
        return session

    def end(self, session: Session) -> None:
        self._sessions.pop(digest(session.secret), None)

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """One hash at a time, and a short queue: parallel guesses gain no tries, and leave the door its processor."""
        if not self._places.acquire(blocking=False):
            raise LockedOutError("Too many are signing in at once. Try again in a moment.")
        try:
            with self._hashing:
                yield
        finally:
            self._places.release()

    def _counter(self, key: tuple[str, ...], now: Moment) -> Counter:
        counter = self._counters.get(key, Counter())
        return counter if now.at_most_since(counter.since) < DAY_S else Counter()

    def _wait_s(self, key: tuple[str, ...], now: Moment) -> float:
        counter = self._counter(key, now)
        return counter._replace(failures=counter.failures - _SPARE[key[0]]).wait_s(now)
