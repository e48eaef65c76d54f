"""Any other table: CSV and its kin, Polar logs, a bare column of numbers or one long row."""

import re

from edge_auth_bridge.files.contents import Contents, Options
from edge_auth_bridge.files.table.columns import read_table
from edge_auth_bridge.files.table.layout import labels_to_header, stand_up_long_row
from edge_auth_bridge.files.table.rows import Table
from edge_auth_bridge.recording import Recording

_RATE = re.compile(
    r"\b(?:sampl(?:e|ing)[ _-]?(?:rate|freq(?:uency)?)|rate(?=_hz)|^rate|fs)(?:[ _(\[]{1,2}hz[)\]]?)?"
    r'[ \t:=,;"]{1,6}(\d{1,6})(?:[.,](\d+))? ?(khz)?',
    re.IGNORECASE | re.MULTILINE,
)


def read(contents: Contents, options: Options) -> Recording:
    table = Table(labels_to_header(stand_up_long_row(contents.text)))
    return read_table(table, options, stated_rate_hz(table.preamble))


def stated_rate_hz(header: str) -> float | None:
    """The rate in a line such as `Sample rate: 250 Hz` or `# fs=360`."""
    if not (rate := _RATE.search(header)):
        return None
    return float(f"{rate[1]}.{rate[2] or 0}") * (1000 if rate[3] else 1)
