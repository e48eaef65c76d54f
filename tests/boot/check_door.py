"""A new door, built from docs/door.md. The checks share one computer, and each sets up the parts that it needs."""

import json
import re
import subprocess
import time
from functools import partial

import pytest

from edge_auth.door.wiegand import encode_card
from tests.boot.door import (
    BADGE,
    BUZZER_LINE,
    D0_LINE,
    D1_LINE,
    GPIO_LOCK,
    GREEN_LINE,
    RDM6300_FRAME,
    READER,
    RED_LINE,
    RELAY,
    RELAY_LINE,
    SENSOR,
    SHARED_ID,
    UNIT,
    Door,
    by_path,
)
from tests.boot.machine import ADDRESS, PAGE_PORT, until
from tests.boot.phone import Phone

INSTALLED = "/etc/edge-auth/door.toml"
WEB_UNIT = "edge-auth-web"
PIN = "492817"
LOCKS = pytest.mark.parametrize("lock", [{}, {"lock": GPIO_LOCK}], ids=["usb", "gpio"])


@pytest.fixture(scope="module")
def door(tmp_path_factory, ecg):
    """The guide's commands, as they stand there."""
    with Door("new", tmp_path_factory.mktemp("door"), "edge-auth") as door:
        door.power_on()
        door.machine.write("door.toml", door.guides_file())
        starting, adding = door.guide("Start it", "sh")[:2]
        door.said = [door.enrol(command, ecg["enrolment"]) for command in starting.splitlines()]
        door.expect_start()
        door.expect("connected: sensor")
        door.attempt(partial(door.show_badge, BADGE), None)
        door.said += [door.run(command.replace("-fu", "-u")).stdout for command in adding.splitlines()]
        yield door


@pytest.fixture
def guides_file(door):
    """Installed again, where a check has left another."""
    if door.run(f"sudo cat {INSTALLED}").stdout != door.guides_file():
        door.set_up(door.guides_file())


# Set-up


def test_the_guide_gives_a_door_that_opens_for_its_owner_only(door, ecg):
    said = "".join(door.said)
    assert "door.toml is valid" in said
    assert "EDGE-AUTH-RECOVERY" in said
    assert re.search(f"refused.*{BADGE}", said)
    assert door.releases == 0
    door.assert_opens(partial(door.show_badge, BADGE), ecg["owner"])
    with door.staying_locked():
        assert door.attempt(partial(door.show_badge, BADGE), ecg["stranger"]).startswith("rejected: alice")
    door.assert_exit_button_works()
    assert {(line, 1) for line in (GREEN_LINE, RED_LINE, BUZZER_LINE)} <= set(door.machine.driven())


def test_the_contact_ends_a_release(door):
    door.set_up(door.guides_file().replace("unlock_s = 5", "unlock_s = 120"), parts=("lock", "exit_button", "contact"))
    door.move_leaf(is_open=False)
    door.press_exit_button()
    until(lambda: door.is_released)
    door.move_leaf(is_open=True)
    assert door.is_released
    door.move_leaf(is_open=False)
    until(lambda: not door.is_released, 20)


def test_the_sandbox_and_the_udev_rules_hold(door, guides_file):
    pid = door.show("MainPID")
    status = dict(line.split(":\t") for line in door.run(f"cat /proc/{pid}/status").stdout.splitlines())
    assert status["Uid"].split()[0] == door.run("id -u edge-auth").stdout.strip()
    assert (status["NoNewPrivs"], status["Seccomp"], int(status["CapBnd"], 16)) == ("1", "2", 0)
    within = f"sudo nsenter --target {pid} --mount"
    assert door.run(f"{within} ls /home").stdout == ""
    assert "Read-only" in door.run(f"{within} touch /opt/edge-auth/x", check=False).stderr
    assert door.run(f"cat {INSTALLED} || ls /var/lib/edge-auth", check=False).returncode
    assert set(door.run("sudo find /var/lib/edge-auth -printf '%u '").stdout.split()) == {"edge-auth"}
    assert set(door.run("stat -c %G%a /dev/gpiochip*").stdout.split()) == {"gpio660"}
    for socket in (SENSOR, READER, RELAY):
        assert "ID_MM_DEVICE_IGNORE=1" in door.run(f"udevadm info {by_path(socket)}").stdout


