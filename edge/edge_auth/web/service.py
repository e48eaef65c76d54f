"""The running page: a socket, TLS where it is needed, and uvicorn."""

import signal
import threading
from pathlib import Path

import uvicorn

from edge_auth.errors import UsageError
from edge_auth.web import certificate
from edge_auth.web.address import Address, beside
from edge_auth.web.app import create_app
from edge_auth.web.guard import Server

MAX_CONNECTIONS = 200
STOP_TIMEOUT_S = 3


class WebService:
    """It listens from the start, so a link can be printed before `run`. `own` is a certificate's file and its key's."""

    def __init__(self, store_folder: Path, address: Address, own: tuple[Path, Path] | None = None) -> None:
        self._listener, self.address = address.listen()
        self.server = Server.of(store_folder)
        self.server.names, self.server.is_loopback = self.address.names, address.is_loopback
        self.server.is_stopping = lambda: self._uvicorn.should_exit
        self.app = create_app(self.server)
        self.address.remember(store_folder)
        self.fingerprint, files = None, own
        if address.has_tls and not own:
            files = beside(store_folder, "web.crt"), beside(store_folder, "web.key")
            certificate.provide(*files, self.address.names)
            self.fingerprint = certificate.fingerprint(files[0])
        config = uvicorn.Config(
            self.app,
            ssl_certfile=files[0] if files else None,
            ssl_keyfile=files[1] if files else None,
            ssl_keyfile_password="none",  # or OpenSSL would ask on the console
            lifespan="off",
            ws="none",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            limit_concurrency=MAX_CONNECTIONS,
            timeout_graceful_shutdown=STOP_TIMEOUT_S,
        )
        try:
            config.load()
        except OSError as error:
            self._listener.close()
            raise UsageError(
                f"Cannot use the certificate and its key ({error.strerror}). "
                "Give two readable PEM files that belong together, the key without a password."
            ) from error
        self._uvicorn = uvicorn.Server(config)

    def run(self) -> None:
        """Until `stop`, or in the main thread a signal."""
        if threading.current_thread() is threading.main_thread():
            # uvicorn raises a signal again once it has stopped, which would skip the caller's tidying up.
            for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
                if signal.getsignal(number) != signal.SIG_IGN:
                    signal.signal(number, lambda *_: self.stop())
        with self._listener:
            self._uvicorn.run([self._listener])

    def stop(self) -> None:
        self._uvicorn.should_exit = True
