"""From a stack of spectra and their signals to the likeliest amplitudes, with their bounds."""
