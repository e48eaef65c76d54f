"""Whether a comma separates two columns or stands within a number, judged on a run of successive lines."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from edge_auth_bridge.recording import Floats
from edge_auth_bridge.text.numbers import parse_numbers

_MOST_LINES, _MOST_COMMAS = 4000, 16
# The whole part may have points between its thousands, and no others.
_PAIR = r"(?:[^,\n]*[;\t| :=])?(-?(?:[1-9]\d{0,2}(?:\.\d{3})+|\d{1,20})),(\d{1,20})(?:[eE][-+]?\d+|\.\d+)?(?![\d:/-])"
_AT_MOST_ONE_NUMBER = r"[^,]*|[^,]*\d,\d[^,]*|-?\d{1,3}(?:,\d{3})+(?:\.\d+)?"


def has_decimal_commas(lines: Sequence[str], *, has_two_names: bool = False) -> bool:
    """Whether the commas outside quotes are all part of numbers, such as 12,5 or 1,024, and separate nothing."""
    lines = [line for line in _unquoted(lines) if "," in line.rstrip(", ")]
    rows = [re.split(r"[;\t| ]+", line.strip(" ,;\t")) for line in lines[:200]]
    if not rows or np.mean([all(re.fullmatch(_AT_MOST_ONE_NUMBER, cell) for cell in row) for row in rows]) < 0.9:
        return False
    verdicts = _verdicts(lines)
    if any(verdicts) or np.mean([sum("," in cell for cell in row) > 1 for row in rows]) > 0.5:
        return True
    # PulseSensor's `72,850,512` is a heart rate, an interval and the signal.
    return verdicts == [None] and not has_two_names


def splits_numbers(lines: Sequence[str]) -> bool:
    """Whether some commas are decimal marks, in lines where others separate the columns."""
    return any(_verdicts(_unquoted(lines)))


def _unquoted(lines: Sequence[str]) -> list[str]:
    return [re.sub(r'"[^"]*"', "x", line) if '"' in line else line for line in lines[:_MOST_LINES]]


def _verdicts(lines: Sequence[str]) -> list[bool | None]:
    """For each comma that usually has digits on both sides, whether it stands within a number."""
    commas = Counter(line.count(",") for line in lines[::7]).most_common(1)[0][0]
    lines = [line for line in lines if line.count(",") == commas]
    start, text, verdicts = "\n".join(lines[:20]), "\n".join(lines), []
    for before in range(min(_MOST_COMMAS, commas)):
        pair = re.compile(rf"^(?:[^,\n]*,){{{before}}}{_PAIR}", re.MULTILINE)
        pairs = pair.findall(text) if pair.search(start) else []
        if len(pairs) > 0.9 * len(lines):
            wholes, fractions = zip(*pairs, strict=True)
            verdicts.append(_is_one_number([whole.replace(".", "") for whole in wholes], fractions))
    return verdicts


def _is_one_number(wholes: Sequence[str], fractions: Sequence[str]) -> bool | None:
    """Whether successive pairs such as `512,7` are numbers with decimals, or two columns. None if both fit."""
    if len(wholes) < 3:
        return False
    whole, fraction = parse_numbers(wholes), parse_numbers([f"0.{digits}" for digits in fractions])
    joined = whole + np.copysign(fraction, whole)
    if np.isnan(joined).any() or set(fractions) == {"0", "1"}:
        return False
    if not np.ptp(fraction):
        return fractions[0].startswith("0") and (len(fractions[0]) > 1 or None)
    # Decimals carry into the whole part: 0,998 to 1,003 is a small step. Nobody writes a whole number as -0.
    steps, carries = np.diff(joined), np.abs(np.diff(whole)) == 1
    if ("-0" in wholes and "0" in wholes) or (carries.any() and np.abs(steps[carries]).mean() < 0.7):
        return True
    if not np.ptp(whole):
        return None if _roughness(fraction) <= 1.01 * _roughness(parse_numbers(fractions)) else False
    if np.abs(np.diff(steps)).mean() < np.abs(np.diff(whole, 2)).mean() / 2:
        return True
    # The decimals of a quick signal jump about at random, unlike a counter or another signal.
    jumps = np.diff(fraction)
    if max(map(len, fractions)) == 1:
        return bool(
            np.abs(jumps).mean() > 0.15 and np.bincount(np.rint(10 * jumps).astype(int) % 10).max() < 0.8 * len(jumps)
        )
    return bool(np.abs(jumps).mean() > 0.15 and any(re.match(r"0\d", digits) for digits in fractions))


def _roughness(values: Floats) -> float:
    return float(np.abs(np.diff(values)).mean() / (values.std() or 1))
