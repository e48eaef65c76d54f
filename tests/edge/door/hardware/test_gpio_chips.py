import pytest

pytest.importorskip("gpiod", reason="the [door] extra is not installed")

from edge_auth.door.config.tables import GpioLock
from edge_auth.door.hardware.gpio_chips import find_chip
from edge_auth.door.hardware.lock import relock
from edge_auth.errors import DeviceError

BLUETOOTH = "gpio-brcmstb@107d508500"


@pytest.mark.parametrize(
    ("labels", "number"),
    [
        ({0: "pinctrl-bcm2835", 1: "brcmvirt-gpio"}, 0),
        ({0: "pinctrl-bcm2711", 1: "raspberrypi-exp-gpio"}, 0),
        ({0: BLUETOOTH, 4: "pinctrl-rp1"}, 4),
        ({11: BLUETOOTH, 15: "pinctrl-rp1"}, 15),
    ],
)
def test_the_header_is_found_whatever_its_number(chip, labels, number):
    chip.install(labels)
    (chip.root / "dev/gpiochip99").symlink_to(f"gpiochip{number}")  # as Raspberry Pi OS has, for old programs
    relock(GpioLock(line=17, active_low=True))
    assert chip.paths == [str(chip.root / f"dev/gpiochip{number}")]


def test_a_pi_never_guesses_but_another_computer_has_its_first_chip(chip):
    chip.install({0: "300b000.pinctrl"}, model="OrangePi Zero3")
    assert find_chip(None)[1] == "300b000.pinctrl"
    chip.install({0: BLUETOOTH})
    with pytest.raises(DeviceError, match=f"header.*{BLUETOOTH}"):
        find_chip(None)


def test_a_chip_that_cannot_be_opened_matters_only_if_it_may_be_the_header(chip):
    (chip.root / "dev/gpiochip1").mkdir()
    assert find_chip(None)[1] == "pinctrl-bcm2711"
    (chip.root / "dev/gpiochip0").write_text(BLUETOOTH)
    with pytest.raises(DeviceError, match="group gpio"):
        find_chip(None)


def test_a_chip_by_label_or_by_file_but_none_inside_the_pi(chip):
    chip.install({0: BLUETOOTH, 1: "mcp23017", 2: "pcf8574", 3: "pcf8574"})
    expander = str(chip.root / "dev/gpiochip1")
    assert find_chip("mcp23017") == find_chip(expander) == (expander, "mcp23017")
    refusals = {"pcf8574": "exactly one", BLUETOOTH: "inside the Pi", expander[:-1] + "0": "inside the Pi"}
    for name, why in refusals.items():
        with pytest.raises(DeviceError, match=why):
            find_chip(name)
