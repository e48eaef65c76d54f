"""The admin page as a program of its own, with a large list, a full log and a running door."""

import json
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from urllib.parse import urlencode, urlsplit
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

from edge_auth.api import EdgeAuth
from edge_auth.audit.entry import Event, Note
from edge_auth.audit.log import MAX_ENTRIES
from edge_auth.results import Reason
from edge_auth.web.demo.door import SimulatedDoor
from edge_auth_bridge.errors import needs_extra
from edge_auth_bridge.simulator.person import simulate
from edge_auth_tools.benchmark.errors import CommandFailedError
from edge_auth_tools.benchmark.findings import Finding
from edge_auth_tools.benchmark.timing import call_times_ms
from edge_auth_tools.benchmark.workbench import Workbench

MEMBERS, VISITORS = 2000, 30
MOST_MS, MOST_MB = 150, 150
_PASSWORD = "a benchmark's password"


class _Visitor:
    """Signs in by the first link, and then asks as a browser does."""

    def __init__(self, link: str) -> None:
        parts, self._opener = urlsplit(link), build_opener(ProxyHandler({}), HTTPCookieProcessor())
        self._url, self._csrf_token = f"{parts.scheme}://{parts.netloc}", ""
        page = self.post("/setup", code=parts.query.partition("=")[2], name="a", password=_PASSWORD, again=_PASSWORD)
        self._csrf_token = re.findall(r'data-csrf="(.*?)"', page)[0]

    def get(self, path: str, body: bytes | None = None) -> str:
        try:
            with self._opener.open(self._url + path, body) as response:
                return str(response.read().decode())
        except OSError as error:
            raise CommandFailedError(f"The page {path} failed: {error}.") from error

    def post(self, path: str, **fields: str) -> str:
        return self.get(path, urlencode(fields | {"csrf_token": self._csrf_token}).encode())


def web(bench: Workbench) -> Iterator[Finding]:
    with needs_extra("web"):
        import edge_auth.web.service  # noqa: F401

    auth = _filled(EdgeAuth(bench.store(MEMBERS)))
    member, newcomer = (f"/members/{each.id}" for each in (auth.access("person 7"), auth.access("new", new=True)))
    pages = {
        "overview": "/",
        "members": "/members",
        "members, a search in a group": "/members?search=son+19&group=inducted",
        "a member": member,
        "add a member": "/members/new",
        "enrol": f"{newcomer}/enrol",
        "import": "/import",
        "visitors": "/visitors",
        "rules": "/rules",
        "log": "/log",
        "log, a filter that nothing meets": "/log?name=nobody",
        "health, 90 days": "/health?days=90",
        "accounts": "/accounts",
        "API reference": "/reference",
    }
    # Compiling takes memory, which an installed program never spends.
    subprocess.run([sys.executable, "-c", "import edge_auth.web.service, edge_auth.enrolling"], check=True)
    with ExitStack() as stack:
        door = SimulatedDoor(stack, auth.folder, speed=5)
        command = [str(word) for word in bench.edge_auth("serve", "--port", 0, "--json", people=MEMBERS)]
        server = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        stack.callback(server.terminate)
        if not (link := json.loads(next(server.stdout or iter(()), "{}")).get("link")):
            raise CommandFailedError("The admin page did not start.")
        visitor = _Visitor(link)
        times_ms = call_times_ms(
            *(partial(visitor.get, path) for path in pages.values()), rounds=9, clock=time.monotonic
        )
        for name, time_ms in zip(pages, times_ms, strict=True):
            yield Finding(f"page: {name}", time_ms, "ms", at_most=MOST_MS)
        yield Finding("the server's peak memory, after all pages", _peak_mb(server.pid), "MB", at_most=MOST_MB)
        door.sensor.play(simulate(8, 120))
        if "event: done" not in (told := visitor.post(f"{newcomer}/enrol", consent="yes")):
            raise CommandFailedError(f"The enrolment failed: {told[-300:]}")
        for path in ("/log.csv", "/members.csv"):
            visitor.get(path)
        yield Finding("and after an enrolment and both exports", _peak_mb(server.pid), "MB", at_most=MOST_MB)
        visitor.post("/log/check")
        visitor.post(f"{member}/delete", forget="yes", confirmed="yes")
        yield Finding("and after checking the log, and a forget", _peak_mb(server.pid), "MB", at_most=MOST_MB)
        visitor.post("/backups", folder=str(bench.folder / "stick"), every_days="1", keep="1")
        yield Finding("and after a backup", _peak_mb(server.pid), "MB", at_most=MOST_MB)


def _filled(auth: EdgeAuth) -> EdgeAuth:
    rows = (f"person {n},{10**7 + n},2099-12-31,{('members', 'inducted')[n % 2]}" for n in range(MEMBERS))
    people = auth.import_members("\n".join(["name,badge,expires,groups", *rows]).encode()).changes
    for number in range(VISITORS):
        auth.add_visitor(f"visitor {number}")
    visits = (people[number % MEMBERS] for number in range(MAX_ENTRIES))
    auth.append_to_log(
        *(Note(Event.ACCEPTED, each.name, "ECG", Reason.MATCH, each.member_id, quality=80) for each in visits)
    )
    return auth


def _peak_mb(process: int) -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{process}/status").read_text())[0]) / 1024
