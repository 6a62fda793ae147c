"""Metabolite profiles by linear-combination fitting."""

from mrsclass.fitting.profile import MILLIMOLAR, RELATIVE, Curves, Profile, profile_names
from mrsclass.fitting.quantification import quantify

__all__ = ["MILLIMOLAR", "RELATIVE", "Curves", "Profile", "profile_names", "quantify"]
