"""Visitors and their codes."""

from fastapi import APIRouter
from starlette.responses import Response

from edge_auth.members.changes import visible_name
from edge_auth.web import words
from edge_auth.web.page import ThisPage

MOST_SHOWN = 150

router = APIRouter()


@router.get("/visitors")
def visitors(page: ThisPage) -> Response:
    return page.show("visitors.html", visitors=page.auth.visitors()[:MOST_SHOWN])


@router.post("/visitors")
def invite(page: ThisPage) -> Response:
    name, starts, expires = page.read("name", visible_name, needed=True), page.moment("starts"), page.moment("expires")
    if name and not page.errors:
        with page.blame("name", "expires", "doors"):
            one_use, doors = bool(page["one_use"]), page.each("doors") or None
            visitor = page.auth.add_visitor(name, starts=starts, expires=expires, one_use=one_use, doors=doors)
            where = (
                f"It opens {', '.join(visitor.doors)}" if visitor.doors else "No rule lets visitors in yet. It lasts"
            )
            terms = f"{where} until {words.day(visitor.person.expires or '', with_time=True)}."
            return page.done("/visitors", f"Invited {name}.", visitor=name, code=visitor.code, terms=terms)
    return visitors(page)


@router.post("/visitors/{member_id}/withdraw")
def withdraw(page: ThisPage, member_id: str) -> Response:
    name = page.auth.name_of(member_id)
    page.confirm(
        f"Withdraw the code of {name}?", "It stops working. You can give them a new one.", "Withdraw", "/visitors"
    )
    page.auth.access(name, code=None)
    return page.done("/visitors", f"Withdrew the code of {name}.")


@router.post("/visitors/unblock")
def unblock_codes(page: ThisPage) -> Response:
    page.auth.unblock(None)
    where = "every door" if page.is_office else "this door"
    return page.done("/visitors", f"Codes, and coming in by touch alone, are unblocked at {where}.")
