"""The bytes of a binary sensor protocol, saved as they came from the port."""

from edge_auth_bridge.errors import FileError
from edge_auth_bridge.files.contents import Contents, Options
from edge_auth_bridge.recording import Recording

_CONTROL_BYTES = bytes(range(0x20)).translate(None, b"\t\n\r\x1b")
_SNIFF_BYTES = 65_536
# A text log may open with a little noise from the board's reset.
_MAX_CONTROL_SHARE = 0.03

_OTHER_KINDS = {
    b"PK\x03\x04": "it is a zip archive or a spreadsheet. Unpack it, or save the sheet as CSV.",
    b"\x1f\x8b": "it is compressed. Unpack it first.",
    b"%PDF": "it is a PDF, which holds only a picture of the signal. Export the samples as CSV.",
    b"\xff\xfe": "it is UTF-16 text. Save it as UTF-8.",
    b"\xfe\xff": "it is UTF-16 text. Save it as UTF-8.",
}


def read(contents: Contents, options: Options) -> Recording | None:
    start = contents.read(0, _SNIFF_BYTES)
    control_count = len(start) - len(start.translate(None, _CONTROL_BYTES))
    if control_count <= _MAX_CONTROL_SHARE * len(start):
        return None
    from edge_auth_bridge.protocols import decode_capture

    recording = decode_capture(contents.file, sensor=options.sensor, rate_hz=options.rate_hz, channel=options.channel)
    if recording is None:
        raise FileError(
            next(
                (advice for signature, advice in _OTHER_KINDS.items() if start.startswith(signature)),
                "it is in no known format. Export the recording as CSV or EDF; a WFDB signal needs its .hea beside it.",
            )
        )
    return recording
