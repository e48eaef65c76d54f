"""GPIO lines through gpiod 2, which is in the [door] extra. Levels are logical: the kernel applies `active_low`."""

from collections.abc import Iterable
from datetime import timedelta

from edge_auth.door.hardware.gpio_chips import find_chip
from edge_auth.errors import DeviceError
from edge_auth_bridge.errors import needs_extra

with needs_extra("door"):
    import gpiod
    from gpiod.line import Bias, Direction, Edge, Value

DEBOUNCE = timedelta(milliseconds=30)
# The kernel keeps this many edges, each with its time, for whenever Python gets to them.
BUFFERED_EDGES = 256


def request_outputs(chip: str | None, lines: Iterable[int], *, active_low: bool) -> gpiod.LineRequest:
    """Outputs that start inactive."""
    # The level is part of the request, so a line is never driven active, not even for an instant.
    return _request(
        chip, lines, gpiod.LineSettings(direction=Direction.OUTPUT, active_low=active_low, output_value=Value.INACTIVE)
    )


def request_switch(chip: str | None, line: int, *, active_low: bool) -> gpiod.LineRequest:
    """A switch between the line and ground."""
    settings = gpiod.LineSettings(
        direction=Direction.INPUT,
        edge_detection=Edge.BOTH,
        bias=Bias.PULL_UP,
        active_low=active_low,
        debounce_period=DEBOUNCE,
    )
    request = _request(chip, [line], settings)
    # The pull-up may still be raising the line, which is neither a press nor a door that moves.
    while edges(request, 3 * DEBOUNCE.total_seconds()):
        pass
    return request


def request_pulses(chip: str | None, lines: Iterable[int]) -> gpiod.LineRequest:
    """Inputs that report each falling edge, with the kernel's time."""
    return _request(
        chip, lines, gpiod.LineSettings(direction=Direction.INPUT, edge_detection=Edge.FALLING, bias=Bias.PULL_UP)
    )


def drive(request: gpiod.LineRequest, line: int, active: bool) -> None:
    request.set_value(line, Value.ACTIVE if active else Value.INACTIVE)


def is_active(request: gpiod.LineRequest, line: int) -> bool:
    return request.get_value(line) is Value.ACTIVE


def edges(request: gpiod.LineRequest, timeout_s: float) -> list[gpiod.EdgeEvent]:
    """The edges that have come, after waiting up to `timeout_s` for the first."""
    return request.read_edge_events() if request.wait_edge_events(timeout_s) else []


def _request(chip: str | None, lines: Iterable[int], settings: gpiod.LineSettings) -> gpiod.LineRequest:
    offsets = tuple(lines)
    chip, _ = find_chip(chip)
    try:
        return gpiod.request_lines(chip, {offsets: settings}, consumer="edge-auth", event_buffer_size=BUFFERED_EDGES)
    except (OSError, ValueError) as error:
        raise DeviceError(
            f"Cannot use line {', '.join(map(str, offsets))} of {chip} ({error}). "
            "`gpioinfo` shows the lines and who holds them; this user needs the group gpio."
        ) from error
