"""What a column's label says about it."""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from edge_auth_bridge.recording import Floats

_LEAD = r"(?:ml)?i{1,3}|av[rlf]|v[1-6]"
_ABOUT_THE_ECG = r"rate|quality|peak|beat|bpm|flag|stat|seq|index|time|freq|off\b|\b(?:hr|rr|id|ok)\b"
# Best first: lead I is what two fingers give, and the device does its own filtering.
_ECG_NAMES = (
    r"(?:(?:e[ck]g )?(?:lead ?)?i|(?:e[ck]g )?lead ?1)(?: [mμu]v)?|.*e[ck]g la ra\b.*",
    r"(?:raw )?e[ck]g(?: raw)?",
    rf"(?!.*(?:filt|smooth|clean|avg|thresh|baseline|{_ABOUT_THE_ECG})).*e[ck]g.*",
    rf"(?!.*(?:filt|{_ABOUT_THE_ECG})).*e[ck]g.*",
    rf"(?:lead ?)?(?:{_LEAD})",
)
_SIGNAL_NAME = r"(?:raw )?(?:value|signal|voltage|amplitude|adc|raw|[mμu]v)(?: value)?"
# Other text in a header may be somebody's name, and is never shown.
_SHOWABLE = re.compile(
    rf"(?:(?:e[cekm]g|eda|ppg|resp|lead|ch|channel|noise|raw|filtered|a|{_LEAD})(?: ?\d\d?)?(?: |$))+"
)
_TIME_NAME = re.compile(r"(?<!real)(?<!real.)time|stamp|zeit|temp[so]|tiempo|elapsed|^t\b|^t_", re.IGNORECASE)
_INTERVAL_NAME = re.compile(r"\b(?:rr|ibi)(?![a-z])|interval", re.IGNORECASE)
_COUNTER_NAME = r"\b(?:samples?|index|idx|seq\w*|nseq|count\w*|cnt|n|i|id|no|nr|num\w*|packet|frame|row|line)\b"
_HOST_NAME = r"host|phone|\bpc\b|arriv|receiv|\brx\b|system|computer|\bwall|server"
_RATE_NAME = r"(?:e[ck]g )?(?:sampl(?:e|ing) ?(?:rate|freq(?:uency)?)|frequency|fs|srate|sfreq|rate(?= hz))(?: hz)?"
_RECORDING_NAME = (
    r"(?:subject|person|patient|participant|user|session|record(?:ing)?|trial|(?:file ?)?name)(?: ?id)?|ecg id"
)
# The AD8232's pins LO+ and LO- are high without contact.
_LEAD_OFF_NAME = (
    r"(?:is |ecg )?(?:(?:leads?|electrodes?) ?off|loff)(?: (?!thresh|count|enable).*)?"
    r"|lo ?(?:pos|neg|[pmn12])|(?:lo|lead) ?(?:plus|minus)"
)
_CONTACT_NAME = r"(?:is |has |skin )?contact|(?:is )?(?:leads?|electrodes?) ?(?:on|ok|connected)"


def named_ecg(names: Sequence[str]) -> int | None:
    """The column whose name says most plainly that it is an ECG. A bare `i` or `v1` may be any variable."""
    return _first_match([name if re.search("e[ck]g|lead", name, re.IGNORECASE) else "" for name in names], _ECG_NAMES)


def named_signal(names: Sequence[str]) -> int | None:
    """The same, or else one with a name such as `II` or `value`."""
    return _first_match(names, (*_ECG_NAMES, _SIGNAL_NAME))


def is_time_name(name: str) -> bool:
    return bool(_TIME_NAME.search(name) and not _INTERVAL_NAME.search(name))


def is_counter_name(name: str) -> bool:
    return bool(re.search(_COUNTER_NAME, _plain(name))) and not is_time_name(name)


def is_host_name(name: str) -> bool:
    """Of a time that the receiving computer noted, which is later than that of the sample by a varying delay."""
    return bool(re.search(_HOST_NAME, _plain(name)))


def is_rate_name(name: str) -> bool:
    return bool(re.fullmatch(_RATE_NAME, _plain(name)))


def is_recording_name(name: str) -> bool:
    """Of a column that tells the recordings in a file apart."""
    return bool(re.fullmatch(_RECORDING_NAME, _plain(name)))


def says_no_contact(name: str, values: Floats) -> NDArray[np.bool_] | None:
    """Where a flag of this name reports that the fingers are off. None if the name is not that of such a flag."""
    plain = _plain(name)
    # A bare `lo` may also be the lower line that keeps a plotter from rescaling.
    if plain == "lo":
        return np.equal(values, 1) if name.strip()[-1] not in "+-" else np.greater(values, 0)
    if re.fullmatch(_LEAD_OFF_NAME, plain):
        return np.greater(values, 0)
    return np.equal(values, 0) if re.fullmatch(_CONTACT_NAME, plain) else None


def asked_for(names: Sequence[str], wanted: int | str, first_number: int = 1) -> int | None:
    """The column that the user means by a number or a name."""
    asked = _plain(str(wanted))
    numbers = [str(first_number + index) for index in range(len(names))]
    for labels in (numbers, [_plain(name) for name in names]):
        if asked and asked in labels:
            return labels.index(asked)
    return None


def choices(names: Sequence[str], first_number: int = 1) -> str:
    if len(names) > 16:
        return f"a name or a number from {first_number} to {first_number + len(names) - 1}"
    return " or ".join(
        f"{number} ({name})" if _SHOWABLE.fullmatch(name) else str(number)
        for number, name in enumerate(map(_plain, names), first_number)
    )


def _first_match(names: Sequence[str], patterns: Sequence[str]) -> int | None:
    plain = [_plain(name) for name in names]
    matches = (index for pattern in patterns for index, name in enumerate(plain) if re.fullmatch(pattern, name))
    return next(matches, None) if any(plain) else None


@lru_cache(maxsize=256)
def _plain(name: str) -> str:
    """'ECG_I [mV]' and 'ecg i' are one name."""
    without_unit = re.sub(r"(?<=.)[(\[].*", "", name.strip())
    return " ".join(re.findall(r"[^\W_]+", without_unit.casefold()))
