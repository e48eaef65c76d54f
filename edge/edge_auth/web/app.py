"""The routes put together, and every error turned into a page or into JSON."""

import json
from pathlib import Path
from urllib.parse import urlencode

from fastapi import Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from python_multipart.exceptions import FormParserError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route
from starlette.staticfiles import StaticFiles

from edge_auth.errors import AuditError, NotTheOfficeError, SpreadsheetError, StoreError, UnknownNameError, UsageError
from edge_auth.web import pages, rest
from edge_auth.web.guard import Guard, Server, check_csrf_token, is_api
from edge_auth.web.page import Page, UnconfirmedError
from edge_auth_bridge.errors import EdgeAuthError

# The first that fits. The last is for a door or a broker that does not answer or refuses, and a disk for backups.
_STATUSES = {
    UnknownNameError: 404,
    NotTheOfficeError: 409,
    UsageError: 400,
    StoreError: 503,
    AuditError: 503,
    EdgeAuthError: 409,
}
_BROKEN_REQUESTS = (ClientDisconnect, FormParserError)


def create_app(server: Server) -> FastAPI:
    app = FastAPI(
        title="edge-auth",
        version="1",
        description=rest.__doc__ or "",
        openapi_url="/api/openapi.json",
        docs_url=None,  # both fetch their scripts from elsewhere
        redoc_url=None,
        redirect_slashes=False,
        dependencies=[Depends(check_csrf_token)],
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.server = server
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    for router in pages.ROUTERS:
        app.include_router(router, include_in_schema=False)
    for router in rest.ROUTERS:
        app.include_router(router)
    for kind in (EdgeAuthError, HTTPException, RequestValidationError, UnconfirmedError, *_BROKEN_REQUESTS):
        app.add_exception_handler(kind, _refuse)
    app.add_middleware(Guard, refuse=_refuse)
    return app


async def _refuse(request: Request, error: Exception) -> Response:
    status, message, headers, more = 400, str(error), None, dict[str, object]()
    match error:
        case UnconfirmedError():
            return error.response
        case HTTPException():
            status, message, headers = error.status_code, error.detail, error.headers
            message = "There is no such page or operation. Check the address." if status in (404, 405) else message
            if status == 405:  # Starlette names the methods of only the first route with this path
                headers = {"Allow": ", ".join(_methods(request.scope["path"]))}
        case RequestValidationError():
            # Without the values, which may hold a PIN.
            fields = {".".join(map(str, each["loc"][1:] or each["loc"])): each["msg"] for each in error.errors()}
            status, message, more = 422, " ".join(f"{key}: {why}." for key, why in fields.items()), {"fields": fields}
        case EdgeAuthError():
            status = next(code for kind, code in _STATUSES.items() if isinstance(error, kind))
            more = {"rows": error.rows} if isinstance(error, SpreadsheetError) else {}
    if is_api(request) or request.headers.get("Accept") == "text/event-stream":
        return Response(json.dumps({"error": message, **more}), status, headers, "application/json")
    if status == 401:
        wanted = request.scope["path"] if request.method == "GET" else "/"
        return RedirectResponse("/sign-in" + (f"?{urlencode({'then': wanted})}" if wanted != "/" else ""), 303)
    return Page(request).show("error.html", status, code=status, message=message)


def _methods(path: str) -> list[str]:
    routes = (
        route for router in (*pages.ROUTERS, *rest.ROUTERS) for route in router.routes if isinstance(route, Route)
    )
    return sorted({method for route in routes if route.path_regex.match(path) for method in route.methods or ()}) or [
        "GET"
    ]
