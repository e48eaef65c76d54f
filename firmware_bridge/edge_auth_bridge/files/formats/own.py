"""What `edge-auth record` writes: a short header, then one sample a line, with `nan` where there was no contact."""

import re
from collections.abc import Iterator
from itertools import chain

import numpy as np

from edge_auth_bridge.errors import FileError
from edge_auth_bridge.files import limits
from edge_auth_bridge.files.channels import choose_channel
from edge_auth_bridge.files.contents import Contents, Options
from edge_auth_bridge.recording import Recording
from edge_auth_bridge.text.numbers import without_absurd

VERSION = 1

_RATE_PREFIX = "# sample rate (Hz): "


def read(contents: Contents, options: Options) -> Recording | None:
    if not (version := re.search(r"# edge-auth recording version (\d{1,9})", contents.head)):
        return None
    if int(version[1]) > VERSION:
        raise FileError("a later release of edge-auth wrote it. Upgrade to read it.")
    blocks = contents.blocks()
    try:
        _, rate_line, _, first = f"{next(blocks)}\n".split("\n", 3)
        rate_hz = float(rate_line.removeprefix(_RATE_PREFIX))
        samples = limits.collect(without_absurd(np.array(block.split(), float)) for block in chain([first], blocks))
    except ValueError:
        # An editor or a spreadsheet has changed it, and it is still a table with a rate above it.
        return None
    choose_channel(["ecg"], options.channel)
    return Recording(samples, options.settle_rate(rate_hz))


def to_lines(recording: Recording) -> Iterator[str]:
    yield f"# edge-auth recording version {VERSION}\n{_RATE_PREFIX}{recording.rate_hz:.9g}\necg\n"
    for value in recording.samples:
        yield f"{value:.9g}\n"
