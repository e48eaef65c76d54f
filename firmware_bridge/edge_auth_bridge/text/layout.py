"""The layout that a sensor's or a file's lines share, and reading many lines by it at once."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from edge_auth_bridge.channels.names import says_no_contact
from edge_auth_bridge.recording import Floats
from edge_auth_bridge.text import numbers
from edge_auth_bridge.text.fields import ARROW, LEAD_OFF_WORDS, TIME, Field, Holds, Line, kind_of_odd

_MISSING = rf'(?i)[" ]*(?:{numbers.MISSING})?[" ,]*'
# Optional fields are nested in the pattern, and Python limits the depth.
_MOST_OPTIONAL = 50


@dataclass(frozen=True, eq=False)
class Rows:
    """What some lines hold. All but `values` has one entry for each line."""

    kinds: NDArray[np.int64]
    # The number of rows that the line gives: none for a remark, and several for a packet of samples.
    counts: NDArray[np.int64]
    # (line, field): whether something else stands where a number belongs.
    garbled: NDArray[np.bool_]
    # (row, field), with NaN for text and for whatever is missing.
    values: Floats


@dataclass(eq=False)
class Layout:
    fields: Sequence[Field]
    separators: str
    # The cables of a port lose bytes, so there a line must have every field. In a file it may lack the last ones.
    strict: bool = False
    # Whether further numbers may follow, as when only some rows have a heart rate.
    open_ended: bool = False
    # The field that holds several samples, and how many it usually has.
    packet: tuple[int, int] | None = None
    # How each line begins, where a reading is spread over several.
    cycle: Sequence[str] = ()
    # Of each field. By default they are the labels, and decimal points.
    names: Sequence[str] = ()
    decimal_marks: Sequence[str] = ()

    def __post_init__(self) -> None:
        labels = [each.label for each in self.fields]
        for at, each in enumerate(self.fields[:-1]):
            if each.gap == ":":
                labels[at : at + 2] = "time", each.label
        self.names = self.names or labels
        self.numeric = [at for at, each in enumerate(self.fields) if each.holds is Holds.NUMBER]
        self.decimal_marks = self.decimal_marks or ["."] * len(self.fields)
        self._parts = [""] * len(self.cycle)

    def read(self, lines: Sequence[str]) -> Rows:
        """Lines that follow those of the last call, without their line ends."""
        whole = self.gather(lines)
        kinds, counts = np.full(len(lines), Line.READING.value), np.ones(len(lines), np.int64)
        garbled = np.zeros((len(lines), len(self.fields)), bool)
        values, samples = self._read_plain(whole), None
        if values is None:
            values, samples = self._read_cells(self.cells(whole), counts, garbled)
        if odd := np.flatnonzero(np.isnan(values[:, self.numeric]).all(axis=1)).tolist():
            known = {line: self._kind_of_odd(line) for line in {whole[at] for at in odd}}
            kinds[odd] = [Line.PART if lines[at] and not whole[at] else known[whole[at]] for at in odd]
            counts[odd] = np.isin(kinds[odd], [Line.LEAD_OFF, Line.DAMAGE]) * (self.packet[1] if self.packet else 1)
            garbled[odd] = (kinds[odd] == Line.DAMAGE)[:, None]
        values = np.repeat(values, counts, axis=0) if odd or self.packet else values
        if self.packet and samples is not None:
            values[np.repeat(kinds == Line.READING, counts), self.packet[0]] = samples
        return Rows(kinds, counts, garbled, values)

    def no_contact(self, values: Floats) -> NDArray[np.bool_]:
        """The rows that a flag, such as `leads_off:1`, marks."""
        marked = np.zeros(len(values), bool)
        for at in self.numeric:
            if self.names[at] and (flag := says_no_contact(self.names[at], values[:, at])) is not None:
                marked |= flag
        return marked

    def gather(self, lines: Sequence[str]) -> Sequence[str]:
        """For each line, one: empty while a reading is incomplete, and then all its lines joined.

        A reading ends once it has every line of the cycle, or when one comes a second time.
        """
        return list(map(self._join, lines)) if self.cycle else lines

    def _join(self, line: str) -> str:
        at = next((at for at, start in enumerate(self.cycle) if line.lstrip(" ").startswith(start)), None)
        if at is None:
            return line
        joined = "\t".join(self._parts) if self._parts[at] else ""
        if joined:
            self._parts = [""] * len(self.cycle)
        self._parts[at] = line.rstrip(self.separators + " ")
        if all(self._parts):
            joined, self._parts = "\t".join(self._parts), [""] * len(self.cycle)
        return joined

    def cells(self, lines: Sequence[str]) -> list[Sequence[str]]:
        """The text of each field in each line. A line that does not fit has empty cells."""
        found = self._pattern.findall("\n".join(lines)) if lines else []
        return list(zip(*found, strict=True)) if found and len(self.fields) > 1 else [found] * len(self.fields)

    def _read_plain(self, lines: Sequence[str]) -> Floats | None:
        """Most lines are bare numbers with one separator, which NumPy reads four times as fast."""
        gaps = {each.gap for each in self.fields[:-1]} or {";"}
        is_bare = all(each.holds is Holds.NUMBER and not each.prefix + each.suffix for each in self.fields)
        is_bare = is_bare and len(gaps) == 1 and len(min(gaps)) == 1
        if is_bare and not self.packet and "," not in self.decimal_marks and lines and lines[0]:
            with suppress(ValueError):
                values = np.loadtxt(lines, delimiter=gaps.pop(), comments=None, ndmin=2)
                if values.shape == (len(lines), len(self.fields)):
                    return numbers.without_absurd(values)
        return None

    def _read_cells(
        self, cells: list[Sequence[str]], counts: NDArray[np.int64], garbled: NDArray[np.bool_]
    ) -> tuple[Floats, Floats | None]:
        values, samples = np.full(garbled.shape, np.nan), None
        for at, (each, column) in enumerate(zip(self.fields, cells, strict=True)):
            if self.packet and at == self.packet[0]:
                packets = [re.findall(rf"[^{self.separators} ]+", cell) for cell in column]
                samples = numbers.parse_numbers([cell for row in packets for cell in row], self.decimal_marks[at])
                sizes = np.array(list(map(len, packets)), np.int64)
                # A line without its samples is no reading, whatever else it holds.
                is_read = np.bincount(np.repeat(np.arange(len(sizes)), sizes), np.isfinite(samples), len(sizes)) > 0
                counts[:], samples = sizes, samples[np.repeat(is_read, sizes)]
                values[is_read, at] = 0
            elif each.holds is Holds.TIME:
                values[:, at] = numbers.parse_times(column, unpadded=each.gap == ARROW)
            elif each.holds is Holds.NUMBER:
                values[:, at] = numbers.parse_numbers(column, self.decimal_marks[at])
            if each.holds is not Holds.TEXT:
                unread = np.flatnonzero(np.isnan(values[:, at])).tolist()
                garbled[unread, at] = [
                    bool(column[line]) and not re.fullmatch(_MISSING, column[line]) for line in unread
                ]
        if self.packet:
            values[np.isnan(values[:, self.packet[0]])] = np.nan
        return values, samples

    def _kind_of_odd(self, line: str) -> Line:
        kind, start = kind_of_odd(line), self.fields[0].prefix
        is_cut = "\t" in line if self.cycle else bool(start) and line.startswith(start)
        return Line.DAMAGE if kind is Line.REMARK and is_cut else kind

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        last, gaps = self.fields[-1], f"[{self.separators}][{self.separators} ]*+"
        note = r"[^\d\n]*" if self.strict else r"(?![-+.]?\d).*"
        more = ".*" if self.open_ended else rf"(?!.*{LEAD_OFF_WORDS}|!|nan){note}"
        pattern = f"{_literal(last.suffix, before=True)} *+(?:{gaps}{more})?"
        if last.label:
            # Some lines have a further label, such as the heart rate at each beat.
            unit = _literal(last.suffix.rstrip("}"), before=True)
            pattern = rf"""(?:{pattern}|{unit}[{self.separators} ]++(?!.*{LEAD_OFF_WORDS})["']?[^\W\d].*)"""
        is_fixed = self.strict or self.packet or len(self.fields) > _MOST_OPTIONAL
        for at, each in reversed(list(enumerate(self.fields))):
            pattern = f" *+{_literal(each.prefix)}({self._value_pattern(at)}){pattern}"
            if at:
                before = self.fields[at - 1]
                gap = {" ": "[ \t]", ARROW: " +-?>"}.get(before.gap, f" *+{re.escape(before.gap)}")
                pattern = gap + pattern if is_fixed or each.prefix else f"(?:{gap}{pattern})?"
                pattern = _literal(before.suffix, before=True) + pattern
        return re.compile(f"^(?:{pattern}$|.*)", re.MULTILINE)

    def _value_pattern(self, at: int) -> str:
        each, is_last = self.fields[at], at == len(self.fields) - 1
        is_spaced = each.gap in (" ", ARROW) or (is_last and each.label and each.holds is Holds.NUMBER)
        ends = re.escape(each.suffix[:1]) + (" " if is_spaced else "") + (":=" if each.holds is Holds.NUMBER else "")
        cell = rf"[^{self.separators}{ends}\n]*+"
        if self.packet and at == self.packet[0]:
            if each.suffix or is_last:
                return rf"[^{re.escape(each.suffix[:1])}:=\n]*+"
            return rf"(?:[^{self.separators} \n]++[{self.separators} ]++){{{self.packet[1] - 1}}}{cell}"
        if each.holds is Holds.TIME:
            return rf'"[^"\n]*"|{TIME % ("" if "," in self.separators else ",")}|{cell}'
        return rf'"(?:[^"\n]|"")*+"|{cell}'


def _literal(text: str, *, before: bool = False) -> str:
    """With any padding after each letter, or before it."""
    return "".join((" *+{}" if before else "{} *+").format(re.escape(letter)) for letter in text.replace(" ", ""))
