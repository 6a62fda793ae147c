"""Metabolite signals."""
