"""Play a protocol live through worse sensors and faults: lower rates, fewer bits, clipping, hum, muscle noise, the
sensor's own filter, a wrong rate, spikes and taps.

"fmr" is for a site of all the subjects, and "fmr_first_member" for a store that holds the claimed person alone. No
impostor is a member. The muscle noise is nstdb/ma.hea in the data folder.
"""

import argparse

from edge_auth.cli import output
from edge_auth.errors import UsageError
from edge_auth_train.commands import options
from edge_auth_train.commands.score import rates_table
from edge_auth_train.data import public
from edge_auth_train.evaluation.protocol import read_protocol
from edge_auth_train.evaluation.robustness import faults, measure

EXAMPLE = """
edge-auth-train robustness weeks-15s --data recordings
edge-auth-train robustness weeks-15s --data recordings --only high-pass
"""


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_protocol(parser)
    parser.add_argument("--only", default="", metavar="TEXT", help="only the rows whose name holds this")


def run(args: argparse.Namespace) -> int:
    protocol, bundle = read_protocol(args.protocol, args.data), options.bundle(args)
    chosen = {name: fault for name, fault in faults(public.noise(args.data, "ma")).items() if args.only in name}
    if not chosen:
        raise UsageError(f"No row's name holds {args.only!r}. Leave --only out to see them all.")
    rates = {}
    with output.StatusLine() as status:
        for name, fault in chosen.items():
            status.show(f"Scoring: {name}")
            rates[name] = measure(bundle, protocol, fault)
    output.report(args, rates, rates_table("sensor", rates))
    return 0
