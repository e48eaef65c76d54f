"""The doors as they are now, what needs attention, the latest events, and orders."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from datetime import timedelta
from itertools import pairwise

from fastapi import APIRouter
from starlette.concurrency import run_in_threadpool
from starlette.responses import Response

from edge_auth.audit.entry import Entry, Event
from edge_auth.errors import AuditError
from edge_auth.web import log_reading, words
from edge_auth.web.jobs import event, event_stream
from edge_auth.web.page import Page, ThisPage
from edge_auth.web.pages.log import KINDS
from edge_auth_bridge.errors import EdgeAuthError

EVENTS_SHOWN = 10
ENTRIES_SCANNED = 500
LOOK_EVERY_S = 0.5
STATUS_EVERY_S = 15.0  # it reads every member; a change at a door brings it forward
AT_THE_DOORS = [Event.ORDERED.value, *(event for _, events in KINDS.values() for event in events)]
HOLDS = {"15": "15 minutes", "60": "1 hour", "180": "3 hours"}

router = APIRouter()


@router.get("/")
def overview(page: ThisPage) -> Response:
    status = page.auth.status()
    return page.show("overview.html", status=status, doors=status.doors, entries=_latest(page))


@router.get("/events")
def events(page: ThisPage) -> Response:
    """Each part of the overview, whenever it has changed. It ends with the session."""
    live = _Live(page)

    async def changes() -> AsyncIterator[str]:
        yield "retry: 1000\n\n"
        with suppress(EdgeAuthError):  # the browser comes back, and is told why
            while not page.server.is_stopping() and (parts := await run_in_threadpool(live.changed)) is not None:
                yield "".join(event(name, html) for name, html in parts.items()) or ":\n\n"
                await asyncio.sleep(LOOK_EVERY_S)

    return event_stream(changes())


@router.post("/unlock")
def unlock(page: ThisPage) -> Response:
    door = page["door"]
    page.confirm(f"Unlock {door}?", "Whoever is at that door can come in during the next few seconds.", "Unlock", "/")
    with page.blame():
        page.auth.unlock(door)
        return page.done("/", f"Unlocked {door}.")
    return overview(page)


@router.get("/hold")
def hold_form(page: ThisPage) -> Response:
    page.require_editor()
    return page.show("hold.html", holds=HOLDS)


@router.post("/hold")
def hold(page: ThisPage) -> Response:
    minutes, badge_only = page["minutes"], bool(page["badge_only"])
    until = timedelta(minutes=int(minutes)) if minutes in HOLDS else page.read("until", str, needed=True)
    with page.blame("" if minutes in HOLDS else "until"):
        if until:
            end = words.until(page.auth.hold_open(until, page["door"], badge_only=badge_only))
            return page.done("/", f"{'A badge alone opens' if badge_only else 'Holding open'} {page['door']} {end}.")
    return hold_form(page)


@router.post("/lock")
def lock(page: ThisPage) -> Response:
    page.auth.lock(page["door"])
    return page.done("/", f"Members come in as usual at {page['door']}.")


@router.post("/lockdown")
def lockdown(page: ThisPage) -> Response:
    where = page["door"] or "every door"
    consequence = "Nobody gets in until an administrator ends it. The way out stays free."
    page.confirm(f"Lock down {where}?", consequence, "Lock down", "/")
    page.auth.lockdown(page["door"] or None)
    return page.done("/", f"Lockdown ordered for {where}.")


@router.post("/end-lockdown")
def end_lockdown(page: ThisPage) -> Response:
    where = page["door"] or "every door"
    page.confirm(f"End the lockdown of {where}?", "Members can come in again, and open hours apply.", "End it", "/")
    if still := page.auth.end_lockdown(page["door"] or None):
        page.errors[""] = f"Still in lockdown: {', '.join(still)}. End it on the computer where it was ordered."
        return overview(page)
    return page.done("/", f"Ended the lockdown of {where}.")


def _latest(page: Page) -> list[Entry]:
    """An acceptance is left out where the release that follows says the same."""
    entries = []
    with suppress(AuditError):  # `status` tells of it, and the orders must stay at hand
        entries = log_reading.step(page.auth, 2 * EVENTS_SHOWN, scanned=ENTRIES_SCANNED, event=AT_THE_DOORS).entries
    shown = (
        entry
        for later, entry in pairwise([None, *entries])
        if entry
        and not (later and (entry.event, later.event, later.name) == (Event.ACCEPTED, Event.UNLOCKED, entry.name))
    )
    return list(shown)[:EVENTS_SHOWN]


class _Live:
    def __init__(self, page: Page) -> None:
        self._page = page
        self._sent: dict[str, str] = {}
        self._status_due_s = time.monotonic() + LOOK_EVERY_S
        self._newest: int | None = None

    def changed(self) -> dict[str, str] | None:
        """HTML by the name of its part, or None once they are no longer who they were."""
        page = self._page
        if not page.is_still_signed_in():
            return None
        parts = {"doors": page.render("doors.html", doors=page.auth.doors())}
        with suppress(AuditError):
            if (newest := log_reading.newest_number(page.auth)) != self._newest:
                parts["latest"], self._newest = page.render("latest.html", entries=_latest(page)), newest
        if time.monotonic() >= self._status_due_s:
            parts["attention"] = page.render("attention.html", status=page.auth.status())
            self._status_due_s = time.monotonic() + STATUS_EVERY_S
        news = {name: html for name, html in parts.items() if html != self._sent.get(name)}
        if news.keys() - {"attention"}:
            self._status_due_s = min(self._status_due_s, time.monotonic() + 2 * LOOK_EVERY_S)
        self._sent |= news
        return news
