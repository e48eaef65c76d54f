import json
import subprocess
import sys

import numpy as np
import pytest

from edge_auth_bridge.port import open_sensor
from edge_auth_bridge.simulator.person import simulate
from edge_auth_bridge.simulator.terminal import SimulatedSensor
from edge_auth_tools.simulator import main
from tests.bridge.port.wire import likeness, listen

COMMAND = [sys.executable, "-c", "from edge_auth_tools.simulator import main; raise SystemExit(main())"]


def first_beat(person, visit):
    samples = simulate(person, 4, visit=visit).samples
    peak = 250 + samples[250:600].argmax()
    return samples[peak - 55 : peak + 100]


def test_people_are_repeatable_and_more_like_themselves_than_like_others():
    np.testing.assert_array_equal(simulate(1, 3).samples, simulate(1, 3).samples)
    alike = np.corrcoef([first_beat(n, 0) for n in range(6)], [first_beat(n, 1) for n in range(6)])[:6, 6:]
    assert alike.argmax(axis=1).tolist() == list(range(6))
    assert alike.max() < 0.9999


def test_a_hurried_recording_keeps_its_rate_and_ends_without_contact():
    person = simulate(2, 8)
    with SimulatedSensor(None, speed=5, loop=False) as simulated, open_sensor(simulated.port) as sensor:
        simulated.play(person)
        heard = listen(sensor, 14)
    touched_s = np.isfinite(heard.samples).argmax() / heard.rate_hz
    assert likeness(heard.cut(touched_s, 4), person) > 0.98
    assert np.isnan(heard.last(0.5).samples).all()


def test_the_command_serves_a_file_under_a_link_and_tidies_up(tmp_path):
    person, file, link = simulate(4, 10), tmp_path / "ecg.txt", tmp_path / "port"
    np.savetxt(file, person.samples)
    options = ["--file", file, "--rate", "250", "--sensor", "millis", "--link", link, "--json"]
    with subprocess.Popen([*COMMAND, *options], stdout=subprocess.PIPE) as process:
        try:
            assert json.loads(process.stdout.readline()) == {"port": str(link), "sensor": "millis", "rate_hz": 500}
            with open_sensor(str(link)) as sensor:
                assert likeness(listen(sensor, 1), person) > 0.98
        finally:
            process.terminate()
    assert process.returncode == 0
    assert not link.is_symlink()


def test_the_command_does_not_overwrite_a_file_with_its_link(tmp_path):
    (tmp_path / "notes").write_text("mine")
    result = subprocess.run([*COMMAND, "--link", tmp_path / "notes"], capture_output=True, text=True)
    assert (result.returncode, (tmp_path / "notes").read_text()) == (2, "mine")
    assert "--link" in result.stderr


@pytest.mark.parametrize("options", [["--person", "-1"], ["--sensor-rate", "nan"], ["--sensor", "other"]])
def test_the_command_refuses_bad_options(options, capsys):
    assert main(options) == 2
    assert options[0] in capsys.readouterr().err.splitlines()[-1]