def test_the_secret_can_be_a_credential_and_its_loss_leaves_the_way_out(door, guides_file, ecg):
    [settings] = door.guide("Start it", "ini")
    path = re.search("secret:(/.*)", settings)[1]
    drop_in = f"/etc/systemd/system/{UNIT}.service.d"
    door.run(f"sudo install -D -m 600 /var/lib/edge-auth/store.secret {path} && sudo mkdir {drop_in}")
    door.run("sudo mv /var/lib/edge-auth/store.secret /root")
    try:
        door.machine.write(f"{drop_in}/override.conf", settings)
        door.restart()
        door.assert_opens(partial(door.show_badge, BADGE), ecg["owner"])
        door.run(f"sudo rm {path}")
        door.restart()
        door.assert_exit_button_works()
    finally:
        door.run(f"sudo mv /root/store.secret /var/lib/edge-auth && sudo rm -r {drop_in}")
        door.restart()
    door.assert_store_is_whole()


def start_broker(door):
    subject = "-subj /CN=localhost -addext subjectAltName=DNS:localhost"
    door.run(f"openssl req -x509 -newkey ed25519 -noenc {subject} -keyout key.pem -out ca.pem")
    door.run("sudo install -o mosquitto key.pem ca.pem /etc/mosquitto")
    listener = "listener 8883 127.0.0.1\ncertfile /etc/mosquitto/ca.pem\nkeyfile /etc/mosquitto/key.pem\n"
    door.machine.write("/etc/mosquitto/conf.d/door.conf", f"{listener}allow_anonymous true\n")
    door.run("sudo systemctl restart mosquitto")


def test_a_broker_is_reached_with_an_authority_from_a_home_folder(door):
    start_broker(door)
    door.set_up(door.guides_file(mqtt='[mqtt]\nhost = "localhost"\nca_file = "/home/pi/ca.pem"\n'), parts=["mqtt"])


def test_a_link_that_moves_to_the_relay_is_not_probed_and_stops_nothing(door):
    door.replug(SENSOR)
    text = door.guides_file().replace(by_path(SENSOR), SHARED_ID)
    assert f'Write port = "{by_path(SENSOR)}"' in door.set_up(text)
    door.replug(RELAY)
    assert door.run("sudo edge-auth door --check", check=False).returncode == 2
    door.restart("lock", "exit_button")
    assert "same device" in door.expect("fault: sensor")
    with door.staying_up():
        door.assert_exit_button_works()
    # With the relay in another socket, nothing but its silence tells it from the sensor.
    door.run(f"sudo systemctl stop {UNIT}")
    door.machine.plug(7, door.machine.unplug(RELAY))
    door.restart("exit_button")
    assert "may be the relay" in door.expect("fault: sensor")
    door.machine.plug(RELAY, door.machine.unplug(7))
    door.replug(SENSOR)
    door.run("sudo edge-auth door --setup", typed="\n")
    assert door.run(f"sudo cat {INSTALLED}").stdout == door.guides_file()
    door.expect_start()


def test_no_command_takes_the_relay_for_a_sensor(door, guides_file):
    door.run(f"sudo systemctl stop {UNIT}")
    unplugged = {socket: door.machine.unplug(socket) for socket in (SENSOR, READER)}
    until(lambda: len(door.run("ls /dev/ttyUSB*").stdout.split()) == 1)
    with door.staying_locked():
        assert "No sensor is plugged in" in door.run("sudo edge-auth doctor", check=False).stderr
        assert "relay" in door.run("sudo edge-auth enroll bob --port /dev/ttyUSB*", check=False).stderr
    for socket, adapter in unplugged.items():
        door.machine.plug(socket, adapter)
    door.restart()


