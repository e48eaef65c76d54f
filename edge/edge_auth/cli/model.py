"""Show or choose the store's default model, with which people are enrolled.

Those who have another model move to it by themselves, at strong matches, or all at once by a rotation.
"""

import argparse

from edge_auth.api import EdgeAuth
from edge_auth.cli.output import report, report_done

EXAMPLE = """
edge-auth model
edge-auth model mine.bundle
edge-auth model --shipped
"""


def configure(parser: argparse.ArgumentParser) -> None:
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("bundle", nargs="?", metavar="BUNDLE", help="make this the default")
    choice.add_argument("--shipped", action="store_true", help="follow the model that each release ships")


def run(args: argparse.Namespace) -> int:
    auth, chosen = EdgeAuth(args.store), args.bundle or args.shipped
    if chosen:
        auth.set_default_model(args.bundle)
    model = auth.default_model()
    (report_done if chosen else report)(args, {"model": model}, f"The default model is {model}.")
    return 0
