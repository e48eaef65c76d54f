"""The publishers are stood in for by a server on this machine, which offers archives laid out as theirs are."""

import json
import threading
import zipfile
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from edge_auth_train.cli import main
from edge_auth_train.data import fetching, public
from edge_auth_train.evaluation import protocol


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture
def publisher(tmp_path, monkeypatch):
    (site := tmp_path / "site").mkdir()
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=site))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    here = f"http://127.0.0.1:{server.server_port}"
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    moved = [
        replace(each, url=f"{here}/v2/articles/1" if "figshare" in each.url else f"{here}/{each.name}.zip", labels=None)
        for each in fetching.DATA_SETS
    ]
    monkeypatch.setattr(fetching, "DATA_SETS", moved)
    (site / "v2/articles").mkdir(parents=True)
    files = [
        {"name": "Heartprint.zip", "download_url": f"{here}/heartprint.zip"},
        {"name": "a.pdf", "download_url": ""},
    ]
    (site / "v2/articles/1").write_text(json.dumps({"files": files}))
    yield site
    server.shutdown()
    server.server_close()


def publish(site, folder, change=lambda name, content: content):
    with zipfile.ZipFile(site / f"{folder.name}.zip", "w") as archive:
        for path in filter(lambda path: path.is_file(), folder.rglob("*")):
            if (content := change(path.name, path.read_bytes())) is not None:
                archive.writestr(f"a-long-title-1.0.0/{path.relative_to(folder)}", content)
        archive.writestr("../outside.txt", "")


def fetch(tmp_path, *arguments):
    return main(["fetch", *arguments, "--data", str(tmp_path / "data")])


def test_sets_come_from_their_publishers_and_are_only_checked_the_second_time(publisher, data, tmp_path, capsys):
    for name in ("heartprint", "nstdb"):
        publish(publisher, data / name)
    assert fetch(tmp_path, "heartprint", "nstdb") == 0
    assert len(public.heartprint(tmp_path / "data")) == len(public.heartprint(data))
    assert sorted(path.name for path in (tmp_path / "data").iterdir()) == ["heartprint", "nstdb"]
    (publisher / "nstdb.zip").unlink()
    capsys.readouterr()
    assert fetch(tmp_path, "nstdb", "--json") == 0
    assert json.loads(capsys.readouterr().out) == {"fetched": {"nstdb": False}}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda name, content: content[::-1] if name == "em.dat" else content, "other samples"),
        (lambda name, content: None if name == "bw.hea" else content, "2 of at least 3"),
        (lambda name, content: None, "is not nstdb"),
    ],
)
def test_a_wrong_copy_is_refused_and_leaves_nothing(publisher, data, tmp_path, capsys, change, message):
    publish(publisher, data / "nstdb", change)
    assert fetch(tmp_path, "nstdb") == 2
    assert message in capsys.readouterr().err
    assert not list((tmp_path / "data").iterdir())


@pytest.mark.parametrize(("content", "message"), [(None, "404"), (b"<html>Sign in</html>", "neither zip nor tar")])
def test_a_failed_download_names_the_cause(publisher, tmp_path, capsys, content, message):
    if content:
        (publisher / "ludb.zip").write_bytes(content)
    assert fetch(tmp_path, "ludb") == 2
    assert message in capsys.readouterr().err


def test_sets_come_from_a_folder_of_archives_or_of_folders(shared, data, tmp_path):
    assert fetch(tmp_path, "ecg-id", "--from", str(shared / "data")) == 0
    assert fetch(tmp_path, "ludb", "--from", str(data)) == 0
    assert (tmp_path / "data/ludb/1.hea").exists()
    assert fetch(tmp_path, "cinc2017", "--from", str(data)) == 2


def test_nobody_in_a_public_protocol_is_trained_on(data):
    trained = {entry.subject for entry in public.heartprint(data) + public.ptb_xl(data)}
    assert len(trained) > 18_000
    for name in protocol.public_protocols():
        cuts = protocol.read_protocol(protocol.Path(name), data).cuts
        assert not trained & {f"{cut.path.relative_to(data).parts[0]}/{cut.subject}" for cut in cuts}
