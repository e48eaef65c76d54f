import pytest

from edge_auth.door.config.document import Document
from edge_auth.door.config.reading import read_config
from edge_auth.door.install.check import check
from edge_auth.errors import ConfigError
from tests.edge.door.hardware.usb_tree import CH340, plug_in
from tests.edge.door.install.test_setup import EXTRAS
from tests.edge.door.test_config import EXAMPLE, GPIO_DOOR

UNO = "/dev/serial/by-id/usb-Arduino_Uno-if00"


@pytest.fixture
def warnings(chip, tmp_path):
    def warnings(text):
        (path := tmp_path / "door.toml").write_text(text)
        path.chmod(0o644)
        document = Document.read(path)
        return "\n".join(check(document, read_config(document), chip.root))

    return warnings


def test_an_unstable_name_gets_the_stable_one(warnings, chip):
    plug_in(chip.root, "ttyACM0", "1.1", UNO.rpartition("/")[2], serial="7523")
    plug_in(chip.root, "ttyUSB0", "1.3", CH340)
    assert "another device" not in warnings(EXAMPLE)
    numbered = warnings(EXAMPLE.replace(UNO, "/dev/ttyACM0"))
    assert f'line 2: /dev/ttyACM0 can be another device after a replug. Write port = "{UNO}"' in numbered
    shared = warnings(EXAMPLE.replace(UNO, f"/dev/serial/by-id/{CH340}"))
    assert 'no serial number. Write port = "/dev/serial/by-path/1.3"' in shared


def test_two_links_to_one_device_fail_the_check_but_are_a_file_that_the_service_takes(warnings, tmp_path):
    (tmp_path / "link").symlink_to("/dev/serial/by-path/platform-usb-0:1.3:1.0-port0")
    with pytest.raises(ConfigError, match=r"line 2: .*same device as port in \[lock\]"):
        warnings(EXAMPLE.replace(UNO, str(tmp_path / "link")))
    assert read_config(Document.read(tmp_path / "door.toml")).lock


def test_a_readable_password_and_a_hidden_authority(warnings, tmp_path):
    (tmp_path / "ca.pem").touch()
    found = warnings(f'{EXAMPLE}{EXTRAS}ca_file = "{tmp_path}/ca.pem"')
    assert "line 16: every user can read" in found
    assert "line 17: the service cannot read" in found


@pytest.mark.parametrize(
    ("held", "boot_line", "expected"),
    [
        ("Y", "#dtparam=strict_gpiod", "Add dtparam=strict_gpiod"),
        ("Y", "dtparam=audio=on # strict_gpiod", "Add dtparam=strict_gpiod"),
        ("Y", "dtparam=audio=on,strict_gpiod", "not in effect"),
        (None, "dtparam=strict_gpiod", "too old"),
        ("N", "", None),
    ],
)
def test_strict_gpiod_is_asked_of_the_driver_of_the_header(warnings, chip, held, boot_line, expected):
    chip.install({15: "pinctrl-rp1"})
    # A Pi 5's kernel has the older driver too, which strict_gpiod leaves alone.
    files = {"boot/firmware/config.txt": boot_line, "sys/module/pinctrl_bcm2835/parameters/persist_gpio_outputs": "Y"}
    if held:
        files["sys/module/pinctrl_rp1/parameters/persist_gpio_outputs"] = held
    for name, text in files.items():
        (chip.root / name).parent.mkdir(parents=True)
        (chip.root / name).write_text(f"{text}\n")
    found = warnings(GPIO_DOOR)
    assert expected in found if expected else "after a crash" not in found
    assert not chip.paths
