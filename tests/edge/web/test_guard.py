"""Every route, as the application lists them, so that a new one is tested without anybody thinking of it."""

import re

import pytest

from edge_auth.api.accounts import Role
from edge_auth.audit.entry import Event, Note
from edge_auth.results import Reason
from edge_auth.web import pages, rest
from edge_auth.web.guard import MAX_BODY_BYTES, UPLOAD_BYTES
from tests.edge.web.support import PASSWORD, Client

ROUTES = [
    *(
        (method, route.path)
        for router in (*pages.ROUTERS, *rest.ROUTERS)
        for route in router.routes
        for method in route.methods
    ),
    ("GET", "/api/openapi.json"),
    ("GET", "/api/nothing"),
    ("POST", "/demo/play"),
]
CLOSED = [(method, path) for method, path in ROUTES if path not in ("/sign-in", "/setup")]
WRITES = [(method, path) for method, path in CLOSED if method != "GET"]
READS = [path for method, path in CLOSED if method == "GET" and path not in ("/events", "/api/nothing")]
ONLY_FORMS = ("/hold", "/import", "/members/new", "/members/{member_id}/enrol")


def ask(site, client, method, path, **options):
    return client.request(method, path.format(member_id=site.mia), follow_redirects=False, **options)


@pytest.mark.parametrize("credentials", [{}, {"Authorization": "Bearer eat_wrong"}, {"Cookie": "edge-auth-8080=wrong"}])
def test_every_route_refuses_a_stranger(site, credentials):
    stranger, before = Client(site.app), site.files()
    assert len(CLOSED) > 70
    for method, path in CLOSED:
        answer = ask(site, stranger, method, path, headers=credentials)
        if path.startswith("/api/"):
            assert (answer.status_code, answer.headers["WWW-Authenticate"]) == (401, "Bearer"), path
        else:
            assert (answer.status_code, answer.headers["Location"][:8]) == (303, "/sign-in"), path
    assert stranger.get("/setup?code=wrong").status_code == 403
    fields = {"code": "", "name": "eve", "password": PASSWORD, "again": PASSWORD}
    assert stranger.post("/setup", data=fields).status_code == 403
    assert site.files() == before


def test_every_write_refuses_a_viewer(site):
    vic, program = site.signed_in("vic"), site.with_token(Role.VIEWER)
    before = site.files()
    for method, path in WRITES:
        if path not in ("/sign-out", "/password"):
            for client in (vic, program) if path.startswith("/api/") else (vic,):
                answer = ask(site, client, method, path, headers={"X-CSRF-Token": vic.csrf_token})
                assert (answer.status_code, "A viewer cannot" in answer.text) == (403, True), path
    assert site.files() == before


def test_a_viewer_can_look_everywhere_is_offered_no_change_and_looking_writes_nothing(site):
    vic = site.signed_in("vic")
    before = site.files()
    for path in READS:
        answer = ask(site, vic, "GET", path)
        assert answer.status_code == (403 if path in ONLY_FORMS else 200), path
        assert set(re.findall(r'method="post" action="(.*?)"', answer.text)) <= {"/sign-out", "/password"}
    assert "ada" not in vic.get("/accounts").text.replace(vic.csrf_token, "")
    assert site.files() == before


def test_every_write_needs_the_sessions_own_csrf_token(site, ada):
    other = site.signed_in("ada")
    before = site.files()
    for method, path in WRITES[:-1]:
        for fields in ({}, {"csrf_token": other.csrf_token}):
            answer = ask(site, ada, method, path, data={"confirmed": "yes", **fields})
            assert (answer.status_code, "out of date" in answer.text) == (403, True), path
    assert site.files() == before
    assert ada.post("/api/doors/lock", json={}, headers={"X-CSRF-Token": ada.csrf_token}).status_code == 204


