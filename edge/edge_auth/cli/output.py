"""Results go to standard output; progress and hints go to standard error."""

import argparse
import io
import json
import os
import shutil
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self, TextIO

from edge_auth.errors import OutputError, UsageError
from edge_auth.text import printable

MAX_NAMES_SHOWN = 20

_failed: list[TextIO] = []


def report(args: argparse.Namespace, data: Mapping[str, object], text: str) -> None:
    """Print what a command was run to find out: `data` under --json, else `text`. Raises OutputError if it cannot."""
    with printing():
        print(_chosen(args, data, text))


def report_done(args: argparse.Namespace, data: Mapping[str, object], text: str) -> None:
    """As `report`, for what has happened whether or not it can be printed, so that the exit code stays true to it."""
    _print_somewhere(_chosen(args, data, text))


def report_recovery_key(args: argparse.Namespace, data: Mapping[str, object], text: str) -> None:
    """As `report_done`, for a result with a new `recovery_key`. Raises OutputError if nothing takes it."""
    shown = _chosen(args, data, text)
    if not args.json:
        key_text = (
            f"\nThis is the store's recovery key. It is shown only once:\n\n    {data['recovery_key']}\n\n"
            "Save it in a text file away from this device. You need it to rotate keys, and to set up a new device."
        )
        # On the terminal if there is one, so that it does not end up in a redirected log.
        if sys.stderr.isatty() and not sys.stdout.isatty() and try_print(key_text, sys.stderr):
            _print_somewhere(shown)
            return
        shown += f"\n{key_text}"
    if not _print_somewhere(shown):
        raise OutputError("The recovery key cannot be shown, so nothing was stored. Run this in a terminal.")


def print_csv(args: argparse.Namespace, text: str) -> None:
    """As `report`, for a spreadsheet: UTF-8, whatever the terminal's encoding."""
    if args.json:
        raise UsageError("Give --csv or --json, not both.")
    with printing():
        sys.stdout.flush()
        sys.stdout.buffer.write(text.encode())


def note(text: str) -> None:
    """Tell the user something beside the result."""
    try_print(_safe(text), sys.stderr)


def try_print(text: str, stream: TextIO, end: str = "\n") -> bool:
    """Returns whether the text got out. A stream that fails once is not tried again."""
    if stream in _failed:
        return False
    try:
        print(text, end=end, file=stream, flush=True)
    except OSError:
        discard(stream)
    return stream not in _failed


def discard(stream: TextIO) -> None:
    """Give up on a stream. Python flushes it once more on exit, and would complain and change the exit code."""
    _failed.append(stream)
    with suppress(OSError):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def replace_closed_streams() -> None:
    """Python sets a stream that the caller has closed to None, and `print` then drops its text without a word."""
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:
            setattr(sys, name, Path(os.devnull).open("w"))  # noqa: SIM115
            _failed.append(getattr(sys, name))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name must not fail a command in an ASCII terminal


@contextmanager
def printing() -> Iterator[None]:
    """Turn a failure of standard output into an OutputError. A reader that has left is no error."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        discard(sys.stdout)
        raise OutputError(
            f"Cannot print the result: {error.strerror}. Free some space, or send it elsewhere."
        ) from error


def table(rows: Sequence[Sequence[str]]) -> str:
    """Rows of cells, in aligned columns."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def moment(unix_s: float | None) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(unix_s)) if unix_s else "never"


def count(people: int) -> str:
    return "1 person" if people == 1 else f"{people} people"


def names(people: Sequence[str]) -> str:
    """A list of names that fits a screen."""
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
        try_print(f"\r{line.ljust(len(self._shown))}\r", sys.stderr, end="")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.erase()

    def erase(self) -> None:
        if self._live and self._shown:
            self._rewrite("")
            self._shown = ""


def _chosen(args: argparse.Namespace, data: Mapping[str, object], text: str) -> str:
    return json.dumps(data, default=str) if args.json else _safe(text)


def _print_somewhere(text: str) -> bool:
    return try_print(text, sys.stdout) or try_print(f"Standard output cannot be written.\n{text}", sys.stderr)


def _safe(text: str) -> str:
    return "\n".join(map(printable, text.split("\n")))
