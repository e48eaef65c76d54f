from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.project.support import CHECKOUT, PYPROJECT


def test_a_plain_install_is_light_and_has_one_interpreter_on_each_pi():
    for machine, interpreter in (("armv7l", "tflite-runtime"), ("aarch64", "ai-edge-litert")):
        system = {"platform_machine": machine, "python_version": "3.11"}
        wanted = map(Requirement, PYPROJECT["project"]["dependencies"])
        names = {each.name for each in wanted if not each.marker or each.marker.evaluate(system)}
        assert names & {"tflite-runtime", "ai-edge-litert", "wfdb", "pymatreader", "pillow"} == {interpreter}


def test_the_lock_pins_what_pyproject_asks_for():
    """After a change of dependencies, run .ci/lock."""
    lines = (CHECKOUT / "requirements-lock.txt").read_text().splitlines()
    pins = [Requirement(line) for line in lines if not line.startswith("#")]
    locked = {pin.name: str(pin.specifier).removeprefix("==") for pin in pins}
    project = PYPROJECT["project"]
    extras = project["optional-dependencies"]
    wanted = [*project["dependencies"], *PYPROJECT["dependency-groups"]["dev"]]
    wanted += [line for name in ("files", "train", "door", "web") for line in extras[name] if "edge-auth[" not in line]
    for requirement in map(Requirement, wanted):
        if not requirement.marker or requirement.marker.evaluate():
            assert locked[canonicalize_name(requirement.name)] in requirement.specifier
