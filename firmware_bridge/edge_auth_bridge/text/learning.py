"""Finding the layout of lines from a run of them."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby, islice, pairwise

import numpy as np

from edge_auth_bridge.channels.names import named_ecg, named_signal
from edge_auth_bridge.recording import Floats
from edge_auth_bridge.text.fields import SEPARATORS, Field, Holds, split
from edge_auth_bridge.text.layout import Layout
from edge_auth_bridge.text.numbers import parse_numbers

Shape = tuple[Field, ...]

_SHAPE_LINES, _SHAPE_CHARS = 200, 20_000
_PACKET_LINES = 4000
_MOST_FIELDS = 1600
# No board has more inputs than this, so a longer run of numbers holds samples.
_MOST_CHANNELS = 16
# Not the digit of a label such as `A0` or `Lead 1:`.
_NUMBER = re.compile(r"(?!(?<=[^\W\d])\d(?!\d)|(?<=[^\W\d] )\d ?[:=])-?\d+")
_MOST_TAGS = 8
_LAGS = 6


def skeleton(line: str) -> str:
    """The same for lines that differ only in their digits."""
    return _NUMBER.sub("0", line)


def learn(
    lines: Sequence[str], separators: str = SEPARATORS, *, strict: bool = False, packets: bool = True
) -> Layout | None:
    """The layout of most of these successive lines, if they hold any number."""
    if not (shapes := _shapes(lines, separators)):
        return None
    most = max(shapes.values())
    common = [shape for shape, count in shapes.items() if count > 0.8 * most]
    # Another sensor may print more often than the ECG.
    if common[0][0].label and not any(map(_names_ecg, common)):
        common = [shape for shape, count in shapes.items() if count > 0.15 * most and _names_ecg(shape)] or common
    # Between bare numbers, labelled lines are messages.
    shape = max([shape for shape in common if not shape[0].label] or common, key=shapes.__getitem__)
    cycle = list(dict.fromkeys(each[0].prefix for each in common)) if shape[0].label else []
    if len(cycle) > 1:
        lines = list(filter(None, Layout(shape, separators, cycle=cycle).gather(lines)))
        shapes = _shapes(lines, separators) or shapes
        shape = shapes.most_common(1)[0][0]
    layout = Layout(shape, separators, strict, cycle=cycle if len(cycle) > 1 else ())
    layout.tag = None if layout.cycle else _tag(layout, lines[:_PACKET_LINES])

    # Packets may differ in size. Then only their first samples are compared, and they end with their list or line.
    is_ragged = shapes[shape] < 0.6 * shapes.total() and len(shape) > 5
    first = shape[: max(4, len(shape) // 2)] if is_ragged else shape
    if not packets or (run := _packet_run(Layout(first, separators, open_ended=is_ragged), lines)) is None:
        return layout
    closers = (at + 1 for at in range(run.start, len(shape)) if shape[at].suffix)
    end = next(closers, len(shape)) if is_ragged else run.stop
    fields = (*shape[: run.start], replace(shape[end - 1], prefix=shape[run.start].prefix), *shape[end:])
    return Layout(fields, separators, strict, packet=(run.start, end - run.start), cycle=layout.cycle, tag=layout.tag)


def _names_ecg(shape: Shape) -> bool:
    return named_ecg([each.label for each in shape]) is not None


def _tag(layout: Layout, lines: Sequence[str]) -> tuple[int, str] | None:
    """A word before the numbers tells sensors apart if the numbers run on more smoothly under each word than in all."""
    for at, each in enumerate(layout.fields[: layout.numeric[-1]]):
        if each.holds is not Holds.TEXT:
            continue
        cells = layout.cells(lines)
        tags = [tag for tag, _ in Counter(filter(None, cells[at])).most_common()]
        if named := [tag for tag in tags if re.fullmatch(r"(?i)\W*e[ck]g\W*", tag)]:
            return at, named[0]
        # Recordings that follow each other do not take turns.
        if len(tags) > _MOST_TAGS or len(list(groupby(filter(None, cells[at])))) <= 2 * len(tags):
            continue
        words, values = np.array(cells[at]), np.column_stack([parse_numbers(cells[to]) for to in layout.numeric])
        together, *apart = (
            np.nansum(np.diff(rows, axis=0) ** 2, axis=0) for rows in (values, *(values[words == tag] for tag in tags))
        )
        if ((together > 2 * sum(apart)) & (sum(apart) > 0)).any():
            return at, tags[named_signal(tags) or 0]
    return None


def _shapes(lines: Sequence[str], separators: str) -> Counter[Shape]:
    """How often each shape occurs, in the order of their first lines. Its fields hold what they mostly do."""
    count = max(8, min(_SHAPE_LINES, _SHAPE_CHARS // (1 + max(map(len, lines[-9:]), default=0))))
    some = lines[max(0, len(lines) - count) // 2 :][:count]
    skeletons = skeleton("\n".join(some)).split("\n")
    examples = dict(zip(skeletons, some, strict=False))
    variants: dict[Shape, list[Shape]] = {}
    for key, times in Counter(skeletons).items():
        fields = split(examples.get(key, ""), separators)
        # A note at the end of some rows makes no other layout.
        while len(fields) > 1 and fields[-1].holds is Holds.TEXT and not fields[-1].prefix and fields[-2].gap != " ":
            fields.pop()
        if len(fields) <= _MOST_FIELDS and any(each.holds is Holds.NUMBER for each in fields) and key[:3] != "---":
            shape = (*fields[:-1], replace(fields[-1], gap=""))
            variants.setdefault(shape, []).extend([shape] * times)
    return Counter({tuple(map(_usual, zip(*alike, strict=True))): len(alike) for alike in variants.values()})


def _usual(fields: Sequence[Field]) -> Field:
    holds = Counter(each.holds for each in fields).most_common(1)[0][0]
    return next(each for each in fields if each.holds is holds)


def _packet_run(layout: Layout, lines: Sequence[str]) -> range | None:
    """The neighbouring fields, if any, that are successive samples of one signal and not channels."""
    fields = layout.fields
    joins = [
        one.holds is other.holds is Holds.NUMBER and not one.suffix and not other.prefix
        for one, other in pairwise(fields)
    ]
    if not any(joins):
        return None
    values = layout.read(lines[:_PACKET_LINES]).values
    values = values[np.isfinite(values[:, layout.numeric]).all(axis=1)]
    if len(values) < 3:
        return None
    down = _size(np.diff(values, axis=0))
    ratios = _size(np.diff(values, axis=1)) / (np.minimum(down[:-1], down[1:]) + 1e-100)
    runs = []
    for links in _stretches(joins):
        first = fields[links.start]
        # Hum and noise hide how alike neighbours are, so a list in one cell gets the benefit of the doubt.
        is_list = len(links) > 2 and first.prefix.endswith(("[", '"')) and bool(first.label or links.start)
        is_near = ((ratios > 0) & (ratios < (3 + 60 / len(values) if len(links) > _MOST_CHANNELS else 1.3))) | is_list
        for near in _stretches([at in links and is_near[at] for at in range(len(joins))]):
            packets, is_cut = values[:, near.start : near.stop + 1], layout.open_ended and near.stop == len(joins)
            if is_cut or _runs_on(packets, is_list or len(near) > _MOST_CHANNELS):
                runs.append(range(near.start, near.stop + 1))
        # A time or a counter may come before the samples, and something else after them. Two or three values are
        # more likely a signal and its smoothed copies, which lag behind it and so pass for earlier samples.
        spans = (range(links.start + head, links.stop + 1 - tail) for head in range(3) for tail in range(2))
        runs += islice((run for run in spans if len(run) > 3 and _is_one_series(values[:1000, run])), 1)
    named = named_ecg([fields[run.start].label for run in runs])
    return max(runs, key=len, default=None) if named is None else runs[named]


def _runs_on(packets: Floats, is_likely: bool) -> bool:
    """Whether each row goes on from the end of the row before as smoothly as it runs within itself.

    Successive samples also differ less than a column does from row to row.
    """
    within, between, down = (
        float(_size(steps.ravel()))
        for steps in (np.diff(packets, axis=1), packets[1:, 0] - packets[:-1, -1], np.diff(packets, axis=0))
    )
    if is_likely:
        # The fewer the rows, the less their ends tell.
        return bool(between <= within * (1.6 + 2 / len(packets) ** 0.5))
    # A smoothed copy lags, and so passes for an earlier sample. But it is less rough.
    roughness = np.diff(packets, 2, axis=0).std(axis=0)
    if packets.shape[1] <= 3 and roughness.max() > (1.06 + 1.2 / len(packets) ** 0.5) * roughness.min():
        return False
    return within / 1.4 <= between <= within * 1.4 and max(within, between) < 0.93 * down


def _is_one_series(packets: Floats) -> bool:
    """Hum makes neighbours unlike, but can be predicted.

    In one series, the values before predict each column about as well as any other, and better than its own past does.
    """
    rows, size = packets.shape
    if packets.size < 100 or (rows < 4 * _LAGS and size <= _MOST_CHANNELS):
        return False
    # Clocks are predictable too, and so are columns that lie far apart.
    moves = np.diff(packets[:, 0])
    if np.ptp(packets.mean(axis=0)) > np.ptp(packets, axis=0).max() or moves.sum() > 0.95 * np.abs(moves).sum():
        return False
    packets = packets - packets.mean()
    onward = _unpredicted(packets.ravel())
    onward = onward[len(onward) % size :].reshape(-1, size)
    sizes = _size(onward)
    if size > _MOST_CHANNELS:
        # Long rows may be few, so no column is judged by its own past.
        return bool(sizes.max() < 6 * np.median(sizes) and onward.var() < 0.5 * packets.var(axis=0).mean())
    down = min(_unpredicted(column).std() for column in packets[:, [0, -1]].T)
    return bool(sizes.max() < 2 * sizes.min() and onward.std(axis=0).max() < 0.9 * down)


def _unpredicted(values: Floats) -> Floats:
    """What the best linear prediction from the last few values leaves."""
    windows = np.lib.stride_tricks.sliding_window_view(values, _LAGS + 1)
    past, present = windows[:, :-1], windows[:, -1]
    return np.asarray(present - past @ np.linalg.lstsq(past.T @ past, past.T @ present, rcond=None)[0])


def _size(steps: Floats) -> Floats:
    """A mean that the few steep steps of a QRS, or a lost packet, do not decide."""
    return np.asarray(np.sqrt(np.abs(steps)).mean(axis=0) ** 2)


def _stretches(flags: Sequence[bool]) -> list[range]:
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return [range(*pair) for pair in edges.reshape(-1, 2).tolist()]
