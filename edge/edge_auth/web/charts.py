"""The figures behind the plots of the health page. The template draws them, as SVG."""

from collections.abc import Sequence
from datetime import date, timedelta
from typing import NamedTuple

from edge_auth.audit.tallies import Day


class Plot(NamedTuple):
    """One Day for each date, also without decisions. `highest` is the top of the scale of the counts."""

    days: list[Day]
    total: Day
    highest: int


def plot(history: Sequence[Day], door: str | None, count: int) -> Plot:
    """Of one door, or of all together."""
    dates = [date.today() - timedelta(days_ago) for days_ago in reversed(range(count))]
    by_date: dict[date, list[Day]] = {each: [] for each in dates}
    for day in history:
        if door in (None, day.door) and day.date in by_date:
            by_date[day.date].append(day)
    days = [_together(each, found) for each, found in by_date.items()]
    most = max(day.accepted + day.rejected + day.try_again + day.refused for day in days)
    step = 2 * 10 ** max(0, len(str(most)) - 2) * (5 if most >= 10 else 1)
    return Plot(days, _together(dates[-1], days), max(1, -(-most // step)) * step)


def _together(when: date, days: Sequence[Day]) -> Day:
    weighed = [
        (day.quality, day.accepted + day.rejected + day.try_again or 1) for day in days if day.quality is not None
    ]
    quality = round(sum(q * n for q, n in weighed) / sum(n for _, n in weighed)) if weighed else None
    counts = (sum(getattr(day, kind) for day in days) for kind in ("accepted", "rejected", "try_again", "refused"))
    accepted, rejected, try_again, refused = counts
    return Day(when, "", accepted, rejected, try_again, refused, quality)
