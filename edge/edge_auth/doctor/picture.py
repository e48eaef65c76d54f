"""A picture of a checkup, to keep or to show to somebody who can help."""

import math
import textwrap
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from edge_auth.doctor.checkup import Checkup
from edge_auth.doctor.strip import Strip, filtered_strip, plain_strip
from edge_auth.errors import UsageError
from edge_auth_bridge.files.writing import new_private_file

_FORMATS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG", ".pdf": "PDF"}
_STRIP_S = 10
_MAX_STRIPS = 3
# In pixels.
_WIDTH, _MARGIN, _TEXT_LINE, _STRIP_HEIGHT, _STRIP_PITCH = 1500, 40, 30, 170, 250
_INK, _FAINT, _GRID, _NO_SIGNAL, _GOOD, _BAD = "#1a1a1a", "#666666", "#f0c8c8", "#e4e4e4", "#146c2e", "#b3261e"


def save_picture(checkup: Checkup, path: str | PathLike[str], *, overwrite: bool = False) -> None:
    """Save as PNG, JPEG or PDF, by the suffix. The picture is health data, so only its owner can read it."""
    with new_picture(path, overwrite=overwrite) as save:
        save(checkup)


@contextmanager
def new_picture(path: str | PathLike[str], *, overwrite: bool = False) -> Iterator[Callable[[Checkup], None]]:
    """Claim the file first, so that nobody holds still for half a minute only to hear that it cannot be written."""
    image_format = _FORMATS.get(Path(path).suffix.lower())
    if image_format is None:
        raise UsageError(f"Cannot save a picture as {path}. End its name in .png, .jpg or .pdf.")
    with new_private_file(path, overwrite=overwrite) as file:
        yield lambda checkup: draw(checkup).save(file, image_format)


def draw(checkup: Checkup) -> Image.Image:
    """The verdict and readings, the first ten seconds as received, and up to thirty as the model sees them."""
    readings = "      ".join(f"{name}: {value}" for name, value in checkup.readings().items())
    lines = [(line, _GOOD if checkup.usable else _BAD) for line in textwrap.wrap(checkup.verdict, 140)]
    lines += [(advice, _INK) for advice in checkup.advice] + [(readings, _INK)]

    size = (_STRIP_S, _WIDTH, _STRIP_HEIGHT)
    starts_s = range(0, _STRIP_S * _MAX_STRIPS, _STRIP_S)[
        : max(1, math.ceil(checkup.recording.seconds / _STRIP_S - 0.1))
    ]
    panels = [("As received", 0, plain_strip(checkup.recording, 0, *size))]
    panels += [("Filtered, with beats", start_s, filtered_strip(checkup, start_s, *size)) for start_s in starts_s]

    top = _MARGIN + _TEXT_LINE * len(lines)
    image = Image.new("RGB", (_WIDTH + 2 * _MARGIN, top + _STRIP_PITCH * len(panels) + _MARGIN // 2), "white")
    pen = ImageDraw.Draw(image)
    for index, (line, colour) in enumerate(lines):
        pen.text((_MARGIN, _MARGIN // 2 + index * _TEXT_LINE), line, colour, ImageFont.load_default(20))
    for index, (title, start_s, strip) in enumerate(panels):
        _draw_panel(pen, top + index * _STRIP_PITCH, title, start_s, strip)
    return image


def _draw_panel(pen: ImageDraw.ImageDraw, y: int, title: str, start_s: int, strip: Strip) -> None:
    font = ImageFont.load_default(16)
    pen.text((_MARGIN, y), title, _FAINT, font)
    top, bottom = y + 40, y + 40 + _STRIP_HEIGHT
    for x in (strip.top < 0).nonzero()[0].tolist():
        pen.line([(_MARGIN + x, top), (_MARGIN + x, bottom)], _NO_SIGNAL)
    for second in range(_STRIP_S + 1):
        x = _MARGIN + second * _WIDTH // _STRIP_S
        pen.line([(x, top), (x, bottom)], _GRID)
        pen.text((x, bottom + 6), f"{start_s + second} s", _FAINT, font, anchor="mt")
    for x, (high, low) in enumerate(zip(strip.top.tolist(), strip.bottom.tolist(), strict=True), _MARGIN):
        if high >= 0:
            pen.line([(x, top + high), (x, top + low + 1)], _INK)
    for x in (strip.beats + _MARGIN).tolist():
        pen.polygon([(x - 5, top - 14), (x + 5, top - 14), (x, top - 4)], _BAD)
