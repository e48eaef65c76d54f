"""Measure the tables of docs/accuracy.md and of the model card on the public protocols, and print them as Markdown.

All of them take about ten minutes.
"""

import argparse

from edge_auth.cli import output
from edge_auth.errors import UsageError
from edge_auth_bridge.errors import needs_extra
from edge_auth_train.commands import options

EXAMPLE = """
edge-auth-train tables --data recordings
edge-auth-train tables attempts gate --data recordings --model mine.bundle
"""


def configure(parser: argparse.ArgumentParser) -> None:
    names = "attempts, distances, bits, groups, learning, pin, days, faults, gate, guards"
    parser.add_argument("names", nargs="*", metavar="TABLE", help=f"{names} (default: all)")
    options.add_data(parser)
    options.add_model(parser)


def run(args: argparse.Namespace) -> int:
    with needs_extra("train"):
        from edge_auth_train.evaluation.manual import TABLES, Manual
        from edge_auth_train.tables import markdown

    if unknown := set(args.names) - set(TABLES):
        raise UsageError(f"There is no table {min(unknown)!r}. Choose from {', '.join(TABLES)}.")
    manual, tables = Manual(options.bundle(args), args.data), {}
    with output.StatusLine() as status:
        for name in args.names or TABLES:
            status.show(f"Measuring: {name}")
            tables[name] = getattr(manual, name)()
    output.report(args, tables, "\n\n".join(f"## {name}\n\n{markdown(table)}" for name, table in tables.items()))
    return 0
