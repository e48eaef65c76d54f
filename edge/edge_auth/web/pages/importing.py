"""A member list from a spreadsheet: first what it would change, then the change."""

import binascii
from base64 import b64decode, b64encode
from contextlib import suppress

from fastapi import APIRouter
from starlette.datastructures import UploadFile
from starlette.responses import Response

from edge_auth.api.accounts import digest
from edge_auth.errors import SpreadsheetError, UsageError
from edge_auth.members.importing import Imported
from edge_auth.members.spreadsheet import DateOrder
from edge_auth.web import words
from edge_auth.web.page import Page, ThisPage

ROWS_SHOWN = 500
_ORDERS: dict[str, DateOrder] = {"day-first": "day-first", "month-first": "month-first"}

router = APIRouter()


@router.get("/import")
def import_form(page: ThisPage) -> Response:
    page.require_editor()
    return page.show("import.html", preview=None, rows={}, kept={})


@router.post("/import")
def import_members(page: ThisPage) -> Response:
    """The file comes back with each answer, so the server keeps nothing, and a new try needs no new upload."""
    (filename, content), preview, rows = _file(page), None, {}

    def run(*, dry_run: bool) -> Imported:
        dates, suspend_absent = _ORDERS.get(page["dates"]), bool(page["suspend_absent"])
        return page.auth.import_members(content, dry_run=dry_run, dates=dates, suspend_absent=suspend_absent)

    with page.blame("file"):
        if not filename:
            raise UsageError("Choose a CSV file first.")
        try:
            preview = run(dry_run=True)
        except SpreadsheetError as error:
            if rows := error.rows:
                raise UsageError(f"Nothing was changed. Correct {words.counted(len(rows), 'row')} first.") from error
            raise
        if page["previewed"] == _mark(preview):
            return page.done("/members", f"Imported: {words.counted(len(run(dry_run=False).changes), 'change')}.")
        if page["previewed"]:
            page.errors[""] = "The member list has changed since the preview, so nothing was imported. Check it again."
    kept = {"filename": filename, "content": b64encode(content).decode()} if filename else {}
    mark = preview and _mark(preview)
    return page.show("import.html", preview=preview, previewed=mark, rows=rows, kept=kept, most=ROWS_SHOWN)


def _file(page: Page) -> tuple[str, bytes]:
    if isinstance(upload := page.form.get("file"), UploadFile) and upload.filename:
        return upload.filename, upload.file.read()
    with suppress(binascii.Error, ValueError):
        return page["filename"], b64decode(page["content"])
    return "", b""


def _mark(preview: Imported) -> str:
    """A newcomer's id is another in each run."""
    return digest(repr([(change.row, change.name, change.what) for change in preview.changes]))
