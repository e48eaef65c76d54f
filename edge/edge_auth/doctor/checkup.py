"""What is right and wrong with a signal, in figures and in plain words."""

from array import array
from collections import Counter
from dataclasses import dataclass, replace
from statistics import median

import numpy as np

from edge_auth.capture.enrolment import SHORTEST_S
from edge_auth.capture.windows import Tally, analysed_windows
from edge_auth.signal.analysis import Analysis, analyse, check_rate
from edge_auth.signal.filters import RATE_HZ
from edge_auth.signal.quality import Problem
from edge_auth.source import as_recording
from edge_auth_bridge.errors import SensorError
from edge_auth_bridge.recording import Recording

# Analysing takes over ten times the memory of the signal, so only this much is done in one piece.
_AT_ONCE_S, _AT_ONCE_SAMPLES = 120, 100_000

# Where a fault of a usable signal is worth a word.
_STRONG_HUM = 0.5
_MUCH_CLIPPING = 0.01
_POOR_CONTACT = 0.9
_STRONG_HIGH_PASS_HZ = 3.3

# Causes that lie with the wiring, which only the owner can put right.
_WIRING_ADVICE = {
    Problem.NO_CONTACT: "If the fingers were on, moisten them and check the plug of the electrode cable.",
    Problem.FLAT: "Check the board's power and its output wire; with several inputs, try another --channel.",
    Problem.HUM: "Run the computer from a battery, and connect the third electrode.",
    Problem.CLIPPED: "If it stays at a limit, moisten dry fingers, and turn down the board's gain if it has a trimmer.",
    **dict.fromkeys(
        (Problem.INTERFERENCE, Problem.HIDDEN_HEART),
        "Run the board from a battery with nothing else on it, and see whether the trace changes.",
    ),
    Problem.NOISE: "Dry fingers are the usual cause: moisten them. Otherwise check --rate and --channel.",
}


@dataclass(frozen=True, eq=False)
class Checkup:
    """`stopped_by` is what ended a live capture early; the signal up to then is still judged."""

    source: str
    recording: Recording
    analysis: Analysis
    stopped_by: KeyboardInterrupt | SensorError | None = None

    @property
    def usable(self) -> bool:
        return self.analysis.problem is None

    @property
    def verdict(self) -> str:
        return self.analysis.message or "This is a usable ECG."

    @property
    def advice(self) -> list[str]:
        analysis = self.analysis
        if analysis.problem:
            return [_WIRING_ADVICE[analysis.problem]] if analysis.problem in _WIRING_ADVICE else []
        faults = {
            "Mains hum is strong: moisten the fingers and keep the leads away from power cables.": (
                analysis.hum_ratio > _STRONG_HUM
            ),
            "The peaks are cut off at the sensor's limits: press more lightly, or turn down its gain.": (
                analysis.clipped_share > _MUCH_CLIPPING
            ),
            "Contact or data was lost for a while: rest the hands, and check the cables.": (
                analysis.contact_share < _POOR_CONTACT
            ),
            "The sensor's high-pass filter bends the slow waves. A board that passes 0.5 Hz does better.": (
                analysis.opinion is not None and analysis.opinion.high_pass_hz > _STRONG_HIGH_PASS_HZ
            ),
            f"It is too short to enrol from: that takes at least {SHORTEST_S:g} s of clean signal.": (
                analysis.clean_s < SHORTEST_S - 0.25
            ),
        }
        return [advice for advice, applies in faults.items() if applies]

    def readings(self) -> dict[str, str]:
        """The figures as people read them. Without a steady heartbeat, what the detector marks is not called beats."""
        analysis = self.analysis
        heart = f"{analysis.heart_rate_bpm:.0f} bpm, {len(analysis.beats)} beats" if self.usable else "not found"
        hum = f"{analysis.hum_hz} Hz, {analysis.hum_ratio:.0%} of the signal" if analysis.hum_hz else "none"
        return {
            "Heart": heart,
            "Rate": f"{self.recording.rate_hz:.1f} Hz",
            "Hum": hum,
            "Clipping": f"{analysis.clipped_share:.1%}",
            "Contact": f"{self.contact_share:.0%}",
            "Clean": f"{analysis.clean_s:.1f} of {self.recording.seconds:.1f} s",
        }

    @property
    def contact_share(self) -> float:
        return float(self.analysis.contact_share) if len(self.recording.samples) else 0.0

    def to_dict(self) -> dict[str, object]:
        """For JSON. It holds no signal."""
        analysis = self.analysis
        return {
            "usable": self.usable,
            "problem": analysis.problem.name.lower() if analysis.problem else None,
            "verdict": self.verdict,
            "advice": self.advice,
            "source": self.source,
            "rate_hz": round(float(self.recording.rate_hz), 3),
            "seconds": round(float(self.recording.seconds), 2),
            "clean_s": round(float(analysis.clean_s), 2),
            "beats": len(analysis.beats) if self.usable else 0,
            "heart_rate_bpm": round(float(analysis.heart_rate_bpm), 1) if analysis.heart_rate_bpm else None,
            "hum_hz": analysis.hum_hz,
            "hum_ratio": round(float(analysis.hum_ratio), 3),
            "clipped_share": round(float(analysis.clipped_share), 4),
            "contact_share": round(self.contact_share, 3),
        }


