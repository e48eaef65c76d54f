"""A whole recording in one row, in one cell as Withings exports it, or in one JSON list. A file may hold several."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

from edge_auth_bridge.channels.names import is_rate_name, named_signal
from edge_auth_bridge.files import limits
from edge_auth_bridge.files.channels import choose_channel
from edge_auth_bridge.files.contents import Contents, Options
from edge_auth_bridge.files.table.header import stated_rate_hz
from edge_auth_bridge.recording import Recording
from edge_auth_bridge.text.numbers import decimal_mark, parse_numbers

_LEAST_CHARS = 400
_CONTEXT_CHARS = 2000
_LETTER = r"[-+\d.,;| \teEnNaAul!]"
_START, _REST = re.compile(rf"(?<![\w.])[-+]?\d{_LETTER}{{{_LEAST_CHARS}}}"), re.compile(f"{_LETTER}*")
# Many rows that are shorter than this are the packets of one recording, and are read as a table.
_LEAST_SAMPLES, _MANY_ROWS = 1500, 8
_MAX_ROWS = 10_000


@dataclass
class _Row:
    """A run of numbers, and what stands before it in its line."""

    lead: str
    separator: str

    @property
    def name(self) -> str:
        words = re.findall(r"[^\W\d][\w ()-]*", self.lead)
        return words[-1] if words else ""


def read(contents: Contents, options: Options) -> Recording | None:
    if max(map(len, contents.head.split("\n"))) < _LEAST_CHARS:
        return None
    rows: dict[int, _Row] = {}
    sizes: dict[int, int] = {}
    for number, row, text in _pieces(contents):
        rows[number], sizes[number] = row, sizes.get(number, 0) + text.count(row.separator) + 1
        if len(rows) > _MAX_ROWS or (len(rows) >= _MANY_ROWS and max(sizes.values()) < _LEAST_SAMPLES):
            return None
    # A table may have a long line of figures in its header.
    if not rows or sum(sizes.values()) < contents.head.count("\n") or max(sizes.values()) < _LEAST_CHARS / 4:
        return None
    names = [row.name for row in rows.values()]
    if (
        len(set(names)) == len(names) > 1
        and options.recording is None
        and (options.channel or named_signal(names) is not None)
    ):
        chosen = choose_channel(names, options.channel)
    else:
        chosen = options.choose_recording(len(rows))
        choose_channel(["ecg"], options.channel)
    limits.check_samples(sizes[chosen])
    rate_hz = options.settle_rate(_rate_hz(contents, rows[chosen]))
    parts = (_cells(text, row.separator) for number, row, text in _pieces(contents) if number == chosen)
    first = next(parts)
    mark = decimal_mark("\n".join(first))
    return Recording(limits.collect(parse_numbers(cells, mark) for cells in chain([first], parts)), rate_hz)


def _pieces(contents: Contents) -> Iterator[tuple[int, _Row, str]]:
    """Each row's text in pieces of whole numbers, with the row and its number."""
    # Where every cell is quoted, a comma within one is a decimal mark.
    is_quoted = len(re.findall(r'\d"[,;\t] ?"', contents.head)) > _LEAST_CHARS / 4
    text, row, number = "", None, -1
    for more in chain(contents.texts(), "\n"):
        text = re.sub(r'"[,;\t] ?"(?=[^\n])', ";", text + more) if is_quoted else text + more
        held = re.search(r'"[,;\t]? ?"?\Z', text[-4:]) if is_quoted else None
        while row or (start := _START.search(text)):
            if row is None:
                assert start
                separator = next((each for each in ";\t|" if each in start[0]), None)
                separator = separator or ("," if "," in start[0] and not re.search(r"\d +[-\d]", start[0]) else " ")
                row, number = _Row(text[: start.start()].rpartition("\n")[2][-_CONTEXT_CHARS:], separator), number + 1
                text = text[start.start() :]
            end = _REST.match(text).end()  # type: ignore[union-attr]
            if end >= len(text) - (len(held[0]) if held else 0):
                piece, _, text = text.rpartition(row.separator)
                yield number, row, piece
                text = text[:_CONTEXT_CHARS]
                break
            yield number, row, text[:end].rstrip(",;| \teEnNaAul")
            text, row = text[end:], None
        else:
            text = text[-_CONTEXT_CHARS:]


def _cells(text: str, separator: str) -> list[str]:
    return text.split() if separator == " " else text.rstrip(" ").split(separator) if text else []


def _rate_hz(contents: Contents, row: _Row) -> float | None:
    """From the row's cell under a name such as `frequency`, or else from the text before or after the samples."""
    for line in contents.head.split("\n")[:100]:
        for separator in ",;\t":
            names, cells = (
                next(csv.reader([each[:_CONTEXT_CHARS]], delimiter=separator), []) for each in (line, row.lead)
            )
            for name, cell in zip(names, cells, strict=False):
                if is_rate_name(name) and (rate_hz := stated_rate_hz(f"fs={cell}")):
                    return rate_hz
    end = next(contents.texts(max(0, contents.size - _CONTEXT_CHARS)))
    return stated_rate_hz(row.lead) or stated_rate_hz(contents.head) or stated_rate_hz(end)
