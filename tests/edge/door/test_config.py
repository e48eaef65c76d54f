import json
import re
import sys
from dataclasses import fields
from pathlib import Path

import pytest

from edge_auth.cli.main import main
from edge_auth.door.config import tables
from edge_auth.door.config.document import Document
from edge_auth.door.config.reading import read_config, read_lock, read_way_out
from edge_auth.door.hardware.virtual import VirtualRelay
from edge_auth.errors import ConfigError

EXAMPLE = """\
[sensor]
port = "/dev/serial/by-id/usb-Arduino_Uno-if00"
rate_hz = 250        # optional
[reader]
kind = "serial"      # one badge number per line
port = "/dev/serial/by-path/platform-usb-0:1.2:1.0-port0"
[lock]
kind = "usb-relay"   # 9600 baud; A0 01 01 A2 switches on, A0 01 00 A1 off
port = "/dev/serial/by-path/platform-usb-0:1.3:1.0-port0"
unlock_s = 5
"""


@pytest.fixture
def document(tmp_path):
    def write(content):
        path = tmp_path / "door.toml"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return Document.read(path)

    return write


def test_the_smallest_door_has_safe_defaults(document):
    config = read_config(document(EXAMPLE + '[mqtt]\nhost = "broker"'))
    assert config.lock == tables.UsbRelayLock(port="/dev/serial/by-path/platform-usb-0:1.3:1.0-port0", unlock_s=5)
    assert (config.door.touch_only, config.door.trust_clock) == (False, False)
    assert (config.mqtt.tls, config.mqtt.remote_unlock) == (True, False)


def test_a_file_saved_on_windows_is_the_same_door(document):
    saved = "\N{BYTE ORDER MARK}" + EXAMPLE.replace("\n", "\r\n")
    assert read_config(document(saved)) == read_config(document(EXAMPLE))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (EXAMPLE.replace("unlock_s", "unlock_secs"), r'line 10: unknown key "unlock_secs".*Did you mean "unlock_s"'),
        (EXAMPLE.replace("[reader]", "[raeder]"), r'line 4: unknown table.*Did you mean "reader"'),
        (EXAMPLE.replace("[reader]", "[[reader]]"), "line 4: .*one table header"),
        ("strict = true\n" + EXAMPLE, "line 1: .*table header"),
        (EXAMPLE + "[lock.extra]", 'line 7: unknown key "extra"'),
        (EXAMPLE.replace('"usb-relay"', '"usb"'), 'line 8: .*"usb-relay" or "gpio"'),
        (EXAMPLE.replace('kind = "serial"', ""), 'line 4: kind .*"serial", "keyboard" or "wiegand"'),
        *[
            (EXAMPLE.replace("= 5", f"= {value}"), "line 10: .*number from 0.1 to 120")
            for value in ("0", "-1", "nan", "inf", "true", '"5"', "5000")
        ],
        (EXAMPLE.replace("= 5", "= 2,5"), r"line 10.*like 2\.5"),
        (EXAMPLE.replace('"serial"', "\u201cserial\u201d"), "line 5.*straight"),
        (EXAMPLE.replace("optional", "für").encode("cp1252"), "line 3: .*UTF-8"),
        (EXAMPLE.replace("1.3", "1.2"), r"line 9: port in \[lock\] is also port in \[reader\]"),
        (EXAMPLE.replace('"/dev/serial/by-id/', '"'), "line 2: .*starts with /"),
        (EXAMPLE.split("[lock]")[0], r"no \[lock\] table"),
        (EXAMPLE.split("[lock]")[0] + '[lock]\nkind = "gpio"\nline = 17', r"line 7: \[lock\] needs a line active_low"),
        (EXAMPLE + "[exit_button]\nline = 4\n[contact]\nline = 4", r"line 14: .*also line in \[exit_button\]"),
        (EXAMPLE + "[indicator]", "line 11: .*green_line"),
        (EXAMPLE + '[door]\ntimezone = "Berlin"', "line 12: .*Europe/Berlin"),
        (EXAMPLE.replace("rate_hz = 250", 'sensor = "ad"'), "line 3: .*olimex"),
        (EXAMPLE + '[mqtt]\nhost = "b"\nid = "a/#"', "line 13: .*letters"),
        (EXAMPLE + '[mqtt]\nhost = "b"\ntls = false\nremote_unlock = true', "line 14: .*TLS and a password"),
        (EXAMPLE + f'[osdp]\nport = "/p"\nkey = "{"a1b2" * 8}"', "line 7: .*belongs to the panel"),
        (EXAMPLE + '[osdp]\nport = "/p"', "line 11: .*needs a line key"),
        (EXAMPLE + f'[osdp]\nport = "/p"\nkey = "{"0" * 32}"', "line 13: .*everybody knows"),
        ("", r"no \[sensor\] table"),
        ("#" * 70_000, "over 64 kB"),
        ("a = " + "[" * 5000, "door.toml"),
    ],
    ids=lambda value: "" if len(value) > 80 else None,
)
def test_a_mistake_gets_its_line_and_its_fix(document, text, expected):
    with pytest.raises(ConfigError, match=expected):
        read_config(document(text))