class _Totals:
    """The readings of a recording that is too long to analyse at once, from those of its windows."""

    def __init__(self) -> None:
        self._seconds = 0.0
        self._sums = np.zeros(3)
        self._beats = array("q")
        self._hum: Counter[int | None] = Counter()

    def add(self, window: Recording, analysis: Analysis) -> None:
        self._beats.extend((analysis.beats + round(self._seconds * RATE_HZ)).tolist())
        self._sums += np.multiply(window.seconds, [analysis.contact_share, analysis.hum_ratio, analysis.clipped_share])
        self._hum[analysis.hum_hz] += 1
        self._seconds += window.seconds

    def over(self, start: Analysis) -> Analysis:
        """`start` keeps its trace."""
        contact_share, hum_ratio, clipped_share = (self._sums / self._seconds).tolist()
        return replace(
            start,
            beats=np.asarray(self._beats, np.intp),
            heart_rate_bpm=None,
            contact_share=contact_share,
            hum_hz=self._hum.most_common(1)[0][0],
            hum_ratio=hum_ratio,
            clipped_share=clipped_share,
        )


def examine(recording: Recording, source: str = "") -> Checkup:
    """Judge a recording as `verify` and `enroll` would. A poor signal is reported, never raised."""
    recording = as_recording(recording)
    check_rate(recording.rate_hz)
    start = recording.cut(0, min(_AT_ONCE_S, _AT_ONCE_SAMPLES / recording.rate_hz))
    whole, tally, rates_bpm, totals = analyse(start), Tally(), list[float](), _Totals()
    for window, analysis in analysed_windows(recording):
        tally.add(window, analysis)
        totals.add(window, analysis)
        rates_bpm += filter(None, [analysis.heart_rate_bpm])
    if len(start.samples) < len(recording.samples):
        whole = totals.over(whole)
    # The whole gives the trace and the readings. The verdict is that of the windows, which is what gets compared.
    refused = tally.lasting_problem or (None if rates_bpm else tally.commonest_problem)
    if refused:
        verdict = replace(whole, problem=refused.problem, opinion=refused.opinion, heart_rate_bpm=None, clean_s=0.0)
    else:
        heart_rate_bpm = whole.heart_rate_bpm or median(rates_bpm)
        clean_s = min(tally.clean_s, whole.contact_share * recording.seconds)
        verdict = replace(whole, problem=None, heart_rate_bpm=heart_rate_bpm, clean_s=clean_s)
    return Checkup(source, recording, verdict)
