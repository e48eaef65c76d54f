"""The throw-away folder in which rows keep their stores and files."""

import os
from dataclasses import dataclass
from pathlib import Path

from edge_auth.capture.enrolment import beat_set_of
from edge_auth.members.changes import enrol
from edge_auth.members.member_list import MemberList
from edge_auth.model.bundle import default_bundle
from edge_auth.store.keypairs import KeyKind, PrivateKey
from edge_auth.store.location import SECRET_VARIABLE
from edge_auth_bridge.files import write_recording
from edge_auth_bridge.recording import Recording
from edge_auth_bridge.simulator.person import simulate
from edge_auth_tools.benchmark.errors import NoDataError
from edge_auth_tools.benchmark.timing import Command, program

NAME = "person 0"
ENROLMENT_S = 30


def signal(seconds: float, rate_hz: float = 250) -> Recording:
    """Everyone in the benchmark has this heart, under their own key: the work does not depend on whose it is."""
    return simulate(1, seconds, rate_hz)


@dataclass(frozen=True)
class Workbench:
    folder: Path
    protocol: Path | None = None
    data: Path | None = None

    @property
    def home(self) -> Path:
        """All that the product writes lies below this."""
        return self.folder / "home"

    def protocol_and_data(self) -> tuple[Path, Path]:
        if not (self.protocol and self.data):
            raise NoDataError("This needs real recordings. Give --protocol and --data.")
        return self.protocol, self.data

    def take_over_environment(self) -> None:
        """Keep this process and its children off the user's own secret and settings, and let them cache bytecode."""
        for variable in (SECRET_VARIABLE, "CREDENTIALS_DIRECTORY", "PYTHONDONTWRITEBYTECODE"):
            os.environ.pop(variable, None)
        for kind in ("DATA", "CACHE", "STATE", "CONFIG"):
            os.environ[f"XDG_{kind}_HOME"] = str(self.home / kind.lower())
        os.environ["PYTHONPYCACHEPREFIX"] = str(self.folder / "bytecode")
        os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"

    def recording(self, seconds: int) -> Path:
        path = self.folder / f"{seconds}s.csv"
        write_recording(path, signal(seconds), overwrite=True)
        return path

    def recovery_key(self) -> Path:
        path = self.folder / "recovery.key"
        if not path.exists():
            KeyKind.RECOVERY.write(path, PrivateKey.generate().seed)
        return path

    def store(self, people: int) -> Path:
        """With one visit each. Rows share it, as a large one takes half a minute to make."""
        folder = self.home / f"{people}-people"
        if not folder.exists():
            bundle, recovery = default_bundle(), PrivateKey(KeyKind.RECOVERY.read(self.recovery_key()))
            sample = beat_set_of(bundle, [signal(ENROLMENT_S)])
            with MemberList.create(folder, recovery.public) as members, members.transaction():
                for number in range(people):
                    enrol(members, f"person {number}", bundle, sample)
        return folder

    def edge_auth(self, *arguments: object, people: int = 10) -> Command:
        return [program("edge-auth"), *arguments, "--store", self.store(people)]
