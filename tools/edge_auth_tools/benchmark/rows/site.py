"""An office and twenty doors, each a program of its own, with Mosquitto on loopback between them."""

import getpass
import os
import shutil
import socket
import subprocess
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from edge_auth.api import EdgeAuth
from edge_auth.capture.enrolment import beat_set_of
from edge_auth.errors import StoreError
from edge_auth.matching.template import make_template
from edge_auth.members.changes import enrol
from edge_auth.members.handouts import seal_handouts
from edge_auth.members.member import Access, VisitData, new_id
from edge_auth.members.member_list import MemberList
from edge_auth.model.bundle import default_bundle
from edge_auth.site.state import held_seal
from edge_auth_bridge.errors import needs_extra
from edge_auth_tools.benchmark.errors import CommandFailedError, NoDataError
from edge_auth_tools.benchmark.findings import LINEAR, Finding
from edge_auth_tools.benchmark.timing import program
from edge_auth_tools.benchmark.workbench import ENROLMENT_S, Workbench, signal

DOORS, MEMBERS = 20, 2000
_HOST = "127.0.0.1"
_MONTH = 300  # changes, of which a tenth are enrolments and a tenth deletions
_PATIENCE_S = 900


class _Costs(NamedTuple):
    change_s: float
    enrolment_s: float
    change_kb: float
    enrolment_kb: float
    month_s: float
    first_s: float
    office_mb: float
    door_mb: float


def site(bench: Workbench) -> Iterator[Finding]:
    """All doors share this computer's cores, so the time until the last has a change is an upper bound."""
    costs = _measure(bench, MEMBERS, running=DOORS)
    size = f"{DOORS} doors, {MEMBERS:,} members"
    yield Finding(f"a suspension at the last of {size}", costs.change_s, "s", at_most=2)
    yield Finding("an enrolment, from when it is stored", costs.enrolment_s, "s", at_most=2)
    yield Finding("sent to a door for a suspension", costs.change_kb, "kB", at_most=100)
    yield Finding("sent to a door for an enrolment", costs.enrolment_kb, "kB", at_most=100)
    yield Finding(f"a door's start, {_MONTH} changes behind", costs.month_s, "s", at_most=10)
    yield Finding("a door's start, lacking every member", costs.first_s, "s", at_most=10)


def site_growth(bench: Workbench) -> Iterator[Finding]:
    """The office serves all twenty doors, but only one runs, or they would need more memory than the office."""
    usual, large = (_measure(bench, members, running=1) for members in (MEMBERS, 10 * MEMBERS))
    for field, value, usual_value in zip(_Costs._fields, large, usual, strict=True):
        measure, _, unit = field.rpartition("_")
        unit = {"kb": "kB", "mb": "MB"}.get(unit, unit)
        yield Finding(f"site, {10 * MEMBERS:,} members, {measure}", value, unit, f"{MEMBERS:,}", usual_value, LINEAR)


def _measure(bench: Workbench, members: int, running: int) -> _Costs:
    home = bench.home / f"site-{members}-{running}"
    with ExitStack() as stack:
        stack.callback(shutil.rmtree, home)
        port = stack.enter_context(_mosquitto(home))
        office, doors = _build(home, port, members)
        doors, sent = doors[:running], stack.enter_context(_listening(port))
        first = doors[0]

        def until_held(change: Callable[[], object], by: Iterable[EdgeAuth] = doors) -> tuple[float, float]:
            sent.clear()
            change()
            started_s = time.monotonic()
            with MemberList.open(office.folder) as listed:
                stamp = listed.shared.version.stamp
            for door in by:
                _wait(lambda door=door: _held_stamp(door) == stamp)  # type: ignore[misc]
            seconds = time.monotonic() - started_s
            time.sleep(1.5)  # for the reports, which count as sent too
            return seconds, max(sent.values(), default=0) / 1000

        office_process = stack.enter_context(_running(office))
        until_held(lambda: [stack.enter_context(_running(door)) for door in doors[1:]], doors[1:])
        _wait(lambda: _is_idle(office_process))
        with ExitStack() as first_life:
            started: list[subprocess.Popen[bytes]] = []
            first_s, _ = until_held(lambda: started.append(first_life.enter_context(_running(first))))
            changes = [until_held(lambda n=n: office.access(f"person {n}", suspended=True)) for n in range(5)]  # type: ignore[misc]
            enrolments = [until_held(lambda n=n: _enrol(office, f"newcomer {n}")) for n in range(5)]  # type: ignore[misc]
            door_mb = _peak_mb(started[0])
        until_held(lambda: _live_a_month(office), doors[1:])
        _wait(lambda: _is_idle(office_process))
        month_s, _ = until_held(lambda: stack.enter_context(_running(first)))
        (change_s, change_kb), (enrolment_s, enrolment_kb) = (
            map(max, zip(*each, strict=True)) for each in (changes, enrolments)
        )
        return _Costs(
            change_s, enrolment_s, change_kb, enrolment_kb, month_s, first_s, _peak_mb(office_process), door_mb
        )


