import json

import pytest

from edge_auth.errors import KeyFileError
from edge_auth.store.keypairs import KeyKind
from tests.edge.store.support import RECOVERY

TEXT = KeyKind.RECOVERY.spell(RECOVERY.seed)
LABEL = KeyKind.RECOVERY.prefix
BODY = TEXT.removeprefix(LABEL)


def read(tmp_path, data, kind=KeyKind.RECOVERY):
    (tmp_path / "key").write_bytes(data)
    return kind.read(tmp_path / "key")


@pytest.mark.parametrize(
    "data",
    [
        f"{TEXT}\r\n".encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.lower().replace("-", " \n").encode(),
        TEXT.replace("-", "\u2013").encode(),
        f"Front door, kept since May:\n    {TEXT}\nSave it somewhere.".encode(),
        json.dumps({"name": "alice", "recovery_key": TEXT}).encode(),
        (LABEL + BODY.replace("O", "0").replace("I", "1").replace("B", "8")).encode(),
    ],
)
def test_a_key_reads_as_people_save_it(tmp_path, data):
    assert read(tmp_path, data) == RECOVERY.seed


def test_every_slip_of_one_letter_is_caught(tmp_path):
    for at, letter in enumerate(BODY):
        if letter != "-":
            for slip in ("", "X" if letter != "X" else "Y"):
                with pytest.raises(KeyFileError, match="mistyped"):
                    read(tmp_path, (LABEL + BODY[:at] + slip + BODY[at + 1 :]).encode())


def test_a_label_alone_is_no_key(tmp_path):
    with pytest.raises(KeyFileError, match="mistyped"):
        read(tmp_path, LABEL.encode())


def test_the_private_key_is_not_taken_for_its_public_half(tmp_path):
    with pytest.raises(KeyFileError, match="edge-auth-keys public"):
        read(tmp_path, TEXT.encode(), KeyKind.RECOVERY_PUBLIC)


def test_a_key_does_not_show_in_a_traceback_or_log():
    assert repr(RECOVERY) == "PrivateKey()"
