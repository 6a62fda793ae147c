"""The close look at the first part of a nearly upright FID, point by point."""
