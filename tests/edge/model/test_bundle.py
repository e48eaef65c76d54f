import io
import json
import subprocess
import sys
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter

from edge_auth.errors import BundleError
from edge_auth.model.bundle import SHIPPED, Bundle, default_bundle
from edge_auth.model.polar import Projection, Quantiser


def test_the_shipped_model_is_small_and_int8_throughout():
    assert SHIPPED.stat().st_size < 500_000
    tensors = Interpreter(model_content=default_bundle().flatbuffer).get_tensor_details()
    assert {tensor["dtype"] for tensor in tensors} == {np.int8, np.int32}


def test_a_bundle_survives_saving_and_its_id_follows_its_content():
    shipped = default_bundle()
    assert shipped.to_bytes() == SHIPPED.read_bytes()
    changed = replace(shipped, quantiser=Quantiser("fixed"), projection=Projection([0.0], [[1.0]]))
    assert Bundle.from_bytes(changed.to_bytes()).id == changed.id != shipped.id


@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:-99], lambda data: data[:9999] + data[10000:]])
def test_a_damaged_bundle_is_refused(damage):
    with pytest.raises(BundleError, match="damaged"):
        Bundle.from_bytes(damage(SHIPPED.read_bytes()))


def test_a_later_format_asks_for_an_upgrade():
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("settings.json", json.dumps({"format": 99}))
        archive.writestr("model.tflite", b"")
    with pytest.raises(BundleError, match="Upgrade"):
        Bundle.from_bytes(buffer.getvalue())


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(BundleError, match=r"absent\.bundle"):
        Bundle.load(tmp_path / "absent.bundle")


def test_loading_is_silent_and_leaves_standard_error_working():
    code = "import sys, edge_auth.model.bundle as b; b.default_bundle().network; print('after', file=sys.stderr)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr == "after\n"


def rewritten(**changes):
    with zipfile.ZipFile(SHIPPED) as shipped, zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("settings.json", json.dumps(json.loads(shipped.read("settings.json")) | changes))
        archive.writestr("model.tflite", shipped.read("model.tflite"))
    return buffer.getvalue()


def test_the_id_and_the_bytes_are_those_that_were_stored():
    bundle = Bundle.from_bytes(rewritten(a_later_setting=1))
    assert bundle.id == Bundle.from_bytes(bundle.to_bytes()).id != default_bundle().id


@pytest.mark.parametrize(
    ("changes", "message"),
    [({"signal": {"rate_hz": 250}}, "other signal settings"), ({"decision_points_s": []}, "damaged")],
)
def test_settings_that_cannot_be_honoured_are_refused(changes, message):
    with pytest.raises(BundleError, match=message):
        Bundle.from_bytes(rewritten(**changes))
