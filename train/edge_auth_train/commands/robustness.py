"""Score a protocol again through worse and worse sensors: lower rates, fewer bits, clipping, hum and muscle noise.

Enrolment and probes both go through the worse sensor. The muscle noise is nstdb/ma.hea in the data folder.
"""

import argparse

from edge_auth.cli import output
from edge_auth_bridge.files import read_recording
from edge_auth_train.commands import options
from edge_auth_train.commands.score import rates_table
from edge_auth_train.evaluation.poor_sensors import poor_sensors
from edge_auth_train.evaluation.protocol import read_protocol
from edge_auth_train.evaluation.scoring import score

EXAMPLE = "edge-auth-train robustness weeks.csv --data recordings"


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_protocol(parser)


def run(args: argparse.Namespace) -> int:
    protocol, bundle = read_protocol(args.protocol, args.data), options.bundle(args)
    rates = {}
    with output.StatusLine() as status:
        for name, sensor in poor_sensors(read_recording(args.data / "nstdb" / "ma.hea")).items():
            status.show(f"Scoring: {name}")
            rates[name] = score(bundle, protocol.through(sensor)).rates(protocol.mated)
    output.report(args, rates, rates_table("sensor", rates))
    return 0
