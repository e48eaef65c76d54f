"""A door that was installed from the release, and is upgraded as the changelog says."""

import re

from tests.boot.door import GPIO_LOCK, RDM6300_FRAME, Door


def test_an_upgrade_of_program_and_kernel_moves_no_relay_and_keeps_every_badge(tmp_path, ecg):
    with Door("released", tmp_path, "released") as door:
        door.power_on(header_chip=0)
        door.set_up(door.guides_file(lock=GPIO_LOCK))
        door.enrol("sudo edge-auth enroll alice", ecg["enrolment"])
        door.expect("connected: sensor")
        door.attempt(lambda: door.reader.send(RDM6300_FRAME), None)
        [old_spelling] = re.findall("[0-9A-F]{11,12}", door.run("sudo edge-auth log --event refused --last 1").stdout)
        door.run(f"sudo edge-auth access alice --badge {old_spelling}")
        door.assert_opens(lambda: door.reader.send(RDM6300_FRAME), ecg["owner"])

        door.checkout = "edge-auth"
        with door.staying_locked():
            [pip] = [line for line in door.guide("Install", "sh")[0].splitlines() if "pip" in line]
            door.run(f"cd edge-auth && {pip}")
            assert "alice" in door.run("sudo edge-auth list").stdout
            door.forget()
            door.run("sudo edge-auth door --setup")
            door.expect_start()
            assert "gpiochip" not in door.run("sudo edge-auth door --check").stdout
            door.machine.shut_down()
            # The release would now drive the other chip, which `relays` does not allow.
            door.power_on(header_chip=1)
            door.expect_start()
        door.assert_opens(lambda: door.reader.send(RDM6300_FRAME), ecg["owner"])
        door.assert_exit_button_works()
        door.assert_store_is_whole()
