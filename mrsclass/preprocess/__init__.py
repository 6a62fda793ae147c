"""From a FID to a spectrum."""
