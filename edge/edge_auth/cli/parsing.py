"""argparse as edge-auth and edge-auth-keys use it: examples in the help, and usage errors like any other error."""

import argparse
import shutil
import textwrap
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from edge_auth.errors import UsageError
from edge_auth_bridge import console

Run = Callable[[argparse.Namespace], int]


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        # An abbreviation that works today would break a script as soon as a release adds an option.
        super().__init__(**settings, formatter_class=argparse.RawDescriptionHelpFormatter, allow_abbrev=False)

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{self.prog}: {message}. See `{self.prog} --help`.")


def new_program(name: str, description: str | None, example: str) -> tuple[argparse.ArgumentParser, Any]:
    """The parser, and what its subcommands are added to."""
    parser = _Parser(prog=name, description=_reflow(description), epilog=_epilog(example))
    parser.add_argument("--version", action="store_const", const=_print_version, dest="run", help="show the version")
    add_json(parser, default=False)
    return parser, parser.add_subparsers(title="commands", metavar="COMMAND")


def describe(command: argparse.ArgumentParser, description: str | None, example: str, run: Run) -> None:
    command.description, command.epilog = _reflow(description), _epilog(example)
    command.set_defaults(run=run)
    add_json(command, default=argparse.SUPPRESS)


def add_json(parser: argparse.ArgumentParser, default: object) -> None:
    parser.add_argument("--json", action="store_true", default=default, help="print one JSON object, also for errors")


def run_program(build: Callable[[Sequence[str]], argparse.ArgumentParser], argv: Sequence[str]) -> int:
    def main() -> int:
        parser = build(argv)
        args = parser.parse_args(argv)
        if args.run is None:
            parser.error("a command is needed")
        return int(args.run(args))

    return console.run(main, as_json="--json" in argv)


def _reflow(description: str | None) -> str:
    """argparse either wraps all of the help or none of it, and examples must keep their lines."""
    width = max(40, shutil.get_terminal_size().columns - 2)
    paragraphs = (description or "").strip().split("\n\n")
    return "\n\n".join(textwrap.fill(paragraph, width, break_on_hyphens=False) for paragraph in paragraphs)


def _epilog(example: str) -> str:
    return f"example:\n{textwrap.indent(example.strip(), '  ')}"


def _print_version(args: argparse.Namespace) -> int:
    from importlib.metadata import version

    from edge_auth.cli.output import report
    from edge_auth.model.bundle import default_bundle

    release, model = version("edge-auth"), default_bundle().id
    report(args, {"version": release, "model": model}, f"edge-auth {release}, model {model}")
    return 0
