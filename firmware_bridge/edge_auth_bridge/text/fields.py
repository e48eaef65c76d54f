"""One line on its own: its fields, or else what kind of remark it is.

A line is values with gaps between them. A value may have a label or brackets before it, and a unit or brackets after.
That covers `512`, `4,512`, `ECG Value: 512 mV`, `>ecg:512`, `{"ecg":512}` and `12:00:00.123 -> 512` alike.
Any other line, such as `S512` or `<4#512>`, is read as numbers with fixed letters and signs around them.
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
LEAD_OFF_WORDS = r"(?i:(?:lead|electrod)[ -~]{0,30}(?:off|d[ie]sconn?ect|not connect)|no contact|check (?:lead|elec))"

_PLAIN = r"-?\d+(?:\.\d+)?"
# In `Lead 1:` the digit is part of the label; in `Sample 12:` and `ecg[12]=` it is a running number.
_LABEL = (
    r"""["']?[^\W\d](?:(?! \d\d+ ?[:=])[\w +./%-]){0,40}?(?:[(\[](?!\d\d+\])[\w/]{1,8}[)\]])?["']? ?"""
    r"(?!(?<=\d):\d\d:)(?::=?|=) *"
)
_FRAMED = r"(\D{0,12}?)((?:(?<!\d)-)?\d++(?:\.\d++)?+)"
_UNIT = r"(?:§[^\s|]{1,8}| ?(?:[mnuµμ]?[sV]|mv|(?:Hz|bpm|BPM)(?! +\d)|%)(?!\w| ?[:=]))?"
_CLOSERS = r"""(?:\\[rn]| *[\]})"']){0,8}"""
_MONITOR_STAMP = r"^[\d:.,]{7,12} -?> ?"
_LEAD_OFF = rf"(?:[\d.:]+[{SEPARATORS} ]+)*(?:!|(?i:nan))[,;]?|.*{LEAD_OFF_WORDS}.*"
_NO_SAMPLE = rf"(?i)(?!---)(?:{MISSING})[{SEPARATORS}]*|[-+]?[.\d](?!.*bpm$).*|.*[\0-\10\16-\32\ufffd].*"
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
    if plain := re.fullmatch(rf"{_PLAIN}(?:(:){_PLAIN}|([{separators} ]){_PLAIN}(?:\2{_PLAIN})*)?", line):
        values = line.split(gap := plain[1] or plain[2])
        gaps = [gap] * (len(values) - 1) + [""]
        return [Field("", "", gap, value, Holds.NUMBER) for value, gap in zip(values, gaps, strict=True)]
    is_spaced = not any(separator in line.rstrip(separators) for separator in separators)
    fields: list[Field] = []
    times = start = 0
    for found in _field_pattern(separators, is_spaced, line.startswith(">")).finditer(line):
        value, gap = found["value"], found["gap"].strip(" ") or found["gap"][:1]
        if not found[0]:
            break
        is_time = found["time"] or re.search(r"\d:\d\d", value)
        holds = Holds.TIME if is_time else Holds.NUMBER if re.fullmatch(_LIKE_NUMBER, value) else Holds.TEXT
        # Padding aligns the values, and differs from line to line.
        prefix = re.sub(" +", " ", found["prefix"]).strip(" ")
        fields.append(Field(prefix, found["suffix"].replace(" ", ""), ARROW if ">" in gap else gap, value, holds))
        if is_time and len(fields) == times + 1:
            times, start = len(fields), found.end()
    if re.match(r"[$<*@#]-?\d", line[start:]) or all(each.holds is Holds.TEXT for each in fields[times:]):
        return fields[:times] + (_framed(line[start:]) or fields[times:])
    return fields


def _framed(line: str) -> list[Field]:
    """Numbers with a few letters or signs before each, and perhaps after the last."""
    if "0x" in line or not (whole := re.fullmatch(rf"(?:{_FRAMED})++(?P<end>\W{{0,4}})", line)):
        return []
    prefixes, values = zip(*re.findall(_FRAMED, line), strict=True)
    gaps = [" " if prefix.isspace() else "" for prefix in prefixes[1:]]
    suffixes = [""] * len(gaps) + [whole["end"].replace(" ", "")]
    parts = zip(map(str.strip, prefixes), suffixes, [*gaps, ""], values, strict=True)
    return [Field(*each, Holds.NUMBER) for each in parts]


def undressed(text: str) -> str:
    """Without the colours of a log, and with each point of Teleplot's `>ecg:4:512;8:514` on a line of its own."""
    if "\x1b" in text:
        text = re.sub(r"\x1b\[[\d;]*m", "", text)
    if ";" in text and ">" in text:
        points = rf"(?m)^(>[^:;\n]+:)(\d+:{_PLAIN}(?:;\d+:{_PLAIN})+);?([§|].*)?$"
        text = re.sub(points, lambda line: "\n".join(line[1] + each for each in line[2].split(";")), text)
    return text


def kind_of_odd(line: str) -> Line:
    """Of a line that does not fit the layout."""
    line = re.sub(_MONITOR_STAMP, "", line).strip(" \t\0")
    if not line.strip(f'{SEPARATORS} "[]{{}}') or re.fullmatch(r"\d\d?:\d\d:\d\d(?:\.\d+)?", line):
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
    return Line.REMARK if is_words and not re.fullmatch(_NO_SAMPLE, line) else Line.DAMAGE


@cache
def _field_pattern(separators: str, is_spaced: bool, is_teleplot: bool) -> re.Pattern[str]:
    comma = "" if "," in separators else ","
    number = rf"[-+]?[.{comma}]?\d[\d.'{comma}]*+(?:[eE][-+]?\d+)?|(?i:{MISSING}|true|false|yes|no)(?!\w)"
    # Where quotes hold several numbers, they are brackets like any other.
    list_quote = r""""(?=\[|(?!-?(?:\d\d?(?:,\d{3})+|\d{1,3}(?:,\d{3})+\.\d+)")(?:[-+]?[\d.]+[,; ] ?){3})"""
    word_label = r"(?:[^\W\d][\w+]{0,15} +){0,3}?" if is_spaced else ""
    prefix = rf" *(?:b'|[{{\[>] *|^\((?=.*,)|{list_quote})*(?:{_LABEL}(?:[{{\[] *|{list_quote})*)*{word_label}"
    gap = rf" *[{separators}:]| +-?> ?| +|$"
    follows = r":(?= *-?\d)|" + (" " if is_spaced or is_teleplot else rf" +(?:-?>|{number}|{_LABEL})")
    ends = rf"(?={_UNIT}{_CLOSERS}(?: *(?:[{separators}]|$)|{follows}))"
    # Teleplot's `>ecg:12:51` is a count of milliseconds and a value.
    time = "(?!)" if is_teleplot else rf"(?<!\d:){TIME % comma}(?!(?<=:\d\d):\d)"
    number = rf"(?!\d\d?:\d\d:\d\d(?!\d))(?:{number})"
    # Text is tried last, after each way of reading the words before a number as its label.
    text = rf"[^{separators}{' ' if is_spaced else ''}]*"
    return re.compile(
        rf"(?P<prefix>{prefix}(?=(?:{time}|{number}){ends})|{prefix.removesuffix(word_label)})"
        rf'''(?P<value>(?P<time>"{time}"|{time}{ends})|(?:{number}){ends}|"(?:[^"]|"")*+"|{text})'''
        rf"(?P<suffix>{_UNIT}{_CLOSERS})(?P<gap>{gap})"
    )
