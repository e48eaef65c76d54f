"""How the doors are and what happened at them, and orders."""

from datetime import timedelta
from typing import Annotated

from fastapi import Depends, Query
from pydantic import BaseModel, Field
from starlette.responses import Response

from edge_auth.audit.entry import Event
from edge_auth.audit.tallies import KEPT_DAYS, Day
from edge_auth.status import DoorStatus, Status
from edge_auth.web import log_reading
from edge_auth.web.log_reading import Filters
from edge_auth.web.rest.common import CSV, Auth, Body, new_router

router = new_router()


class Order(Body):
    door: str | None = Field(
        None, description="Without it, what shuts applies to all, and what opens needs a single door"
    )


class Hold(Order):
    minutes: int = Field(ge=1, le=24 * 60)
    badge_only: bool = Field(False, description="Keep it locked, and let a badge alone open it")


class Held(BaseModel):
    until_unix_s: float


class LogEntry(BaseModel):
    number: int
    time: str
    clock_synchronised: bool
    event: str
    name: str | None
    detail: str
    actor: str | None
    reason_code: str | None
    door: str | None = Field(description="Null is this device")
    quality: int | None


class LogPage(BaseModel):
    entries: list[LogEntry]
    before: int | None = Field(description="Pass it on for older entries, even after an empty page. Null is the end")


class Backup(BaseModel):
    file: str
    people: int
    log_entries: int


async def _filters(
    name: str = "",
    event: Annotated[list[Event], Query()] = [],  # noqa: B006  (FastAPI copies it)
    actor: str = "",
    door: str = "",
    since: str = "",
    until: str = "",
) -> Filters:
    return Filters(
        name=name or None,
        event=[*event],
        actor=actor or None,
        door=door or None,
        since=since or None,
        until=until or None,
    )


Filtered = Annotated[Filters, Depends(_filters)]


@router.get("/status")
def get_status(auth: Auth) -> Status:
    """What needs attention, as `edge-auth status` finds it."""
    return auth.status()


@router.get("/doors")
def list_doors(auth: Auth) -> list[DoorStatus]:
    """Each door's state. It is quick enough to poll."""
    return auth.doors()


@router.post("/doors/unlock", status_code=204)
def unlock(auth: Auth, order: Order) -> None:
    """Release a lock for a few seconds, now or not at all."""
    auth.unlock(order.door)


@router.post("/doors/hold")
def hold_open(auth: Auth, hold: Hold) -> Held:
    """Hold a door open for up to a day."""
    return Held(until_unix_s=auth.hold_open(timedelta(minutes=hold.minutes), hold.door, badge_only=hold.badge_only))


@router.post("/doors/lock", status_code=204)
def lock(auth: Auth, order: Order) -> None:
    """End a hold, or open hours that are under way."""
    auth.lock(order.door)


@router.post("/doors/lockdown", status_code=204)
def lockdown(auth: Auth, order: Order) -> None:
    """Let nobody in until it is ended."""
    auth.lockdown(order.door)


@router.post("/doors/end-lockdown", status_code=204)
def end_lockdown(auth: Auth, order: Order) -> None:
    """Let members in again."""
    auth.end_lockdown(order.door)


@router.get("/log")
def read_log(
    auth: Auth,
    filters: Filtered,
    count: Annotated[int, Query(ge=1, le=1000)] = 100,
    before: Annotated[int | None, Query(ge=1)] = None,
) -> LogPage:
    """The entries that meet every condition, newest first. One request looks through 5,000 at most."""
    found = log_reading.step(auth, count, before, **filters)
    return LogPage(entries=[LogEntry.model_validate(entry.as_object()) for entry in found.entries], before=found.before)


@router.get("/log.csv", response_class=Response, responses=CSV)
def export_log(auth: Auth, filters: Filtered) -> Response:
    """All entries that meet every condition, newest first."""
    return log_reading.as_download(auth, **filters)


@router.get("/history")
def get_history(auth: Auth, days: Annotated[int, Query(ge=1, le=KEPT_DAYS)] = 30) -> list[Day]:
    """Each door's decisions and signal quality, by day."""
    return auth.history(days)


@router.post("/backups", status_code=201)
def back_up(auth: Auth) -> Backup:
    """Write a backup now, to the folder that was chosen for them."""
    done = auth.backup()
    return Backup(file=str(done.file), people=done.people, log_entries=done.log_entries)
