"""Evaluation of recipes."""