# The self-test


def test_the_self_test_tries_each_part_and_starts_the_service_again(door, guides_file, ecg):
    def through_the_door():
        for is_open in (True, False):
            door.move_leaf(is_open=is_open)

    def no_release_yet():
        assert door.releases == releases

    # What is done at each prompt, and then typed.
    script = {
        "Stop it": (None, "y"),
        "Go on?": (no_release_yet, "y"),
        "Is the lock locked?": (no_release_yet, "y"),
        "Did the lock release?": (None, "y"),
        "Is it locked again?": (None, "y"),
        "hardware timer": (None, "n"),
        "Press the exit button": (door.press_exit_button, ""),
        "Is it closed?": (partial(door.move_leaf, is_open=False), "y"),
        "Open the door": (through_the_door, ""),
        "green light": (None, "y"),
        "red light": (None, "y"),
        "buzzer beep": (None, "y"),
        "Show a badge": (partial(door.show_badge, BADGE), ""),
        "Rest two fingers": (partial(door.sensor.play, ecg["owner"]), ""),
    }
    releases = door.releases
    [command] = door.guide("Before you rely on it", "sh")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(door.machine.ssh(command, terminal=True), **pipes) as terminal:
        for prompt, (act, answer) in script.items():
            assert any(prompt in line for line in terminal.stdout), prompt
            if act:
                act()
            if answer:
                print(answer, file=terminal.stdin, flush=True)
        assert "6 passed, 0 failed, 0 skipped" in terminal.stdout.read()
    door.sensor.play(None)
    assert (door.releases, door.is_released) == (releases + 1, False)
    report = door.run("cat self-test.txt").stdout
    print(report)
    assert "USB 0403:6001" in report
    assert not re.search(f"{BADGE}|alice|bpm|by-path/|/home", report)
    door.assert_exit_button_works()


# Orders and backups


def test_orders_reach_the_sandboxed_service(door, ecg):
    door.set_up(door.guides_file(lock=GPIO_LOCK))
    with door.releasing_once():
        door.run("sudo edge-auth unlock")
    assert door.has("unlocked: ordered by pi")
    with door.releasing_once():
        door.run("sudo edge-auth hold --minutes 1")
        until(lambda: door.is_released)
        time.sleep(8)
        assert door.is_released
        door.run("sudo edge-auth lock")
        until(lambda: not door.is_released, 10)
    door.run("sudo edge-auth lockdown")
    try:
        door.expect("mode_changed: lockdown")
        with door.staying_locked():
            assert "lockdown" in door.run("sudo edge-auth unlock", check=False).stderr
            assert door.attempt(partial(door.show_badge, BADGE), ecg["owner"]).startswith("refused")
        door.assert_exit_button_works()
        [state] = json.loads(door.run("sudo edge-auth status --json", check=False).stdout)["doors"]
        assert (state["running"], state["mode"], state["faults"]) == (True, "lockdown", [])
    finally:
        door.run("sudo edge-auth lockdown --end")


def test_a_hold_retriggers_the_timer_and_ends_by_itself(door):
    door.set_up(door.guides_file(lock=f"{GPIO_LOCK}retrigger = true\n"))
    releases = door.releases
    door.run("sudo edge-auth hold --minutes 1")
    door.expect("mode_changed: open")
    door.expect("mode_changed: normal")
    until(lambda: not door.is_released, 10)
    assert 9 <= door.releases - releases <= 12  # one edge every 5.5 s


def test_the_service_writes_a_backup_to_a_stick_that_is_mounted_after_its_start(door, guides_file):
    door.restart()
    door.run("sudo mkdir /media/stick && sudo mount -t tmpfs stick /media/stick")
    count = "sudo ls /media/stick/edge-auth | wc -l"
    door.run("sudo edge-auth backup --to /media/stick/edge-auth")
    assert int(door.run(count).stdout) == 1
    # The service looks a minute after its start, and then every hour, whether a day has passed.
    door.run("sudo date --set tomorrow")
    try:
        until(lambda: int(door.run(count).stdout) == 2)
        until(lambda: door.log("--event backed_up --last 1")[0]["actor"] == "door")
    finally:
        door.run("sudo edge-auth backup --stop && sudo date --set yesterday && sudo umount /media/stick")


