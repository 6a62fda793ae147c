"""Metabolite profiles."""
