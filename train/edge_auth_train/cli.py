"""Train, export and evaluate edge-auth models."""

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module

from edge_auth.cli import parsing

COMMANDS = {
    "fit": "Train a network",
    "export": "Turn a trained network into an int8 model bundle",
    "score": "Score a protocol through the device's int8 and bit path",
    "robustness": "Tabulate error against sensor quality",
    "visits": "Measure what learned visits gain and risk",
    "report": "Measure accuracy and attack the templates, in one HTML page",
    "reproduce": "Train the papers' variants and tabulate them beside the shipped model",
}
EXAMPLE = "edge-auth-train score weeks.csv --data recordings --out scores.csv"


def main(argv: Sequence[str] | None = None) -> int:
    return parsing.run_program(build_parser, sys.argv[1:] if argv is None else argv)


def build_parser(argv: Sequence[str]) -> argparse.ArgumentParser:
    parser, commands = parsing.new_program("edge-auth-train", __doc__, EXAMPLE)
    for name, summary in COMMANDS.items():
        module = import_module(f"edge_auth_train.commands.{name}")
        command = commands.add_parser(name, help=summary)
        module.configure(command)
        parsing.describe(command, module.__doc__, module.EXAMPLE, module.run)
    return parser