# Readers


def test_wiegand_cards_of_every_length(door):
    door.set_up(door.guides_file(reader=f'[reader]\nkind = "wiegand"\nd0_line = {D0_LINE}\nd1_line = {D1_LINE}\n'))
    door.send_wiegand("10" * 24)
    assert "no card or key" in door.expect("fault: reader")
    for bits in (26, 32, 34, 35, 37):
        door.forget()
        # When the host holds the emulator up in the middle of a frame, the card is shown again.
        until(lambda bits=bits: door.send_wiegand(encode_card(str(bits), bits)) or door.has("refused", within_s=5))
        until(lambda bits=bits: re.search(rf"badge {bits}\b", door.log("--event refused --last 1")[0]["detail"]))


def test_a_keyboard_reader_and_a_usb_keypad(door):
    reader = door.run("dirname $(grep -l 'badge reader' /sys/class/input/event*/device/name | sed s,/device/,/,)")
    keypad = door.run("ls /dev/input/by-id/*-event-kbd").stdout.strip()
    ports = {"reader": reader.stdout.strip().replace("/sys/class", "/dev"), "keypad": keypad}
    tables = {name: f'[{name}]\nkind = "keyboard"\nport = "{port}"\n' for name, port in ports.items()}
    door.set_up(door.guides_file(**tables), parts=("lock", "reader", "keypad"))
    door.run(f"echo {PIN} | sudo edge-auth access bob --new --badge 12 --pin")

    def badge_and_pin():
        door.machine.board("keys", 2, 3, 28)  # 1, 2, Enter
        door.machine.press_keys("7", "shift+8", *PIN, "shift+3")

    door.assert_opens(badge_and_pin, None, "bob: PIN")


def test_an_rdm6300_card_opens_by_its_printed_number_despite_noise(door, guides_file, ecg):
    door.run("sudo edge-auth access alice --badge 0007654321")

    def hold_card_near():
        for frame in (RDM6300_FRAME, RDM6300_FRAME, RDM6300_FRAME.replace(b"7", b"8")):
            door.reader.send(frame)
            time.sleep(0.3)

    try:
        door.assert_opens(hold_card_near, ecg["owner"])
        assert "checksum" in door.expect("fault: reader")
    finally:
        door.run(f"sudo edge-auth access alice --badge {BADGE}")


# The relay


@LOCKS
def test_the_relay_stays_off_through_shutdown_and_boot(door, lock):
    with door.staying_locked():
        door.set_up(door.guides_file(**lock))
        for header_chip in (0, 1):
            door.machine.shut_down()
            door.power_on(header_chip)
            door.expect_start()
    door.assert_exit_button_works()


@LOCKS
@pytest.mark.parametrize("signal", ["KILL", "STOP", "TERM"])
def test_a_kill_or_a_hang_in_a_release_ends_locked(door, lock, signal):
    door.set_up(door.guides_file(**lock).replace("unlock_s = 5", "unlock_s = 120"))
    door.press_exit_button()
    until(lambda: door.is_released)
    with door.staying_locked():
        door.forget()
        door.run(f"sudo systemctl kill -s {signal} {UNIT}")
        signalled_s = time.monotonic()
        until(lambda: not door.is_released, 60)
        print(f"Locked {time.monotonic() - signalled_s:.1f} s after SIG{signal}")
        # Before the next service could have done it.
        assert not door.has("connected: lock")
        door.expect_start()
    door.assert_store_is_whole()


