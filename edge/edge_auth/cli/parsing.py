"""A program that is a table of commands, as edge-auth, edge-auth-keys and edge-auth-train are."""

import argparse
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from importlib import import_module

from edge_auth_bridge.arguments import Parser

# Adds an option that may stand before or after the command's name, with the given default.
SharedOption = Callable[[Parser, object], None]


@dataclass(frozen=True)
class Program:
    """`commands` has a summary for each module of `package` with a docstring, EXAMPLE, configure(parser), run(args)."""

    name: str
    description: str | None
    example: str
    package: str
    commands: Mapping[str, str]
    shared_options: Sequence[SharedOption] = ()

    def main(self, argv: Sequence[str] | None = None) -> int:
        return self.parser().main(argv)

    def parser(self) -> Parser:
        parser = Parser(prog=self.name)
        parser.describe(self.description, self.example)
        parser.add_version(_show_version)
        parser.add_json()
        for add in self.shared_options:
            add(parser, None)
        commands = parser.add_subparsers(title="commands", metavar="COMMAND")
        for name, summary in self.commands.items():
            commands.add_parser(name, help=summary, complete=partial(self._load, name))
        return parser

    def _load(self, name: str, command: Parser) -> None:
        module = import_module(f"{self.package}.{name}")
        command.describe(module.__doc__, module.EXAMPLE)
        command.set_defaults(run=module.run)
        module.configure(command)
        for add in (*self.shared_options, Parser.add_json):
            add(command, argparse.SUPPRESS)


def _show_version(args: argparse.Namespace) -> int:
    from importlib.metadata import version

    from edge_auth.cli.output import report
    from edge_auth.model.bundle import default_bundle

    release, model = version("edge-auth"), default_bundle().id
    report(args, {"version": release, "model": model}, f"edge-auth {release}, model {model}")
    return 0
