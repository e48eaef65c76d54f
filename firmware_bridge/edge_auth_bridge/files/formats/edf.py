"""European Data Format: EDF, EDF+ and the 24-bit BDF."""

import warnings

import numpy as np

from edge_auth_bridge.errors import FileError
from edge_auth_bridge.files import limits
from edge_auth_bridge.files.channels import choose_channel
from edge_auth_bridge.files.contents import Contents, Options
from edge_auth_bridge.recording import Recording

_EDF_VERSION = b"0       "
_BDF_VERSION = b"\xffBIOSEMI"
_HEADER_BYTES = 256


def read(contents: Contents, options: Options) -> Recording | None:
    header = contents.data[:_HEADER_BYTES]
    # A table of padded columns can start like EDF, but has a line end before long.
    if not header.startswith((_EDF_VERSION, _BDF_VERSION)) or b"\n" in header:
        return None
    import edfio

    try:
        # The library warns of a recording that was cut short, and reads the whole records of it.
        with warnings.catch_warnings(action="ignore"):
            read_file = edfio.read_edf if header.startswith(_EDF_VERSION) else edfio.read_bdf
            edf = read_file(contents.data, header_encoding="latin-1")
            if not edf.is_continuous:
                raise FileError("this EDF+ recording has pauses. Export one continuous stretch of it.")
            signal = edf.signals[choose_channel(edf.labels, options.channel)]
            limits.check_samples(edf.num_data_records * signal.samples_per_data_record)
            return Recording(np.array(signal.data, dtype=np.float64), options.settle_rate(signal.sampling_frequency))
    except (ValueError, LookupError, ArithmeticError, UnboundLocalError) as error:
        # The library's own message may quote the header, which names the patient.
        raise FileError("this EDF file is damaged. Export it again.") from error
