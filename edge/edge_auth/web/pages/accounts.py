"""One's own password, and for administrators the accounts and the API's tokens. Also the API's reference."""

from fastapi import APIRouter
from starlette.responses import Response

from edge_auth.api.accounts import Role, account_name, good_password
from edge_auth.web.page import Page, ThisPage
from edge_auth.web.pages.sign_in import new_password

router = APIRouter()


@router.get("/accounts")
def accounts(page: ThisPage) -> Response:
    listed, tokens = (page.accounts.accounts(), page.accounts.tokens()) if page.is_admin else ([], [])
    return page.show("accounts.html", accounts=listed, tokens=tokens)


@router.post("/password")
def change_password(page: ThisPage) -> Response:
    sessions, name = page.server.sessions, page.session.account.name
    if password := new_password(page):
        with page.blame("current"):
            sessions.check(name, page["current"], page.address)
            session = sessions.begin(page.accounts.set_password(name, password), "with a new password")
            session.notes = page.session.notes | {"notice": "Changed. You are signed out everywhere else."}
            return page.enter(session, "/accounts")
    return accounts(page)


@router.post("/accounts")
def add_account(page: ThisPage) -> Response:
    name, password = (
        page.read("name", account_name, needed=True),
        page.read("first_password", good_password, needed=True),
    )
    if name and password:
        with page.blame("name"):
            page.accounts.add(name, password, _role(page, "role"))
            return page.done("/accounts", f"Added {name}. Ask them to change the password.")
    return accounts(page)


@router.post("/accounts/role")
def change_role(page: ThisPage) -> Response:
    name, role = page["account"], _role(page, "role")
    if role is Role.VIEWER:
        page.confirm(f"Make {name} a viewer?", "The tokens that they made are revoked.", "Make viewer", "/accounts")
    else:
        page.confirm(f"Make {name} an administrator?", "They can then open every door.", "Yes", "/accounts")
    with page.blame():
        page.accounts.set_role(name, role)
        return page.done("/accounts", f"Changed the role of {name}.")
    return accounts(page)


@router.post("/accounts/remove")
def remove_account(page: ThisPage) -> Response:
    name, consequence = page["account"], "They are signed out at once, and the tokens that they made are revoked."
    page.confirm(f"Remove the account {name}?", consequence, "Remove", "/accounts")
    with page.blame():
        page.accounts.remove(name)
        return page.done("/accounts", f"Removed {name}.")
    return accounts(page)


@router.post("/tokens")
def add_token(page: ThisPage) -> Response:
    with page.blame("token_name"):
        secret = page.accounts.add_token(page["token_name"], _role(page, "token_role"))
        return page.done("/accounts", "Made the token.", token=secret)
    return accounts(page)


@router.post("/tokens/revoke")
def revoke_token(page: ThisPage) -> Response:
    page.confirm("Revoke this token?", "The program that uses it is shut out at once, for good.", "Revoke", "/accounts")
    page.accounts.revoke_token(page["token"])
    return page.done("/accounts", "Revoked the token.")


@router.get("/reference")
def reference(page: ThisPage) -> Response:
    return page.show("reference.html", api=page.request.app.openapi())


def _role(page: Page, field: str) -> Role:
    return Role.ADMINISTRATOR if page[field] == Role.ADMINISTRATOR else Role.VIEWER
