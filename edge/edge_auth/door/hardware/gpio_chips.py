"""Finds a GPIO chip by its label. Numbers change with the kernel: a Pi 5's header has been chip 4, 0 and 15."""

from pathlib import Path

from edge_auth.errors import DeviceError
from edge_auth_bridge.errors import needs_extra

with needs_extra("door"):
    import gpiod

ROOT = Path("/")
# The label of the header's chip on each Pi, and the kernel module that drives it.
HEADER_MODULES = {
    "pinctrl-rp1": "pinctrl_rp1",
    "pinctrl-bcm2711": "pinctrl_bcm2835",
    "pinctrl-bcm2835": "pinctrl_bcm2835",
}
# A Pi's other chips, whose lines switch its Bluetooth, Wi-Fi and power.
_INTERNAL_LABELS = ("gpio-brcmstb", "raspberrypi-exp-gpio", "brcmvirt-gpio")


def find_chip(chip: str | None) -> tuple[str, str]:
    """The device file and the label of a door file's `chip`, which is either, or None for the header. Takes no line."""
    path, label = (chip, _label(chip)) if chip and chip.startswith("/") else _by_label(chip)
    if label.startswith(_INTERNAL_LABELS):
        raise DeviceError(f"{path} is {label}, which is inside the Pi. Remove the line chip = from the door file.")
    return path, label


def _by_label(chip: str | None) -> tuple[str, str]:
    labels: dict[str, str] = {}
    closed: list[DeviceError] = []
    for file in sorted(str(file) for file in ROOT.glob("dev/gpiochip*") if not file.is_symlink()):
        try:
            labels[file] = _label(file)
        except DeviceError as error:  # it matters only if no other chip is the right one
            closed.append(error)
    found = [(path, label) for path, label in labels.items() if label in ([chip] if chip else HEADER_MODULES)]
    if len(found) == 1:
        return found[0]
    if closed and not found:
        raise closed[0]
    if not (chip or found or _is_pi()):
        first = str(ROOT / "dev/gpiochip0")
        return first, labels.get(first, "")
    present = ", ".join(f"{label} ({path})" for path, label in labels.items()) or "none"
    wanted = f"labelled {chip}" if chip else "of the Pi's header"
    raise DeviceError(f'There is not exactly one GPIO chip {wanted}. Name one with chip = "..."; here are: {present}.')


def _label(path: str) -> str:
    try:
        with gpiod.Chip(path) as chip:
            return chip.get_info().label
    except OSError as error:
        raise DeviceError(
            f"Cannot open {path}: {error.strerror}. `gpiodetect` lists the chips; this user needs the group gpio."
        ) from error


def _is_pi() -> bool:
    model = ROOT / "sys/firmware/devicetree/base/model"
    return model.exists() and model.read_bytes().startswith(b"Raspberry Pi")
