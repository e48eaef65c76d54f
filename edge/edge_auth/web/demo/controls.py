"""The demo's way in, and the controls that play a badge, a finger and a code at a simulated door."""

import hmac
import itertools
import secrets
import time

import numpy as np
from fastapi import APIRouter
from starlette.exceptions import HTTPException
from starlette.responses import Response

from edge_auth.api.accounts import Account, digest
from edge_auth.errors import UsageError
from edge_auth.web.demo.door import SimulatedDoor
from edge_auth.web.demo.site import CAST, LOST_BADGE
from edge_auth.web.page import ThisPage
from edge_auth_bridge.recording import Recording
from edge_auth_bridge.simulator.person import simulate

HEARTS = {name: each.heart for name, each in CAST.items()} | {"A stranger": 3, "A newcomer": 8, "Another newcomer": 9}
NOISE = "A noisy sensor"
NEW_BADGE = "new"
LIFT_S = 0.7  # between two people, so that the door does not join their signals
TOUCH_S = 120


class Simulator:
    """`badges` and `fingers` are the choices that the page shows."""

    badges = (
        ("", "None"),
        *((each.badge, name) for name, each in CAST.items()),
        (LOST_BADGE, "Bob’s lost badge"),  # noqa: RUF001
        (NEW_BADGE, "A new badge"),
    )
    fingers = (("", "None"), *HEARTS, NOISE)

    def __init__(self, doors: dict[str, SimulatedDoor], account: Account) -> None:
        self.code = secrets.token_urlsafe(24)
        self._doors, self._account = doors, account
        self._count = itertools.count(1)
        self.router = APIRouter(prefix="/demo", include_in_schema=False)
        self.router.get("/sign-in")(self._sign_in)
        self.router.post("/play", status_code=204)(self._play)

    def _sign_in(self, page: ThisPage) -> Response:
        if not hmac.compare_digest(digest(page["code"]), digest(self.code)):
            raise HTTPException(403, "This link is of another run. Use the one that the demo has printed.")
        return page.enter(page.server.sessions.begin(self._account, "by the demo's link"))

    def _play(self, page: ThisPage) -> None:
        badge, finger, keys, count = page["play_badge"], page["play_finger"], page["play_keys"], next(self._count)
        if not (door := self._doors.get(page["play_door"])):
            raise UsageError(f"Choose one of the doors: {', '.join(self._doors)}.")
        door.sensor.play(None)
        time.sleep(LIFT_S)
        if finger == NOISE:
            door.sensor.play(Recording(np.random.default_rng(count).normal(size=250 * TOUCH_S), 250))
        elif finger in HEARTS:
            door.sensor.play(simulate(HEARTS[finger], TOUCH_S, visit=count))
        if badge:
            door.reader.send(f"{5000 + count if badge == NEW_BADGE else badge[:64]}\n".encode())
            time.sleep(LIFT_S if keys else 0)
        if keys:
            door.keypad.send(f"{keys[:64].rstrip('#')}#".encode())
