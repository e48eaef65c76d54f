import json
import subprocess
import sys

import pytest

from edge_auth_bridge.files import read_recording
from edge_auth_bridge.protocols.table import PROTOCOLS
from edge_auth_tools.benchmark import specimens
from edge_auth_tools.benchmark.errors import CommandFailedError
from edge_auth_tools.benchmark.findings import Finding
from edge_auth_tools.benchmark.timing import command_costs


def test_chosen_rows_are_measured_or_say_what_they_lack(tmp_path, monkeypatch):
    monkeypatch.setenv("EDGE_AUTH_SECRET", str(tmp_path / "secret"))
    without_keras = "import sys; sys.modules['keras'] = None; import edge_auth_tools.benchmark.__main__"
    rows = ["cold", "identify", "score", "decoders", "enroll"]
    run = subprocess.run([sys.executable, "-c", without_keras, *rows, "--json"], capture_output=True, check=True)
    result = json.loads(run.stdout)
    kinds = [finding["measure"].split()[0] for finding in result["findings"]]
    assert kinds == ["identify", *["decode"] * len(PROTOCOLS), "enroll", "enroll"]
    assert all(finding["ratio"] == finding["value"] / finding["peer_value"] for finding in result["findings"])
    assert 'pip install ".[benchmark]"' in result["skipped"]["cold"]
    assert "--protocol" in result["skipped"]["score"]
    assert not (tmp_path / "secret").exists()


@pytest.mark.parametrize("name", [name for name in specimens.FORMATS if name != "SparkFun log"])
def test_specimens_are_read_whole(tmp_path, name):
    assert read_recording(specimens.write(name, tmp_path, 10)).seconds == pytest.approx(10, abs=0.05)


def test_a_command_is_charged_its_own_memory_and_not_its_parents():
    ballast = b"x" * 100_000_000
    small, large = command_costs([sys.executable, "-c", ""], [sys.executable, "-c", "b'x' * 10**8"], rounds=1)
    assert small.peak_mb < len(ballast) / 2**20 < large.peak_mb


def test_a_failed_command_has_no_time():
    with pytest.raises(CommandFailedError, match="no match"):
        command_costs([sys.executable, "-c", "raise SystemExit('no match')"], rounds=1)


def test_a_target_is_for_the_ratio_where_there_is_a_peer():
    assert Finding("time", 2, "s", "peer", 10, at_most=0.25).cells()[-3:] == ("0.2", "0.25", "met")
    assert Finding("load", 2, "%", at_most=1).cells()[-3:] == ("", "1 %", "MISSED")
