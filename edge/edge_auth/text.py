"""Keeping users' text inert in terminals and spreadsheets."""

import io
import unicodedata
from collections.abc import Iterable

# Controls, invisible formatting such as right-to-left overrides, undecodable bytes and line separators.
_UNSAFE_CATEGORIES = frozenset({"Cc", "Cf", "Cs", "Zl", "Zp"})
# Persian, Indic scripts and emoji are spelled with these two joiners.
_JOINERS = "\u200c\u200d"


def printable(text: str) -> str:
    """The text on one line, with every character that a terminal would act on written as an escape."""
    if text.isprintable():
        return text
    return "".join(
        char.encode("unicode_escape").decode()
        if unicodedata.category(char) in _UNSAFE_CATEGORIES and char not in _JOINERS
        else char
        for char in text
    )


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    """Rows for a spreadsheet, with nothing in them that it would run."""
    import csv

    csv.writer(text := io.StringIO()).writerows(map(_inert, row) for row in rows)
    return text.getvalue()


def not_a_formula(text: str) -> str:
    """For a CSV cell: a spreadsheet would run text that starts like a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def _inert(cell: object) -> object:
    return printable(not_a_formula(cell)) if isinstance(cell, str) else cell
