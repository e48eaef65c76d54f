"""The whole way, from Chromium to the relay. The second door is reached through the demo's stand-in for a broker."""

import threading
from contextlib import ExitStack

import numpy as np
import pytest

from edge_auth.api import EdgeAuth
from edge_auth.web.demo.running import demo
from edge_auth.web.demo.site import FRONT, WORKSHOP
from edge_auth.web.service import Address, WebService
from edge_auth_bridge.recording import Recording, join
from tests.edge.real_people import owner, stranger  # noqa: F401
from tests.edge.web.browser import DESKTOP, PHONE, Browser
from tests.edge.web.support import PASSWORD

SPEED = 8
# What a screen reader could not name, what is there twice, and whether the page is wider than the screen.
FAULTS = """
const shown = [...document.querySelectorAll("a, button, input, select, summary")].filter((each) => each.checkVisibility());
const ids = [...document.querySelectorAll("[id]")].map((each) => each.id);
return [
  ...shown.filter((each) => !(each.ariaLabel || each.labels?.length || (!each.matches("select") && each.textContent.trim()))).map((each) => each.outerHTML),
  ...ids.filter((id, at) => ids.indexOf(id) !== at),
  ...(document.documentElement.scrollWidth > innerWidth ? ["too wide"] : []),
  ...(document.querySelectorAll("h1").length === 1 ? [] : ["not one heading"]),
];
"""  # noqa: E501


def serve(stack, service):
    (thread := threading.Thread(target=service.run)).start()
    stack.callback(thread.join)
    stack.callback(service.stop)


@pytest.fixture(scope="module")
def chromium():
    browser = Browser()
    yield browser
    browser.driver.quit()


@pytest.fixture(scope="module")
def running():
    with ExitStack() as stack, pytest.MonkeyPatch.context() as environment:
        for variable in ("EDGE_AUTH_SECRET", "CREDENTIALS_DIRECTORY"):
            environment.delenv(variable, raising=False)
        running = stack.enter_context(demo(speed=SPEED))
        serve(stack, running.service)
        yield running


@pytest.fixture
def browser(chromium, running):
    chromium.screen(DESKTOP)
    chromium.open(running.link)
    yield chromium
    assert chromium.script_errors() == []
    for door in running.doors.values():
        door.sensor.play(None)


@pytest.fixture
def auth(running):
    return EdgeAuth(running.service.server.folder)


def in_step(browser, auth):
    browser.until(lambda: all(door.up_to_date and door.sensor_ok for door in auth.doors()), "the doors")


@pytest.mark.parametrize(("size", "name"), [(PHONE, FRONT), (DESKTOP, WORKSHOP)], ids=["phone", "desktop"])
def test_a_real_person_is_added_enrolled_let_in_and_forgotten(browser, running, auth, owner, stranger, size, name):  # noqa: F811
    door, badge = running.doors[name], str(size[0])
    browser.screen(size)
    door.reader.send(b"999\n")
    browser.see("unknown badge")
    in_step(browser, auth)
    browser.press("Members")
    browser.press("Add member")
    browser.type("Name", "Noor <b>")
    browser.find("select", "The door whose reader to use").send_keys(name)
    browser.press("Take from reader")
    browser.see(f"Show the badge to the reader of {name}")
    door.reader.send(f"{badge}\n".encode())
    browser.see(f"Read {badge}.")
    for words in ("members", "inducted", "Add member"):
        browser.press(words)

    browser.type("At the sensor of", name)
    browser.press("They have agreed")
    browser.press("Start")
    browser.see("There is no contact")
    door.sensor.play(join(owner.visit))
    drawn = "return [...document.querySelectorAll('.monitor g path')].map((path) => path.getAttribute('d').length)"
    browser.until(lambda: min(browser.script(drawn)) > 20, "the trace and its beats")
    browser.see("The heartbeat is enrolled")
    assert browser.script(drawn) == [0, 0]
    assert auth.access("Noor <b>").consent.endswith("recorded by Demo")
    door.sensor.play(stranger.later[0])
    browser.press("Start the trial")
    browser.see("Not recognised")
    door.sensor.play(owner.later[0])
    browser.press("Try again")
    browser.see("The sensor knows them now")

    door.sensor.play(None)
    browser.press("Overview")
    in_step(browser, auth)
    openings = door.openings
    door.reader.send(f"{badge}\n".encode())
    door.sensor.play(owner.later[1])
    browser.until(lambda: door.openings > openings, "the relay")
    browser.see("Noor <b> ECG")

    browser.press("Members")
    browser.until(lambda: "inducted" in browser.find("select", "Group").text, "the groups")
    browser.find("input", "Search by name or badge").send_keys(badge)
    browser.see("1 member")
    for words in ("N<", "Forget"):
        browser.press(words)
    browser.see("Forget Noor <b>?")
    browser.press("Forget")
    browser.see("is forgotten")
    assert auth.log(name="Noor <b>").entries == []


