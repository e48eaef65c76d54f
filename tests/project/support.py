"""The checkout, and its programs as a user's shell finds them."""

import io
import os
import re
import subprocess
import sys
import tomllib
from contextlib import redirect_stdout, suppress
from functools import cache
from pathlib import Path
from pkgutil import resolve_name

CHECKOUT = Path(__file__).parents[2]
PYPROJECT = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())
PROGRAMS = PYPROJECT["project"]["scripts"]


def shell(script, folder, **variables):
    """Run it with this environment's programs first on the PATH, stopping at the first failure. No job outlives it."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return subprocess.run(
        ["bash", "-e", "-c", f"trap 'kill $(jobs -p) 2> /dev/null || true' EXIT\n{script}"],
        cwd=folder,
        env=os.environ | {"PATH": path} | variables,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )


@cache
def help_text(program, *command):
    with redirect_stdout(io.StringIO()) as output, suppress(SystemExit):
        resolve_name(PROGRAMS[program])([*command, "--help"])
    return output.getvalue()


def commands(program):
    listing = help_text(program).partition("\ncommands:")[2].partition("\n\n")[0]
    return re.findall(r"^ {4}([a-z]+)", listing, re.MULTILINE)
