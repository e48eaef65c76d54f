import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from edge_auth.api import EdgeAuth, sessions
from edge_auth.api.accounts import LINK_LIFE_S, Accounts, Link, Role
from edge_auth.errors import LockedOutError, UsageError
from edge_auth.store.clock import SiteClock
from edge_auth.web.app import create_app
from edge_auth.web.guard import Server
from tests.edge.web.support import PASSWORD, Client, errors, hidden, shown_once, values

OTHER = "another few plain words"


@pytest.fixture
def wait(monkeypatch):
    """Lets seconds pass on every clock."""
    passed, now = [0.0], SiteClock.now
    monkeypatch.setattr(SiteClock, "now", lambda self: (at := now(self))._replace(uptime_s=at.uptime_s + passed[0]))
    return lambda seconds: passed.__setitem__(0, passed[0] + seconds)


def is_in(client):
    return client.get("/api/members").status_code == 200


def test_the_first_link_makes_store_and_administrator_and_works_once(tmp_path, quick_passwords):
    server = Server.of(tmp_path / "new" / "store")
    client, code = Client(create_app(server)), server.link.new_code()
    assert (client.get("/api/members").status_code, client.sign_in("ada").status_code) == (401, 400)
    mistyped = client.submit("/setup", code=code, name="Ada", password=PASSWORD, again=OTHER)
    assert (list(errors(mistyped)), values(mistyped)["name"], server.folder.exists()) == (["again"], "Ada", False)
    key = shown_once(client.submit("/setup", code=code, name="Ada", password=PASSWORD, again=PASSWORD))
    assert key in client.get("/log").text
    assert key in client.submit("/recovery-key-saved").text + client.get("/").text
    assert key not in client.submit("/recovery-key-saved", confirmed="yes").text
    assert client.submit("/setup", code=code, name="Eve", password=PASSWORD, again=PASSWORD).status_code == 403
    entries = EdgeAuth(server.folder).log().entries[1:]
    assert [(each.event, each.actor) for each in entries] == [
        (event, "Ada") for event in ("store_created", "account_changed", "signed_in")
    ]


def test_a_link_ends_with_time_and_with_the_next_one(site, wait):
    first, second = (Link(site.auth.folder).new_code() for _ in range(2))
    assert (site.server.link.is_valid(first), site.server.link.is_valid(second)) == (False, True)
    wait(LINK_LIFE_S)
    assert not site.server.link.use(second)


def test_a_links_file_counts_only_if_the_store_vouches_for_it(site, tmp_path):
    code = Link(tmp_path / "elsewhere" / "store").new_code()
    (tmp_path / "elsewhere" / "store.link").rename(site.auth.folder.with_suffix(".link"))
    assert not site.server.link.is_valid(code)


def test_the_servers_own_link_outlasts_the_making_of_the_store(tmp_path):
    code = (link := Link(tmp_path / "store")).new_code()
    EdgeAuth(tmp_path / "store").init()
    assert link.use(code)


def test_a_link_gives_a_lost_account_a_new_password_and_ends_its_sessions(site, ada):
    client = Client(site.app)
    client.submit("/setup", code=Link(site.auth.folder).new_code(), name="ada", password=OTHER, again=OTHER)
    assert (is_in(client), is_in(ada)) == (True, False)
    assert [client.sign_in("ADA", each).status_code for each in (PASSWORD, OTHER)] == [400, 200]


def test_the_store_shows_neither_password_nor_token(site):
    token = site.accounts.add_token("billing", Role.VIEWER)
    assert PASSWORD not in site.accounts.account("ada").password_hash
    assert site.accounts.account("ada").password_hash != site.accounts.account("vic").password_hash
    assert token not in repr(site.accounts.tokens())


def test_the_cookie_is_closed_to_scripts_and_sign_in_leads_only_to_this_page(site):
    for then, location in (("/log", "/log"), ("//other.example", "/"), ("/\\other.example", "/"), ("http://a", "/")):
        fields = {"name": "ada", "password": PASSWORD, "then": then}
        answer = Client(site.app).post("/sign-in", data=fields, follow_redirects=False)
        assert answer.headers["Location"] == location
        assert "HttpOnly; Path=/; SameSite=lax" in answer.headers["Set-Cookie"]


@pytest.mark.parametrize("name", ["ada", "nobody"])
def test_wrong_passwords_are_throttled_alike_for_any_name_and_write_nothing(site, wait, name):
    client, before = Client(site.app), site.files()
    assert [client.sign_in(name, OTHER).status_code for _ in range(6)] == [400] * 5 + [429]
    assert "30 seconds" in errors(client.sign_in(name.upper()))["password"]
    wait(31)
    assert [client.sign_in(name, OTHER).status_code for _ in range(2)] == [400, 429]
    assert site.files() == before
    wait(61)
    assert client.sign_in(name).status_code == (200 if name == "ada" else 400)
    assert name != "ada" or site.last_entry().detail == "from 10.0.0.1; wrong passwords before: 6"


