"""One request for a page: who asks, what they typed, what was wrong with it, and the answer."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Annotated, TypeVar

import jinja2
from fastapi import Depends, Request
from starlette.datastructures import FormData
from starlette.exceptions import HTTPException
from starlette.responses import HTMLResponse, RedirectResponse, Response

from edge_auth.api import EdgeAuth
from edge_auth.api.accounts import Accounts, Role
from edge_auth.api.sessions import Session
from edge_auth.errors import LockedOutError, NotTheOfficeError, SettingError, UsageError
from edge_auth.members.rules import OFFICE
from edge_auth.members.schedule import first_moment
from edge_auth.web import words
from edge_auth.web.guard import caller_of, cookie_name, server_of
from edge_auth_bridge.errors import EdgeAuthError

T = TypeVar("T")

TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.filters.update(words.FILTERS)


class UnconfirmedError(Exception):
    """Carries the page that asks."""

    def __init__(self, response: Response) -> None:
        self.response = response


class Page:
    """`page["name"]` is a field of the form, or of the query. `errors` are by field, or under "" for the page."""

    def __init__(self, request: Request, form: FormData | None = None) -> None:
        self.request, self.server, self.caller = request, server_of(request), caller_of(request)
        self.form = form or FormData([*request.query_params.multi_items()])
        self.errors: dict[str, str] = {}
        self._status = 400

    def __getitem__(self, field: str) -> str:
        return value if isinstance(value := self.form.get(field), str) else ""

    def each(self, field: str) -> list[str]:
        return [value for value in self.form.getlist(field) if isinstance(value, str)]

    # Who asks

    @property
    def session(self) -> Session:
        assert self.caller and self.caller.session
        return self.caller.session

    @property
    def address(self) -> str:
        return self.request.client.host if self.request.client else "nowhere"

    @cached_property
    def auth(self) -> EdgeAuth:
        return EdgeAuth(self.server.folder, actor=self.session.account.name)

    @cached_property
    def accounts(self) -> Accounts:
        return Accounts(self.server.folder, actor=self.session.account.name)

    @property
    def is_admin(self) -> bool:
        return bool(self.caller and self.caller.role is Role.ADMINISTRATOR)

    @cached_property
    def is_office(self) -> bool:
        return self.auth.door_rules().door_id == OFFICE

    @property
    def can_edit(self) -> bool:
        """Whether to offer changes to the member list and the rules."""
        return self.is_admin and self.is_office

    def require_editor(self) -> None:
        """For a page that is only a form, so that nobody fills it in for nothing."""
        if not self.can_edit:
            raise HTTPException(403, "Only an administrator can do this, and only on the page of the site's office.")

    def is_still_signed_in(self) -> bool:
        """For an answer that takes long: whether they still have their session, and their role."""
        session = self.server.sessions.find(self.session.secret, is_use=False)
        return bool(session and self.caller and session.account.role is self.caller.role)

    @cached_property
    def doors(self) -> list[str]:
        """The names of those that can be reached from here, its own first."""
        here = self.auth.door_rules()
        return [door.name for door in here.rules.active_doors if here.door_id in (OFFICE, door.id)]

    # What they typed

    @contextmanager
    def blame(self, field: str = "", *others: str) -> Iterator[None]:
        """End the block at an error, and keep its message for this field, or for the one of `others` that it is about.

        What typing cannot mend goes on top of the page.
        """
        try:
            yield
        except EdgeAuthError as error:
            is_typed = isinstance(error, UsageError | LockedOutError) and not isinstance(error, NotTheOfficeError)
            field = error.setting if isinstance(error, SettingError) and error.setting in others else field
            self.errors[field if is_typed else ""] = str(error)
            self._status = 429 if isinstance(error, LockedOutError) else 400

    def read(self, field: str, parse: Callable[[str], T], *, needed: bool = False) -> T | None:
        """None if the field is empty or at fault. `parse` is the library's own, so that each field gets its message."""
        with self.blame(field):
            if self[field].strip():
                return parse(self[field])
            if needed:
                raise UsageError("Fill this in.")
        return None

    def number(self, field: str, *, needed: bool = False) -> int | None:
        return self.read(field, _whole_number, needed=needed)

    def moment(self, field: str) -> str | None:
        """A date, with the time that is beside it, if any."""
        text = f"{self[field]} {self[f'{field}_time']}".strip()
        with self.blame(field):
            if text and not self[field]:
                raise UsageError("Give the day too.")
            if text and first_moment(text):
                return text
        return None

    def confirm(self, question: str, consequence: str, verb: str, back: str) -> None:
        """Returns only if they have said yes. Otherwise they are asked, and their answer comes to the same route."""
        if self["confirmed"] != "yes":
            fields = [(key, value) for key, value in self.form.multi_items() if key != "csrf_token"]
            shown = {"question": question, "consequence": consequence, "verb": verb, "back": back, "fields": fields}
            raise UnconfirmedError(self.show("confirm.html", **shown))

    # The answer

    def render(self, template: str, **values: object) -> str:
        return TEMPLATES.get_template(template).render(page=self, **values)

    def show(self, template: str, status: int | None = None, /, **values: object) -> Response:
        html = self.render(template, **values).encode(errors="replace")
        return HTMLResponse(html, status or (self._status if self.errors else 200))

    def done(self, then: str, notice: str, **notes: str) -> Response:
        """Go on to another page, which shows the notice once. So a reload does nothing twice."""
        self.session.notes.update(notes, notice=notice)
        return RedirectResponse(then, 303)

    def enter(self, session: Session, then: str = "/") -> Response:
        response, is_secure = RedirectResponse(then, 303), self.request.scope["scheme"] == "https"
        response.set_cookie(cookie_name(self.request), session.secret, secure=is_secure, httponly=True, samesite="lax")
        return response


def download(content: str, media_type: str, filename: str) -> Response:
    return Response(content, media_type=media_type, headers=as_attachment(filename))


def as_attachment(filename: str) -> dict[str, str]:
    return {"Content-Disposition": f'attachment; filename="{filename}"'}


def _whole_number(text: str) -> int:
    if not (text.strip().isdecimal() and len(text) < 16):
        raise UsageError("Write a whole number here, such as 30.")
    return int(text)


async def _page(request: Request) -> Page:
    return Page(request, await request.form(max_files=1) if request.method == "POST" else None)


ThisPage = Annotated[Page, Depends(_page)]
