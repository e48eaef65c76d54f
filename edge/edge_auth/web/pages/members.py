"""The member list, and one member's page. Members go by their id, so no name is in an address."""

import json
from collections.abc import Callable
from contextlib import suppress
from typing import cast

from fastapi import APIRouter
from starlette.responses import RedirectResponse, Response

from edge_auth.api.accounts import digest
from edge_auth.errors import UsageError
from edge_auth.members.changes import visible_name
from edge_auth.members.credentials import clean_group, normalise_badge
from edge_auth.members.listing import Listing
from edge_auth.members.schedule import Schedule
from edge_auth.members.settings import AccessChanges
from edge_auth.web import words
from edge_auth.web.page import Page, ThisPage, download

PER_PAGE = 50

router = APIRouter()


@router.get("/members")
def member_list(page: ThisPage) -> Response:
    if named := page["named"]:
        for person in page.auth.search(named, count=1000).people:
            if person.name == named:
                return RedirectResponse(f"/members/{person.id}", 303)
    first = page.number("first") or 0
    found = page.auth.search(
        page["search"] or named, group=page.read("group", clean_group), first=first, count=PER_PAGE
    )
    return page.show("members.html", found=found, first=first, per_page=PER_PAGE)


@router.get("/members.csv")
def member_list_file(page: ThisPage) -> Response:
    return download(page.auth.members_csv(), "text/csv", "members.csv")


@router.get("/members/new")
def new_member_form(page: ThisPage) -> Response:
    page.require_editor()
    return page.show("new_member.html", person=Listing(""), groups=page.auth.groups())


@router.post("/members/new")
def new_member(page: ThisPage) -> Response:
    name, badge = page.read("name", visible_name, needed=True), page.read("badge", normalise_badge)
    settings = _access_settings(page)
    if name and not page.errors:
        with page.blame("name", "badge", "expires"):
            person = page.auth.access(name, new=True, **settings | {"badge": badge})
            return page.done(f"/members/{person.id}/enrol", f"Added {person.name}.")
    return new_member_form(page)


@router.get("/members/{member_id}")
def member(page: ThisPage, member_id: str) -> Response:
    person = page.auth.member(member_id)
    visits = [] if person.damaged else page.auth.visits(person.name)
    groups, dates = page.auth.groups() if page.can_edit else {}, (person.starts, person.expires)
    starts, expires = (iso and f"{iso[:10]} {words.clock_time(iso)}".strip() for iso in dates)
    shown = {key: getattr(person, key) for key in ("groups", "doors", "schedule")} | {
        "starts": starts,
        "expires": expires,
    }
    was = {f"was_{key}": page.form.get(f"was_{key}", _mark(value)) for key, value in shown.items()}
    return page.show(
        "member.html", person=person, visits=visits, visits_mark=digest(repr(visits)), groups=groups, was=was
    )


@router.post("/members/{member_id}/name")
def rename(page: ThisPage, member_id: str) -> Response:
    return _change(page, member_id, "name", lambda name: page.auth.rename(name, page["name"]), "Renamed.")


@router.post("/members/{member_id}/access")
def change_access(page: ThisPage, member_id: str) -> Response:
    # Only what they have changed is sent on, so that an old form does not undo what somebody else did meanwhile.
    settings = {key: value for key, value in _access_settings(page).items() if _mark(value) != page[f"was_{key}"]}
    if page.errors:
        return member(page, member_id)
    with suppress(ValueError, TypeError, KeyError):  # and of the groups, only those that they have ticked or cleared
        shown, ticked = set(json.loads(page["was_groups"])), set(cast(list[str], settings.pop("groups")))
        settings |= {"add_group": ticked - shown, "remove_group": shown - ticked}
    before = page.auth.member(member_id)
    with page.blame("", "expires", "doors"):
        after = page.auth.access(before.name, **cast(AccessChanges, settings))
        withdrawn = " Their visitor's code is withdrawn." if before.code and not after.code else ""
        return page.done(f"/members/{member_id}", f"Saved.{withdrawn}")
    return member(page, member_id)


