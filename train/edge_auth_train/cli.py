"""Train, export and evaluate edge-auth models."""

import os
from collections.abc import Sequence

from edge_auth.cli.parsing import Program

COMMANDS = {
    "fetch": "Get the public data sets, and check them",
    "fit": "Train a network",
    "gate": "Train the quality gate",
    "export": "Turn a trained network into an int8 model bundle",
    "score": "Score a protocol through the device's int8 and bit path",
    "robustness": "Tabulate error against sensor quality and faults",
    "visits": "Measure what learned visits gain and risk",
    "tables": "Measure every table of the accuracy page",
    "report": "Measure accuracy and attack the templates, in one HTML page",
    "reproduce": "Train the papers' variants and tabulate them beside the shipped model",
}
EXAMPLE = "edge-auth-train score weeks --data recordings --out scores.csv"


def main(argv: Sequence[str] | None = None) -> int:
    # Matrices here are small, and idle worker threads only take time from the others.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    return Program("edge-auth-train", __doc__, EXAMPLE, "edge_auth_train.commands", COMMANDS).main(argv)