def test_many_addresses_or_names_gain_few_tries_and_do_not_shut_out_a_known_address(site):
    check = site.server.sessions.check
    check("ada", PASSWORD, "home")
    for guesses in ([("ada", f"place {n}") for n in range(21)], [(f"name {n}", "one place") for n in range(21)]):
        for name, address in guesses[:20]:
            with pytest.raises(UsageError):
                check(name, OTHER, address)
        with pytest.raises(LockedOutError):
            check(guesses[20][0], PASSWORD, guesses[20][1])
    assert check("ada", PASSWORD, "home")[0].name == "ada"


def test_a_crowd_at_the_sign_in_is_turned_away_and_not_queued(site, monkeypatch):
    release, refused = threading.Event(), threading.Semaphore(0)
    monkeypatch.setattr(sessions, "password_matches", lambda *_: release.wait(30))

    def attempt(number):
        try:
            return site.server.sessions.check("ada", PASSWORD, str(number))
        except LockedOutError:
            refused.release()

    with ThreadPoolExecutor(10) as pool:
        results = pool.map(attempt, range(10))
        assert all(refused.acquire(timeout=20) for _ in range(10 - sessions.MAX_WAITING))
        release.set()
        assert sum(map(bool, results)) == sessions.MAX_WAITING


def test_sessions_expire_when_idle_and_in_any_case(site, ada, wait):
    idle = site.signed_in("ada")
    for _ in range(12):
        wait(sessions.IDLE_S - 60)
        assert is_in(ada)
    assert not is_in(idle)
    wait(sessions.IDLE_S - 60)
    assert not is_in(ada)


def test_two_requests_at_once_do_not_end_a_session(site, monkeypatch):
    kept = sessions.Sessions(site.auth.folder, SiteClock(trust=False))
    secret, look_up = kept.begin(kept._accounts.account("ada"), "").secret, kept._accounts.account

    def overtaken(name):
        monkeypatch.setattr(kept._accounts, "account", look_up)
        assert kept.find(secret)
        return look_up(name)

    monkeypatch.setattr(kept._accounts, "account", overtaken)
    assert kept.find(secret)


def test_signing_out_ends_the_session_on_the_server(ada):
    cookies = dict(ada.cookies)
    ada.submit("/sign-out")
    ada.cookies = cookies
    assert not is_in(ada)


def test_a_new_password_needs_the_old_one_and_ends_other_sessions(site):
    vic, elsewhere = site.signed_in("vic"), site.signed_in("vic")
    assert list(errors(vic.submit("/password", current=OTHER, password=OTHER, again=OTHER))) == ["current"]
    assert list(errors(vic.submit("/password", current=PASSWORD, password="short", again="short"))) == ["password"]
    vic.submit("/password", current=PASSWORD, password=OTHER, again=OTHER)
    assert (is_in(vic), is_in(elsewhere)) == (True, False)


def test_accounts_are_added_changed_and_removed_at_once_and_their_tokens_go_too(site, ada):
    ada.submit("/accounts", name="Ben", first_password=PASSWORD, role="administrator")
    ben, program = site.signed_in("ben"), Client(site.app)
    program.headers["Authorization"] = f"Bearer {shown_once(ben.submit('/tokens', token_name='billing'))}"
    assert (is_in(program), "eat_" in ben.get("/accounts").text) == (True, False)
    ada.submit("/accounts/role", account="Ben", role="viewer", confirmed="yes")
    assert (is_in(ben), ben.submit("/lock").status_code, is_in(program)) == (True, 403, False)
    ada.submit("/accounts/remove", account="Ben", confirmed="yes")
    assert (is_in(ben), site.last_entry().actor) == (False, "ada")


def test_a_revoked_token_stops_at_once(site, ada):
    program = site.with_token(Role.VIEWER)
    ada.submit("/tokens/revoke", token=hidden(ada.get("/accounts"))["token"], confirmed="yes")
    assert not is_in(program)


def test_the_last_administrator_stays(site):
    for change in (lambda: site.accounts.remove("ada"), lambda: site.accounts.set_role("ada", Role.VIEWER)):
        with pytest.raises(UsageError, match="last administrator"):
            change()
    assert Accounts(site.auth.folder).account("ada").role is Role.ADMINISTRATOR


@pytest.mark.parametrize("name", ["ADA", "a\u200dda", "door", "billing (token)", "x" * 41, " "])
def test_no_account_can_pass_for_another_actor(site, name):
    with pytest.raises(UsageError):
        site.accounts.add(name, PASSWORD, Role.VIEWER)
