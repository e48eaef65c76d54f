"""A user's own small data set, of simulated people. It proves plumbing, not accuracy."""

from edge_auth_bridge.files import write_recording
from edge_auth_bridge.simulator.person import simulate


def write_people(folder, people):
    """Two visits each, with a manifest and a protocol that name them."""
    manifest, protocol = ["subject,path,visit"], ["role,subject,path,rate_hz,start_s,seconds"]
    for person in people:
        for visit in (0, 1):
            write_recording(folder / f"{person}-{visit}.csv", simulate(person, 15, visit=visit))
            manifest.append(f"p{person},{person}-{visit}.csv,{visit}")
        protocol.append(f"enrol,p{person},{person}-0.csv,,,")
        protocol += [f"probe,p{person},{person}-1.csv,,{start_s},5" for start_s in (0, 5, 10)]
    (folder / "manifest.csv").write_text("\n".join(manifest))
    (folder / "protocol.csv").write_text("\n".join(protocol))
    return folder
