"""Where the page is served. It needs no web library, so that `serve --link` is quick."""

import ipaddress
import json
import re
import socket
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from edge_auth.errors import ServiceError, UsageError
from edge_auth.store.private_files import file_errors, make_folder, write_private

_HOST_NAME = re.compile(r"[a-z0-9_]([a-z0-9_.-]{0,251}[a-z0-9])?")


@dataclass(frozen=True)
class Address:
    """`extra_names` are what browsers call this computer, beside its own name."""

    host: str = "127.0.0.1"
    port: int = 8080
    extra_names: tuple[str, ...] = ()
    has_own_certificate: bool = False

    def __post_init__(self) -> None:
        for name in (self.host, *self.extra_names):
            if not (_number(name) or _HOST_NAME.fullmatch(name.lower())):
                raise UsageError(f"{name!r} is no address or host name. Write it like 192.168.1.20 or door.local.")

    @property
    def is_loopback(self) -> bool:
        return number.is_loopback if (number := _number(self.host)) else self.host.lower() == "localhost"

    @property
    def has_tls(self) -> bool:
        return self.has_own_certificate or not self.is_loopback

    @property
    def names(self) -> list[str]:
        """The one for links comes first."""
        own, number = socket.gethostname().lower(), _number(self.host)
        bound = [] if number and number.is_unspecified else [self.host]
        on_network = [] if self.is_loopback or not _HOST_NAME.fullmatch(own) else [f"{own.split('.')[0]}.local", own]
        first = () if self.is_loopback else self.extra_names
        return list(
            dict.fromkeys(map(str.lower, [*first, *bound, *on_network, *self.extra_names, "localhost", "127.0.0.1"]))
        )

    @property
    def url(self) -> str:
        name = self.names[0]
        return f"{'https' if self.has_tls else 'http'}://{f'[{name}]' if ':' in name else name}:{self.port}"

    def listen(self) -> tuple[socket.socket, "Address"]:
        """The socket, and this address with the port that a 0 has become."""
        family = socket.AF_INET6 if ":" in self.host else socket.AF_INET
        try:
            listener = socket.create_server((self.host, self.port), family=family, dualstack_ipv6=self.host == "::")
        except (OSError, ValueError) as error:
            raise ServiceError(
                f"Cannot listen on {self.host}, port {self.port}: {str(error).partition(' (while')[0]}. "
                "If the page is running already, use it. Otherwise choose another --host or --port."
            ) from error
        # Headers and body are sent apart, and the body must not wait for the headers to be acknowledged.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return listener, replace(self, port=listener.getsockname()[1])

    def remember(self, store_folder: Path) -> None:
        """So that `serve --link` needs no options."""
        with file_errors("make", store_folder.parent):
            make_folder(store_folder.parent)
        if self != self.last(store_folder):
            write_private(beside(store_folder, "web"), json.dumps(vars(self)).encode())

    @classmethod
    def last(cls, store_folder: Path) -> "Address":
        """Of the page that last ran on this store, or else the default."""
        with suppress(OSError, ValueError, TypeError, LookupError, AttributeError, UsageError):
            fields = json.loads(beside(store_folder, "web").read_bytes())
            return cls(**fields | {"extra_names": tuple(fields["extra_names"])})
        return cls()


def beside(store_folder: Path, ending: str) -> Path:
    return store_folder.parent / f"{store_folder.name}.{ending}"


def _number(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    with suppress(ValueError):
        return ipaddress.ip_address(host)
    return None
