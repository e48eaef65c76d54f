"""Results go to standard output; progress and hints go to standard error."""

import argparse
import json
import shutil
import sys
from collections.abc import Mapping, Sequence
from typing import Self

from edge_auth.text import printable

MAX_NAMES_SHOWN = 20


def report(args: argparse.Namespace, data: Mapping[str, object], text: str) -> None:
    print(json.dumps(data, default=str) if args.json else _safe(text))


def note(text: str) -> None:
    print(_safe(text), file=sys.stderr, flush=True)


def show_recovery_key(args: argparse.Namespace, key: str | None) -> None:
    """On the terminal if there is one, so that it does not end up in a redirected log. JSON has it already."""
    if key and not args.json:
        stream = sys.stderr if sys.stderr.isatty() and not sys.stdout.isatty() else sys.stdout
        print(
            f"\nThis is the store's recovery key. It is shown only once:\n\n    {key}\n\n"
            "Save it in a text file away from this device. You need it to rotate keys, and to set up a new device.",
            file=stream,
        )


def table(rows: Sequence[Sequence[str]]) -> str:
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def count(people: int) -> str:
    return "1 person" if people == 1 else f"{people} people"


def names(people: Sequence[str]) -> str:
    more = len(people) - MAX_NAMES_SHOWN
    return ", ".join(people[:MAX_NAMES_SHOWN]) + (f" and {more} more (--json names them all)" if more > 0 else "")


class StatusLine:
    """On a terminal, one line that is rewritten and finally erased. In a pipe, a line each time the gist changes."""

    def __init__(self) -> None:
        self._live = sys.stderr.isatty()
        self._shown = ""

    def show(self, text: str, gist: str | None = None) -> None:
        line = printable(text)[: shutil.get_terminal_size().columns - 1] if self._live else gist or text
        if line != self._shown:
            if self._live:
                self._rewrite(line)
            else:
                note(line)
            self._shown = line

    def _rewrite(self, line: str) -> None:
        print(f"\r{line.ljust(len(self._shown))}\r", end="", file=sys.stderr, flush=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._live and self._shown:
            self._rewrite("")


def _safe(text: str) -> str:
    return "\n".join(map(printable, text.split("\n")))
