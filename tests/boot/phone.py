"""A browser on the guest's network, as far as the admin page needs one."""

import http.client
import re
import ssl
from contextlib import closing, suppress
from urllib.parse import urlencode

from tests.boot.machine import ADDRESS, PAGE_PORT, PATIENCE_S

PASSWORD = "a long phrase for the boot check"


class Phone:
    def __init__(self, machine):
        self._machine = machine
        self._headers = {"Host": f"{ADDRESS}:{PAGE_PORT}", "Content-Type": "application/x-www-form-urlencoded"}

    def ask(self, path, form=None):
        """The status code and the body. With a `form`, it is a POST."""
        # The guest has made its own certificate.
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        link = http.client.HTTPSConnection("127.0.0.1", self._machine.page_port, timeout=PATIENCE_S, context=context)
        with suppress(OSError), closing(link):
            link.request("GET" if form is None else "POST", path, urlencode(form or {}), self._headers)
            response = link.getresponse()
            if cookie := response.getheader("Set-Cookie"):
                self._headers["Cookie"] = cookie.split(";")[0]
            return response.status, response.read().decode()
        return None, ""

    def sign_in(self, printed_link):
        code = re.search(r"code=(\S+)", printed_link)[1]
        self.ask("/setup", {"code": code, "name": "keeper", "password": PASSWORD, "again": PASSWORD})
        self._headers["X-CSRF-Token"] = re.search('data-csrf="(.*?)"', self.ask("/")[1])[1]
