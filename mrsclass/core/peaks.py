"""The resonances that figures mark."""

MAIN_PEAKS_PPM = {"mI": 3.56, "Cho": 3.21, "Cr": 3.03, "NAA": 2.01, "Lip/Lac": 1.30, "Lip": 0.90}
