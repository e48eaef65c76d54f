"""What the routes of the API share."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request
from fastapi.exceptions import RequestValidationError
from fastapi.security import HTTPBearer
from pydantic import BaseModel, ConfigDict, Field

from edge_auth.api import EdgeAuth
from edge_auth.web.guard import caller_of, server_of

CSV: dict[int | str, dict[str, Any]] = {200: {"content": {"text/csv": {"schema": {"type": "string"}}}}}

Name = Annotated[str, Field(min_length=1, examples=["Ada Example"])]
Date = Annotated[str, Field(examples=["2031-03-31"])]
Hours = Annotated[str, Field(examples=["mon-fri 08:00-18:00"])]

_ERRORS = {
    400: "It cannot be done as asked. Nothing has changed.",
    401: "There is no valid token.",
    403: "A viewer's token can only read.",
    404: "There is no such member.",
    409: "A door, the broker or a disk does not answer or refuses, or only the site's office can do this.",
    413: "The request is too large.",
    422: "The request has the wrong form; see `fields`.",
    503: "The store or the log cannot be used.",
}


class Body(BaseModel):
    # A misspelt `suspended`, or "no" for false, must not pass in silence.
    model_config = ConfigDict(extra="forbid", strict=True)


class Error(BaseModel):
    error: str
    fields: dict[str, str] = Field({}, description="What is wrong with each field")
    rows: dict[str, str] = Field({}, description="What is wrong with each row of an import")


def new_router() -> APIRouter:
    """The Guard has checked the token by then. HTTPBearer is here to describe it."""
    return APIRouter(
        prefix="/api",
        dependencies=[Depends(HTTPBearer(auto_error=False)), Depends(_known_query)],
        responses={status: {"model": Error, "description": text} for status, text in _ERRORS.items()},
    )


async def _known_query(request: Request) -> None:
    """FastAPI ignores what it does not know, and a misspelt `dry_run` would then import for real."""
    if request.query_params:
        operation = request.app.openapi()["paths"][request.scope["route"].path][request.method.lower()]
        known = [each["name"] for each in operation.get("parameters", ()) if each["in"] == "query"]
        if unknown := sorted(request.query_params.keys() - known):
            hint = f"Unknown here; use {', '.join(known) or 'none'}"
            raise RequestValidationError([{"loc": ("query", name), "msg": hint} for name in unknown])


async def _auth(request: Request) -> EdgeAuth:
    caller = caller_of(request)
    assert caller
    return EdgeAuth(server_of(request).folder, actor=caller.actor)


Auth = Annotated[EdgeAuth, Depends(_auth)]
