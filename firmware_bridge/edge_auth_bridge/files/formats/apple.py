"""Apple Watch CSV from the Health app's export, in any language.

The keys are translated, so lines are told by their values. Nothing of the header but the rate is kept.
"""

import re

from edge_auth_bridge.files import limits
from edge_auth_bridge.files.channels import choose_channel
from edge_auth_bridge.files.contents import Contents, Options
from edge_auth_bridge.files.table.rows import Table
from edge_auth_bridge.recording import Recording

_DEVICE = re.compile(r"Watch\d+\W\d|Apple.Watch")
_FIGURE = re.compile(r"^[^\d,\n]+,+(\d{3}(?:[.,]\d+)?)(?![\d.,/-])(.*)", re.MULTILINE)
_HERTZ = re.compile(r"h[ae]?r?t?z|her[ct]|ger[ct]|гц|герц|χερτ|ヘルツ|赫|헤르츠|هرت|הרץ|हर्ट|เฮิร", re.IGNORECASE)
# Every model samples at about 512 Hz.
_USUAL_HZ = (500, 525)
# A spreadsheet takes each decimal comma for a separator, and saves it again as its own, perhaps with quotes.
_UNDO_SPREADSHEET = str.maketrans(";\t", ",,", '" ')


def read(contents: Contents, options: Options) -> Recording | None:
    if not _DEVICE.search(contents.head):
        return None
    found = _FIGURE.findall(_as_exported(contents.head))
    figures = [(float(figure.replace(",", ".")), unit) for figure, unit in found]
    # Height or heart rate may stand in the header too, so a figure needs its unit, or else the usual size.
    rates_hz = {hz for hz, unit in figures if _HERTZ.match(unit) and not re.search(r"\d", unit)}
    rates_hz = rates_hz or {hz for hz, _ in figures if _USUAL_HZ[0] <= hz <= _USUAL_HZ[1]}
    if len(rates_hz) != 1:
        return None
    table = Table(contents, options, tidy=_as_exported, separators=";")
    choose_channel(["lead I"], options.channel)
    samples = limits.collect(rows[:, 0] for rows in table.read(table.columns[:1]))
    return Recording(samples, options.settle_rate(rates_hz.pop()))


def _as_exported(text: str) -> str:
    return re.sub(r"^,+|(?<!,),+$", "", text.translate(_UNDO_SPREADSHEET), flags=re.MULTILINE)
