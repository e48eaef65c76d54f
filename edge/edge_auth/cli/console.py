"""What the four programs share: errors become a message and an exit code."""

import json
import os
import sys
from collections.abc import Callable

from edge_auth.text import printable
from edge_auth_bridge.errors import EdgeAuthError

# What a shell reports for a program ended by SIGINT or SIGPIPE.
EXIT_INTERRUPTED = 130
EXIT_BROKEN_PIPE = 141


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


def _report(message: str, exit_code: int, as_json: bool) -> int:
    for line in message.split("\n"):
        print(printable(line), file=sys.stderr)
    if as_json:
        print(json.dumps({"error": message, "exit_code": exit_code}))
    return exit_code
