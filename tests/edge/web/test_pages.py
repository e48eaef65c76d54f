"""What each form does to the store, and how it takes bad input."""

import ast
import csv
import html
import io
import re
from datetime import date
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from edge_auth.api import EdgeAuth
from edge_auth.audit.entry import Event, Note
from edge_auth.web import log_reading, words
from edge_auth.web.app import create_app
from edge_auth.web.guard import Server
from edge_auth_bridge.simulator.person import simulate
from tests.edge.web.support import PASSWORD, Client, errors, hidden, shown_once, values
from tests.edge.web.test_guard import READS, WRITES


def test_a_member_is_added_with_all_settings_and_the_log_names_who_did_it(site, ada):
    fields = {"groups": ["members"], "new_group": "Inducted, wood", "schedule": "Mon-Fri 8:00-18:00", "badge": "0042"}
    answer = ada.submit("/members/new", name="Noor", expires="2031-03-31", expires_time="18:00", **fields)
    noor = site.auth.access("Noor")
    assert (noor.badges, noor.groups, noor.expires) == (("42",), ("inducted", "members", "wood"), "2031-03-31T18:00:00")
    assert (answer.url.path, site.last_entry().actor) == (f"/members/{noor.id}/enrol", "ada")


@pytest.mark.parametrize(
    ("path", "good", "field", "bad"),
    [
        ("/members/new", {"name": "Noor"}, "name", "Mia"),
        ("/members/new", {"name": "Noor"}, "badge", "4711"),
        ("/members/new", {"name": "Noor"}, "schedule", 'some"times'),
        ("/members/new", {"name": "Noor", "starts": "2031-02-01"}, "expires", "2031-01-01"),
        ("/members/{}/access", {"new_group": "wood"}, "starts", "2031-02-30"),
        ("/members/{}/access", {}, "new_group", "a;b"),
        ("/members/{}/name", {}, "name", "x" * 65),
        ("/members/{}/badges", {}, "badge", "ü"),
        ("/visitors", {"name": "Guest"}, "expires", "2020-01-01"),
        ("/visitors", {}, "name", "Mia"),
        ("/rules", {"group": "wood"}, "schedule", "25:00-26:00"),
        ("/periods", {}, "hours", "never"),
        ("/holidays", {"first": "2031-02-01", "holiday": "Repairs"}, "last", "2031-01-01"),
        ("/rename-door", {"old_name": "office"}, "new_name", "a, b"),
        ("/hold", {"door": "office"}, "until", "soon"),
        ("/log/retention", {}, "days", "a year"),
        ("/backups", {"every_days": "1", "keep": "3"}, "folder", "stick"),
        ("/backups", {"folder": "/media/stick", "keep": "3"}, "every_days", "366"),
        ("/accounts", {}, "name", "door"),
        ("/tokens", {}, "token_name", "x" * 41),
    ],
)
def test_bad_input_gets_a_message_beside_its_field_and_is_kept(site, ada, path, good, field, bad):
    before, typed = site.files(), good | {field: bad}
    answer = ada.submit(path.format(site.mia), first_password=PASSWORD, **typed)
    assert (answer.status_code, list(errors(answer)), site.files()) == (400, [field], before)
    assert typed.items() <= values(answer).items()
    assert "edge-auth" not in errors(answer)[field]


def test_a_message_shows_its_commands_as_code_and_the_rest_as_text():
    assert words.prose("<b> needs `a <i>`. See `edge-auth list`.") == "&lt;b&gt; needs <code>a &lt;i&gt;</code>."


def test_each_message_that_the_page_rewords_is_still_in_the_library():
    files = set(Path(words.__file__).parents[1].rglob("*.py")) - {Path(words.__file__)}
    nodes = (node for file in files for node in ast.walk(ast.parse(file.read_bytes())))
    texts = "\n".join(str(node.value) for node in nodes if isinstance(node, ast.Constant))
    assert [pattern for pattern in words._ON_THE_PAGE if not re.search(pattern, texts)] == []


def test_a_refused_pin_is_not_sent_back(site, ada):
    answer = ada.submit(f"/members/{site.mia}/pin", pin="49281")
    assert (list(errors(answer)), "49281" in answer.text) == (["pin"], False)


