"""Any other table: CSV and its kin, a serial monitor's log, Polar logs, BioSPPy's text, or a bare column of numbers."""

from edge_auth_bridge.files.contents import Contents, Options
from edge_auth_bridge.files.table.columns import read_columns
from edge_auth_bridge.files.table.header import stated_rate_hz
from edge_auth_bridge.files.table.rows import Table
from edge_auth_bridge.files.table.sparkfun import read_paced
from edge_auth_bridge.recording import Recording


def read(contents: Contents, options: Options) -> Recording:
    table = Table(contents, options)
    return read_paced(table, options) or read_columns(
        table.columns, table.read, options, stated_rate_hz(table.preamble)
    )