def test_a_cancelled_enrolment_stores_nothing_and_gives_the_door_its_sensor_back(browser, running, auth):
    browser.open(f"{running.service.address.url}/members/{auth.access('Grace Lindqvist').id}/enrol")
    browser.press("They have agreed")
    browser.press("Start")
    browser.see("There is no contact")
    browser.press("Cancel")
    browser.see("what is kept")
    in_step(browser, auth)
    assert auth.access("Grace Lindqvist").visits == 0


def test_the_sensor_check_tells_noise_from_a_heartbeat(browser, running):
    browser.press("Health")
    running.doors[FRONT].sensor.play(Recording(np.random.default_rng(1).normal(size=10_000), 250))
    browser.press("Check sensor")
    browser.see("not found")
    browser.type("Badge", "None")
    browser.press("Play")
    browser.see("Played.")
    browser.press("Check sensor")
    browser.see("This is a usable ECG")


def test_orders_and_the_simulator_reach_the_other_door(browser, running, auth):
    workshop = running.doors[WORKSHOP]
    openings = workshop.openings
    browser.press(f"Unlock: {WORKSHOP}")
    browser.see("Unlock Workshop?")
    assert workshop.openings == openings
    browser.press("Unlock")
    browser.until(lambda: workshop.openings > openings, "the relay")
    browser.see("ordered by Demo")
    browser.type("Door", WORKSHOP)
    browser.type("Badge", "Bob\N{RIGHT SINGLE QUOTATION MARK}s")
    browser.press("Play")
    browser.until(lambda: "Bob Baker" in browser.find("section", "Needs attention").text, "the alarm")
    auth.lockdown(WORKSHOP)
    browser.press(f"End lockdown: {WORKSHOP}")
    browser.press("End it")
    browser.see("Ended the lockdown")


def test_every_screen_fits_a_small_phone_and_names_its_controls(browser, running, auth):
    member = f"/members/{auth.access('Bob Baker').id}"
    browser.screen((320, 640), "dark")
    paths = "/ /members /members/new /import /visitors /rules /log /health /accounts /reference /hold?door=Workshop"
    for path in (*paths.split(), member, f"{member}/enrol?afresh=yes", "/sign-in", "/nothing"):
        browser.open(running.service.address.url + path)
        browser.script("document.querySelectorAll('details').forEach((each) => (each.open = true))")
        assert browser.script(FAULTS) == [], path


def test_a_new_site_is_set_up_by_keyboard_and_a_session_that_ends_leaves_the_overview(chromium, tmp_path):
    with ExitStack() as stack:
        serve(stack, service := WebService(tmp_path / "store", Address(port=0)))
        chromium.open(f"{service.address.url}/setup?code={service.server.link.new_code()}")
        chromium.until(lambda: chromium.script("return document.activeElement.name") == "name", "the focus")
        chromium.driver.switch_to.active_element.send_keys(f"Ada\t{PASSWORD}\t{PASSWORD}\n")
        chromium.see("Save the recovery key")
        chromium.see("Live")
        cookie = chromium.driver.get_cookie(f"edge-auth-{service.address.port}")
        service.server.sessions.end(service.server.sessions.find(cookie["value"]))
        chromium.see("a lost password")
