"""Choose one of a file's channels, by the user's word or by its name."""

import re
from collections.abc import Sequence

from edge_auth_bridge.errors import FileError
from edge_auth_bridge.recording import Floats

_LEAD = r"(?:ml)?i{1,3}|av[rlf]|v[1-6]"
# Best first: lead I is what two fingers give, and the device does its own filtering.
_ECG_NAMES = (
    r"(?:e[ck]g )?(?:lead ?)?i|lead ?1",
    r"(?:raw )?e[ck]g(?: raw)?",
    r"(?!.*(?:filt|rate|quality|peak|\bhr\b|\brr\b)).*e[ck]g.*",
    rf"(?:lead ?)?(?:{_LEAD})",
    r"(?:raw )?(?:value|signal|voltage|amplitude|adc|raw|[mμu]v)(?: value)?",
)
# Other text in a header may be somebody's name, and is never shown.
_SHOWABLE = re.compile(
    rf"(?:(?:e[cekm]g|eda|ppg|resp|lead|ch|channel|noise|raw|filtered|a|{_LEAD})(?: ?\d\d?)?(?: |$))+"
)


def choose_channel(
    names: Sequence[str], wanted: int | str | None, *, first_number: int = 1, default: int | None = None
) -> int:
    """The index into `names`. `default` serves when the user named none and no name says ECG."""
    names = [_plain(name) for name in names]
    if not names:
        raise FileError("it holds no signal. Export the recording again, with its ECG channel.")
    if wanted is not None:
        asked = _plain(str(wanted))
        numbers = [str(first_number + index) for index in range(len(names))]
        for labels in (numbers, names):
            if asked and asked in labels:
                return labels.index(asked)
        raise FileError(f"it has no channel {wanted}. With --channel, choose {_choices(names, first_number)}.")
    for pattern in _ECG_NAMES:
        for index, name in enumerate(names):
            if name and re.fullmatch(pattern, name):
                return index
    if default is None and len(names) > 1:
        raise FileError(
            f"it has {len(names)} channels and does not say which is the ECG. "
            f"With --channel, choose {_choices(names, first_number)}."
        )
    return default or 0


def shows_beats(values: Floats, rate_hz: float) -> bool:
    from edge_auth_bridge.protocols.channels import beat_strengths

    return bool(beat_strengths(values[:, None], rate_hz)[0] > 0)


def _plain(name: str) -> str:
    """'ECG_I [mV]' and 'ecg i' are one name."""
    without_unit = re.sub(r"(?<=.)[(\[].*", "", name.strip())
    return " ".join(re.findall(r"[^\W_]+", without_unit.casefold()))


def _choices(names: Sequence[str], first_number: int) -> str:
    if len(names) > 16:
        return f"a name or a number from {first_number} to {first_number + len(names) - 1}"
    return " or ".join(
        f"{number} ({name})" if _SHOWABLE.fullmatch(name) else str(number)
        for number, name in enumerate(names, first_number)
    )