FIELDS = """name badge pin door group schedule starts expires starts_time first last days minutes until mode hours keep
every_days account role token visit content filename since event actor before search named then code"""
ODD = st.sampled_from(["", "0", "²", "9" * 15, "9999-12-31", "0001-01-01", "office", "\0"]) | st.text(max_size=5)


@settings(max_examples=3, suppress_health_check=list(HealthCheck))
@given(st.fixed_dictionaries(dict.fromkeys(FIELDS.split(), ODD)))
def test_no_input_breaks_a_page(site, ada, fields):
    # The last four would look for a sensor on this computer, or wait for a badge.
    left_out = ("/sign-out", "/delete", "/enrol", "/trial", "/sensor-check", "/reader")
    for path in (path for path in READS if not path.startswith("/api/")):
        assert ada.get(path.format(member_id=site.mia), params=fields).status_code < 500
    for _, path in WRITES:
        if not path.startswith("/api/") and not path.endswith(left_out):
            assert ada.submit(path.format(member_id=site.mia), confirmed="yes", **fields).status_code < 500


def test_a_members_page_changes_what_it_says(site, ada):
    def after(job, **fields):
        assert ada.submit(f"/members/{site.mia}/{job}", confirmed="yes", **fields).status_code == 200
        return site.auth.member(site.mia)

    assert after("name", name="Mia Lee").name == "Mia Lee"
    assert after("badges", badge="77").badges == ("4711", "77")
    assert after("badges", lost="4711").lost_badges == ("4711",)
    assert after("badges", found="4711").lost_badges == ()
    assert after("badges", remove="77").badges == ("4711",)
    assert (after("pin", pin="492817").pin, after("pin", remove="yes").pin) == (True, False)
    assert (after("suspension").suspended, after("suspension", resume="yes").suspended) == (True, False)
    after("unblock")
    assert site.last_entry().event == "unblocked"
    assert ada.submit(f"/members/{site.mia}/disclosure").json()["name"] == "Mia Lee"


def test_an_old_form_does_not_undo_what_somebody_else_changed(site, ada):
    site.auth.access("Mia", expires="2031-03-31")
    form = hidden(ada.get(f"/members/{site.mia}"))
    site.auth.access("Mia", expires="2020-01-01", groups=None)
    was = {key: value for key, value in form.items() if key.startswith("was_")}
    ada.submit(f"/members/{site.mia}/access", groups="members", expires="2031-03-31", schedule="sat", **was)
    mia = site.auth.access("Mia")
    assert (mia.schedule, mia.expires[:10], mia.groups) == ("sat", "2020-01-01", ())
    ada.submit(f"/members/{site.mia}/access", groups="members", new_group="wood", expires="2031-03-31", **was)
    assert site.auth.access("Mia").groups == ("wood",)


def test_a_visit_is_removed_once_however_often_the_form_is_sent(site, ada):
    for visit, mode in enumerate(("new", "add", "add")):
        site.auth.enroll("Mia", simulate(1, 15, visit=visit), mode=mode)
    page = ada.get(f"/members/{site.mia}")
    for _ in range(2):
        ada.submit(f"/members/{site.mia}/remove-visit", visit="1", visits=hidden(page)["visits"], confirmed="yes")
    assert len(site.auth.visits("Mia")) == 2


@pytest.mark.parametrize(
    ("path", "fields"),
    [
        ("/members/{}/delete", {}),
        ("/members/{}/delete", {"forget": "yes"}),
        ("/members/{}/badges", {"remove": "4711"}),
        ("/members/{}/pin", {"remove": "yes"}),
        ("/visitors/{}/withdraw", {}),
        ("/lockdown", {}),
        ("/periods", {"mode": "open", "hours": "sat", "period_door": "office"}),
        ("/log/retention", {"days": "30"}),
        ("/accounts/remove", {"account": "vic"}),
    ],
)
def test_what_cannot_be_undone_is_asked_first(site, ada, path, fields):
    before, path = site.files(), path.format(site.mia)
    question = ada.submit(path, **fields)
    assert (site.files(), "?</h1>" in question.text) == (before, True)
    assert ada.submit(path, **hidden(question), confirmed="yes").status_code == 200
    assert site.files() != before


