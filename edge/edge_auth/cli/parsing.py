"""argparse as all the programs use it: a table of commands, examples in the help, and plain usage errors."""

import argparse
import shutil
import sys
import textwrap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import Any, NoReturn

from edge_auth.cli import console
from edge_auth_bridge.errors import ArgumentError

Run = Callable[[argparse.Namespace], int]


class Parser(argparse.ArgumentParser):
    """`complete` runs just before parsing, so that of many commands only the chosen one is imported."""

    def __init__(self, complete: Callable[["Parser"], None] | None = None, **settings: Any) -> None:
        # An abbreviation that works today would break a script as soon as a release adds an option.
        super().__init__(**settings, formatter_class=argparse.RawDescriptionHelpFormatter, allow_abbrev=False)
        self._complete = complete

    def describe(self, description: str | None, example: str) -> None:
        # argparse either wraps all of the help or none of it, and examples must keep their lines.
        width = max(40, shutil.get_terminal_size().columns - 2)
        paragraphs = (description or "").strip().split("\n\n")
        self.description = "\n\n".join(textwrap.fill(each, width, break_on_hyphens=False) for each in paragraphs)
        self.epilog = f"example:\n{textwrap.indent(example.strip(), '  ')}"

    def add_json(self, default: object = False) -> None:
        self.add_argument("--json", action="store_true", default=default, help="print one JSON object, also for errors")

    def add_version(self, show: Run) -> None:
        self.add_argument("--version", action="store_const", const=show, dest="run", help="show the version")

    def main(self, argv: Sequence[str] | None) -> int:
        """Parse, call the `run` that the arguments select, and return the exit code."""
        words = sys.argv[1:] if argv is None else argv

        def parse_and_run() -> int:
            args = self.parse_args(words)
            if args.run is None:
                self.error("a command is needed")
            return int(args.run(args))

        return console.run(parse_and_run, as_json="--json" in words)

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        if complete := self._complete:
            self._complete = None
            complete(self)
        return super().parse_known_args(args, namespace)

    def error(self, message: str) -> NoReturn:
        raise ArgumentError(f"{self.prog}: {message}. See `{self.prog} --help`.")


def whole(lowest: int, highest: int | None = None) -> Callable[[str], int]:
    """An argparse type."""

    def parse(text: str) -> int:
        if not text.isdecimal() or int(text) < lowest or (highest is not None and int(text) > highest):
            end = "up" if highest is None else f"to {highest}"
            raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from {lowest} {end}")
        return int(text)

    return parse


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
        """Run the command that `argv`, by default the program's arguments, selects. Returns the exit code."""
        words = sys.argv[1:] if argv is None else argv
        return self.parser(words[0] if words else None).main(words)

    def parser(self, first_word: str | None = None) -> Parser:
        """If `first_word` is a command, the parser knows only that one, which saves milliseconds of every `verify`."""
        parser = Parser(prog=self.name)
        parser.describe(self.description, self.example)
        parser.add_version(_show_version)
        parser.add_json()
        for add in self.shared_options:
            add(parser, None)
        commands = parser.add_subparsers(title="commands", metavar="COMMAND")
        for name, summary in self.commands.items():
            if name == first_word or first_word not in self.commands:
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
