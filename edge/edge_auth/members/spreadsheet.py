"""The member list as a CSV file, read as spreadsheets save it. It changes nothing; `importing` does."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any, Literal, NamedTuple

from edge_auth.errors import SpreadsheetError, UsageError
from edge_auth.members.listing import Listing

MAX_BYTES = 2**23
MAX_ROWS = 50_000
COLUMNS = ("name", "badge", "expires", "starts", "groups", "doors", "schedule", "suspended", "lost_badges", "id")

DateOrder = Literal["day-first", "month-first"]

# Headings, in lower case and without spaces or signs.
_HEADINGS = {
    "name": "name fullname member membername person",
    "first_name": "firstname givenname forename",
    "last_name": "lastname surname familyname",
    "badge": "badge badges badgeid badgenumber badgeno card cardid cardnumber cardno fob keyfob rfid",
    "expires": "expires expiry expirydate expiration expirationdate validuntil validto until end enddate",
    "starts": "starts start startdate validfrom from",
    "groups": "groups group",
    "doors": "doors door",
    "schedule": "schedule hours",
    "suspended": "suspended",
    "active": "active",
    "lost_badges": "lostbadges lostbadge",
    "id": "id",
}
_COLUMN_OF = {heading: column for column, headings in _HEADINGS.items() for heading in headings.split()}
# What a cell says to remove a setting; an empty one leaves it as it is. "none" must not give all doors, or all hours.
REMOVED_BY = {
    "badge": ("none",),
    "lost_badges": ("none",),
    "groups": ("none",),
    "starts": ("none",),
    "expires": ("never", "none"),
    "schedule": ("always",),
    "doors": ("all",),
}
_EMPTY = ("-", "?", "n/a", "na", "#n/a", "nan", "null", "tbd")
_YES = ("yes", "y", "true", "1", "x", "ja", "oui", "si", "wahr", "vrai")
_NO = ("no", "n", "false", "0", "nein", "non", "falsch", "faux")
_DATE = re.compile(r"(\d{1,4})([-./])(\d\d?)\2(\d{1,4})\.?(?:[ T,]+(\d\d?):(\d\d)(?::(\d\d))? ?([ap]m)?)?", re.I | re.A)
_WITH_MONTH_NAME = ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y")
_MAX_ROWS_ABOVE_HEADINGS = 10
_SECOND = timedelta(seconds=1)


class Row(NamedTuple):
    """`number` is as the spreadsheet shows it. `cells` are by column, unless a `problem` kept them apart."""

    number: int
    cells: dict[str, str]
    problem: str | None = None

    @property
    def name(self) -> str:
        name, first, last = (self.cells.get(column, "") for column in ("name", "first_name", "last_name"))
        if not name:
            return f"{first} {last}".strip()
        # Beside only Surname or only First name, a column headed Name often has the other half.
        if len(self.cells.keys() & {"first_name", "last_name"}) == 1 and not _words(first or last) <= _words(name):
            return f"{first} {name} {last}".strip()
        return name


class Sheet(NamedTuple):
    rows: list[Row]
    ignored_columns: list[str]


def as_rows(people: Iterable[Listing]) -> Iterator[Iterable[str]]:
    """Headings and one row a member, which `read_sheet` reads back. Those with a damaged record have only a name."""
    yield COLUMNS
    for person in people:
        starts, expires = (text or "" for text in (person.starts, person.expires))
        if expires.endswith("T00:00:00"):  # which would be read back as the whole of that day
            expires = (max(datetime.fromisoformat(expires), datetime.min + _SECOND) - _SECOND).isoformat()
        yield (
            person.name,
            "; ".join(person.badges),
            expires.removesuffix("T23:59:59").replace("T", " "),
            starts.removesuffix("T00:00:00").replace("T", " "),
            "; ".join(person.groups),
            "; ".join(person.doors),
            person.schedule or "",
            "" if person.damaged else "yes" if person.suspended else "no",
            "; ".join(person.lost_badges),
            f"id-{person.id}",  # or a spreadsheet would take some for numbers
        )


def read_sheet(data: bytes) -> Sheet:
    """Raises SpreadsheetError for what is no member list at all."""
    if len(data) > MAX_BYTES:
        raise SpreadsheetError(f"The file is over the limit of {MAX_BYTES >> 20} MB. Check that it is the member list.")
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise SpreadsheetError("That is a workbook. In the spreadsheet program, save it as CSV.")
    from charset_normalizer import from_bytes

    text = str(from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0).best() or "")
    try:
        tables = [
            list(csv.reader(io.StringIO(text, newline=""), delimiter=each, skipinitialspace=True)) for each in ",;\t"
        ]
    except csv.Error as error:
        raise SpreadsheetError(f"That is not a CSV file ({error}). Save the list as CSV.") from error
    found = [
        (_columns(cells), at, table) for table in tables for at, cells in enumerate(table[:_MAX_ROWS_ABOVE_HEADINGS])
    ]
    with_names = [each for each in found if {"name", "last_name", "first_name"} & {*each[0]}]
    if not with_names:
        raise SpreadsheetError(
            f"No column is headed `name`. The first row should have some of: {', '.join(COLUMNS[:8])}."
        )
    columns, at, table = max(with_names, key=lambda each: (-each[1], sum(map(bool, each[0])), len(each[0])))
    if twice := [column for column in columns if column and columns.count(column) > 1]:
        raise SpreadsheetError(f"Two columns both give `{twice[0]}`. Remove one, or give it another heading.")
    rows = [
        _row(number, columns, cells)
        for number, cells in enumerate(table[at + 1 :], at + 2)
        if any(map(str.strip, cells))
    ]
    if rows and rows[-1].name.casefold().rstrip(":") in ("total", "sum", "count"):
        rows.pop()
    if len(rows) > MAX_ROWS:
        raise SpreadsheetError(f"The list has over {MAX_ROWS:,} rows, which is the limit. Split it.")
    return Sheet(
        rows,
        [heading.strip() for heading, column in zip(table[at], columns, strict=True) if heading.strip() and not column],
    )


def date_order(rows: Iterable[Row]) -> DateOrder | None:
    """As the dates show that can be read in only one way, if they agree."""
    orders: set[DateOrder] = set()
    for found in (_DATE.fullmatch(row.cells.get(column, "")) for row in rows for column in ("starts", "expires")):
        if found and len(found[1]) < 3 and max(int(found[1]), int(found[3])) > 12:
            orders.add("day-first" if int(found[1]) > 12 else "month-first")
    return orders.pop() if len(orders) == 1 else None


def settings_of(row: Row, order: DateOrder | None) -> dict[str, Any]:
    """The AccessChanges that a row asks for, and its `lost_badges`. Raises UsageError."""
    if row.problem:
        raise UsageError(row.problem)
    cells, settings = (
        {column: cell for column, cell in row.cells.items() if cell and cell.casefold() not in _EMPTY},
        dict[str, Any](),
    )
    for column, cell in cells.items():
        if column in ("suspended", "active"):
            if cell.casefold() not in (*_YES, *_NO):
                raise UsageError(f'Cannot read "{cell}" under `{column}`. Write yes or no.')
            settings["suspended"] = settings.get("suspended") or (cell.casefold() in _YES) == (column == "suspended")
        elif read := _READERS.get(column):
            key = "badges" if column == "badge" else column
            settings[key] = None if cell.casefold() in REMOVED_BY[column] else read(cell, order)
    return settings


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.casefold()))


def _columns(headings: Iterable[str]) -> list[str | None]:
    return [_COLUMN_OF.get(re.sub(r"[\W_]", "", heading.casefold())) for heading in headings]


def _row(number: int, columns: list[str | None], cells: list[str]) -> Row:
    # `csv_text` puts the apostrophe there.
    texts = {
        column: re.sub(r"^'(?=\s*[-=+@])", "", cell).strip()
        for column, cell in zip(columns, cells, strict=False)
        if column
    }
    if any(map(str.strip, cells[len(columns) :])):
        return Row(number, texts, "It has more cells than there are headings. Put a name with a comma in quotes.")
    # An opening quote without its closing one swallows the rows below it, with their expiries and suspensions.
    if any(len(cell.splitlines()) > 1 for cell in texts.values()):
        return Row(number, texts, "A cell runs over several lines. Remove the line break, or a stray quotation mark.")
    # As a badge or a group, it would take the place of the real one.
    if failed := next((cell for cell in texts.values() if re.fullmatch(r"#[A-Z/0]+[!?]|Err:\d+", cell)), None):
        return Row(number, texts, f"A formula has failed with {failed}. Mend it in the spreadsheet.")
    return Row(number, texts)


def _several(cell: str, _: object = None) -> list[str]:
    if not (several := [each.strip() for each in re.split("[;,]", cell) if each.strip()]):
        raise UsageError(f'Cannot read "{cell}". Empty the cell, or fill it in.')
    return several


def _badges(cell: str, _: object) -> list[str]:
    if re.fullmatch(r"\d([.,]\d+)?E\+\d+", cell, re.I):
        raise UsageError(
            f"The spreadsheet has rounded the badge to {cell}. Format the column as text, and type it again."
        )
    if re.fullmatch(r"\d{1,3}([,.' ]\d{3})+", cell):
        raise UsageError(f"{cell} may be one badge or several. Format the column as text, or part badges with `;`.")
    return _several(re.sub(r"^(\d+)[.,]0+$", r"\1", cell))


def _date(cell: str, order: DateOrder | None) -> str:
    if not (found := _DATE.fullmatch(cell)):
        for form in _WITH_MONTH_NAME:
            with suppress(ValueError):
                return datetime.strptime(re.sub(r"[-, ]+", " ", cell), form).date().isoformat()
        return cell  # for `schedule` to read or refuse
    first, sign, second, third, hour, minute, seconds, half = found.groups()
    order = order or ("day-first" if sign == "." or int(first) == int(second) else None)
    if len(first) == 4:
        year, month, day = first, second, third
    elif order:
        year, (day, month) = third, (first, second) if order == "day-first" else (second, first)
    else:
        raise UsageError(
            f"{cell} has two meanings. Write 2027-03-31, or say whether dates are day-first or month-first."
        )
    hours = int(hour or 0) % 12 + 12 * (half.lower() == "pm") if half else int(hour or 0)
    try:
        moment = datetime(
            int(year) + 2000 * (len(year) == 2), int(month), int(day), hours, int(minute or 0), int(seconds or 0)
        )
    except ValueError:
        raise UsageError(f"There is no date {cell}. Write it like 2027-03-31.") from None
    # A spreadsheet gives every date of a column a time, once one has it.
    return moment.isoformat().removesuffix("T00:00:00")


_READERS: Mapping[str, Any] = {
    "badge": _badges,
    "lost_badges": _badges,
    "groups": _several,
    "doors": _several,
    "schedule": lambda cell, _: cell,
    "starts": _date,
    "expires": _date,
}
