"""OpenSignals text files, from BITalino and other PLUX boards. A JSON line describes the columns of each device."""

import json
from typing import Any

from edge_auth_bridge.errors import FileError
from edge_auth_bridge.files.channels import choose_column
from edge_auth_bridge.files.contents import Contents, Options
from edge_auth_bridge.files.table.clock import Clock, place
from edge_auth_bridge.files.table.rows import Table
from edge_auth_bridge.recording import Recording

_TITLE = "OpenSignals Text File Format"


def read(contents: Contents, options: Options) -> Recording | None:
    if _TITLE not in contents.head:
        return None
    table = Table(contents, options)
    try:
        return _read_channel(table, _devices(table.preamble), options)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise FileError("its OpenSignals header is damaged or does not fit the columns. Export it again.") from error


def _devices(preamble: str) -> list[dict[str, Any]]:
    description = preamble[preamble.index("{") : preamble.rindex("}") + 1]
    # Saving from a spreadsheet quotes the line and doubles the quotes within.
    if description.startswith('{""'):
        description = description.replace('""', '"')
    return sorted(json.loads(description).values(), key=lambda device: device.get("position", 0))


def _read_channel(table: Table, devices: list[dict[str, Any]], options: Options) -> Recording:
    labels, kinds, places = [], [], []
    first = 0
    for device in devices:
        # Each device's columns open with its sequence number and end with its analogue inputs.
        inputs = range(first + len(device["column"]) - len(device["sensor"]), first + len(device["column"]))
        labels += device["column"][inputs.start - first :]
        kinds += device["sensor"]
        places += [(first, position) for position in inputs]
        first = inputs.stop

    columns = {column.position: column for column in table.columns}
    rate_hz = options.settle_rate(float(devices[0]["sampling rate"]))
    wanted = options.channel
    if wanted is None:
        # Unless its user chose a kind, OpenSignals calls every sensor RAW.
        wanted = next((number for number, kind in enumerate(kinds, 1) if kind.upper().startswith("ECG")), None)
    elif f"A{wanted}" in labels:
        wanted = f"A{wanted}"
    signals = [columns[position].values for _, position in places]
    sequence, position = places[choose_column(labels, signals, wanted, rate_hz)]
    clock = Clock.counting(columns[sequence].values)
    return Recording(place(table.read([columns[position], columns[sequence]]), clock).samples, rate_hz)
