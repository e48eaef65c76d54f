"""Work that somebody watches, such as an enrolment. It runs for as long as its request, and tells that alone."""

import asyncio
import json
import logging
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import suppress

from starlette.responses import StreamingResponse

from edge_auth.web import words
from edge_auth.web.page import Page
from edge_auth_bridge.errors import EdgeAuthError

# Sends one event. It raises once nobody is watching, which ends the job.
Tell = Callable[[str, object], None]

_MOST_WAITING = 100  # events; a browser that is further behind has stopped watching


class _AbandonedError(Exception):
    pass


def event(name: str, data: object) -> str:
    """A server-sent event."""
    return f"event: {name}\ndata: {json.dumps(data)}\n\n"


def event_stream(events: AsyncIterator[str]) -> StreamingResponse:
    return StreamingResponse(events, media_type="text/event-stream", headers={"X-Accel-Buffering": "no"})


def watched(page: Page, job: Callable[[Tell], object]) -> StreamingResponse:
    """Its last event is `done` with what the job returned, or `failed` with a message."""

    async def events() -> AsyncIterator[str]:
        loop, waiting, abandoned = asyncio.get_running_loop(), asyncio.Queue[tuple[str, object]](), threading.Event()

        def put(name: str, data: object) -> None:
            with suppress(RuntimeError):  # the server has stopped
                loop.call_soon_threadsafe(waiting.put_nowait, (name, data))

        def tell(name: str, data: object) -> None:
            is_watched = not abandoned.is_set() and waiting.qsize() <= _MOST_WAITING
            if not is_watched or page.server.is_stopping() or not page.is_still_signed_in():
                raise _AbandonedError
            put(name, data)

        def work() -> None:
            try:
                put("done", job(tell))
            except _AbandonedError:
                put("failed", "It was stopped, and nothing was stored. Try again.")
            except EdgeAuthError as error:
                put("failed", words.plain(str(error)))
            except Exception:
                logging.getLogger(__name__).exception("A job of the page failed.")
                put("failed", "That went wrong. See `journalctl -u edge-auth-web`, and try again.")

        threading.Thread(target=work, name="job", daemon=True).start()
        try:
            name = ""
            while name not in ("done", "failed"):
                name, data = await waiting.get()
                yield event(name, data)
        finally:
            abandoned.set()

    return event_stream(events())