def test_forgetting_leaves_the_name_on_no_page(site, ada):
    ada.submit(f"/members/{site.mia}/delete", forget="yes", confirmed="yes")
    assert not any(re.search(r"\bMia\b", ada.get(path).text) for path in ("/", "/members", "/log", "/log.csv"))
    assert ada.get(f"/members/{site.mia}").status_code == 404


def test_members_are_found_and_paged(site, ada):
    site.auth.import_members("\n".join(["name,groups", *(f"Person {n:03},wood" for n in range(120))]).encode())

    def names(**query):
        return re.findall(r"<strong><bdi>(.*?)</bdi>", ada.get("/members", params=query).text)

    assert names(search="04711") == names(group="members") == ["Mia"]
    assert names(group="wood", first=100) == [f"Person {n}" for n in range(100, 120)]
    assert "Nobody matches" in ada.get("/members?search=zz").text
    assert ada.get("/members?named=Mia").url.path == f"/members/{site.mia}"


def upload(client, text, **fields):
    return client.submit("/import", {"file": ("list.csv", text.encode("utf-16"))}, **fields)


def test_an_import_is_previewed_and_then_made(site, ada):
    preview = upload(ada, "Name;Card;Shoe size\r\nZoë;12;38\r\n", suspend_absent="yes")
    assert all(words in preview.text for words in ("Zoë", "1 new", "suspended: yes", "Shoe size"))
    assert [each.name for each in site.auth.people()] == ["Mia"]
    assert "Imported: 2 changes" in ada.submit("/import", **hidden(preview)).text
    assert [(each.name, each.suspended) for each in site.auth.people()] == [("Mia", True), ("Zoë", False)]


def test_an_import_makes_no_change_that_was_not_previewed(site, ada):
    preview = upload(ada, "name\nMia\nZoë\n", suspend_absent="yes")
    site.auth.access("Noor", new=True)
    assert "has changed since the preview" in ada.submit("/import", **hidden(preview)).text
    assert [(each.name, each.suspended) for each in site.auth.people()] == [("Mia", False), ("Noor", False)]


def test_an_import_names_the_rows_at_fault_and_keeps_the_file(site, ada):
    refused = upload(ada, "name,expires\nNoor,01/02/2031\n")
    assert (list(errors(refused)), "<td>2</td>" in refused.text) == (["file"], True)
    assert "expires: 2031-02-01" in ada.submit("/import", **hidden(refused), dates="day-first").text


def test_a_visitors_code_is_shown_once_and_works_until_it_is_withdrawn(site, ada):
    code = shown_once(ada.submit("/visitors", name="Guest"))
    assert code not in ada.get("/visitors").text
    assert site.auth.begin(code=code).finish().accepted
    ada.submit(f"/visitors/{site.auth.access('Guest').id}/withdraw", confirmed="yes")
    assert not site.auth.begin(code=code).finish().accepted


def test_rules_hours_and_holidays_come_and_go(site, ada):
    empty = site.auth.rules()
    ada.submit("/rules", door="office", group="Wood", schedule="sat")
    ada.submit("/periods", period_door="office", mode="badge_only", hours="sun", confirmed="yes")
    ada.submit("/holidays", first="2031-02-01")
    rules = site.auth.rules()
    assert (rules.rules, rules.periods) == ((("office", "wood", "sat"),), (("office", "badge_only", "sun"),))
    assert rules.holidays == (("2031-02-01", "2031-02-01", ""),)
    for path, form in re.findall(r'action="(/\w+/remove)"(.*?)</form>', ada.get("/rules").text, re.DOTALL):
        ada.submit(path, **dict(re.findall(r'name="(\w+)" value="(.*?)"', form)), confirmed="yes")
    assert site.auth.rules() == empty
    ada.submit("/rename-door", old_name="office", new_name="Front door")
    assert site.auth.rules().doors == ("Front door",)


def test_orders_change_the_mode_and_an_unlock_that_fails_says_so(site, ada):
    def mode_after(path, **fields):
        ada.submit(path, door="office", confirmed="yes", **fields)
        return site.auth.doors()[0].mode

    assert mode_after("/hold", minutes="15") == "open"
    assert mode_after("/hold", minutes="time", until="23:59", badge_only="yes") == "badge_only"
    assert [mode_after(path) for path in ("/lock", "/lockdown", "/end-lockdown")] == ["normal", "lockdown", "normal"]
    assert "The door service is not running" in ada.submit("/unlock", door="office", confirmed="yes").text


