"""Accept the store and its log as they are now, after you have put back a backup of their folder.

Until then an older store lets nobody in, since people who were deleted, suspended or blocked after the backup are back
in it. This also accepts gaps in the log. It is logged, with your name.
"""

import argparse

from edge_auth.api import EdgeAuth
from edge_auth.cli.output import report_done

EXAMPLE = "edge-auth restore"


def configure(parser: argparse.ArgumentParser) -> None:
    pass


def run(args: argparse.Namespace) -> int:
    accepted = EdgeAuth(args.store).restore()
    lines = [f"Accepted that {what}." for what in accepted]
    advice = "Check `edge-auth list` for anyone who should no longer come in, and for badges that were withdrawn."
    text = "\n".join([*lines, advice]) if accepted else "The store and its log are the latest. Nothing was changed."
    report_done(args, {"restored": accepted}, text)
    return 0
