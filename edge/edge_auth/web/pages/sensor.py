"""What happens at a door while somebody watches: an enrolment and its trial, a sensor check, a badge at the reader."""

import time

from fastapi import APIRouter
from starlette.responses import Response

from edge_auth.capture.enrolment import Progress
from edge_auth.doctor.checkup import Checkup
from edge_auth.doctor.jobs import diagnose
from edge_auth.errors import UsageError
from edge_auth.members.changes import EnrolMode
from edge_auth.source import Source
from edge_auth.web import log_reading, words
from edge_auth.web.jobs import Tell, watched
from edge_auth.web.page import Page, ThisPage
from edge_auth.web.trace import Traced

READER_PATIENCE_S = 60.0
READER_POLL_S = 0.25

router = APIRouter()


@router.get("/members/{member_id}/enrol")
def enrolment_form(page: ThisPage, member_id: str) -> Response:
    page.require_editor()
    person = page.auth.member(member_id)
    mode = "replace" if page["afresh"] or person.damaged else "add" if person.visits else "new"
    return page.show("enrol.html", person=person, mode=mode)


@router.post("/members/{member_id}/enrol")
def enrol(page: ThisPage, member_id: str) -> Response:
    name = page.auth.name_of(member_id)
    mode: EnrolMode = "add" if page["mode"] == "add" else "replace" if page["mode"] == "replace" else "new"
    if not page["consent"]:
        raise UsageError(f"Ask {name} first, and tick the box once they agree.")
    if mode == "replace" and not page["erase"]:
        raise UsageError("Starting afresh erases the earlier visits. Tick the box if that is what you want.")

    def job(tell: Tell) -> object:
        def show(progress: Progress) -> None:
            _progress(tell, progress.clean_s / progress.target_s, progress.hint)

        done = page.auth.enroll(name, _sensor(page, tell), mode=mode, consent=True, on_progress=show)
        suspended = ["They are suspended. Resume them on their page when they may come in."] * done.suspended
        return {"warnings": [*map(words.plain, done.warnings), *suspended]}

    return watched(page, job)


@router.post("/members/{member_id}/trial")
def trial(page: ThisPage, member_id: str) -> Response:
    name = page.auth.name_of(member_id)

    def job(tell: Tell) -> object:
        return {"matched": page.auth.trial(name, _sensor(page, tell), on_hint=lambda hint: _progress(tell, None, hint))}

    return watched(page, job)


@router.post("/sensor-check")
def sensor_check(page: ThisPage) -> Response:
    def job(tell: Tell) -> object:
        def show(checkup: Checkup, heard_s: float) -> None:
            _progress(tell, None, checkup.analysis.message if heard_s > 3 else None)

        checkup = diagnose(_sensor(page, tell), watch=show, store=page.server.folder)
        if checkup.stopped_by:
            raise checkup.stopped_by
        text = " ".join(map(words.plain, [checkup.verdict, *checkup.advice]))
        return {"usable": checkup.usable, "text": text, "readings": checkup.readings()}

    return watched(page, job)


@router.post("/reader")
def badge_from_reader(page: ThisPage) -> Response:
    """Only one that is shown from now on. The one before may be somebody else's, or a stray PIN."""
    door, seen = page["door"], log_reading.newest_number(page.auth)

    def job(tell: Tell) -> object:
        deadline_s = time.monotonic() + READER_PATIENCE_S
        while time.monotonic() < deadline_s:
            tell("waiting", None)
            if any(map(log_reading.is_unknown_badge, page.auth.log(door=door, after=seen, check=False).entries)):
                return {"badge": page.auth.last_unknown_badge(door)}
            time.sleep(READER_POLL_S)
        raise UsageError("No new badge was shown. One that belongs to a member does not count.")

    return watched(page, job)


def _sensor(page: Page, tell: Tell) -> Source:
    return Traced(source=page.auth.sensor(page["door"] or None), tell=tell)


def _progress(tell: Tell, share: float | None, hint: str | None) -> None:
    tell("progress", {"share": share, "hint": hint and words.plain(hint)})
