"""Take in an update from `edge-auth-keys rotate`, or a file from `edge-auth site`, wholly or not at all.

An update from this device's own export only brings new keys. One from another device brings its member list, which
takes the place of this one; a suspension or a deletion that you have made here stands.
"""

import argparse
from dataclasses import asdict

from edge_auth.api import EdgeAuth
from edge_auth.cli.output import count, names, report_done
from edge_auth.cli.site import taken_in_words
from edge_auth.results import Taken

EXAMPLE = "edge-auth apply door.rotation"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="the update")


def run(args: argparse.Namespace) -> int:
    applied = EdgeAuth(args.store).apply(args.file)
    if isinstance(applied, Taken):
        report_done(args, asdict(applied), taken_in_words(applied))
        return 0
    lines = [f"New keys for {count(len(applied.rotated) + len(applied.added))}."]
    if applied.added:
        lines.append(f"New on this device: {names(applied.added)}.")
    lines += [f"Moved to model {model}: {names(moved)}." for model, moved in applied.moved.items()]
    if applied.default_model:
        lines.append("That is now the store's default model.")
    if applied.not_rotated:
        lines.append(f"Still under their old keys: {names(applied.not_rotated)}.")
    lines += [f"{name}: {notice}." for name, notice in applied.notices]
    if applied.recovery_key_replaced:
        lines.append("The recovery key is replaced. Make a new export, and destroy the old ones.")
    notices = [{"name": name, "notice": notice.name.lower()} for name, notice in applied.notices]
    report_done(args, asdict(applied) | {"notices": notices}, "\n".join(lines))
    return 0
