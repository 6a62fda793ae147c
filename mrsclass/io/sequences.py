"""What a header's sequence and protocol names say about a scan."""

import re
from functools import lru_cache

EDITED = "an edited (MEGA or similar) scan, whose transients must not simply be averaged"
DIFFUSION = "a diffusion-weighted series, not a plain spectrum"
INVERTED = "an inversion-recovery (metabolite-nulled) scan"
TWO_DIMENSIONAL = "a two-dimensional or multi-echo series, not a plain spectrum"

# The first match wins: some sites call their semi-LASER "svs_se_slaser".
_SEQUENCES = {
    "sLASER": re.compile(r"s(emi)?[-_ ]?laser|slsr"),
    "LASER": re.compile(r"laser"),
    "STEAM": re.compile(r"steam|svs_?st(?![a-z])|probe-s(?![a-z])"),
    "SPECIAL": re.compile(r"special(?![a-z])"),
    "PRESS": re.compile(r"(?<!sup)(?<!ex)(?<!com)press|svs_?se(?![a-z])|probe-p"),
}

_DOUBTS = {
    EDITED: re.compile(
        r"(?<!o)mega(?!n)|(?<!un)(?<!non)(?<!non[-_ ])edit(?!h)|svs_ed|gaba|jpress|hermes|hercules"
        r"|(?<![a-z])m(press|s?laser)"
    ),
    DIFFUSION: re.compile(r"diffusion|(?<![a-z])(diff|dw(i|s|mrs|press|steam|s?laser)?)(?![a-z])"),
    INVERTED: re.compile(r"(?<![a-z])ti[-_ =]?[1-9]\d\d|nulled|metab[-_ ]?null"),
    TWO_DIMENSIONAL: re.compile(r"cosy|j-?resolved"),
}


@lru_cache(maxsize=256)
def sequence_name(names: tuple[str, ...]) -> str | None:
    """The localisation that the first telling one of `names` stands for."""
    for name in names:
        for sequence, pattern in _SEQUENCES.items():
            if pattern.search(name.lower()):
                return sequence
    return None


@lru_cache(maxsize=256)
def doubts_about(nucleus: str, names: tuple[str, ...]) -> tuple[str, ...]:
    """Reasons why a scan is not a plain ¹H spectrum."""
    text = "|".join(names).lower()
    doubts = tuple(reason for reason, pattern in _DOUBTS.items() if pattern.search(text))
    return doubts if nucleus == "1H" else (f"the nucleus is {nucleus}, not 1H", *doubts)
