"""Simulated people and small attack budgets, for tests of the plumbing."""

from edge_auth_bridge.files import write_recording
from edge_auth_bridge.simulator.person import simulate

SMALL_BUDGET = {
    "playback._POOL": 60,
    "linker._TEMPLATES": 200,
    "linker._PAIRS": 1000,
    "distances._MATED_ACROSS_KEYS": 2000,
    "inversion._KEYLESS_TRIES": 4,
    "information._POINTS": 100,
}


def shrink(monkeypatch):
    for name, value in SMALL_BUDGET.items():
        monkeypatch.setattr(f"edge_auth_train.protection.{name}", value)


def write_people(folder, count, name="protocol.csv"):
    """A protocol, and a manifest of as many other people."""
    protocol, manifest = ["role,subject,path,start_s,seconds"], ["subject,visit,path"]
    for person in range(count):
        for visit in range(2):
            for each in (person, count + person):
                write_recording(folder / f"{each}-{visit}.csv", simulate(each, 20, visit=visit))
            manifest.append(f"person {count + person},{visit},{count + person}-{visit}.csv")
        protocol.append(f"enrol,person {person},{person}-0.csv,0,20")
        protocol += [f"probe,person {person},{person}-1.csv,{start_s},5" for start_s in (0, 5, 10, 15)]
    (folder / "people.csv").write_text("\n".join(manifest))
    (folder / name).write_text("\n".join(protocol))
    return folder / name
