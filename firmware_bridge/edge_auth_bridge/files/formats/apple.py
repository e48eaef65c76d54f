"""Apple Watch CSV from the Health app's export, in any language.

The keys are translated, so lines are told by their values. Nothing of the header but the rate is kept.
"""

import re

from edge_auth_bridge.files.contents import Contents, Options
from edge_auth_bridge.files.table.columns import read_table
from edge_auth_bridge.files.table.layout import NO_SEPARATOR
from edge_auth_bridge.files.table.numbers import TYPOGRAPHY
from edge_auth_bridge.files.table.rows import Table
from edge_auth_bridge.recording import Recording

_HEADER_CHARS = 1000
_DEVICE = re.compile(r"Watch\d+\W\d|Apple.Watch")
_RATE = re.compile(r"^[^\d,\n]+,(\d{3}(?:[.,]\d+)?)(?![\d.,/-])", re.MULTILINE)
# A spreadsheet takes each decimal comma for a separator, and saves it again as its own, perhaps with quotes.
_UNDO_SPREADSHEET = str.maketrans(";\t", ",,", '" ')


def read(contents: Contents, options: Options) -> Recording | None:
    if not _DEVICE.search(contents.head) or not (rate := _RATE.search(_as_exported(contents.head))):
        return None
    table = Table(_as_exported(contents.text), names=["lead I"], separator=NO_SEPARATOR)
    return read_table(table, options, float(rate[1].replace(",", ".")))


def _as_exported(text: str) -> str:
    # Apart from the header the text is ASCII, which translates many times faster.
    parts = (text[:_HEADER_CHARS], text[_HEADER_CHARS:])
    plain = "".join(part.translate(TYPOGRAPHY | _UNDO_SPREADSHEET) for part in parts)
    return re.sub(r"(?<!,),+$", "", plain, flags=re.MULTILINE)