@LOCKS
def test_a_power_cut_in_a_release_ends_locked_with_the_store_whole(door, ecg, lock):
    door.set_up(door.guides_file(**lock).replace("unlock_s = 5", "unlock_s = 120"))
    accepted = len(door.log("--event accepted"))
    door.show_badge(BADGE)
    door.sensor.play(ecg["owner"])
    until(lambda: door.is_released)
    door.machine.cut_power()
    door.sensor.play(None)
    with door.staying_locked():
        door.power_on()
        door.expect_start()
        until(lambda: not door.is_released)
    assert door.machine.board("level", RELAY_LINE) == "1"
    door.assert_store_is_whole()
    assert len(door.log("--event accepted")) == accepted + 1


# Faults


@pytest.mark.parametrize(
    ("right", "wrong"),
    [("unlock_s", "unlock_secs"), ('"serial"', "serial"), ("[contact]", "[contact")],
    ids=["key", "value", "header"],
)
def test_a_broken_door_file_leaves_the_exit_button_and_lets_nobody_in(door, ecg, right, wrong):
    door.machine.write(INSTALLED, door.guides_file(lock=GPIO_LOCK).replace(right, wrong))
    door.restart("lock", "exit_button")
    assert "line" in door.show("StatusText")
    assert "line" in door.log("--event fault --last 1")[0]["detail"]
    assert "Only the exit button works" in door.run("sudo edge-auth status", check=False).stdout
    with door.staying_up():
        door.assert_exit_button_works()
        with door.staying_locked():
            door.show_badge(BADGE)
            door.sensor.play(ecg["owner"])
            time.sleep(15)
            door.sensor.play(None)


@pytest.mark.parametrize(
    "damage", [f"sed -i s/active_low.=.true/active_low=True/ {INSTALLED}", f"truncate -s 0 {INSTALLED}"]
)
def test_a_lock_that_is_in_doubt_is_left_alone_with_no_restart_loop(door, damage):
    door.set_up(door.guides_file(lock=GPIO_LOCK))
    door.run(f"sudo {damage} && sudo systemctl restart {UNIT}")
    assert "Nothing works" in door.show("StatusText")
    with door.staying_up(), door.staying_locked():
        door.press_exit_button()


def test_a_broken_install_leaves_the_exit_button(door, guides_file):
    numpy = door.run("ls -d /opt/edge-auth/lib/*/site-packages/numpy").stdout.strip()
    door.run(f"sudo mv {numpy} {numpy}-gone")
    try:
        door.restart("lock", "exit_button")
        with door.staying_up():
            door.assert_exit_button_works()
    finally:
        door.run(f"sudo mv {numpy}-gone {numpy}")
        door.restart()


def test_parts_that_are_missing_at_boot_leave_the_exit_button_and_are_taken_up_later(door, guides_file, ecg):
    unplugged = {socket: door.machine.unplug(socket) for socket in (SENSOR, READER)}
    door.machine.shut_down()
    door.power_on()
    door.expect_start("lock", "exit_button")
    with door.staying_up():
        door.assert_exit_button_works()
        unplugged[RELAY] = door.machine.unplug(RELAY)
        door.expect("fault: lock")
        with door.staying_locked():
            door.press_exit_button()
            for socket, device in reversed(unplugged.items()):
                door.machine.plug(socket, device)
            door.expect_start("lock", "reader", "sensor")
        door.assert_opens(partial(door.show_badge, BADGE), ecg["owner"])


# The admin page


