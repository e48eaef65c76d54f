"""What programs pass in either works or raises an EdgeAuthError; and what they get back."""

from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import numpy as np
import pytest

import edge_auth
from edge_auth import EdgeAuth, EdgeAuthError, Reason, Recording, Source, UsageError
from edge_auth.audit.entry import Event, Note
from edge_auth_bridge.files import write_recording
from tests.edge.store.conftest import members as members
from tests.edge.store.support import ALICE, BOB, probe, recording, stranger


@pytest.fixture
def auth(members):
    return EdgeAuth(actor="keeper")


def test_every_exported_name_exists():
    assert all(getattr(edge_auth, name).__name__ == name for name in edge_auth.__all__)


def test_a_decision_is_true_only_if_accepted_and_carries_a_code(auth):
    decisions = [auth.verify("alice", probe(person)) for person in (ALICE, stranger())]
    assert [(bool(each), each.reason_code) for each in decisions] == [(True, "match"), (False, "no_match")]


@pytest.mark.parametrize(
    "claim", [{"name": "alice"}, {"badge": "04711"}, {"badge": np.int64(4711)}, {"identify": True}]
)
def test_a_stepwise_attempt_keeps_the_rules_and_the_log(auth, claim):
    def step_by_step():
        with auth.begin(**claim) as attempt:
            for second in range(15):
                if attempt.feed(probe(ALICE).cut(second, 1)) is not None:
                    break
            return attempt.finish()

    assert step_by_step().name == "alice"
    auth.access("alice", suspended=True)
    assert step_by_step().reason_code is Reason.SUSPENDED
    entries = auth.log(name="alice", event=["accepted", "refused"]).entries
    assert [(entry.reason_code, entry.actor) for entry in entries] == [("match", "keeper"), ("suspended", "keeper")]


def test_an_unknown_badge_is_a_result_and_only_the_last_one_is_kept(auth):
    assert [auth.begin(badge=badge).decision.reason_code for badge in (98, "099")] == [Reason.UNKNOWN_BADGE] * 2
    assert [entry.detail for entry in auth.log(event="refused").entries] == ["unknown badge", "unknown badge 99"]
    assert auth.access("bob", badge=auth.last_unknown_badge()).badge == "99"


@pytest.mark.parametrize(
    "form",
    [
        np.ndarray.tolist,
        lambda samples: samples[:, None],
        lambda samples: samples[None],
        lambda samples: np.rint(512 + 200 * samples).astype(np.int16),
        np.float32,
    ],
)
def test_samples_may_be_a_list_a_column_a_row_or_of_another_type(auth, form):
    assert auth.enroll("carol", Recording(form(recording(BOB).samples), 250)).visits == 1
    assert auth.verify("carol", Recording(form(probe(BOB).samples), np.float32(250)))


def test_a_source_takes_text_for_a_path_and_one_file_for_several(auth, tmp_path):
    write_recording(file := tmp_path / "probe.csv", probe(ALICE))
    assert all(auth.verify("alice", Source(files=files)) for files in (file, str(file), [str(file)]))
    assert Source(port=Path("/dev/x"), channel=2) == Source(port="/dev/x", channel="2")


@pytest.mark.parametrize(
    ("expires", "stored"), [(date(2030, 3, 31), "T23:59:59"), (datetime(2030, 3, 31, 18), "T18:00:00")]
)
def test_a_badge_may_be_a_number_and_an_expiry_a_date(auth, expires, stored):
    changed = auth.access("alice", badge=99, expires=expires)
    assert (changed.badge, changed.expires) == ("99", f"2030-03-31{stored}")


