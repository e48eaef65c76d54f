"""Put the public data sets in a folder, from their publishers or from your own copies, and check them.

A set that is there already is only checked. From the publishers it is about 2 GB, nearly all of it PTB-XL. Each set
has its own terms: see the model card.
"""

import argparse
from pathlib import Path

from edge_auth.cli import output
from edge_auth.errors import UsageError
from edge_auth_bridge.errors import needs_extra
from edge_auth_train.run import writing_in

EXAMPLE = """
edge-auth-train fetch --data recordings
edge-auth-train fetch heartprint ecg-id --data recordings --from downloads
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "names", nargs="*", metavar="SET", help="heartprint, ecg-id, cinc2017, ptb-xl, nstdb, ludb (default: all)"
    )
    parser.add_argument("--data", type=Path, required=True, metavar="DIR", help="where to put them")
    parser.add_argument(
        "--from", type=Path, dest="source", metavar="DIR", help="has each as SET.zip, SET.tar.xz or a folder SET"
    )


def run(args: argparse.Namespace) -> int:
    with needs_extra("train"):
        from edge_auth_train.data import fetching

    known = {data_set.name: data_set for data_set in fetching.DATA_SETS}
    if unknown := set(args.names) - set(known):
        raise UsageError(f"There is no data set {min(unknown)!r}. Choose from {', '.join(known)}.")
    with writing_in(args.data, "--data"):
        fetched = {name: fetching.fetch(known[name], args.data, args.source) for name in args.names or known}
    rows = [(name, "fetched and checked" if new else "checked") for name, new in fetched.items()]
    output.report(args, {"fetched": fetched}, output.table(rows))
    return 0
