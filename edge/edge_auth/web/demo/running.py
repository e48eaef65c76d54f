"""The simulated site and its page, put together in a folder that is thrown away."""

import secrets
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from edge_auth.api.accounts import Accounts, Role
from edge_auth.web.address import Address
from edge_auth.web.demo.controls import Simulator
from edge_auth.web.demo.door import SimulatedDoor
from edge_auth.web.demo.site import KEEPER, start_site
from edge_auth.web.service import WebService


class Demo(NamedTuple):
    """The `link` signs in for as long as the demo runs."""

    service: WebService
    link: str
    doors: dict[str, SimulatedDoor]


@contextmanager
def demo(port: int = 0, speed: float = 1.0) -> Iterator[Demo]:
    """The doors run within the block; the caller runs the service."""
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="edge-auth-demo-")))
        office, doors = start_site(stack, home, speed)
        account = Accounts(office.folder, actor=KEEPER).add(KEEPER, secrets.token_urlsafe(24), Role.ADMINISTRATOR)
        service, simulator = WebService(office.folder, Address(port=port)), Simulator(doors, account)
        service.server.demo = simulator
        service.app.include_router(simulator.router)
        yield Demo(service, f"{service.address.url}/demo/sign-in?code={simulator.code}", doors)
