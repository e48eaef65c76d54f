"""What the four programs share: errors become a message and an exit code, and text is made safe for a terminal."""

import json
import os
import sys
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from edge_auth_bridge.errors import EdgeAuthError, MissingExtraError

# What a shell reports for a program ended by SIGINT or SIGPIPE.
EXIT_INTERRUPTED = 130
EXIT_BROKEN_PIPE = 141

# Controls, invisible formatting such as right-to-left overrides, undecodable bytes and line separators.
_UNSAFE_CATEGORIES = frozenset({"Cc", "Cf", "Cs", "Zl", "Zp"})
# Persian, Indic scripts and emoji are spelled with these two joiners.
_JOINERS = "\u200c\u200d"


def run(main: Callable[[], int], *, as_json: bool = False) -> int:
    """Call `main` and return its exit code. With `as_json`, a failure is also one object on standard output."""
    try:
        try:
            exit_code = main()
        except EdgeAuthError as error:
            exit_code = _report(str(error), error.exit_code, as_json)
        except KeyboardInterrupt:
            exit_code = _report("Interrupted.", EXIT_INTERRUPTED, as_json)
        finally:
            sys.stdout.flush()
    except BrokenPipeError:
        # Python flushes once more on exit, and would complain again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return EXIT_BROKEN_PIPE
    return exit_code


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


def not_a_formula(text: str) -> str:
    """For a CSV cell: a spreadsheet would run text that starts like a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


@contextmanager
def needs_extra(name: str) -> Iterator[None]:
    """Wrap the imports of an optional part, so that a missing library names the command that installs it."""
    try:
        yield
    except ImportError as error:
        raise MissingExtraError(
            f'This needs the "{name}" extra ({error}). In the edge-auth checkout, run: pip install ".[{name}]"'
        ) from error


@contextmanager
def needs_library(name: str) -> Iterator[None]:
    """For a base library that a slim install, as on 32-bit ARM, leaves out."""
    try:
        yield
    except ImportError as error:
        raise MissingExtraError(f"This needs the library {name} ({error}). Run: pip install {name}") from error


def _report(message: str, exit_code: int, as_json: bool) -> int:
    for line in message.split("\n"):
        print(printable(line), file=sys.stderr)
    if as_json:
        print(json.dumps({"error": message, "exit_code": exit_code}))
    return exit_code
