"""What `edge-auth record` writes: a short header, then one sample a line, with `nan` where there was no contact."""

import re
from collections.abc import Iterator

from edge_auth_bridge.errors import FileError
from edge_auth_bridge.files.contents import Contents, Options
from edge_auth_bridge.files.formats import delimited
from edge_auth_bridge.recording import Recording

VERSION = 1


def read(contents: Contents, options: Options) -> Recording | None:
    if not (version := re.search(r"# edge-auth recording version (\d{1,9})", contents.head)):
        return None
    if int(version[1]) > VERSION:
        raise FileError("a later release of edge-auth wrote it. Upgrade to read it.")
    return delimited.read(contents, options)


def to_lines(recording: Recording) -> Iterator[str]:
    yield f"# edge-auth recording version {VERSION}\n# sample rate (Hz): {recording.rate_hz:.9g}\necg\n"
    for value in recording.samples:
        yield f"{value:.9g}\n"
