"""The log: filtered, exported, checked, and how long it is kept."""

from fastapi import APIRouter
from starlette.responses import Response

from edge_auth.audit.entry import Event
from edge_auth.members.credentials import clean_name
from edge_auth.web import log_reading, words
from edge_auth.web.log_reading import Filters, Step
from edge_auth.web.page import Page, ThisPage

PER_PAGE = 100
KINDS = {
    "entries": ("Came in", [Event.ACCEPTED, Event.UNLOCKED, Event.BADGE_PASSED]),
    "denials": ("Turned away", [Event.REJECTED, Event.REFUSED, Event.TRY_AGAIN, Event.LOCKED_OUT]),
    "trouble": ("Alarms and faults", [Event.ALARM, Event.HELD_OPEN, Event.FORCED_OPEN, Event.FAULT, Event.LOG_DAMAGED]),
}

router = APIRouter()


@router.get("/log")
def log(page: ThisPage) -> Response:
    filters, before, found = _filters(page), page.number("before"), Step([], None)
    if not page.errors.keys() - {"days", ""}:
        with page.blame():
            found = log_reading.step(page.auth, PER_PAGE, before, **filters)
    kinds = [(key, title) for key, (title, _) in KINDS.items()]
    return page.show(
        "log.html",
        found=found,
        query={key: page[key] for key in filters if page[key]},
        events=[("", "Any event"), *kinds, *sorted((event, words.event_label(event).text) for event in Event)],
        is_cut_short=found.before and len(found.entries) < PER_PAGE,
        log_days=page.auth.rules().log_days,
    )


@router.get("/log.csv")
def log_file(page: ThisPage) -> Response:
    filters = _filters(page)
    return log(page) if page.errors else log_reading.as_download(page.auth, **filters)


@router.post("/log/check")
def check(page: ThisPage) -> Response:
    with page.blame():
        if not (problems := page.auth.log(last=1).problems):
            return page.done("/log", "Every entry is there, and none was altered.")
        page.errors[""] = "\n".join(problems)
    return log(page)


@router.post("/log/retention")
def retention(page: ThisPage) -> Response:
    days = page.number("days")
    if days:
        consequence = "Older entries are erased now, and from then on, at every door. This cannot be undone."
        page.confirm(f"Keep the log for {words.counted(days, 'day')}?", consequence, "Erase older entries", "/log")
    if not page.errors:
        with page.blame("days"):
            page.auth.keep_log(days)
            return page.done("/log", "Saved.")
    return log(page)


def _filters(page: Page) -> Filters:
    return {
        "name": page.read("name", clean_name),
        "event": [*KINDS[page["event"]][1]] if page["event"] in KINDS else page["event"] or None,
        "door": page["door"] or None,
        "actor": page.read("actor", clean_name),
        "since": page.moment("since"),
        "until": page.moment("until"),
    }