def test_the_log_is_searched_in_bounded_steps_and_exported_whole(site, ada):
    site.auth.append_to_log(*(Note(Event.REJECTED, f"Zoë {n}") for n in range(log_reading.MOST_SCANNED + 10)))
    first = ada.get("/log?name=mia")
    further = html.unescape(re.search(r'href="(.*?)" data-further', first.text)[1])
    assert ("<bdi>Mia" in first.text, "<bdi>Mia" in ada.get(further).text) == (False, True)
    rows = list(csv.DictReader(io.StringIO(ada.get("/log.csv?event=denials").content.decode("utf-8-sig"))))
    assert [row["name"] for row in reversed(rows)] == [f"Zoë {n}" for n in range(log_reading.MOST_SCANNED + 10)]


def test_the_check_of_the_log_finds_an_older_copy(site, ada):
    log = site.auth.folder / "audit.db"
    assert "none was altered" in ada.submit("/log/check").text
    older = log.read_bytes()
    site.auth.unblock("Mia")
    log.write_bytes(older)
    assert "is missing" in ada.submit("/log/check").text
    log.unlink()
    assert "The log cannot be read" in ada.get("/").text


def test_health_plots_the_decisions_and_makes_backups(site, ada, tmp_path):
    site.auth.append_to_log(*[Note(Event.ACCEPTED, quality=90)] * 3, Note(Event.REJECTED, quality=50))
    text = re.sub(r"\s*<.*?>\s*", " ", ada.get("/health?days=7").text)
    assert re.search(r"25% +1 of 4 comparisons.* 80 +of 100", text, re.DOTALL)
    assert words.day(date.today().isoformat()) in text
    plan = {"folder": str(tmp_path / "stick"), "every_days": "2"}
    assert list(errors(ada.submit("/backups", **plan, keep="0"))) == ["keep"]
    ada.submit("/backups", **plan, keep="3")
    ada.submit("/backups")
    assert (len(list((tmp_path / "stick").iterdir())), site.auth.backup_plan()[1:]) == (2, (2, 3))
    ada.submit("/backups/stop", confirmed="yes")
    assert site.auth.backup_plan() is None


def test_an_enrolment_needs_consent_and_starting_afresh_a_second_tick(site, ada):
    assert "once they agree" in ada.submit(f"/members/{site.mia}/enrol").text
    assert "erases the earlier visits" in ada.submit(f"/members/{site.mia}/enrol", consent="yes", mode="replace").text


def test_a_door_of_a_site_shows_every_page_and_can_only_suspend(site, tmp_path):
    door = EdgeAuth(tmp_path / "door" / "store")
    site.auth.add_door("workshop", door.init(no_recovery=True).device_key_file, tmp_path / "invitation")
    door.join(tmp_path / "invitation")
    client = Client(create_app(server := Server.of(door.folder)))
    client.submit("/setup", code=server.link.new_code(), name="ada", password=PASSWORD, again=PASSWORD)
    assert {client.get(path.format(member_id=site.mia)).status_code for path in READS} == {200, 403}
    assert "Save access" not in client.get(f"/members/{site.mia}").text
    assert "whose office owns the member list" in client.submit(f"/members/{site.mia}/name", name="M").text
    client.submit(f"/members/{site.mia}/suspension")
    client.submit("/lockdown", door="workshop", confirmed="yes")
    assert (door.access("Mia").suspended, door.doors()[0].mode) == (True, "lockdown")


def test_a_store_that_breaks_is_explained_to_those_inside_only(site, ada):
    (site.auth.folder / "store.db").write_bytes(b"x" * 4096)
    assert (ada.get("/").status_code, "is damaged" in ada.get("/").text) == (503, True)
    stranger = Client(site.app)
    for answer in (stranger.sign_in("ada"), stranger.get("/api/members", headers={"Authorization": "Bearer eat_x"})):
        assert ("cannot be read" in answer.text, str(site.auth.folder) in answer.text) == (True, False)


def test_a_later_end_says_that_it_withdraws_the_code(site, ada):
    guest = site.auth.add_visitor("Guest").person
    assert "code is withdrawn" in ada.submit(f"/members/{guest.id}/access", expires="2099-01-01").text
