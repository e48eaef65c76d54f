"""The rates that a stream is said to have, and whether its measured pace bears them out."""

from dataclasses import dataclass

from edge_auth_bridge.protocols.base import Decoder

# A label of 256 Hz on a 250 Hz sketch whose oscillator is 2% slow still passes.
TOLERANCE = 0.05
# A chip's rate only checks the pace, which is what is used. MAX30003's sketch fetches under 125 of its 128 samples.
_CHIP_TOLERANCE = 0.12
# A counter may run near the pace of a clock by chance, so it has to agree more closely to pass for one.
_COUNTER_TOLERANCE = 0.015
# Stamps further off than this count something else, such as a timer's ticks.
_OTHER_UNIT_FACTOR = 4.5
# Where the link sets the pace, it swings this far with the length of the lines, and a given rate is not used.
_LINK_TOLERANCE = 0.7
# A hurried simulator loses frames whenever its reader is starved.
_HURRIED_FACTOR = 2


@dataclass(frozen=True)
class Claim:
    rate_hz: float
    # Completes "not the 500 Hz ...", with the likely cause and the next step.
    words: str
    tolerance: float = TOLERANCE

    def excess(self, pace_hz: float) -> float:
        """How far the pace lies beyond the tolerance, as a share of the rate. Negative where the two agree."""
        return _factor(pace_hz, self.rate_hz) - 1 - self.tolerance

    def complaint(self, pace_hz: float) -> str:
        return f"sends {pace_hz:.0f} readings a second, not the {self.rate_hz:.4g} Hz {self.words}"


_GIVEN = (
    "given with --rate or the door file's rate_hz. That figure is probably meant for another sketch. "
    "Leave it out to have the rate measured."
)
_STATED = (
    "that its greeting states. The sketch was probably changed, or built for a board with another clock. "
    "Flash it again, unchanged and for this board."
)
_STAMPED = (
    "that its time stamps imply. The sketch probably counts its own time, or the link cannot keep up. "
    "Print millis() or micros() as the time, or raise the baud."
)
_FIXED = (
    "at which such a board runs. The link is probably losing data: check the cable, or move a Bluetooth board closer. "
    "If the board was set to another rate, give that with --rate."
)


@dataclass(frozen=True)
class Claims:
    """All that is said about one stream's rate. The decoder's part may change while it runs."""

    decoder: Decoder
    given_hz: float | None = None
    fixed_hz: float | None = None

    def rate(self, pace_hz: float) -> tuple[float, str]:
        """The rate to use at this pace, and where that figure comes from."""
        if stamped_hz := self._stamped_hz(pace_hz):
            return stamped_hz, "time stamps"
        if self.given_hz:
            return self.given_hz, "given"
        if self.decoder.stated_rate_hz:
            return self.decoder.stated_rate_hz, "stated by the sensor"
        return pace_hz, "measured"

    def unhurried(self, pace_hz: float) -> float:
        """The pace in the stream's own time, which differs only for a simulator that says it is hurried."""
        speed, stated_hz = self.decoder.speed, self.decoder.stated_rate_hz
        if speed == 1 or not stated_hz:
            return pace_hz
        return stated_hz if _factor(pace_hz / speed, stated_hz) < _HURRIED_FACTOR else pace_hz / speed

    def worst(self, pace_hz: float, *, paced_by_link: bool = False) -> Claim | None:
        """The claim that fits this pace least, if anything is claimed."""
        claims = []
        if stated_hz := self.decoder.stated_rate_hz:
            claims.append(Claim(stated_hz, _STATED))
        if stamped_hz := self._stamped_hz(pace_hz):
            claims.append(Claim(stamped_hz, _STAMPED))
        if self.given_hz:
            claims.append(Claim(self.given_hz, _GIVEN, _LINK_TOLERANCE if paced_by_link else TOLERANCE))
        elif self.fixed_hz:
            claims.append(Claim(self.fixed_hz, _FIXED, _CHIP_TOLERANCE))
        return max(claims, key=lambda claim: claim.excess(pace_hz), default=None)

    def _stamped_hz(self, pace_hz: float) -> float | None:
        """The stamps' rate in the unit that comes nearest. What may be a mere counter claims nothing by differing."""
        stamped_hz = min(self.decoder.stamped_rates_hz, key=lambda hz: _factor(hz, pace_hz), default=None)
        reach = 1 + _COUNTER_TOLERANCE if self.decoder.stamps_may_count else _OTHER_UNIT_FACTOR
        return stamped_hz if stamped_hz and _factor(stamped_hz, pace_hz) < reach else None


def _factor(one_hz: float, other_hz: float) -> float:
    return max(one_hz / other_hz, other_hz / one_hz)
