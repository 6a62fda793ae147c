"""Classifiers and samplers."""