@pytest.mark.parametrize(
    "headers", [{"Origin": "http://localhost:9999"}, {"Origin": "null"}, {"Sec-Fetch-Site": "same-site"}]
)
def test_a_form_of_another_site_is_refused(site, ada, headers):
    assert ada.post("/lockdown", data={"csrf_token": ada.csrf_token}, headers=headers).status_code == 403
    assert ada.post("/sign-in", data={"name": "ada", "password": PASSWORD}, headers=headers).status_code == 403


def test_a_token_opens_no_page(site):
    assert site.with_token(Role.ADMINISTRATOR).post("/tokens", follow_redirects=False).status_code == 303


@pytest.mark.parametrize(
    ("host", "is_loopback", "status"),
    [
        ("127.0.0.1:1234", True, 200),
        ("[::1]:8080", True, 200),
        ("LOCALHOST.", True, 200),
        ("192.168.1.20", True, 400),
        ("192.168.1.20", False, 200),
        ("other.example", False, 400),
        ("localhost.other.example", True, 400),
        ("[", False, 400),
        ("", False, 400),
    ],
)
def test_it_answers_only_to_its_own_names(site, host, is_loopback, status):
    site.server.is_loopback = is_loopback
    assert Client(site.app).get("/sign-in", headers={"Host": host}).status_code == status


def test_large_requests_are_refused_whether_or_not_they_say_their_size(site, ada):
    program = site.with_token(Role.ADMINISTRATOR)
    form, large = {"Content-Type": "application/x-www-form-urlencoded"}, b"a" * (MAX_BODY_BYTES + 1)
    for content in (lambda: large, lambda: iter([large])):
        assert Client(site.app).post("/sign-in", content=content(), headers=form).status_code == 413
        assert (
            program.post("/api/members", content=content(), headers={"Content-Type": "application/json"}).status_code
            == 413
        )
    assert program.post("/api/import", content=bytes(UPLOAD_BYTES["/api/import"] + 1)).status_code == 413
    assert "8 MB" in ada.submit("/import", {"file": ("a.csv", bytes(UPLOAD_BYTES["/import"]))}).text


def test_every_answer_has_the_content_policy_and_no_page_needs_more(site, ada):
    for answer in (
        Client(site.app).get("/api/members"),
        ada.get("/nothing"),
        *(ask(site, ada, "GET", p) for p in READS),
    ):
        assert answer.headers["Content-Security-Policy"].startswith("default-src 'none'; script-src 'self';")
        assert answer.headers["Cache-Control"] == "no-store"
        assert not re.search(r'(src|href)="(https?:)?//| style=|<style| on\w+="', answer.text)


def test_names_stay_text_and_secrets_stay_inside(site, ada):
    name, pin = "=<img src=x onerror=a()>\"'`", "492817"
    site.auth.rename("Mia", name)
    site.auth.rename_door("office", name)
    site.auth.access(name, pin=pin, groups=[name], add_badge=name, doors=[name])
    site.auth.add_rule(door=name, group=name)
    site.auth.add_holiday("2031-01-01", name=name)
    code = site.auth.add_visitor(f"{name}2").code
    token = site.accounts.add_token(name, Role.VIEWER)
    site.auth.append_to_log(Note(Event.REFUSED, None, "unknown badge", Reason.UNKNOWN_BADGE, unknown_badge="583920"))
    answers = [ask(site, ada, "GET", path) for path in READS] + [ada.submit(f"/members/{site.mia}/disclosure")]
    answers += [ada.submit(f"/members/{site.mia}/delete"), ada.get("/members", params={"search": name})]
    for answer in answers:
        kind = answer.headers["Content-Type"]
        assert "html" not in kind or "<img src=x" not in answer.text.lower(), answer.url
        assert "csv" not in kind or not re.search(r'(^|,)"?=', answer.text, re.MULTILINE), answer.url
        assert not re.search(rf"\b({pin}|583920|{code})\b|{token}|scrypt", answer.text), answer.url
    assert sum("&lt;img src=x" in answer.text for answer in answers) > 10
    assert "unknown badge" in ada.get("/log").text
