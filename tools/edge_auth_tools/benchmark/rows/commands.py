"""Whole commands, start-up included, at a usual size and at ten times that."""

from collections.abc import Iterator
from pathlib import Path

from edge_auth.api import EdgeAuth
from edge_auth.audit.entry import Event, Note
from edge_auth.audit.log import MAX_ENTRIES
from edge_auth_tools.benchmark import specimens
from edge_auth_tools.benchmark.findings import SAME, Finding, growth
from edge_auth_tools.benchmark.timing import command_costs, program
from edge_auth_tools.benchmark.workbench import ENROLMENT_S, NAME, Workbench

_FEW, _USUAL, _MANY = 10, 1000, 10_000


def people(bench: Workbench) -> Iterator[Finding]:
    probe = bench.recording(5)
    verify = (bench.edge_auth("verify", NAME, "--file", probe, people=size) for size in (_FEW, _MANY))
    few, many = command_costs(*verify, rounds=12)
    yield Finding(f"verify, {_MANY:,} people, CPU time", many.cpu_s, "s", f"{_FEW} people", few.cpu_s, SAME)
    few, usual, many = command_costs(*(bench.edge_auth("list", people=n) for n in (_FEW, _USUAL, _MANY)), rounds=4)
    yield Finding(f"list, {_USUAL:,} people, CPU time", usual.cpu_s, "s", f"{_FEW} people", few.cpu_s)
    yield from growth(f"list, {_MANY:,} people", many, f"{_USUAL:,} people", usual)


def doctor(bench: Workbench) -> Iterator[Finding]:
    files = [specimens.write("CSV with times", bench.folder, 60 * minutes, rate_hz=1000) for minutes in (6, 60)]
    usual, large = command_costs(*(bench.edge_auth("doctor", "--file", file) for file in files), rounds=3)
    yield from growth("doctor, 60 min of CSV at 1 kHz", large, "6 min", usual)


def enroll(bench: Workbench) -> Iterator[Finding]:
    files = [bench.recording(seconds) for seconds in (ENROLMENT_S, 10 * ENROLMENT_S)]
    # Alone, since a larger store's people are all one simulated person, and an enrolment refuses to join such a crowd.
    commands = (bench.edge_auth("enroll", NAME, "--replace", "--file", file, people=1) for file in files)
    usual, large = command_costs(*commands, rounds=6)
    yield from growth(f"enroll from {10 * ENROLMENT_S} s", large, f"{ENROLMENT_S} s", usual)


def log(bench: Workbench) -> Iterator[Finding]:
    stores = [_store_with_log(bench, entries) for entries in (MAX_ENTRIES // 10, MAX_ENTRIES)]
    usual, large = command_costs(*([program("edge-auth"), "log", "--store", store] for store in stores), rounds=4)
    yield from growth(f"log, {MAX_ENTRIES:,} entries", large, f"{MAX_ENTRIES // 10:,} entries", usual)


def rotate(bench: Workbench) -> Iterator[Finding]:
    steps = []
    for size in (_USUAL, _MANY):
        export, rotation = bench.folder / f"{size}.export", bench.folder / f"{size}.rotation"
        steps += [
            bench.edge_auth("export", "--out", export, people=size),
            [program("edge-auth-keys"), "rotate", export, "--recovery-key", bench.recovery_key(), "--out", rotation],
            bench.edge_auth("apply", rotation, people=size),
        ]
    costs = command_costs(*steps, rounds=2)
    for name, usual, large in zip(("export", "rotate", "apply"), costs[:3], costs[3:], strict=True):
        yield from growth(f"{name}, {_MANY:,} people", large, f"{_USUAL:,} people", usual)


def keeper(bench: Workbench) -> Iterator[Finding]:
    """The weekly jobs, on a list with ten entries in the log for each member."""
    steps = []
    for size in (_USUAL // 2, _MANY // 2):
        store, sheet = bench.home / f"keeper-{size}", bench.folder / f"{size}.csv"
        EdgeAuth(store).init(recovery_key_out=bench.folder / f"{size}.key")
        rows = (f"person {number},{10**7 + number},2099-12-31,members" for number in range(size))
        sheet.write_text("\n".join(["name,badge,expires,groups", *rows]))
        EdgeAuth(store).append_to_log(*(Note(Event.ACCEPTED, f"person {n % size}", "ECG") for n in range(9 * size)))
        jobs: dict[str, tuple[object, ...]] = {
            "import": ("import", sheet),
            "list --csv": ("list", "--csv"),
            "access --in-group": ("access", "--in-group", "members", "--expires", "2100-12-31"),
            "backup": ("backup", "--to", bench.folder / f"backups-{size}"),
            "status": ("status",),
            "disclose": ("disclose", "person 1"),
            "forget": ("forget", "person 1"),
        }
        # The warnings of `status` are no failure.
        shell = ("/bin/sh", "-c", '"$@"; [ $? -le 1 ]', "sh", program("edge-auth"))
        steps += [[*shell, *words, "--store", store] for words in jobs.values()]
    command_costs(*([*step, "--help"] for step in steps), rounds=1)  # fills the bytecode cache
    costs = command_costs(*steps, rounds=1)
    for name, usual, large in zip(jobs, costs[: len(jobs)], costs[len(jobs) :], strict=True):
        yield from growth(f"{name}, {_MANY // 2:,} people", large, f"{_USUAL // 2:,} people", usual)


def _store_with_log(bench: Workbench, entries: int) -> Path:
    auth = EdgeAuth(bench.home / f"{entries}-entries")
    auth.init(no_recovery=True)
    auth.append_to_log(*(Note(Event.UNLOCKED, f"person {number % 100}", "ECG") for number in range(entries)))
    return auth.folder
