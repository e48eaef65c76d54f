"""A store with accounts, and clients of its page that need no socket."""

import html
import re
from functools import cache

from starlette.testclient import TestClient

from edge_auth.api import EdgeAuth
from edge_auth.api.accounts import Accounts, Role
from edge_auth.store.clock import SiteClock
from edge_auth.web.app import create_app
from edge_auth.web.guard import Server

PASSWORD = "plum tree by the gate"


class Client(TestClient):
    csrf_token = ""

    def __init__(self, app, address="10.0.0.1"):
        super().__init__(app, base_url="http://localhost:8080", client=(address, 1))

    def sign_in(self, name, password=PASSWORD, **fields):
        return self.learn(self.post("/sign-in", data={"name": name, "password": password, **fields}))

    def learn(self, response):
        if found := re.search(r'data-csrf="(.*?)"', response.text):
            self.csrf_token = found[1]
        return response

    def submit(self, path, files=None, /, **fields):
        return self.learn(self.post(path, data={"csrf_token": self.csrf_token, **fields}, files=files))


@cache
def _app():
    """Putting the routes together takes longer than most tests."""
    return create_app(None)


class Site:
    """Ada is an administrator and Vic a viewer. Mia is a member."""

    def __init__(self, folder):
        self.auth, self.accounts = EdgeAuth(folder), Accounts(folder, actor="ada")
        self.auth.init()
        SiteClock(trust=True).remember(folder)
        self.accounts.add("ada", PASSWORD, Role.ADMINISTRATOR)
        self.accounts.add("vic", PASSWORD, Role.VIEWER)
        self.mia = self.auth.access("Mia", new=True, badge="4711", groups=["members"]).id
        self.server = Server.of(folder)
        self.app = _app()
        self.app.state.server = self.server

    def signed_in(self, name):
        client = Client(self.app)
        client.sign_in(name)
        assert client.csrf_token
        return client

    def with_token(self, role, name="billing"):
        client = Client(self.app)
        client.headers["Authorization"] = f"Bearer {self.accounts.add_token(name, role)}"
        return client

    def last_entry(self):
        return self.auth.log(last=1).entries[0]

    def files(self):
        return {path: path.read_bytes() for path in self.auth.folder.parent.rglob("*") if path.is_file()}


def errors(response):
    """The message beside each field."""
    return {
        name: html.unescape(text) for name, text in re.findall(r'"error" id="(\w+)-note".*?>(.*?)</p>', response.text)
    }


def values(response):
    """What the form's inputs hold."""
    found = re.findall(r'<input [^>]*?name="(\w+)"[^>]*? value="(.*?)"', response.text, re.DOTALL)
    return {name: html.unescape(value) for name, value in found}


def hidden(response):
    found = re.findall(r'<input type="hidden" name="(\w+)" value="(.*?)"', response.text, re.DOTALL)
    return {name: html.unescape(value) for name, value in found}


def shown_once(response):
    return re.search(r'<code class="value">(.*?)</code>', response.text)[1]
