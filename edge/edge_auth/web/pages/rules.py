"""Who may use which door and when, open hours, and holidays."""

from fastapi import APIRouter
from starlette.responses import Response

from edge_auth.members.credentials import clean_group, clean_name
from edge_auth.members.schedule import Schedule
from edge_auth.web.page import Page, ThisPage

router = APIRouter()


@router.get("/rules")
def rules(page: ThisPage) -> Response:
    return page.show("rules.html", rules=page.auth.rules(), groups=page.auth.groups())


@router.post("/rules")
def add_rule(page: ThisPage) -> Response:
    group, hours = page.read("group", clean_group), _hours(page, "schedule")
    if not page.errors:
        with page.blame():
            page.auth.add_rule(door=page["door"] or None, group=group, schedule=hours)
            return page.done("/rules", "Added the rule.")
    return rules(page)


@router.post("/rules/remove")
def remove_rule(page: ThisPage) -> Response:
    door, group, hours = (page[field] or None for field in ("door", "group", "schedule"))
    consequence = (
        "A door without rules of its own follows those for every door. With none at all, it admits every member."
    )
    page.confirm("Remove this rule?", consequence, "Remove", "/rules")
    page.auth.remove_rule(door=door, group=group, schedule=hours)
    return page.done("/rules", "Removed the rule.")


@router.post("/periods")
def add_period(page: ThisPage) -> Response:
    if hours := _hours(page, "hours", needed=True):
        door, what = page["period_door"], "anybody can walk in" if page["mode"] == "open" else "a badge alone opens it"
        page.confirm(f"Add these hours for {door}?", f"Every week on {hours}, {what}.", "Add them", "/rules")
        with page.blame():
            page.auth.add_period(page["mode"], hours, door=door)
            return page.done("/rules", "Added the hours.")
    return rules(page)


@router.post("/periods/remove")
def remove_period(page: ThisPage) -> Response:
    page.auth.remove_period(page["mode"], page["schedule"], door=page["door"])
    return page.done("/rules", f"Removed {page['schedule']} at {page['door']}.")


@router.post("/holidays")
def add_holiday(page: ThisPage) -> Response:
    first = page.read("first", str, needed=True) and page.moment("first")
    last, name = page.moment("last"), page.read("holiday", clean_name)
    if first and not page.errors:
        with page.blame("last"):
            page.auth.add_holiday(first, last, name=name or "")
            return page.done("/rules", "Added the holiday.")
    return rules(page)


@router.post("/holidays/remove")
def remove_holiday(page: ThisPage) -> Response:
    page.confirm(
        "Remove this holiday?", "The weekly hours then apply on those days, open hours too.", "Remove", "/rules"
    )
    page.auth.remove_holiday(page["first"])
    return page.done("/rules", "Removed the holiday.")


@router.post("/rename-door")
def rename_door(page: ThisPage) -> Response:
    with page.blame("new_name"):
        page.auth.rename_door(page["old_name"], page["new_name"])
        return page.done("/rules", "Renamed the door.")
    return rules(page)


def _hours(page: Page, field: str, *, needed: bool = False) -> str | None:
    return page.read(field, lambda text: Schedule.parse(text).text, needed=needed)
