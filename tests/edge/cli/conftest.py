import json
from dataclasses import dataclass

import pytest

from edge_auth.cli.main import main
from edge_auth.store.location import store_folder
from edge_auth_bridge.files import write_recording
from tests.edge.store import support


@dataclass(frozen=True)
class Result:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(capsys):
    def run(*arguments, program=main):
        code = program([str(argument) for argument in arguments])
        return Result(code, *capsys.readouterr())

    return run


@pytest.fixture
def folder():
    """The default store, with Alice and Bob in it."""
    support.household(store_folder()).store.close()
    return store_folder()


@pytest.fixture(scope="session")
def files(tmp_path_factory):
    home = tmp_path_factory.mktemp("recordings")
    recordings = {
        "alice": support.recording(support.ALICE),
        "alice later": support.probe(support.ALICE),
        "bob later": support.probe(support.BOB),
        "stranger": support.probe(support.stranger()),
    }
    for name, recording in recordings.items():
        write_recording(home / f"{name}.csv", recording)
    return {name: home / f"{name}.csv" for name in recordings}