ODD = [
    None,
    -1,
    2.5,
    True,
    b"x",
    [],
    ["a"],
    [[1.0], [1.0, 2.0]],
    {},
    object(),
    np.ones((9, 2)),
    "a\0b",
    datetime.now(UTC),
]
CALLS = {
    "store": lambda auth, odd: EdgeAuth(odd).people(),
    "actor": lambda auth, odd: EdgeAuth(actor=odd),
    "name": lambda auth, odd: auth.verify(odd, probe(ALICE)),
    "signal": lambda auth, odd: auth.verify("alice", odd),
    "samples": lambda auth, odd: auth.verify("alice", Recording(odd, 250)),
    "rate": lambda auth, odd: auth.enroll("carol", Recording(probe(ALICE).samples, odd)),
    "files": lambda auth, odd: auth.verify("alice", Source(files=odd, port="none")),
    "source": lambda auth, odd: auth.verify("alice", Source(port="none", baud=odd, rate_hz=odd, sensor=odd)),
    "enroll": lambda auth, odd: auth.enroll("carol", [], badge=odd),
    "mode": lambda auth, odd: auth.enroll("carol", [], mode=odd),
    "model": lambda auth, odd: auth.enroll("carol", [], model=odd),
    "begin": lambda auth, odd: auth.begin(badge=odd),
    "feed": lambda auth, odd: auth.begin("alice").feed(odd),
    "enter_pin": lambda auth, odd: auth.begin("alice").enter_pin(odd),
    "remove_visit": lambda auth, odd: auth.remove_visit("alice", odd),
    "rename": lambda auth, odd: auth.rename("alice", odd),
    "delete": lambda auth, odd: auth.delete(odd),
    "apply": lambda auth, odd: auth.apply(odd),
    "init": lambda auth, odd: auth.init(recovery_public_key=odd),
    **{
        key: lambda auth, odd, key=key: auth.access("alice", **{key: odd})
        for key in ("badge", "schedule", "expires", "suspended", "pin", "typo")
    },
    **{
        f"log {key}": lambda auth, odd, key=key: auth.log(**{key: odd})
        for key in ("name", "event", "actor", "since", "until", "last", "before")
    },
}


@pytest.mark.parametrize("call", CALLS)
def test_an_odd_argument_works_or_raises_an_edge_auth_error(auth, call):
    refusals = 0
    auth.unblock(None)  # so that there is a log
    for odd in ODD:
        try:
            CALLS[call](auth, odd)
        except EdgeAuthError:
            refusals += 1
    assert refusals >= len(ODD) - (6 if call == "suspended" else 3)
    assert [person.name for person in auth.people()] == ["alice", "bob"]


class TestLogQueries:
    @pytest.fixture(autouse=True)
    def history(self, auth):
        auth.access("alice", suspended=True)
        auth.rename("alice", "alicia")
        EdgeAuth(actor="deputy").unblock("alicia")
        auth.append_to_log(*(Note(Event.UNLOCKED, "bob", str(number)) for number in range(1200)))

    @pytest.mark.parametrize("check", [True, False])
    @pytest.mark.parametrize(
        ("query", "numbers"),
        [
            ({"name": "alicia"}, [2, 3, 4]),
            ({"name": "ALICE"}, [2]),
            ({"actor": "deputy"}, [4]),
            ({"event": Event.RENAMED, "since": date.today() - timedelta(1), "until": date.today() + timedelta(1)}, [3]),
            ({"since": datetime.now() + timedelta(1)}, []),
            ({"last": 2}, [1203, 1204]),
            ({"last": 2, "before": 600}, [598, 599]),
        ],
    )
    def test_conditions(self, auth, query, numbers, check):
        assert [entry.number for entry in auth.log(**query, check=check).entries] == numbers

    def test_a_mistyped_event_is_named(self, auth):
        with pytest.raises(UsageError, match="no event 'unlock'"):
            auth.log(event="unlock")


def test_the_actor_is_whoever_typed_sudo(monkeypatch):
    monkeypatch.setenv("SUDO_USER", "pi")
    monkeypatch.setattr("os.geteuid", lambda: 0)
    assert EdgeAuth().actor == "pi"
