"""The water signal, on the scale on which a basis signal stands for 1 mM."""

import math

# Visible water in white matter, the default of LCModel and TARQUIN.
WATER_MM = 35_880.0

_WATER_T2_MS, _METABOLITE_T2_MS = 80.0, 400.0


def water_attenuation(te_ms: float, water_te_ms: float | None = None) -> float:
    """How much further than metabolites water has decayed: the customary 0.7 at TE 30 ms.

    `water_te_ms` is the water scan's echo time, if it has its own.
    """
    earlier_ms = 0 if water_te_ms is None else te_ms - water_te_ms
    alike = 0.7 * math.exp((30 - te_ms) * (1 / _WATER_T2_MS - 1 / _METABOLITE_T2_MS))
    return alike * math.exp(earlier_ms / _WATER_T2_MS)
