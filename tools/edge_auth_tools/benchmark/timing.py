"""Timing on a computer that may be busy: rivals take turns, and the best of each counts, since noise only adds."""

import shlex
import subprocess
import sys
import sysconfig
import time
import timeit
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from edge_auth_tools.benchmark import meter
from edge_auth_tools.benchmark.errors import CommandFailedError

Command = Sequence[object]


@dataclass(frozen=True)
class Cost:
    wall_s: float
    cpu_s: float
    peak_mb: float


def program(name: str) -> Path:
    """One of the product's programs, as installed beside this interpreter."""
    return Path(sysconfig.get_path("scripts"), name)


def command_costs(*commands: Command, rounds: int) -> list[Cost]:
    """The first round also fills the bytecode cache, so it never wins."""
    turns = [[_meter(command) for command in commands] for _ in range(rounds)]
    return [Cost(*map(min, zip(*runs, strict=True))) for runs in zip(*turns, strict=True)]


def call_times_ms(
    *calls: Callable[[], object], rounds: int, batch: int = 1, clock: Callable[[], float] = time.process_time
) -> list[float]:
    """A batch lets a short call find the processor's caches as it left them, and not as its rival did."""
    turns = [[timeit.timeit(call, timer=clock, number=batch) for call in calls] for _ in range(rounds)]
    return [1000 * min(times_s) / batch for times_s in zip(*turns, strict=True)]


def _meter(command: Command) -> tuple[float, float, float]:
    words = [str(word) for word in command]
    run = subprocess.run([sys.executable, "-IS", meter.__file__, *words], capture_output=True, text=True, check=False)
    if run.returncode:
        raise CommandFailedError(f"`{shlex.join(words)}` ended with code {run.returncode}.\n{run.stderr[-2000:]}")
    wall_s, cpu_s, peak_kb = map(float, run.stdout.split())
    return wall_s, cpu_s, peak_kb / 1024
