"""How recognition has gone, the age of the keys, and backups."""

from fastapi import APIRouter
from starlette.responses import Response

from edge_auth.audit.entry import POOR_QUALITY
from edge_auth.status import OLD_KEY_DAYS
from edge_auth.web import charts, words
from edge_auth.web.page import ThisPage

SPANS = {"7": "7 days", "30": "30 days", "90": "90 days"}

router = APIRouter()


@router.get("/health")
def health(page: ThisPage) -> Response:
    days = int(page["days"]) if page["days"] in SPANS else 30
    return page.show(
        "health.html",
        plot=charts.plot(page.auth.history(days), page["door"] or None, days),
        spans=SPANS,
        status=page.auth.status(),
        plan=page.auth.backup_plan(),
        poor_quality=POOR_QUALITY,
        old_key_days=OLD_KEY_DAYS,
    )


@router.post("/backups")
def back_up(page: ThisPage) -> Response:
    """With a folder, there and from now on."""
    plan, is_new = page.auth.backup_plan(), "folder" in page.form
    folder = page.read("folder", str.strip, needed=is_new)
    every_days, keep = (page.number(field, needed=is_new) for field in ("every_days", "keep"))
    if folder and not folder.startswith("/"):
        page.errors["folder"] = "Give the whole path, such as /media/stick/backups."
    if plan and keep and keep < plan.keep and not page.errors:
        page.confirm(
            f"Keep only {words.counted(keep, 'backup')}?", "Older ones are erased now.", "Erase them", "/health"
        )
    if not page.errors:
        with page.blame("folder" if is_new else "", "every_days", "keep"):
            done = page.auth.backup(folder, every_days=1 if every_days is None else every_days, keep=keep or 0)
            lacking = f" After a restore, {len(done.must_enrol)} would have to enrol again." if done.must_enrol else ""
            return page.done("/health", f"Backed up {words.counted(done.people, 'member')} to {done.file}.{lacking}")
    return health(page)


@router.post("/backups/stop")
def stop_backups(page: ThisPage) -> Response:
    page.confirm("Stop making backups?", "Those that are there stay.", "Stop", "/health")
    page.auth.stop_backups()
    return page.done("/health", "No more backups are made.")