def test_the_admin_page_has_no_device_and_cannot_hold_the_door_up(door, guides_file, ecg):
    [command] = door.guide("The admin page", "sh")
    # The guide's address is not the guest's.
    assert "Cannot listen" in door.run(command, check=False).stderr
    for each in (re.sub(r"--web-host \S+", f"--web-host {ADDRESS}", command), "sudo edge-auth serve --link"):
        printed = door.run(each).stdout
        assert f"https://{ADDRESS}:{PAGE_PORT}/setup?code=" in printed
    stranger, keeper = Phone(door.machine), Phone(door.machine)
    assert stranger.ask("/api/members")[0] == 401
    keeper.sign_in(printed)
    with door.releasing_once():
        keeper.ask("/unlock", {"door": "office", "confirmed": "yes"})
    people = json.loads(door.run("sudo edge-auth list --json").stdout)["people"]
    [alice] = [person["id"] for person in people if person["name"] == "alice"]
    with door.staying_locked():
        # The sensor lease and the model, within the page's sandbox and limits.
        door.forget()
        door.sensor.play(ecg["owner"])
        assert '"matched": true' in keeper.ask(f"/members/{alice}/trial", {})[1]
        door.sensor.play(None)
    door.expect("connected: sensor")
    pid, door_pid = door.show("MainPID", WEB_UNIT), door.show("MainPID")
    uid = door.run("id -u edge-auth").stdout.strip()
    within = f"sudo nsenter --target {pid} --mount --user --setuid {uid} --setgid $(id -g edge-auth)"
    assert not re.search("gpio|ttyUSB|input|serial", door.run(f"{within} ls /dev").stdout)
    assert door.run(f"{within} cat {INSTALLED}", check=False).returncode
    assert door.run(f"{within} ls /proc/{door_pid}/root/dev", check=False).returncode

    def in_the_pages_place(program):
        """With the limits that its own code would have."""
        group = f"/sys/fs/cgroup/system.slice/{WEB_UNIT}.service/cgroup.procs"
        return f"sudo sh -c 'echo $$ > {group}; exec {program}'"

    with door.staying_up():
        busy = in_the_pages_place("timeout 600 sha256sum /dev/zero")
        door.run(f"for n in 1 2 3 4 5 6; do {busy} > /dev/null 2>&1 & done")
        door.assert_opens(partial(door.show_badge, BADGE), ecg["owner"])
        with door.staying_locked():
            door.run(in_the_pages_place("tail /dev/zero"), check=False)
            until(lambda: door.show("MainPID", WEB_UNIT) not in (pid, "0"))
            door.run(f"sudo systemctl kill -s KILL {WEB_UNIT}")
        door.assert_exit_button_works()
    with door.staying_locked():
        door.machine.shut_down()
        door.power_on()
        until(lambda: stranger.ask("/api/members")[0] == 401)
    assert json.loads(door.run("sudo edge-auth door --setup --json").stdout)["web_host"] == ADDRESS
    door.run("sudo edge-auth door --setup --no-web")
    assert (door.show("LoadState", WEB_UNIT), stranger.ask("/api/members")[0]) == ("not-found", None)


# A site. This comes last, since the door's own members go when it joins.


def test_the_sandboxed_service_follows_an_office(door, guides_file, ecg):
    def at_the_office(command):
        return f"edge-auth {command} --store /home/pi/office"

    def wait_for_the_door():
        until(lambda: json.loads(door.run(at_the_office("site doors --json")).stdout)["doors"][1]["up_to_date"])

    start_broker(door)
    door.run("sudo install -o pi /var/lib/edge-auth/store/device.pub .")
    for command in (
        "init --no-recovery",
        "site broker localhost --ca-file ca.pem",
        "site add-door front device.pub --out front.invitation",
    ):
        door.run(at_the_office(command))
    door.run(f"sudo systemd-run --uid pi --unit office {at_the_office('site run')}")
    with door.staying_up():
        with door.staying_locked():
            door.run("sudo edge-auth site join front.invitation --replace")
            wait_for_the_door()
            door.enrol(at_the_office("enroll bob --badge 815 --door front"), ecg["enrolment"])
            wait_for_the_door()
        door.assert_opens(partial(door.show_badge, "815"), ecg["owner"], "bob: ECG")
        with door.releasing_once():
            door.run(at_the_office("unlock front"))
        door.run(at_the_office("access bob --suspend"))
        wait_for_the_door()
        with door.staying_locked():
            assert door.attempt(partial(door.show_badge, "815"), ecg["owner"]).startswith("refused: bob")
    until(lambda: "front" in door.run(at_the_office("log --event accepted")).stdout)
