"""What all four programs promise."""

import re
from importlib.metadata import version

import pytest

from edge_auth.model.bundle import default_bundle
from tests.project.support import PROGRAMS, PYPROJECT, commands, help_text, shell

DOOR_WITH_GPIO = """
[sensor]
port = "/dev/serial/by-id/sensor"
[door]
touch_only = true
[lock]
kind = "gpio"
line = 17
active_low = true
"""


@pytest.mark.parametrize("program", PROGRAMS)
def test_every_command_has_help_with_an_example_of_itself(program):
    assert commands(program) or program == "edge-auth-sim"
    for words in [(program,), *((program, command) for command in commands(program))]:
        assert " ".join(words) in re.split(r"\nexamples?:", help_text(*words))[1]


@pytest.mark.parametrize("program", PROGRAMS)
def test_version_names_the_release_and_the_model(program, tmp_path):
    shown = shell(f"{program} --version", tmp_path).stdout
    assert version("edge-auth") in shown
    # The simulator has no model.
    assert default_bundle().id in shown or program == "edge-auth-sim"


@pytest.mark.parametrize("command", ["edge-auth --help", "edge-auth list", "edge-auth-keys --version"])
def test_a_closed_pipe_gives_no_complaint(command, tmp_path):
    assert shell(f"{command} | true", tmp_path, PYTHONUNBUFFERED="").stderr == ""


def test_a_pipe_gets_plain_text(tmp_path):
    result = shell(
        "edge-auth-sim --link ecg --seconds 60 & until [ -e ecg ]; do sleep 0.1; done; "
        "edge-auth doctor --port ecg --seconds 3 || true",
        tmp_path,
        TERM="xterm-256color",
    )
    assert "Contact" in result.stdout
    assert "\x1b" not in result.stdout + result.stderr


@pytest.mark.parametrize(
    ("extra", "absent", "command"),
    [
        ("door", ["gpiod"], "edge-auth door --config door.toml --check"),
        (
            "train",
            ["tensorflow", "keras", "scipy", "sklearn", "matplotlib", "jinja2"],
            "edge-auth-train export run --protocol weeks.csv --data . --out new.bundle",
        ),
    ],
)
def test_a_missing_extra_gives_the_command_that_installs_it(extra, absent, command, tmp_path):
    (tmp_path / "door.toml").write_text(DOOR_WITH_GPIO)
    (tmp_path / "weeks.csv").write_text("role,subject,path\nenrol,a,first.csv\nprobe,a,second.csv\n")
    (tmp_path / "sitecustomize.py").write_text(f"import sys; sys.modules.update(dict.fromkeys({absent}))")
    result = shell(command, tmp_path, PYTHONPATH=str(tmp_path))
    assert (result.returncode, "Traceback" in result.stderr) == (2, False)
    assert f'pip install ".[{extra}]"' in result.stderr
    assert extra in PYPROJECT["project"]["optional-dependencies"]
