"""What the lines above a table's rows say: the names of its columns, and the sample rate."""

import csv
import re
from collections.abc import Sequence

from edge_auth_bridge.channels.names import named_signal
from edge_auth_bridge.text.fields import ARROW
from edge_auth_bridge.text.layout import Layout

# A bare `Rate: 104` is more likely the heart's.
_RATE = re.compile(
    r"(?P<other>\b(?:ppg|acc|gyro|imu|eda|gsr|resp|audio)[a-z]*[ _])?"
    r"(?:(?<![a-z])(?:sampl(?:e|ing)[ _-]?(?:rate|freq(?:uency)?)|rate(?=_hz)|(?<!adc )fs|srate|sfreq)"
    r"|abtast(?:rate|frequenz)|de muestreo|échantillonnage"
    r"|^\W{0,4}(?:rate(?=.*hz|\W+(?:100|12[058]|130|[2-9]\d\d|\d{4})\b)|frequency))"
    r"""(?:[ _(\[]{0,2}(?:(?P<named>k?hz)|sps|samples/s(?:ec)?|is)[)\]]?)?[ \t:=,;"']{1,8}"""
    r"(?P<whole>\d{1,6})(?:(?P<mark>[.,' ])(?P<fraction>(?<![' ])\d+|\d{3}\b)(?:[.,](?P<rest>\d+))?)?"
    r"(?P<exponent>e\+?\d\d?)? ?(?P<unit>khz|m?[sv]\b|bpm|(?:hz )?\(?(?:low|high|band|notch|cut|mains))?",
    re.IGNORECASE | re.MULTILINE,
)
_UNIT = re.compile(
    r"[\[(']?(?:[\d.]+ )?(?:[mnuµμ]?[sv]|m?sec(?:onds)?|no_units|counts|adc|[hms:.]{4,}|units?|-|)[\])']?",
    re.IGNORECASE,
)
_NUMBER = re.compile(r"[-+]?[\d.,:]+")
# As BioSPPy and its kin write it.
_LABELS = re.compile(r"^\W*(?:labels|columns) ?:=? *", re.IGNORECASE)


def stated_rate_hz(header: str) -> float | None:
    """The rate in a line such as `Sample rate: 250 Hz` or `# fs=360`. Of several, that of the ECG, or else none."""
    found = [(_hertz(rate), line) for line in header.split("\n") for rate in _RATE.finditer(line) if not rate["other"]]
    rates_hz = {hz for hz, line in found if hz and re.search("e[ck]g", line, re.I)} or {hz for hz, _ in found if hz}
    return rates_hz.pop() if len(rates_hz) == 1 else None


def find_names(preamble: Sequence[str], layout: Layout) -> list[str]:
    """The last row of words above the numbers, with the units where they have a row of their own."""
    width, last = len(layout.fields), layout.numeric[-1]
    gaps = {each.gap for each in layout.fields[:-1]} - {ARROW, ""}
    units: list[str] = []
    for line in reversed(preamble):
        cells = _split_names(_LABELS.sub("", line), gaps, layout.separators)
        if layout.packet and len(cells) >= width + layout.packet[1] - 1:
            at, size = layout.packet
            cells[at : at + size] = [cells[at].rstrip("0123456789_ ")]
        if len(cells) == width - 1 and line.startswith('"') and layout.fields[0].value.startswith('"'):
            # R numbers the rows in quotes, and gives that column no name.
            cells.insert(0, "row")
        spaces_in_names = gaps == {" "} and len(cells) > width
        if len(cells) <= last or spaces_in_names or not any(cells):
            continue
        if any(_NUMBER.fullmatch(cells[at]) for at in layout.numeric):
            continue
        # Above a single column, `Start time: 10:00` or `Leads off!` is no name.
        if width == 1 and named_signal(cells[:1]) is None and re.search(r"(?i)time|lead|contact|[:=!]", cells[0]):
            continue
        if units or not all(_UNIT.fullmatch(cell) for cell in cells):
            units += [""] * len(cells)
            return [f"{name} ({unit})" if unit else name for name, unit in zip(cells, units, strict=False)]
        units = cells
    return units


def names_channels(top: Sequence[str], layout: Layout) -> bool:
    """Whether what looks like a packet has names that differ in more than a number, as `filtered,raw` do."""
    assert layout.packet
    at, size = layout.packet
    rows = (re.split(f"[{layout.separators}]", line) for line in top[:100] if re.match(r"\W*[^\W\d]", line))
    packets = (cells[at : at + size] for cells in rows if len(cells) == len(layout.fields) + size - 1)
    stems = ({re.sub(r"[\W\d]", "", cell) for cell in cells} for cells in packets)
    return any(len(each) == size and "" not in each for each in stems) and not any(layout.names)


def has_too_few_names(preamble: Sequence[str], layout: Layout) -> bool:
    """As `time,ecg` has above `4,512,25`, where a decimal comma has made a third column."""
    names = preamble[-1].rstrip(", ").split(",") if preamble else []
    is_bare = not any(layout.names) and {each.gap for each in layout.fields[:-1]} == {","}
    return is_bare and 1 < len(names) < len(layout.fields) and named_signal(names[1:]) is not None


def is_heading(line: str) -> bool:
    """Whether this line of a header, if it comes again, may begin another recording. A sketch's messages do not."""
    names = re.split(r"[,;\t|]", line)
    return bool(stated_rate_hz(line)) or (named_signal(names) is not None and not re.search(r"[:=] ?\d", line))


def _split_names(line: str, gaps: set[str], separators: str) -> list[str]:
    line = line.lstrip("#% ").rstrip(" ")[:10_000]
    gap = min(gaps - {" "} or gaps or {separators[0]})
    for other in gaps - {gap}:
        line = line.replace(other, gap)
    return [cell.strip(" '\"") for cell in next(csv.reader([line], delimiter=gap, skipinitialspace=True), [])]


def _hertz(rate: re.Match[str]) -> float | None:
    unit = (rate["unit"] or rate["named"] or "hz").lower()
    whole, fraction = rate["whole"], rate["fraction"] or "0"
    # No ECG is sampled at 1.000 Hz, nor at 511,422.
    if len(fraction) == 3 and len(whole) < 3 and unit == "hz" and not rate["exponent"]:
        whole, fraction = whole + fraction, rate["rest"] or "0"
    elif rate["mark"] in ("'", " "):
        fraction = "0"
    return float(f"{whole}.{fraction}{rate['exponent'] or ''}") * {"hz": 1, "khz": 1000}.get(unit, 0) or None