def test_all_mistakes_are_listed_and_no_secret_is_repeated(document):
    with pytest.raises(ConfigError) as refused:
        read_config(document(EXAMPLE + '[mqtt]\nhost = "b"\npassword = 492817\n[osdp]\nport = "/p"\nkey = "492817"'))
    lines = [line.partition("door.toml")[2] for line in str(refused.value).splitlines()]
    assert len(lines) == 2
    assert not any("492817" in line for line in lines)


def test_the_lock_can_be_read_from_a_file_with_other_mistakes(document):
    assert read_lock(document(EXAMPLE.replace("rate_hz", "rate") + "typo = 1")).port.endswith("1.3:1.0-port0")


GPIO_DOOR = EXAMPLE.split("[lock]")[0] + (
    '[lock]\nkind = "gpio"\nline = 17\nactive_low = true\nunlock_s = 3\n'
    "[exit_button]\nline = 27\n[contact]\nline = 22\n"
)


@pytest.mark.parametrize(
    ("right", "wrong", "lines"),
    [
        ("rate_hz", "rate", (17, 27)),
        ('"serial"', "serial", (17, 27)),
        ("optional", "für", (17, 27)),
        ("[contact]", "[contact", (17, 27)),
        ("unlock_s = 3", "unlock_s = 2,5", (17, 27)),
        ("unlock_s", "unlock_secs", (17, 27)),
        ("[contact]", "#[contact]", (17, None)),
        ("line = 22", "line = 27", (17, None)),
        ("line = 27", 'line = 27\nchp = "mcp23017"', (17, None)),
        ("line = 17", "line = 17\nchip = mcp23017", (None, 27)),
        ("= true", "= True", (None, 27)),
        ("= true", "= true\nactive_low = false\nactive_low = true", (None, 27)),
        ("line = 22", "line = 17", (None, 27)),
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_broken_file_keeps_the_way_out_as_far_as_its_wiring_is_sure(tmp_path, right, wrong, lines, newline):
    (path := tmp_path / "door.toml").write_text(GPIO_DOOR.replace(right, wrong), "cp1252", newline=newline)
    with pytest.raises(ConfigError):
        read_config(Document.read(path))
    way_out = read_way_out(Document.salvage(path))
    assert tuple(table and table.line for table in (way_out.lock, way_out.exit_button)) == lines
    assert (way_out.reader, way_out.contact) == (None, None)


def test_relock_works_with_a_file_that_is_no_toml_and_fails_if_it_finds_no_lock(tmp_path):
    command = ["door", "--relock", "--config", str(tmp_path / "door.toml")]
    with VirtualRelay(tmp_path / "relay") as relay:
        for header, exit_code, order in (("[lock]", 0, False), ("[lokc]", 2, None)):
            (tmp_path / "door.toml").write_text(f'[sensor\n{header}\nkind = "usb-relay"\nport = "{relay.link}"')
            assert (main(command), relay.next_order(0.1)) == (exit_code, order)


def test_the_guides_examples_are_a_door_and_the_reference_has_every_key(document):
    guide, reference = (
        (Path(__file__).parents[3] / "docs" / name).read_text() for name in ("door.md", "door-reference.md")
    )
    assert read_config(document("".join(re.findall("```toml\n(.*?)```", guide, re.DOTALL)))).indicator
    classes = [
        kind for table in tables.TABLES.values() for kind in (table.values() if isinstance(table, dict) else [table])
    ]
    assert {field.name for table in classes for field in fields(table)} <= set(re.findall(r"`(\w+)`", reference))


def test_check_passes_the_example_with_its_devices_absent(document, capsys):
    assert main(["door", "--check", "--json", "--config", str(document(EXAMPLE).path)]) == 0
    assert "line 2" in json.loads(capsys.readouterr().out)["warnings"][0]


def test_check_fails_a_bad_or_missing_file(document, tmp_path):
    assert main(["door", "--check", "--config", str(document(EXAMPLE + "typo = 1").path)]) == 2
    assert main(["door", "--check", "--config", str(tmp_path / "absent")]) == 2


def test_check_names_a_missing_extra(document, monkeypatch, capsys):
    monkeypatch.delitem(sys.modules, "edge_auth.door.remote.mqtt", raising=False)
    monkeypatch.setitem(sys.modules, "paho.mqtt.client", None)
    assert main(["door", "--check", "--config", str(document(EXAMPLE + '[mqtt]\nhost = "b"').path)]) == 2
    assert 'pip install ".[door]"' in capsys.readouterr().err
