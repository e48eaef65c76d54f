"""Serve the admin page and its HTTP API until stopped.

It listens on this computer alone. With any other --host it speaks only TLS, and makes its own certificate unless you
give one. While there is no administrator, it prints a one-time link that makes one.
"""

import argparse
import ctypes
import gc
import logging
import os
import time
from dataclasses import replace
from pathlib import Path

from edge_auth.api.accounts import LINK_LIFE_S, Accounts, Link
from edge_auth.cli import output
from edge_auth.cli.parsing import whole
from edge_auth.errors import UsageError
from edge_auth.store.location import store_folder
from edge_auth.web.address import Address
from edge_auth_bridge.errors import needs_extra

EXAMPLE = """
edge-auth serve
edge-auth serve --host 0.0.0.0 --port 8443
edge-auth serve --link
"""
_M_MMAP_THRESHOLD, _M_ARENA_MAX = -3, -8  # of malloc.h


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--host", metavar="ADDRESS", help=f"where to listen; 0.0.0.0 is every network (default: {Address.host})")
    add("--port", type=whole(0, 65_535), help=f"0 takes any that is free (default: {Address.port})")
    add("--name", action="append", help="a further host name or address that browsers use; it may be repeated")
    add("--certificate", type=Path, metavar="FILE", help="your own certificate, with its chain, in PEM")
    add("--key", type=Path, metavar="FILE", help="the key of that certificate")
    add("--link", action="store_true", help="only print a fresh link, which adds an administrator or resets a password")


def run(args: argparse.Namespace) -> int:
    if bool(args.certificate) != bool(args.key):
        raise UsageError("--certificate and --key belong together. Give both, or neither.")
    folder, own = store_folder(args.store), (args.certificate, args.key) if args.key else None
    given = {"host": args.host, "port": args.port, "extra_names": args.name and tuple(args.name)}
    address = Address.last(folder) if args.link else Address(has_own_certificate=bool(own))
    address = replace(address, **{key: value for key, value in given.items() if value is not None})
    if args.link:
        link = _new_link(Link(folder), address)
        output.report(args, {"link": link}, _in_words(link, "To add an administrator, or give one a new password"))
        return 0

    with needs_extra("web"):
        from edge_auth.web.service import WebService

    if zone := Accounts(folder).clock.zone:  # so that the page shows times as the door reads them
        os.environ["TZ"] = zone.key
        time.tzset()
    logging.basicConfig(format="%(message)s", level=logging.ERROR)  # strangers can make the libraries warn at will
    logging.getLogger("edge_auth").setLevel(logging.WARNING)
    needs_link, service = not Accounts(folder).has_administrator(), WebService(folder, address, own)
    url, first = service.address.url, _new_link(service.server.link, service.address) if needs_link else None
    lines = [_in_words(first, "To become the first administrator") if first else f"The admin page is at {url}"]
    if service.fingerprint:
        lines.append(f"Browsers warn of its own certificate. Its SHA-256 fingerprint is:\n\n    {service.fingerprint}")
    output.report_done(args, {"url": url, "link": first, "fingerprint": service.fingerprint}, "\n".join(lines))
    _keep_the_heap_small()
    gc.freeze()  # or every scan of the members would have the collector go through all of the libraries' objects
    service.run()
    return 0


def _keep_the_heap_small() -> None:
    """glibc gives each thread a heap, and each would stay as large as the largest job that the thread has done.

    It also moves ever larger blocks into the heap, where a backup's would leave holes, unless that limit is fixed.
    """
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_ARENA_MAX, 1)
        mallopt(_M_MMAP_THRESHOLD, 2**18)


def _new_link(link: Link, address: Address) -> str:
    return f"{address.url}/setup?code={link.new_code()}"


def _in_words(link: str, purpose: str) -> str:
    return f"{purpose}, open this link. It works once, within {LINK_LIFE_S / 60:.0f} minutes:\n\n    {link}\n"
