"""A whole recording in one row, in one cell as Withings exports it, or in one JSON list. A file may hold several."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, product

from edge_auth_bridge.channels.names import is_rate_name, named_signal
from edge_auth_bridge.files import limits
from edge_auth_bridge.files.channels import choose_channel
from edge_auth_bridge.files.contents import Contents, Options
from edge_auth_bridge.files.table.header import stated_rate_hz
from edge_auth_bridge.recording import Recording
from edge_auth_bridge.text.numbers import decimal_mark, parse_numbers

_LEAST_CHARS = 400
_CONTEXT_CHARS = 2000
# Those of numbers, and of `nan`, `null` and `None`.
_LETTERS = r"-+\d. eEnNaAulo!"
_START = re.compile(rf"(?<![\w.])[-+]?\d[{_LETTERS},;|\t]{{{_LEAST_CHARS}}}")
# Many rows that are shorter than this are the packets of one recording, and are read as a table.
_LEAST_SAMPLES, _MANY_ROWS = 1500, 8
_MAX_ROWS = 10_000


@dataclass
class _Row:
    """A run of numbers, and what stands before and after it in its line."""

    lead: str
    separator: str
    trail: str = ""

    @property
    def name(self) -> str:
        words = re.findall(r"[^\W\d][\w ()-]*", self.lead)
        return words[-1] if words else ""


def read(contents: Contents, options: Options) -> Recording | None:
    if max(map(len, contents.head.split("\n"))) < _LEAST_CHARS and not _is_indented_json(contents):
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
    first = next(filter(None, parts))
    mark = decimal_mark("\n".join(first))
    return Recording(limits.collect(parse_numbers(cells, mark) for cells in chain([first], parts)), rate_hz)


def _pieces(contents: Contents) -> Iterator[tuple[int, _Row, str]]:
    """Each row's text in pieces of whole numbers, with the row and its number."""
    # Where every cell is quoted, a comma within one is a decimal mark.
    is_quoted = len(re.findall(r'\d"[,;\t] ?"', contents.head)) > _LEAST_CHARS / 4
    is_indented = _is_indented_json(contents)
    text, row, number = "", None, -1
    for more in chain(contents.texts(), "$"):
        text += more.replace("\n", "").replace(" ", "") if is_indented else more
        text = re.sub(r'"[,;\t] ?"(?=.)', ";", text) if is_quoted else text
        while True:
            if row is None:
                if not (start := _START.search(text)):
                    text = text[-_CONTEXT_CHARS:]
                    break
                separator, skipped = _separator(start[0])
                lead, text = text[: start.start() + skipped], text[start.start() + skipped :]
                row, number = _Row(lead.rpartition("\n")[2][-_CONTEXT_CHARS:], separator), number + 1
            stop = re.search(f"[^{_LETTERS}{row.separator}{',' * (row.separator != ',')}]", text)
            # What follows in the line may still be to come.
            if not stop or (len(text) - stop.start() < _LEAST_CHARS and more != "$"):
                cut = max(0, text.rfind(row.separator, 0, stop.start() if stop else None))
                yield number, row, text[:cut]
                text = text[cut + bool(cut) :][:_CONTEXT_CHARS]
                break
            piece = text[: stop.start()].rstrip(f"{row.separator}, eEnNaAulo")
            row.trail, text = text[len(piece) :][:_LEAST_CHARS].partition("\n")[0].rstrip("$"), text[stop.start() :]
            yield number, row, piece
            row = None


def _is_indented_json(contents: Contents) -> bool:
    return bool(re.search(r"\[\n(?: *-?[\d.e+-]+,\n){20}", contents.head))


def _separator(start: str) -> tuple[str, int]:
    """That of a run of numbers, and the length of any cells before it that another one parts."""
    spaces = len(re.findall(r"\d +[-\d]", start))
    counts = {each: start.count(each) for each in ";\t|"} | {" ": spaces, ",": start.count(",") / 2}
    separator = max(counts, key=counts.__getitem__)
    return separator, 1 + max(start[: _LEAST_CHARS // 2].rfind(each) for each in ";\t|" if each != separator)


def _cells(text: str, separator: str) -> list[str]:
    return text.split() if separator == " " else text.split(separator) if text else []


def _rate_hz(contents: Contents, row: _Row) -> float | None:
    """From the row's cell under a name such as `frequency`, or else from the text before or after the samples."""
    for line, separator in product(contents.head.split("\n")[:100], ",;\t"):
        names, cells = (
            next(csv.reader([each[:_CONTEXT_CHARS]], delimiter=separator), [])
            for each in (line, f"{row.lead[-_LEAST_CHARS:]}0{row.trail}")
        )
        if len(names) == len(cells) and (named := [at for at, name in enumerate(names) if is_rate_name(name)]):
            return stated_rate_hz(f"fs={cells[named[0]]}")
    end = next(contents.texts(max(0, contents.size - _CONTEXT_CHARS)))
    return stated_rate_hz(row.lead) or stated_rate_hz(contents.head) or stated_rate_hz(end)
