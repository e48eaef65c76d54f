"""What every request passes before any route sees it. Whatever is not listed here is closed.

So a new route needs a sign-in, and if it is no GET also an administrator and a CSRF token, with no code of its own.
"""

import hmac
import ipaddress
from collections.abc import Callable, Collection, Coroutine
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from edge_auth.api.accounts import Accounts, Link, Role
from edge_auth.api.sessions import Session, Sessions
from edge_auth.members.spreadsheet import MAX_BYTES
from edge_auth_bridge.errors import EdgeAuthError

MAX_BODY_BYTES = 2**16
# The preview hands the file back in base64.
UPLOAD_BYTES = {"/import": MAX_BYTES * 4 // 3 + MAX_BODY_BYTES, "/api/import": MAX_BYTES}
OPEN_TO_ALL = ("/sign-in", "/setup", "/demo/sign-in")
OPEN_TO_VIEWERS = ("/sign-out", "/password")

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}


@dataclass
class Server:
    """What all requests share. `names` are the host names that it answers to, and `demo` the simulator's choices."""

    folder: Path
    sessions: Sessions
    link: Link
    names: Collection[str] = ("localhost",)
    is_loopback: bool = True
    is_stopping: Callable[[], bool] = lambda: False
    demo: object = None

    @classmethod
    def of(cls, folder: Path) -> "Server":
        return cls(folder, Sessions(folder), Link(folder))


class Caller(NamedTuple):
    """A person with a session, or a program with a token."""

    actor: str
    role: Role
    session: Session | None = None


def server_of(request: Request) -> Server:
    server: Server = request.app.state.server
    return server


def caller_of(request: Request) -> Caller | None:
    return getattr(request.state, "caller", None)


def is_api(request: Request) -> bool:
    return f"{request.scope['path']}/".startswith("/api/")


def cookie_name(request: Request) -> str:
    """Browsers share cookies between the ports of a host, and a demo must not sign anybody out of the real page."""
    port = (request.scope.get("server") or ("", 0))[1]
    return f"{'__Host-' if request.scope['scheme'] == 'https' else ''}edge-auth-{port}"


class Guard:
    """ASGI middleware. `refuse` makes the answer to an error."""

    def __init__(self, app: ASGIApp, refuse: Callable[[Request, Exception], Coroutine[Any, Any, Response]]) -> None:
        self._app, self._refuse = app, refuse

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return
        request, is_static = Request(scope), scope["path"].startswith("/static/")

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(
                    _HEADERS | {"Cache-Control": "no-cache" if is_static else "no-store"}
                )
            await send(message)

        try:
            _check_host(request)
            if not is_static and scope["path"] not in OPEN_TO_ALL:
                request.state.caller = await run_in_threadpool(_identify, request)
            if request.method not in ("GET", "HEAD"):
                _check_write(request)
            limited = _limited(request, receive)
        except (HTTPException, EdgeAuthError) as error:
            await (await self._refuse(request, error))(scope, receive, send_with_headers)
        else:
            await self._app(scope, limited, send_with_headers)


async def check_csrf_token(request: Request) -> None:
    """A dependency of every route. It is apart from the Guard only because the token may be in the body."""
    caller = caller_of(request)
    if caller and caller.session and request.method not in ("GET", "HEAD"):
        given: object = request.headers.get("X-CSRF-Token")
        if given is None and not is_api(request):
            given = (await request.form(max_files=1, max_part_size=UPLOAD_BYTES["/import"])).get("csrf_token")
        if not hmac.compare_digest(str(given).encode(errors="replace"), caller.session.csrf_token.encode()):
            raise HTTPException(403, "This form is out of date, or came from another site. Load the page again.")


def _check_host(request: Request) -> None:
    """Another site can point its own name here, and would then count as this page. It cannot do so with a number."""
    server, host = server_of(request), ""
    with suppress(ValueError):
        host = (urlsplit(f"//{request.headers.get('Host', '')}").hostname or "").rstrip(".")
        if host in server.names or ipaddress.ip_address(host).is_loopback or not server.is_loopback:
            return
    raise HTTPException(400, "This page does not go by that name. Use its address, or start it with `--name NAME`.")


def _identify(request: Request) -> Caller:
    server = server_of(request)
    scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
    try:
        if is_api(request) and scheme.lower() == "bearer":
            if token := Accounts(server.folder).token(secret.strip()):
                return Caller(token.actor, token.role)
        # A page that is left open goes on listening to events, which must not keep its session alive.
        elif session := server.sessions.find(
            request.cookies.get(cookie_name(request), ""), is_use=request.scope["path"] != "/events"
        ):
            return Caller(session.account.name, session.account.role, session)
    except EdgeAuthError as error:
        if scheme:  # not shown to be anybody, so not told where the store is
            raise HTTPException(503, "The store cannot be read. Run `edge-auth status` on that computer.") from error
        raise
    raise HTTPException(
        401, "Sign in, or send a token as `Authorization: Bearer TOKEN`.", {"WWW-Authenticate": "Bearer"}
    )


def _check_write(request: Request) -> None:
    own = f"{request.scope['scheme']}://{request.headers['Host']}"
    if request.headers.get("Origin", own) != own or request.headers.get("Sec-Fetch-Site", "none") not in (
        "same-origin",
        "none",
    ):
        raise HTTPException(403, "This request came from another site. Use the page itself.")
    caller = caller_of(request)
    if caller and caller.role is not Role.ADMINISTRATOR and request.scope["path"] not in OPEN_TO_VIEWERS:
        raise HTTPException(403, "A viewer cannot change anything. Ask an administrator.")


def _limited(request: Request, receive: Receive) -> Receive:
    """Refuses at once what says that it is too large, and the rest as soon as it turns out to be."""
    left = UPLOAD_BYTES.get(request.scope["path"], MAX_BODY_BYTES)
    most = f"{MAX_BYTES >> 20} MB" if request.scope["path"] in UPLOAD_BYTES else f"{MAX_BODY_BYTES >> 10} kB"
    too_large = HTTPException(413, f"That is more than the {most} that this takes. Check that it is the right file.")
    if (length := request.headers.get("Content-Length", "")).isdecimal() and int(length) > left:
        raise too_large

    async def counting() -> Message:
        nonlocal left
        message = await receive()
        if (left := left - len(message.get("body", b""))) < 0:
            raise too_large
        return message

    return counting
