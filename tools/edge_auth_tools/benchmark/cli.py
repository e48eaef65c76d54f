"""Measure speed and memory, each against a peer or a tenth of the size in the same run.

A ratio is edge-auth over what it is set against, so lower is better, and a target is the most that it may be. `report`
takes far longer than all the other rows, which take about ten minutes. The exit code is 0 whether or not the targets
are met, and 2 if a timed command failed.
"""

import argparse
import platform
import tempfile
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from edge_auth.cli import output
from edge_auth.cli.parsing import Parser
from edge_auth.model.bundle import default_bundle
from edge_auth_bridge.errors import MissingExtraError
from edge_auth_tools.benchmark.errors import CommandFailedError, NoDataError
from edge_auth_tools.benchmark.findings import HEADINGS, Finding
from edge_auth_tools.benchmark.rows import commands, door, evaluation, inputs, recognition, site, web
from edge_auth_tools.benchmark.workbench import Workbench

ROWS: dict[str, Callable[[Workbench], Iterable[Finding]]] = {
    "cold": recognition.cold,
    "warm": recognition.warm,
    "identify": recognition.identify,
    "score": evaluation.score,
    "door": door.door,
    "people": commands.people,
    "decoders": inputs.decoders,
    "readers": inputs.readers,
    "doctor": commands.doctor,
    "enroll": commands.enroll,
    "log": commands.log,
    "rotate": commands.rotate,
    "keeper": commands.keeper,
    "web": web.web,
    "site": site.site,
    "site-growth": site.site_growth,
    "report": evaluation.report,
}
EXAMPLE = """
python -m edge_auth_tools.benchmark --protocol weeks.csv --data recordings
python -m edge_auth_tools.benchmark cold warm --json
"""


def main(argv: Sequence[str] | None = None) -> int:
    return _parser().main(argv)


def _parser() -> Parser:
    parser = Parser(prog="python -m edge_auth_tools.benchmark")
    parser.describe(__doc__, EXAMPLE)
    parser.add_argument("rows", nargs="*", type=_row, metavar="ROW", help=f"any of {', '.join(ROWS)} (default: all)")
    parser.add_argument("--protocol", type=Path, metavar="PROTOCOL.csv", help="for the rows score and report")
    parser.add_argument("--data", type=Path, metavar="DIR", help="the folder that the protocol's paths start from")
    parser.add_json()
    parser.set_defaults(run=_run)
    return parser


def _row(name: str) -> str:
    if name not in ROWS:
        raise argparse.ArgumentTypeError(f"{name!r} is none of {', '.join(ROWS)}")
    return name


def _run(args: argparse.Namespace) -> int:
    findings: list[Finding] = []
    skipped: dict[str, str] = {}
    failed: dict[str, str] = {}
    with tempfile.TemporaryDirectory(prefix="edge-auth-benchmark-") as folder, output.StatusLine() as status:
        bench = Workbench(Path(folder), args.protocol, args.data)
        bench.take_over_environment()
        for name in args.rows or ROWS:
            status.show(f"Measuring {name}.")
            try:
                findings += ROWS[name](bench)
            except (MissingExtraError, NoDataError) as error:
                skipped[name] = str(error)
            except CommandFailedError as error:
                failed[name] = str(error)
    setting = f"Model {default_bundle().id}, Python {platform.python_version()}, {platform.machine()}."
    table = [output.table([HEADINGS, *(finding.cells() for finding in findings)])] if findings else []
    lines = [setting, *table, *(f"Skipped {name}: {reason}" for name, reason in skipped.items())]
    lines += [f"Failed {name}: {reason}" for name, reason in failed.items()]
    data = {"setting": setting, "findings": [each.to_dict() for each in findings], "skipped": skipped, "failed": failed}
    output.report(args, data, "\n".join(lines))
    return CommandFailedError.exit_code if failed else 0
