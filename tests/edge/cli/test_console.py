import json
import os
import subprocess
import sys

import pytest

from edge_auth.cli import console
from edge_auth.text import printable
from edge_auth_bridge.errors import MissingExtraError, SensorError, needs_extra


def raising(error):
    def main():
        raise error

    return main


@pytest.mark.parametrize(
    ("error", "exit_code", "message"),
    [(SensorError("No port \x1b[2J."), 2, "No port \\x1b[2J.\n"), (KeyboardInterrupt(), 130, "Interrupted.\n")],
)
def test_a_failure_is_one_harmless_message(capsys, error, exit_code, message):
    assert console.run(raising(error)) == exit_code
    assert capsys.readouterr() == ("", message)


@pytest.mark.parametrize(
    ("error", "words"), [(MemoryError(), "not enough memory"), (KeyError(7), "KeyError: 7 (test_")]
)
def test_a_crash_is_not_taken_for_a_rejection(capsys, error, words):
    assert console.run(raising(error), as_json=True) == 2
    printed = capsys.readouterr()
    assert words in printed.err
    assert "Traceback" not in printed.err
    assert json.loads(printed.out)["exit_code"] == 2


def test_a_failure_under_json_is_one_object(capsys):
    console.run(raising(SensorError("No port.")), as_json=True)
    assert json.loads(capsys.readouterr().out) == {"error": "No port.", "exit_code": 2}


def test_a_closed_pipe_ends_quietly():
    reading, writing = os.pipe()
    os.close(reading)
    program = "from edge_auth.cli import console; raise SystemExit(console.run(lambda: print('x') or 0))"
    result = subprocess.run([sys.executable, "-c", program], stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (result.returncode, result.stderr) == (141, b"")


def test_printable_keeps_names_and_escapes_controls():
    assert printable("Zoë 王\n\u202e\udcff") == "Zoë 王\\n\\u202e\\udcff"


def test_a_missing_library_names_its_extra():
    with pytest.raises(MissingExtraError, match=r'pip install "\.\[door\]"'), needs_extra("door"):
        import no_such_library  # noqa: F401
