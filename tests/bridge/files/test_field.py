"""Files as real sensors and apps saved them, through the command line."""

import csv
import json
import re

import pytest

from edge_auth.cli.main import main
from edge_auth_bridge.files import read_recording
from tests.conftest import SHARED

LISTING = SHARED / "field" / "SOURCES.tsv"
FILES = list(csv.DictReader(LISTING.read_text().splitlines(), delimiter="\t")) if LISTING.exists() else []
APPLE = ("apple_german_510hz.csv", "apple_german_513hz.csv", "apple_english_decimal_comma.csv")

pytestmark = pytest.mark.skipif(not FILES, reason="the field recordings are not in ../shared")


def each(files):
    return pytest.mark.parametrize("file", files, ids=[file["file"] for file in files])


def path_of(file):
    return str(LISTING.parent / file["file"])


def rate_option(file):
    return re.findall(r"with (--rate) (\d+)", file["expected"])[0] if "--rate" in file["expected"] else ()


@each(FILES)
def test_enrolment_ends_as_listed(file, capsys):
    expected = {int(code or 0) for code in re.findall(r"enrols|exit (\d)", file["expected"])}
    code = main(["enroll", "ann", "--file", path_of(file), *rate_option(file)])
    said = capsys.readouterr().err
    assert code in expected, said
    if reason := re.search(r"too low|too short", file["expected"]):
        assert reason[0] in said


@each([file for file in FILES if rate_option(file)])
def test_a_file_without_a_rate_asks_for_it(file, capsys):
    assert main(["enroll", "ann", "--file", path_of(file)]) == 2
    assert "--rate" in capsys.readouterr().err


@each([file for file in FILES if not rate_option(file)])
def test_rate_and_length_are_as_listed(file):
    rate_hz, seconds = re.search(r"([\d.]+) Hz, (\d+) s", file["what it is"]).groups()
    recording = read_recording(path_of(file))
    assert recording.rate_hz == pytest.approx(float(rate_hz), abs=0.05)
    assert recording.seconds == pytest.approx(int(seconds), abs=0.5)


@pytest.mark.parametrize("enrolled", APPLE)
def test_the_two_apple_watch_wearers_are_told_apart(enrolled, capsys):
    """Run with -rP to see each decision. The German files are one person 20 days apart, which is only reported."""
    assert main(["enroll", "ann", "--file", str(LISTING.parent / enrolled)]) == 0
    accepted = {}
    for probe in APPLE:
        capsys.readouterr()
        main(["verify", "ann", "--json", "--file", str(LISTING.parent / probe)])
        accepted[probe] = json.loads(capsys.readouterr().out)["accepted"]
    print(f"enrolled from {enrolled}; accepted: {accepted}")
    assert accepted[enrolled]
    assert not any(accepted[probe] for probe in APPLE if ("german" in probe) != ("german" in enrolled))
