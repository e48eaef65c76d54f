"""BioSPPy's simple text format: `# Key:= value` lines above the samples."""

import re

from edge_auth_bridge.files.contents import Contents, Options
from edge_auth_bridge.files.formats.delimited import stated_rate_hz
from edge_auth_bridge.files.table.columns import read_table
from edge_auth_bridge.files.table.rows import Table
from edge_auth_bridge.recording import Recording


def read(contents: Contents, options: Options) -> Recording | None:
    if "# Simple Text Format" not in contents.head:
        return None
    labels = re.search(r"# Labels:= *(.*)", contents.head)
    table = Table(contents.text, names=re.split(r"[\t,;]", labels[1]) if labels else [""])
    return read_table(table, options, stated_rate_hz(table.preamble))
