"""Scanner files and tables."""
