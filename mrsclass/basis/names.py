"""The names of the signals and of their totals."""

from collections.abc import Mapping

# The 19 metabolites of the paediatric study. 2HG and PEth can be simulated too.
METABOLITES = (
    *("Ala", "Asp", "Cit", "Cr", "GABA", "Glc", "Gln", "Glu", "Gly", "GPC"),
    *("GSH", "Lac", "mI", "NAA", "NAAG", "PCh", "PCr", "sI", "Tau"),
)
BROAD = ("Lip09", "Lip13a", "Lip13b", "Lip20", "MM09", "MM12", "MM14", "MM17", "MM20")

# Not a molecule: it makes up for the creatine CH2 signal that water suppression takes away.
CREATINE_CORRECTION = "-CrCH2"

TOTALS = {
    "tNAA": ("NAA", "NAAG"),
    "tCho": ("GPC", "PCh"),
    "tCr": ("Cr", "PCr"),
    "Glx": ("Glu", "Gln"),
    "TLM09": ("Lip09", "MM09"),
    "TLM13": ("Lip13a", "Lip13b", "MM12", "MM14"),
    "TLM20": ("Lip20", "MM20"),
}


def with_totals(concentrations: Mapping[str, float]) -> dict[str, float]:
    """Add each total of which at least one part is present."""
    totals = {
        total: sum(concentrations.get(part, 0.0) for part in parts)
        for total, parts in TOTALS.items()
        if any(part in concentrations for part in parts)
    }
    return {**concentrations, **totals}
