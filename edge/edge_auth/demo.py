"""The whole way from a serial port to a decision, with simulated people and no hardware."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from edge_auth.api import EdgeAuth
from edge_auth.errors import UnusableSignalError
from edge_auth.results import Decision
from edge_auth.source import Source
from edge_auth_bridge.simulator.person import simulate
from edge_auth_bridge.simulator.terminal import SimulatedSensor

SPEED = 15
SECONDS = 60
ALICE, BOB, STRANGER = 1, 2, 3


@dataclass(frozen=True)
class Step:
    """One scene of the demonstration, with what should have happened and what did."""

    action: str
    expected: str
    result: str


def demonstrate(say: Callable[[str], None]) -> list[Step]:
    """Play every scene in a store that is thrown away, and `say` each result as it comes."""
    steps = []
    with tempfile.TemporaryDirectory(prefix="edge-auth-demo-") as home:
        auth = EdgeAuth(Path(home, "store"))

        def step(action: str, person: int | None, visit: int, act: Callable[[Source], object], expected: str) -> None:
            recording = None if person is None else simulate(person, SECONDS, visit=visit)
            with SimulatedSensor(recording, speed=SPEED) as sensor:
                result = _outcome(act, Source(port=sensor.port))
            steps.append(Step(action, expected, result))
            say(f"  {action:<40}{result}")

        say(f"Simulated people at a serial sensor, at {SPEED} times real speed:\n")
        step("alice enrols", ALICE, 0, partial(auth.enroll, "alice"), "enrolled")
        step("bob enrols", BOB, 0, partial(auth.enroll, "bob"), "enrolled")
        claim_alice = partial(auth.verify, "alice")
        step("alice comes back on another day", ALICE, 1, claim_alice, "accepted as alice")
        step("a stranger claims to be alice", STRANGER, 1, claim_alice, "rejected")
        step("bob gives no name", BOB, 1, auth.identify, "accepted as bob")
        step("nobody touches the sensor", None, 0, claim_alice, "try again")
    return steps


def _outcome(act: Callable[[Source], object], source: Source) -> str:
    try:
        result = act(source)
    except UnusableSignalError:
        return "try again"
    if isinstance(result, Decision):
        return f"accepted as {result.name}" if result else "rejected"
    return "enrolled"
