"""Charts as images inside a page, and the page itself."""

import base64
import io
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import jinja2
import matplotlib
import numpy as np
from matplotlib.figure import Figure

from edge_auth.text import printable
from edge_auth_bridge.recording import Floats

# Okabe and Ito's colours, which people with a colour vision deficiency can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#999999")

_BINS = 60
_PANEL_INCHES = (4.4, 3.2)
_PAGES = jinja2.Environment(
    loader=jinja2.PackageLoader("edge_auth_train.report", "."), autoescape=True, undefined=jinja2.StrictUndefined
)
_PAGES.filters["printable"] = printable


def panels(*titles: str, x: str, y: str) -> list[Any]:
    """The axes of a new figure."""
    figure = Figure((_PANEL_INCHES[0] * min(len(titles), 2), _PANEL_INCHES[1]), layout="constrained")
    axes = [figure.add_subplot(1, len(titles), index + 1) for index in range(len(titles))]
    for panel, title in zip(axes, titles, strict=True):
        panel.set(xlabel=x, ylabel=y, axisbelow=True)
        panel.set_title(title, fontsize=10)
        panel.set_prop_cycle(color=COLOURS)
        panel.spines[["top", "right"]].set_visible(False)
        panel.grid(color="#e8e8e8")
    return axes


def bin_edges(groups: Collection[Floats], step: float | None) -> Floats:
    """Distances that come in steps get bins of whole steps, or the histogram would grow a comb."""
    low, high = min(group.min() for group in groups), max(group.max() for group in groups)
    width = step * np.ceil((high - low + step) / step / _BINS) if step else (high - low) / _BINS or 1.0
    return np.arange(low - (step or width) / 2, high + width, width)


def densities(panel: Any, groups: Mapping[str, Floats], step: float | None) -> None:
    edges = bin_edges(groups.values(), step)
    for label, group in groups.items():
        panel.hist(group, edges, density=True, histtype="step", linewidth=1.6, label=label)
    panel.set_ylim(top=panel.get_ylim()[1] * (1.1 + 0.12 * len(groups)))  # room for the legend


def image(axes: Sequence[Any]) -> str:
    """The figure as a data URI, with a legend on each panel that has labels."""
    for panel in axes:
        if panel.get_legend_handles_labels()[1]:
            panel.legend(fontsize=8, framealpha=0.8, edgecolor="none")
    buffer = io.BytesIO()
    with matplotlib.rc_context({"svg.hashsalt": "repeatable"}):
        axes[0].figure.savefig(buffer, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(buffer.getvalue()).decode()


def render(template: str, **values: Any) -> str:
    return _PAGES.get_template(template).render(**values)
