"""Fitted models as plain arrays."""
