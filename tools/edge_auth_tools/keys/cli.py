"""Make recovery keys, and give people new keys without calling them back to the sensor.

Run this away from the door, on a computer that you trust. It uses no network.
"""

from collections.abc import Sequence

from edge_auth.cli.parsing import Program

COMMANDS = {
    "new": "Make a recovery key and its public half",
    "public": "Write the public half of a recovery key, to set up another device",
    "inspect": "Check a file, and with the recovery key list the people in an export",
    "rotate": "Turn an export into an update with new keys for a device",
}
EXAMPLE = """
edge-auth-keys new --out recovery.key
edge-auth-keys rotate door.export --recovery-key recovery.key --out door.rotation
"""


def main(argv: Sequence[str] | None = None) -> int:
    return Program("edge-auth-keys", __doc__, EXAMPLE, "edge_auth_tools.keys.commands", COMMANDS).main(argv)
