"""Radiomic features."""
