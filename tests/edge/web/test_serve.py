"""The commands, as programs of their own."""

import hashlib
import json
import socket
import ssl
import subprocess
import sys
from contextlib import contextmanager
from datetime import timedelta
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

import httpx2
import pytest

from edge_auth.cli.main import main
from edge_auth.store.clock import SiteClock
from edge_auth.web import certificate
from edge_auth.web.address import Address
from tests.edge.door.waiting import PATIENCE_S, until
from tests.edge.web.support import PASSWORD


@contextmanager
def running(*words):
    command = [sys.executable, "-m", "edge_auth", *map(str, words), "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield json.loads(process.stdout.readline())
        finally:
            process.terminate()
        assert (
            process.wait(30),
            process.stderr.read().replace("Setting up a simulated site with two doors.\n", ""),
        ) == (0, "")


def become_administrator(client, link):
    url, _, code = link.partition("?code=")
    return client.post(url, data={"code": code, "name": "ada", "password": PASSWORD, "again": PASSWORD})


def test_it_starts_on_loopback_with_a_link_and_stops_with_a_page_open(tmp_path, capsys):
    serve = ("serve", "--store", tmp_path / "store")
    with httpx2.Client(trust_env=False, timeout=PATIENCE_S) as client:
        with running(*serve, "--port", 0) as said:
            assert said["link"].startswith("http://127.0.0.1:")
            assert client.get(f"{said['url']}/api/members").status_code == 401
            for kind in ("multipart/form-data", "multipart/form-data; boundary=a"):
                assert (
                    client.post(f"{said['url']}/sign-in", content="b", headers={"Content-Type": kind}).status_code
                    == 400
                )
            assert become_administrator(client, said["link"]).status_code == 303
            assert main([*map(str, serve), "--link", "--json"]) == 0
            assert "Get back in" in client.get(json.loads(capsys.readouterr().out)["link"]).text
            events = client.send(client.build_request("GET", f"{said['url']}/events"), stream=True).iter_lines()
            assert "event: doors" in events
        with running(*serve, "--port", urlsplit(said["url"]).port) as again:
            assert (again["link"], client.get(f"{said['url']}/api/members").status_code) == (None, 401)


def test_off_loopback_it_speaks_only_tls_with_a_certificate_of_its_own(tmp_path):
    SiteClock(ZoneInfo("Asia/Tokyo")).remember(tmp_path / "store")
    with running(
        "serve", "--store", tmp_path / "store", "--host", "0.0.0.0", "--port", 0, "--name", "localhost"
    ) as said:
        pem = (tmp_path / "store.web.crt").read_text()
        with httpx2.Client(
            verify=ssl.create_default_context(cadata=pem), trust_env=False, timeout=PATIENCE_S
        ) as client:
            cookie = become_administrator(client, said["link"]).headers["Set-Cookie"]
            assert (cookie[:7], "Secure" in cookie) == ("__Host-", True)
            assert client.get(f"{said['url']}/api/members").json()["total"] == 0
            assert client.get(f"{said['url']}/api/log").json()["entries"][0]["time"].endswith("+09:00")
            with pytest.raises(httpx2.TransportError):
                client.get(said["url"].replace("https", "http"))
    assert bytes.fromhex(said["fingerprint"]) == hashlib.sha256(ssl.PEM_cert_to_DER_cert(pem)).digest()
    assert (tmp_path / "store.web.key").stat().st_mode & 0o777 == 0o600


def test_a_certificate_is_kept_until_it_no_longer_fits(tmp_path, monkeypatch):
    def provided(*names):
        certificate.provide(tmp_path / "crt", tmp_path / "key", names)
        return certificate.fingerprint(tmp_path / "crt")

    first = provided("door.local", "10.0.0.2")
    assert provided("10.0.0.2") == first != (second := provided("gate.local"))
    (tmp_path / "key").write_text("damaged")
    assert (third := provided("gate.local")) != second
    monkeypatch.setattr(certificate, "RENEW_WITHIN", certificate.LIFE + timedelta(1))
    assert provided("gate.local") != third


@pytest.mark.parametrize(
    ("address", "url"),
    [
        (Address(), "http://127.0.0.1:8080"),
        (Address("::1"), "http://[::1]:8080"),
        (Address(has_own_certificate=True), "https://127.0.0.1:8080"),
        (Address("10.0.0.2", 443), "https://10.0.0.2:443"),
        (Address("::", extra_names=("Door.example",)), "https://door.example:8080"),
    ],
)
def test_links_use_tls_and_a_name_that_others_can_reach(address, url):
    assert address.url == url


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--port {taken}", "Cannot listen"),
        ("--host a/b", "no address"),
        ("--key key.pem", "belong together"),
        ("--port 0 --certificate {store} --key {store}", "Cannot use the certificate"),
    ],
)
def test_wrong_options_get_a_message(tmp_path, capsys, words, message):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert main(["serve", *words.format(taken=taken.getsockname()[1], store=tmp_path / "absent").split()]) == 2
    assert message in capsys.readouterr().err


def test_the_demo_signs_in_by_its_link_and_leaves_nothing(tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    with (
        running("demo", "--web") as said,
        httpx2.Client(trust_env=False, timeout=PATIENCE_S, follow_redirects=True) as client,
    ):
        assert client.get(f"{said['link']}x").status_code == 403
        url = client.get(said["link"]).url.join("/api/doors")
        until(lambda: [(door["running"], door["up_to_date"]) for door in client.get(url).json()] == [(True, True)] * 2)
    assert list(scratch.iterdir()) == []