def _build(home: Path, port: int, count: int) -> tuple[EdgeAuth, list[EdgeAuth]]:
    """Every member is a copy of one, since binding 400,000 templates would take longer than all the rest."""
    office, *doors = (EdgeAuth(home / f"device {number}") for number in range(DOORS + 1))
    for device in (office, *doors):
        device.init(no_recovery=True)
    office.set_broker(_HOST, port=port, tls=False)
    for number, door in enumerate(doors):
        office.add_door(f"door {number}", door.folder / "device.pub", invitation := home / f"{number}.invitation")
        door.join(invitation)
    _enrol(office, "the first")
    with MemberList.open(office.folder) as members, members.transaction():
        first, remote = members.named("the first"), members.rules.remote_doors
        template = make_template(default_bundle(), beat_set_of(default_bundle(), [signal(ENROLMENT_S)])).to_bytes()
        for number in range(count - 1):
            visit = replace(first.visits[0], id=new_id())
            access = Access((str(10**7 + number),), expires="2099-12-31T23:59:59", groups=("members",))
            member = replace(
                first, id=new_id(), name=f"person {number}", enrolment_id=new_id(), access=access, visits=(visit,)
            )
            members.put(
                member,
                {visit.id: VisitData(template, b"", seal_handouts(lambda: template, member.id, visit.id, remote))},
            )
    return office, doors


def _enrol(office: EdgeAuth, name: str) -> None:
    with MemberList.open(office.folder) as members:
        enrol(members, name, default_bundle(), beat_set_of(default_bundle(), [signal(ENROLMENT_S)]))


def _live_a_month(office: EdgeAuth) -> None:
    for number in range(10, 10 + _MONTH):
        if number % 10 == 0:
            _enrol(office, f"newcomer {number}")
        elif number % 10 == 1:
            office.delete(f"person {number}")
        else:
            office.access(f"person {number}", expires="2100-12-31")


def _held_stamp(door: EdgeAuth) -> int:
    # Twenty doors that take a whole list at once can keep their stores busy for longer than a reader waits.
    with suppress(StoreError), MemberList.open(door.folder) as members:
        return seal.version.stamp if (seal := held_seal(members)) else 0
    return 0


def _wait(is_done: Callable[[], object]) -> None:
    deadline_s = time.monotonic() + _PATIENCE_S
    while not is_done():
        if time.monotonic() > deadline_s:
            raise CommandFailedError(f"The site did not settle within {_PATIENCE_S} s.")
        time.sleep(0.02)


def _is_idle(process: "subprocess.Popen[bytes]") -> bool:
    def ticks() -> int:
        return sum(map(int, Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()[11:13]))

    before = ticks()
    time.sleep(3)
    return ticks() - before < 0.1 * os.sysconf("SC_CLK_TCK")


def _peak_mb(process: "subprocess.Popen[bytes]") -> float:
    return int(Path(f"/proc/{process.pid}/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024


@contextmanager
def _started(*command: str | Path) -> Iterator["subprocess.Popen[bytes]"]:
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.terminate()


def _running(device: EdgeAuth) -> "AbstractContextManager[subprocess.Popen[bytes]]":
    return _started(program("edge-auth"), "site", "run", "--store", device.folder)


@contextmanager
def _mosquitto(home: Path) -> Iterator[int]:
    home.mkdir(parents=True)
    if not (mosquitto := shutil.which("mosquitto") or shutil.which("/usr/sbin/mosquitto")):
        raise NoDataError("This needs Mosquitto. Install it.")
    with socket.create_server((_HOST, 0)) as free:
        port = free.getsockname()[1]
    settings = ("allow_anonymous true", "set_tcp_nodelay true", "log_dest none")
    (home / "mosquitto.conf").write_text(
        "\n".join([f"user {getpass.getuser()}", f"listener {port} {_HOST}", *settings, ""])
    )
    with _started(mosquitto, "-c", home / "mosquitto.conf"):
        time.sleep(1)
        yield port


@contextmanager
def _listening(port: int) -> Iterator[Counter[str]]:
    """The bytes that pass in either direction, by door."""
    with needs_extra("door"):
        from paho.mqtt.client import Client
        from paho.mqtt.enums import CallbackAPIVersion

    sent, client = Counter[str](), Client(CallbackAPIVersion.VERSION2)
    client.on_message = lambda _c, _d, heard: sent.update(
        {heard.topic.split("/")[1]: len(heard.topic) + len(heard.payload)}
    )
    client.connect(_HOST, port)
    client.subscribe("#")
    client.loop_start()
    try:
        yield sent
    finally:
        client.disconnect()
        client.loop_stop()
