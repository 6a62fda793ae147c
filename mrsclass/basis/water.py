"""The water signal, on the scale on which a basis signal stands for 1 mM."""

import math

# Visible water in white matter, the default of LCModel and TARQUIN.
WATER_MM = 35_880.0

_WATER_T2_MS, _METABOLITE_T2_MS = 80.0, 400.0


def water_attenuation(te_ms: float) -> float:
    """How much faster than metabolites water has decayed: the customary 0.7 at TE 30 ms."""
    return 0.7 * math.exp((30 - te_ms) * (1 / _WATER_T2_MS - 1 / _METABOLITE_T2_MS))
