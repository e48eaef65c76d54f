"""Entries as text for a terminal, as CSV and as JSON."""

import csv
from collections.abc import Iterable
from datetime import datetime
from typing import TextIO

from edge_auth.audit.entry import Entry
from edge_auth.text import not_a_formula, printable

COLUMNS = ("number", "time", "clock_synchronised", "event", "name", "detail")


def local_time(entry: Entry) -> datetime:
    return datetime.fromtimestamp(entry.unix_s)


def as_object(entry: Entry) -> dict[str, object]:
    time = local_time(entry).astimezone().isoformat()
    values = (entry.number, time, entry.clock_synchronised, entry.event, entry.name or None, entry.detail)
    return dict(zip(COLUMNS, values, strict=True))


def as_row(entry: Entry) -> tuple[str, ...]:
    time = f"{local_time(entry)}{'' if entry.clock_synchronised else '?'}"
    return (str(entry.number), time, entry.event, entry.name, entry.detail)


def write_csv(entries: Iterable[Entry], file: TextIO) -> None:
    writer = csv.writer(file)
    writer.writerow(COLUMNS)
    writer.writerows(map(_inert, as_object(entry).values()) for entry in entries)


def _inert(value: object) -> object:
    return printable(not_a_formula(value)) if isinstance(value, str) else value
