"""`edge-auth-train` on real recordings."""

import sys
from collections.abc import Iterator
from pathlib import Path

from edge_auth_bridge.errors import needs_extra
from edge_auth_tools.benchmark.findings import Finding, growth
from edge_auth_tools.benchmark.timing import Command, command_costs, program
from edge_auth_tools.benchmark.workbench import Workbench


def score(bench: Workbench) -> Iterator[Finding]:
    (protocol, data), lda, out = bench.protocol_and_data(), bench.folder / "lda.npz", bench.folder / "scores.csv"
    # First, so that it is the product that explains a faulty protocol.
    command_costs(ours := _train("score", protocol, data, out), rounds=1)
    with needs_extra("benchmark"):
        from edge_auth_tools.benchmark.peers import classical

        classical.fit(protocol, data, lda)
    peer = [sys.executable, "-m", classical.__name__, protocol, data, lda, out]
    cost, peer_cost = command_costs(ours, peer, rounds=5)
    yield Finding(f"score on {protocol.stem}, CPU time", cost.cpu_s, "s", "mean beat, LDA", peer_cost.cpu_s, at_most=1)


def report(bench: Workbench) -> Iterator[Finding]:
    (protocol, data), longer = bench.protocol_and_data(), bench.folder / "ten-fold.csv"
    with needs_extra("benchmark"):
        import matplotlib  # noqa: F401  # the command needs it, and a missing extra is no failure

    lines = protocol.read_text(encoding="utf-8-sig").splitlines()
    longer.write_text("\n".join(lines + 9 * [line for line in lines if line.startswith("probe,")]), encoding="utf-8")
    [usual] = command_costs(_train("report", protocol, data, bench.folder / "report"), rounds=2)
    [large] = command_costs(_train("report", longer, data, bench.folder / "report"), rounds=1)
    yield from growth("report, each probe ten times", large, protocol.stem, usual)


def _train(command: str, protocol: Path, data: Path, out: Path) -> Command:
    return [program("edge-auth-train"), command, protocol, "--data", data, "--out", out]