@router.post("/members/{member_id}/badges")
def change_badges(page: ThisPage, member_id: str) -> Response:
    changes: AccessChanges = {"add_badge": page["found"] or page["badge"]}
    if lost := page["lost"]:
        changes, notice = {"lost_badge": lost}, f"Badge {lost} opens nothing now, and raises an alarm if it is shown."
    elif removed := page["remove"]:
        consequence = "It becomes an unknown badge. If it was lost, report that instead, so that it raises an alarm."
        page.confirm(f"Remove badge {removed}?", consequence, "Remove", f"/members/{member_id}")
        changes, notice = {"remove_badge": removed}, f"Removed badge {removed}."
    else:
        notice = "The badge works now."
    return _change(page, member_id, "badge", lambda name: page.auth.access(name, **changes), notice)


@router.post("/members/{member_id}/pin")
def change_pin(page: ThisPage, member_id: str) -> Response:
    if remove := page["remove"]:
        consequence = "They then get in only by their heartbeat, until you set a new one."
        page.confirm("Remove the PIN?", consequence, "Remove", f"/members/{member_id}")
    pin, notice = (None, "Removed the PIN.") if remove else (page["pin"].strip(), "The PIN is set.")
    return _change(page, member_id, "pin", lambda name: page.auth.access(name, pin=pin), notice)


@router.post("/members/{member_id}/suspension")
def change_suspension(page: ThisPage, member_id: str) -> Response:
    suspended = not page["resume"]
    notice = "Suspended. No door opens for them." if suspended else "They can come in again."
    if suspended and not page.is_office:
        notice = "Suspended at this door only. To shut them out of every door, suspend them on the office."
    return _change(page, member_id, "", lambda name: page.auth.access(name, suspended=suspended), notice)


@router.post("/members/{member_id}/unblock")
def unblock(page: ThisPage, member_id: str) -> Response:
    return _change(page, member_id, "", page.auth.unblock, "Unblocked.")


@router.post("/members/{member_id}/remove-visit")
def remove_visit(page: ThisPage, member_id: str) -> Response:
    consequence = "Its template is erased for good. With an enrolled visit go all that the door has learned since."
    page.confirm("Remove this visit?", consequence, "Remove", f"/members/{member_id}")

    def remove(name: str) -> None:
        if page["visits"] != digest(repr(page.auth.visits(name))):  # their numbers move up when one goes
            raise UsageError("Their visits have changed meanwhile, so none was removed. Choose again.")
        page.auth.remove_visit(name, page.number("visit") or 0)

    return _change(page, member_id, "", remove, "Removed the visit.")


@router.post("/members/{member_id}/disclosure")
def disclose(page: ThisPage, member_id: str) -> Response:
    held = page.auth.disclose(page.auth.name_of(member_id))
    return download(json.dumps(held, indent=2, ensure_ascii=False), "application/json", "personal-data.json")


@router.post("/members/{member_id}/delete")
def delete(page: ThisPage, member_id: str) -> Response:
    name = page.auth.name_of(member_id)
    verb, erase = ("Forget", page.auth.forget) if page["forget"] else ("Delete", page.auth.delete)
    in_log = "Their name is also taken out of the log." if page["forget"] else "Their name stays in the log."
    consequence = f"Their heartbeat templates, badges and PIN are erased at every door. {in_log} This cannot be undone."
    page.confirm(f"{verb} {name}?", consequence, verb, f"/members/{member_id}")
    erase(name)
    return page.done("/members", f"{name} is {'forgotten' if page['forget'] else 'deleted'}.")


def _change(page: Page, member_id: str, field: str, change: Callable[[str], object], notice: str) -> Response:
    name = page.auth.name_of(member_id)
    with page.blame(field):
        change(name)
        return page.done(f"/members/{member_id}", notice)
    return member(page, member_id)


def _access_settings(page: Page) -> AccessChanges:
    typed = page.read("new_group", lambda text: [clean_group(each) for each in text.split(",") if each.strip()])
    return {
        "groups": [*page.each("groups"), *(typed or ())],
        "doors": page.each("doors"),
        "schedule": page.read("schedule", lambda text: Schedule.parse(text).text),
        "starts": page.moment("starts"),
        "expires": page.moment("expires"),
    }


def _mark(setting: object) -> str:
    """Equal for equal settings, and never empty."""
    return json.dumps(sorted(setting) if isinstance(setting, list | tuple) else setting)
