"""What the four programs share: errors become a message and an exit code."""

import json
import sys
from collections.abc import Callable
from pathlib import Path

from edge_auth.cli import output
from edge_auth_bridge.errors import EdgeAuthError

# What a shell reports for a program ended by SIGINT or SIGPIPE.
EXIT_INTERRUPTED = 130
EXIT_BROKEN_PIPE = 141


def run(main: Callable[[], int], *, as_json: bool = False) -> int:
    """Call `main` and return its exit code. With `as_json`, a failure is also one object on standard output."""
    output.replace_closed_streams()
    try:
        try:
            return main()
        finally:
            with output.printing():
                sys.stdout.flush()
    except BrokenPipeError:
        output.discard(sys.stdout)
        return EXIT_BROKEN_PIPE
    except EdgeAuthError as error:
        return _report(str(error), error.exit_code, as_json)
    except KeyboardInterrupt:
        return _report("Interrupted.", EXIT_INTERRUPTED, as_json)
    # Left to Python, a crash would exit with 1, which tells the caller that somebody was rejected.
    except MemoryError:
        message = "There is not enough memory. Close other programs, or use a shorter recording."
    except Exception as error:
        message = f"edge-auth has failed: {_where(error)}. This is a bug: please report it with this line."
    return _report(message, EdgeAuthError.exit_code, as_json)


def _where(error: Exception) -> str:
    import traceback

    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__}: {error} ({Path(frame.filename).name}, line {frame.lineno})"


def _report(message: str, exit_code: int, as_json: bool) -> int:
    output.note(message)
    if as_json:
        output.try_print(json.dumps({"error": message, "exit_code": exit_code}), sys.stdout)
    return exit_code
