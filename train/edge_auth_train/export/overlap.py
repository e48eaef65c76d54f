"""Whether a protocol holds people whom the network was trained on. A threshold set on them would be far too loose."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from edge_auth.errors import UsageError
from edge_auth_train.data.manifest import Entry
from edge_auth_train.evaluation.protocol import Protocol


def refuse_overlap(training: Sequence[Entry], protocols: Sequence[Protocol]) -> None:
    """People are known by their names, and by their files' content, which finds a copy under another name."""
    names, digests = (
        {entry.subject for entry in training},
        set(filter(None, map(_digest, {entry.path for entry in training}))),
    )
    for protocol in protocols:
        seen = set()
        for cut in protocol.cuts:
            # A public set's people are trained on as "set/subject", and lie in a folder of the set's name.
            aliases = {cut.subject, *(f"{folder}/{cut.subject}" for folder in cut.path.parts)}
            if aliases & names or _digest(cut.path) in digests:
                seen.add(cut.subject)
        if seen:
            raise UsageError(
                f"{len(seen)} of the people in {protocol.name} were trained on, such as {min(seen)!r}. A threshold set "
                "on them lets in far more strangers than it claims. Use a protocol of other people."
            )


def _digest(path: Path) -> bytes | None:
    with suppress(OSError):  # the training recordings may have been moved away since
        return hashlib.sha256(path.read_bytes()).digest()
    return None
