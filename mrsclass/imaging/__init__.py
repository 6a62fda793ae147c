"""Radiomic features of MR images and tumour masks. Needs the ``imaging`` extra."""

from mrsclass.imaging.extraction import Extraction, ImageFeatures
from mrsclass.imaging.names import FEATURE_SETS

__all__ = ["FEATURE_SETS", "Extraction", "ImageFeatures"]
