"""One line on its own: its fields, or else what kind of remark it is.

A line is values with gaps between them. A value may have a label or brackets before it, and a unit or brackets after.
That covers `512`, `4,512`, `ECG Value: 512 mV`, `>ecg:512`, `{"ecg":512}` and `12:00:00.123 -> 512` alike.
"""

import re
from dataclasses import dataclass, field
from enum import Enum, IntEnum, auto
from functools import cache

from edge_auth_bridge.channels.names import says_no_contact
from edge_auth_bridge.text.numbers import MISSING, parse_numbers

SEPARATORS = ",;\t|"
# What a serial monitor puts after the time at which it received a line.
ARROW = "->"
TIME = r"(?:\d{1,4}[-/.]\d\d?[-/.]\d{1,4}[ T_])?\d{1,3}:\d\d?(?::\d\d?)?(?:[.:%s]\d+)?(?:Z|[-+]\d\d:?\d\d| ?[AP]M)?"
LEAD_OFF_WORDS = r"(?i:(?:lead|electrode)[ -~]{0,30}(?:off|disconnect|not connect)|no contact)"

_PLAIN = r"-?\d+(?:\.\d+)?"
_LABEL = r"""["']?[^\W\d][\w +./%-]{0,40}?(?:[(\[][\w/]{1,8}[)\]])?["']? ?(?!(?<=\d):\d\d:)(?::=?|=) *"""
_UNIT = r"(?:§[^\s|]{1,8}| ?(?:[mnuµμ]?[sV]|mv|(?:Hz|bpm|BPM)(?! +\d)|%)(?!\w| ?[:=]))?"
_CLOSERS = r"""(?:\\[rn]| *[\]})"']){0,8}"""
_MONITOR_STAMP = r"^[\d:.,]{7,12} -?> ?"
_LEAD_OFF = rf"(?:[\d.:]+[{SEPARATORS} ]+)*(?:!|(?i:nan))[,;]?|.*{LEAD_OFF_WORDS}.*"
_NO_SAMPLE = rf"(?i)(?:{MISSING})[{SEPARATORS}]*|[-+\d].*|.*[\0-\10\16-\32\ufffd].*"
_LIKE_NUMBER = rf"""(?i)["' (]*(?:[-+]?[.,]?\d[\d.,']*(?:e[-+]?\d+)?|{MISSING}|true|false|yes|no)["' )-]*"""


class Holds(Enum):
    NUMBER = auto()
    TIME = auto()
    TEXT = auto()


class Line(IntEnum):
    READING = auto()
    # One of several lines that make a reading together.
    PART = auto()
    LEAD_OFF = auto()
    # It stands where a reading should be.
    DAMAGE = auto()
    # A blank line, a comment or a sketch's message.
    REMARK = auto()


@dataclass(frozen=True)
class Field:
    """Fields are equal if they differ only in their values."""

    prefix: str
    suffix: str
    gap: str
    value: str = field(compare=False)
    holds: Holds = field(compare=False)

    @property
    def label(self) -> str:
        """The last word or words before the value: of nested JSON objects, the innermost key."""
        words = re.findall(r"""[^\W\d][^"':={]*""", self.prefix.removeprefix("b'"))
        return words[-1].strip() if words else ""


def split(line: str, separators: str = SEPARATORS) -> list[Field]:
    """Spaces part all values in a line without `separators`. In other lines they part numbers only."""
    line = line.strip(" ")
    # The grammar takes longer to compile than a usual file takes to read.
    if plain := re.fullmatch(rf"{_PLAIN}(?:([{separators} ]){_PLAIN}(?:\1{_PLAIN})*)?", line):
        values = line.split(plain[1])
        gaps = [plain[1]] * (len(values) - 1) + [""]
        return [Field("", "", gap, value, Holds.NUMBER) for value, gap in zip(values, gaps, strict=True)]
    is_spaced = not any(separator in line.rstrip(separators) for separator in separators)
    fields: list[Field] = []
    for found in _field_pattern(separators, is_spaced, line.startswith(">")).finditer(line):
        value, gap = found["value"], found["gap"].strip(" ") or found["gap"][:1]
        if not found[0]:
            break
        is_time = found["time"] or re.search(r"\d:\d\d", value)
        holds = Holds.TIME if is_time else Holds.NUMBER if re.fullmatch(_LIKE_NUMBER, value) else Holds.TEXT
        # Padding aligns the values, and differs from line to line.
        prefix = re.sub(" +", " ", found["prefix"]).strip(" ")
        fields.append(Field(prefix, found["suffix"].replace(" ", ""), ARROW if ">" in gap else gap, value, holds))
    return fields


def kind_of_odd(line: str) -> Line:
    """Of a line that does not fit the layout."""
    line = re.sub(_MONITOR_STAMP, "", line).strip(" \t\0")
    if not line.strip(f'{SEPARATORS} "[]{{}}'):
        return Line.REMARK
    labelled = (
        [each for each in split(line) if each.label and each.holds is Holds.NUMBER] if re.search("[:=]", line) else []
    )
    flags = [says_no_contact(each.label, parse_numbers([each.value])) for each in labelled]
    if known := [flag[0] for flag in flags if flag is not None]:
        return Line.LEAD_OFF if any(known) else Line.REMARK
    if not line.startswith("# ") and re.fullmatch(_LEAD_OFF, line):
        return Line.LEAD_OFF
    is_words = labelled or line.startswith("#") or re.search(r"[^\W\d]{2}|^[-=*_`]{3}", line)
    return Line.REMARK if is_words and not re.fullmatch(_NO_SAMPLE, line.removeprefix("---")) else Line.DAMAGE


@cache
def _field_pattern(separators: str, is_spaced: bool, is_teleplot: bool) -> re.Pattern[str]:
    comma = "" if "," in separators else ","
    number = rf"[-+]?[.{comma}]?\d[\d.'{comma}]*+(?:[eE][-+]?\d+)?|(?i:{MISSING}|true|false|yes|no)(?!\w)"
    # Where quotes hold several numbers, they are brackets like any other.
    list_quote = r""""(?=\[|(?!-?(?:\d\d?(?:,\d{3})+|\d{1,3}(?:,\d{3})+\.\d+)")(?:[-+]?[\d.]+[,; ] ?){3})"""
    word_label = r"(?:[^\W\d][\w+]{0,15} +){0,3}?" if is_spaced else ""
    prefix = rf" *(?:b'|[{{\[>] *|^\((?=.*,)|{list_quote})*(?:{_LABEL}(?:[{{\[] *|{list_quote})*)*{word_label}"
    # Teleplot's `>ecg:1627551892437:512` has a time before the value.
    gap = rf" *[{separators}]| +-?> ?| +|$" + ("|:" if is_teleplot else "")
    follows = ":| " if is_teleplot else " " if is_spaced else rf" +(?:-?>|{number}|{_LABEL})"
    ends = rf"(?={_UNIT}{_CLOSERS}(?: *(?:[{separators}]|$)|{follows}))"
    time = "(?!)" if is_teleplot else TIME % comma
    # Text is tried last, after each way of reading the words before a number as its label.
    text = rf"[^{separators}{' ' if is_spaced else ''}]*"
    return re.compile(
        rf"(?P<prefix>{prefix}(?=(?:{time}|{number}){ends})|{prefix.removesuffix(word_label)})"
        rf'''(?P<value>(?P<time>"{time}"|{time}{ends})|(?:{number}){ends}|"(?:[^"]|"")*+"|{text})'''
        rf"(?P<suffix>{_UNIT}{_CLOSERS})(?P<gap>{gap})"
    )
