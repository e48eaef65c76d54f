"""The manual is true to the product.

A page's `console` blocks run in order in one empty folder, where a simulated sensor stands in for /dev/ttyUSB0, and so
does each `python` block. `sh` blocks need hardware, root or much time: only their commands and options are checked.
"""

import re
import shlex
from functools import cache
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

from edge_auth_bridge.simulator.person import simulate
from edge_auth_bridge.simulator.terminal import SimulatedSensor
from tests.project.support import CHECKOUT, PROGRAMS, commands, help_text, shell

PAGES = sorted([*CHECKOUT.glob("*.md"), *CHECKOUT.glob("docs/*.md")])
PORT = "/dev/ttyUSB0"
CALL = re.compile(r"(?:^|sudo |bin/|&& )(edge-auth(?:-[a-z]+)?)(?= |$)([^\n#&|>;]*)", re.MULTILINE)
PATH_IN_CHECKOUT = re.compile(r"(?<![\w/.-])(?:\.ci|edge|train|tools|tests|firmware_bridge)/[\w./-]*")


@cache
def tokens(page):
    outer = MarkdownIt("commonmark").enable("table").parse(page.read_text())
    return [token for block in outer for token in (block, *(block.children or ()))]


def blocks(page, language):
    return [token.content for token in tokens(page) if token.type == "fence" and token.info == language]


def code(page):
    inline = [token.content for token in tokens(page) if token.type == "code_inline"]
    return "\n".join([*inline, *blocks(page, "sh"), *map(typed, blocks(page, "console"))]).replace("\\\n", " ")


def typed(session):
    """The commands of a console block, without their prompts and output."""
    return "\n".join(re.findall(r"^\$ ((?:.*\\\n)*.*)", session, re.MULTILINE)) or session


def anchors(page):
    every = tokens(page)
    titles = [every[at + 1].content for at, token in enumerate(every) if token.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def links(page):
    targets = [token.attrGet("href") or token.attrGet("src") for token in tokens(page)]
    local = [link for link in map(urlsplit, filter(None, targets)) if not link.scheme]
    return [((page.parent / unquote(link.path)).resolve() if link.path else page, link.fragment) for link in local]


def each_page(language=None):
    pages = [page for page in PAGES if not language or blocks(page, language)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@each_page()
def test_links_lead_somewhere(page):
    for target, anchor in links(page):
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_the_readme_leads_to_every_page():
    assert set(CHECKOUT.glob("docs/*.md")) <= {target for target, _ in links(CHECKOUT / "README.md")}


@each_page()
def test_named_commands_options_and_files_exist(page):
    for program, rest in CALL.findall(code(page)):
        assert program in PROGRAMS
        command = re.findall(r"^ ([a-z]+)\b", rest) if commands(program) else []
        assert set(command) <= set(commands(program))
        command += re.findall(r"^ site ([a-z][a-z-]*)", rest)
        assert "usage:" in help_text(program, *command)
        assert set(re.findall(r"--[a-z-]+", rest)) <= set(re.findall(r"--[a-z-]+", help_text(program, *command)))
    assert [path for path in PATH_IN_CHECKOUT.findall(code(page)) if not (CHECKOUT / path).exists()] == []


@each_page("console")
def test_console_blocks_run(page, tmp_path):
    script = "\n".join(map(typed, blocks(page, "console")))
    with SimulatedSensor(simulate(person=1, seconds=120), speed=10) as sensor:
        result = shell(script.replace(PORT, sensor.port), tmp_path)
    assert result.returncode == 0, result.stdout + result.stderr


@each_page("python")
def test_python_blocks_run(page, tmp_path):
    for program in blocks(page, "python"):
        result = shell(f"python -c {shlex.quote(program)}", tmp_path)
        assert result.returncode == 0, result.stderr


def test_the_door_guides_file_is_valid_with_and_without_its_optional_parts(tmp_path):
    pytest.importorskip("gpiod", reason="the [door] extra is not installed")
    required, optional = blocks(CHECKOUT / "docs/door.md", "toml")
    for text in (required, required + optional):
        (tmp_path / "door.toml").write_text(text)
        assert "is valid" in shell("edge-auth door --config door.toml --check", tmp_path).stdout
