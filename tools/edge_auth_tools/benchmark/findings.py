"""One line of the benchmark's table."""

from dataclasses import asdict, dataclass

from edge_auth_tools.benchmark.timing import Cost

# With room for the noise of a clock.
SAME = 1.1
LINEAR = 12.0

HEADINGS = ("MEASURE", "EDGE-AUTH", "AGAINST", "", "RATIO", "TARGET", "")


@dataclass(frozen=True)
class Finding:
    """`at_most` is the target: for the ratio where there is a peer, and otherwise for the value."""

    measure: str
    value: float
    unit: str
    peer: str = ""
    peer_value: float | None = None
    at_most: float | None = None

    @property
    def ratio(self) -> float | None:
        return None if self.peer_value is None else self.value / self.peer_value

    @property
    def met(self) -> bool | None:
        if self.at_most is None:
            return None
        return (self.value if self.ratio is None else self.ratio) <= self.at_most

    def to_dict(self) -> dict[str, object]:
        return asdict(self) | {"ratio": self.ratio, "met": self.met}

    def cells(self) -> tuple[str, ...]:
        return (
            self.measure,
            _amount(self.value, self.unit),
            _amount(self.peer_value, self.unit),
            self.peer,
            _amount(self.ratio),
            _amount(self.at_most, "" if self.peer else self.unit),
            {True: "met", False: "MISSED", None: ""}[self.met],
        )


def growth(measure: str, large: Cost, usual_size: str, usual: Cost) -> list[Finding]:
    """Of a command, from its usual size to ten times that."""
    return [
        Finding(f"{measure}, CPU time", large.cpu_s, "s", usual_size, usual.cpu_s, LINEAR),
        Finding(f"{measure}, peak memory", large.peak_mb, "MB", usual_size, usual.peak_mb, LINEAR),
    ]


def _amount(value: float | None, unit: str = "") -> str:
    return "" if value is None else f"{float(f'{value:.3g}'):g} {unit}".rstrip()
