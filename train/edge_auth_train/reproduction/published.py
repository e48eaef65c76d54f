"""The papers' own figures."""

from typing import NamedTuple


class Published(NamedTuple):
    eer: float
    fnmr: float | None = None  # at 0.1% FMR
    d_sys: float | None = None


# On UofTDB: Pinto et al., IWBF 2020 and IEEE TBIOM 2021. The D_sys of 2020 is in the 2016 form.
SECURE_TRIPLET = {
    "Plain triplet": Published(12.56, 90),
    "Secure, Eq. 3 (2020)": Published(10.63, d_sys=0.67),
    "Secure, Eq. 3 (2021)": Published(11.36, 84, 0.288),
    "Secure, Eq. 4": Published(11.96),
    "Eq. 3 + statistics term": Published(13.33, 95, 0.004),
    "Eq. 3 + KL term": Published(13.58, 87, 0.005),
}
VARIANTS = {
    "triplet": "Plain triplet",
    "secure": "Secure, Eq. 3",
    "secure-random": "Secure, Eq. 4",
    "secure-statistics": "Eq. 3 + statistics term",
    "secure-kl": "Eq. 3 + KL term",
}

# Table 2 of Chen and Veldhuis, ICB 2009, at 50 features: the inter-class and intra-class scatter, times 100.
POLAR_SCATTERS = {
    "FRGC faces": {"1-D fixed": (7.2, 1.3), "phase, long-short": (14.9, 2.0), "magnitude, long-long": (4.4, 2.7)},
    "FVC2000 fingerprints": {
        "1-D fixed": (7.2, 1.2),
        "phase, long-short": (14.6, 2.1),
        "magnitude, long-long": (4.3, 2.8),
    },
}
