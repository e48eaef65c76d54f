"""Getting in and out: by password, or by the console's one-time link."""

import re

from fastapi import APIRouter
from starlette.exceptions import HTTPException
from starlette.responses import RedirectResponse, Response

from edge_auth.api import EdgeAuth
from edge_auth.api.accounts import Accounts, Role, account_name, good_password
from edge_auth.store.location import store_exists
from edge_auth.web.page import Page, ThisPage

router = APIRouter()

_USED_LINK = "This link was used already, or is too old. Run `edge-auth serve --link` on that computer for a new one."


@router.get("/sign-in")
def sign_in_form(page: ThisPage) -> Response:
    return page.show("sign_in.html")


@router.post("/sign-in")
def sign_in(page: ThisPage) -> Response:
    with page.blame("password"):
        session = page.server.sessions.sign_in(page["name"], page["password"], page.address)
        return page.enter(session, page["then"] if re.fullmatch(r"(/[\w-]+)+", page["then"], re.ASCII) else "/")
    if "" in page.errors:  # a stranger is not told where the store is
        page.errors[""] = "The store cannot be read. Run `edge-auth status` on that computer."
    return sign_in_form(page)


@router.post("/sign-out")
def sign_out(page: ThisPage) -> Response:
    page.server.sessions.end(page.session)
    return RedirectResponse("/sign-in", 303)


@router.get("/setup")
def setup_form(page: ThisPage) -> Response:
    if not page.server.link.is_valid(page["code"]):
        raise HTTPException(403, _USED_LINK)
    return page.show("setup.html", has_accounts=bool(Accounts(page.server.folder).accounts()))


@router.post("/setup")
def setup(page: ThisPage) -> Response:
    name, password = page.read("name", account_name, needed=True), new_password(page)
    if not (name and password):
        return setup_form(page)
    if not page.server.link.use(page["code"]):
        raise HTTPException(403, _USED_LINK)
    folder = page.server.folder
    recovery_key = None if store_exists(folder) else EdgeAuth(folder, actor=name).init().recovery_key
    account = Accounts(folder, actor=name).add(name, password, Role.ADMINISTRATOR, replace=True)
    session = page.server.sessions.begin(account, f"from {page.address}, by the console's link")
    if recovery_key:
        session.notes["recovery_key"] = recovery_key
    return page.enter(session)


@router.post("/recovery-key-saved")
def recovery_key_saved(page: ThisPage) -> Response:
    page.confirm(
        "Have you saved the recovery key?",
        "It is not kept here, and cannot be shown again. Without it, no backup can be opened.",
        "Yes, stop showing it",
        "/",
    )
    page.session.notes.pop("recovery_key", None)
    return page.done("/", "The recovery key is now only with you.")


def new_password(page: Page) -> str | None:
    """From the fields `password` and `again`."""
    password = page.read("password", good_password, needed=True)
    if password and page["again"] != password:
        page.errors["again"] = "The two passwords differ. Type them again."
    return None if page.errors else password
