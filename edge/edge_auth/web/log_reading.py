"""The log as it may leave this computer, in steps that each take a bounded time."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple, TypedDict, Unpack

from starlette.responses import StreamingResponse

from edge_auth.api import EdgeAuth
from edge_auth.audit.entry import Entry, as_csv
from edge_auth.results import Reason
from edge_auth.web.page import as_attachment

MOST_SCANNED = 5000
_UNKNOWN_BADGE = "unknown badge"


class Filters(TypedDict, total=False):
    """Those of `EdgeAuth.log`."""

    name: str | None
    event: str | list[str] | None
    actor: str | None
    door: str | None
    since: str | None
    until: str | None


class Step(NamedTuple):
    """Newest first. The next step goes on `before` this number, which is None at the log's start."""

    entries: list[Entry]
    before: int | None


def newest_number(auth: EdgeAuth) -> int:
    return max((entry.number for entry in auth.log(last=1, check=False).entries), default=0)


def step(
    auth: EdgeAuth, count: int, before: int | None = None, *, scanned: int = MOST_SCANNED, **filters: Unpack[Filters]
) -> Step:
    """Up to `count` entries from the next so many."""
    before = min(before or 2**62, newest_number(auth) + 1)
    after = max(0, before - 1 - scanned)
    found = auth.log(last=count, before=before, after=after, check=False, **filters).entries
    end = found[0].number if len(found) == count else after + 1
    has_more = end > 1 and auth.log(last=1, before=end, check=False).entries
    return Step([_without_number(entry) for entry in reversed(found)], end if has_more else None)


def as_download(auth: EdgeAuth, **filters: Unpack[Filters]) -> StreamingResponse:
    """CSV, newest first. The first step is taken at once, so that a wrong filter gets its message."""

    def parts(entries: list[Entry], before: int | None) -> Iterator[str]:
        yield "\ufeff" + as_csv(entries)  # without the byte order mark, Excel misreads accents
        while before:
            entries, before = step(auth, MOST_SCANNED, before, **filters)
            yield as_csv(entries).partition("\n")[2]

    first = step(auth, MOST_SCANNED, **filters)
    return StreamingResponse(parts(*first), media_type="text/csv", headers=as_attachment("log.csv"))


def is_unknown_badge(entry: Entry) -> bool:
    """Whether it tells of one whose number the door has kept."""
    return entry.reason_code == Reason.UNKNOWN_BADGE and entry.detail.startswith(_UNKNOWN_BADGE)


def _without_number(entry: Entry) -> Entry:
    """The latest unknown badge may be a PIN that went astray."""
    return replace(entry, detail=_UNKNOWN_BADGE) if is_unknown_badge(entry) else entry
