"""The rough look at a spoiled scan, which no artefact misleads far."""
