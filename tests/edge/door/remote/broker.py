"""Mosquitto on loopback, with TLS and a password."""

import getpass
import shutil
import socket
import subprocess

import pytest

from tests.edge.door.waiting import until

HOST, USERNAME, PASSWORD = "127.0.0.1", "door", "correct horse"


def make_certificate(folder, name):
    key, certificate = folder / f"{name}.key", folder / f"{name}.pem"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=broker"
    files = ["-addext", f"subjectAltName=IP:{HOST}", "-keyout", key, "-out", certificate]
    subprocess.run([*request.split(), *files], check=True, capture_output=True)
    return key, certificate


class Broker:
    def __init__(self, folder):
        pytest.importorskip("paho.mqtt", reason="the [door] extra is not installed")
        self._program = shutil.which("mosquitto") or shutil.which("/usr/sbin/mosquitto")
        if not (self._program and shutil.which("openssl")):
            pytest.skip("mosquitto or openssl is not installed")
        with socket.create_server((HOST, 0)) as free:
            self.port = free.getsockname()[1]
        key, self.certificate = make_certificate(folder, "broker")
        subprocess.run(["mosquitto_passwd", "-c", "-b", folder / "passwords", USERNAME, PASSWORD], check=True)
        self._config = folder / "mosquitto.conf"
        self._config.write_text(
            f"user {getpass.getuser()}\nlistener {self.port} {HOST}\ncertfile {self.certificate}\nkeyfile {key}\n"
            f"password_file {folder / 'passwords'}\nlog_dest none\n"
            f"persistence true\npersistence_location {folder}/\n"
        )
        self.database = folder / "mosquitto.db"  # written only by `stop(saving=True)`
        self._clients = []
        self.start()

    def start(self):
        self.process = subprocess.Popen([self._program, "-c", self._config])
        until(self._is_listening)

    def stop(self, saving=False):
        self.process.terminate() if saving else self.process.kill()
        self.process.wait()
        while self._clients:
            client = self._clients.pop()
            client.disconnect()
            client.loop_stop()

    def client(self, decode=bytes.decode):
        """A client that hears everything, and the list of (topic, payload) that it has heard."""
        from paho.mqtt.client import CallbackAPIVersion, Client

        heard, subscribed = [], []
        client = Client(CallbackAPIVersion.VERSION2)
        client.tls_set(self.certificate)
        client.username_pw_set(USERNAME, PASSWORD)
        client.on_message = lambda _client, _userdata, message: heard.append((message.topic, decode(message.payload)))
        client.on_subscribe = lambda *_: subscribed.append(True)
        client.connect(HOST, self.port)
        client.subscribe("#")
        client.loop_start()
        self._clients.append(client)
        until(lambda: subscribed)
        return client, heard

    def _is_listening(self):
        assert self.process.poll() is None, "mosquitto did not start"
        with socket.socket() as probe:
            return probe.connect_ex((HOST, self.port)) == 0
