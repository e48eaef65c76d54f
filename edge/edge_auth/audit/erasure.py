"""Taking a person out of log entries. What happened and when stays; who it was goes."""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

from edge_auth.audit.entry import Entry, Event

FORGOTTEN = "(forgotten)"
RENAMED_FROM = "from "


def names_of(entries: Iterable[Entry], ids: Collection[str]) -> set[str]:
    """Every name that these members have had."""
    own = [entry for entry in entries if entry.member_id in ids]
    earlier = {entry.detail.removeprefix(RENAMED_FROM) for entry in own if entry.event == Event.RENAMED}
    return ({entry.name for entry in own} | earlier) - {""}


def anonymous(entry: Entry) -> Entry:
    """The detail goes too, as it can hold a badge or an earlier name."""
    return replace(entry, name=FORGOTTEN, detail="", member_id="")


def erased(entries: Iterable[Entry], ids: Collection[str], names: Collection[str]) -> Iterator[Entry]:
    """The entries that were about these members or mention these names, as they are to be from now on."""
    either = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    mention = re.compile(rf"(?<!\w)(?:{either})(?!\w)")
    for entry in entries:
        if entry.member_id in ids or (not entry.member_id and entry.name in names):
            yield anonymous(entry)
        elif names and mention.search(entry.detail):
            # Somebody else's own name stays whole, even if it starts with one of these.
            pieces = entry.detail.split(entry.name) if entry.name and mention.search(entry.name) else [entry.detail]
            yield replace(entry, detail=entry.name.join(mention.sub(FORGOTTEN, piece) for piece in pieces))
