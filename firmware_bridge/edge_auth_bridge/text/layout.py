"""The layout that a sensor's or a file's lines share, and reading many lines by it at once."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat

import numpy as np
from numpy.typing import NDArray

from edge_auth_bridge.channels.names import says_no_contact
from edge_auth_bridge.recording import Floats
from edge_auth_bridge.text import numbers
from edge_auth_bridge.text.fields import ARROW, LEAD_OFF_WORDS, TIME, Field, Holds, Line, kind_of_odd

_MISSING = rf'(?i)[" ]*(?:{numbers.MISSING})?[" ,]*'
_REPORTS_LEAD_OFF = rf'=.*{LEAD_OFF_WORDS}|^(?i:(?:leads?|elec|electrodes?|contact)="?(?:off|disconnected))'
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
    # (row, field), with NaN for whatever is missing. Text is NaN too, or 1 if it reports lead-off.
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
    # Where several sensors take turns, as in `ECG,512` and `PPG,300`: the field that tells which, and the one to read.
    tag: tuple[int, str] | None = None
    # Of each field. By default they are the labels, and decimal points.
    names: Sequence[str] = ()
    decimal_marks: Sequence[str] = ()

    def __post_init__(self) -> None:
        labels = [each.label for each in self.fields]
        for at, each in enumerate(self.fields[:-1]):
            if each.gap == ":" and each.prefix.startswith(">"):
                labels[at : at + 2] = "time", each.label
        self.names = self.names or labels
        self.numeric = [at for at, each in enumerate(self.fields) if each.holds is Holds.NUMBER]
        self.decimal_marks = self.decimal_marks or ["."] * len(self.fields)
        self._parts = [""] * len(self.cycle)

    def read(self, lines: Sequence[str]) -> Rows:
        """Lines that follow those of the last call, without their line ends."""
        whole = self.gather(lines)
        if self.tag:
            at, tag = self.tag
            whole = [line if cell in (tag, "") else "" for line, cell in zip(whole, self.cells(whole)[at], strict=True)]
        is_text = np.fromiter(map(bool, whole), bool, len(lines))
        kinds, counts = np.full(len(lines), Line.READING.value), is_text.astype(np.int64)
        garbled = np.zeros((len(lines), len(self.fields)), bool)
        if not is_text.all():
            kinds[~is_text] = np.where(np.fromiter(map(bool, lines), bool)[~is_text], Line.PART, Line.REMARK)
            whole = list(filter(None, whole))
        values, samples = self._read_plain(whole), None
        if values is None:
            values, samples, counts[is_text], garbled[is_text] = self._read_cells(self.cells(whole))
        if (is_odd := np.isnan(values[:, self.numeric]).all(axis=1)).any():
            odd, texts = np.flatnonzero(is_text)[is_odd], [whole[at] for at in np.flatnonzero(is_odd).tolist()]
            known = {line: self._kind_of_odd(line) for line in set(texts)}
            kinds[odd] = [known[line] for line in texts]
            # A message that comes again and again stands in the place of readings, whatever its language.
            twice = [at for at in odd[1:] if not self.strict and lines[at] == lines[at - 1] and lines[at][0].isalpha()]
            kinds[[at - back for at in twice if kinds[at] == Line.REMARK for back in (0, 1)]] = Line.DAMAGE
            counts[odd] = np.isin(kinds[odd], [Line.LEAD_OFF, Line.DAMAGE]) * (self.packet[1] if self.packet else 1)
            garbled[odd] = (kinds[odd] == Line.DAMAGE)[:, None]
        values = np.repeat(values, counts[is_text], axis=0) if is_odd.any() or self.packet else values
        if self.packet and samples is not None:
            values[np.repeat(kinds == Line.READING, counts), self.packet[0]] = samples
        return Rows(kinds, counts, garbled, values)

    def no_contact(self, values: Floats) -> NDArray[np.bool_]:
        """The rows that a flag, such as `leads_off:1` or `status:leads_off`, marks."""
        marked = np.asarray((values[:, [each.holds is Holds.TEXT for each in self.fields]] == 1).any(axis=1))
        for at in self.numeric:
            if self.names[at] and (flag := says_no_contact(self.names[at], values[:, at])) is not None:
                marked |= flag
        return marked

    def gather(self, lines: Sequence[str]) -> Sequence[str]:
        """For each line, one: empty while a reading is incomplete, and then all its lines joined.

        A reading ends once it has every line of the cycle, or when one comes a second time.
        """
        if not (size := len(self.cycle)):
            return lines
        whole: list[str] = []
        while len(whole) < len(lines) and any(self._parts):
            whole.append(self._join(lines[len(whole)]))
        # Mostly the lines keep to their turns, and are then joined many times as fast.
        start, count = len(whole), (len(lines) - len(whole)) // size * size
        turns = {
            self._part(line): lines[at : start + count : size] for at, line in enumerate(lines[start:][:size], start)
        }
        if all(at in turns and all(map(str.startswith, turns[at], repeat(self.cycle[at]))) for at in range(size)):
            parts = (map(str.rstrip, turns[at], repeat(self.separators + " ")) for at in range(size))
            whole += [""] * count
            whole[start + size - 1 :: size] = map("\t".join, zip(*parts, strict=True))
        return whole + list(map(self._join, lines[len(whole) :]))

    def _part(self, line: str) -> int | None:
        return next((at for at, start in enumerate(self.cycle) if line.lstrip(" ").startswith(start)), None)

    def _join(self, line: str) -> str:
        if (at := self._part(line)) is None:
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
        if is_bare and not self.packet and "," not in self.decimal_marks and lines:
            with suppress(ValueError):
                values = np.loadtxt(lines, delimiter=gaps.pop(), comments=None, ndmin=2)
                if values.shape == (len(lines), len(self.fields)):
                    return numbers.without_absurd(values)
        return None

    def _read_cells(
        self, cells: list[Sequence[str]]
    ) -> tuple[Floats, Floats | None, NDArray[np.int64], NDArray[np.bool_]]:
        """The values, the samples of all packets, and `counts` and `garbled` as in `Rows`."""
        counts, garbled = np.ones(len(cells[0]), np.int64), np.zeros((len(cells[0]), len(cells)), bool)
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
            elif reports := {cell for cell in set(column) if re.search(_REPORTS_LEAD_OFF, f"{each.label}={cell}")}:
                values[[cell in reports for cell in column], at] = 1
            if each.holds is not Holds.TEXT:
                unread = np.flatnonzero(np.isnan(values[:, at])).tolist()
                garbled[unread, at] = [
                    bool(column[line]) and not re.fullmatch(_MISSING, column[line]) for line in unread
                ]
        if self.packet:
            values[np.isnan(values[:, self.packet[0]])] = np.nan
        return values, samples, counts, garbled

    def _kind_of_odd(self, line: str) -> Line:
        kind, start = kind_of_odd(line), self.fields[0].prefix
        is_cut = "\t" in line if self.cycle else bool(start) and line.startswith(start)
        # Between PulseSensor's `S512` lines stand `B72` and `Q833`.
        if start and not is_cut and re.fullmatch(r"[A-Za-z]\d+", line) and not start.endswith(line[0]):
            return Line.REMARK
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
        ends += "" if each.gap or is_last else re.escape(self.fields[at + 1].prefix[:1])
        cell = rf"[^{self.separators}{ends}\n]*+"
        if self.packet and at == self.packet[0]:
            if each.suffix or is_last:
                return rf"[^{re.escape(each.suffix[:1])}:=\n]*+"
            return rf"(?:[^{self.separators} \n]++[{self.separators} ]++){{{self.packet[1] - 1}}}{cell}"
        if each.holds is Holds.TIME and (each.gap != ARROW or not re.fullmatch(r"[\d:.]+", each.value)):
            return rf'"[^"\n]*"|{TIME % ("" if "," in self.separators else ",")}|{cell}'
        return rf'"(?:[^"\n]|"")*+"|{cell}'


def _literal(text: str, *, before: bool = False) -> str:
    """With any padding after each letter, or before it."""
    return "".join((" *+{}" if before else "{} *+").format(re.escape(letter)) for letter in text.replace(" ", ""))
