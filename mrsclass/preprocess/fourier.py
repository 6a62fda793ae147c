"""Lengths for Fourier transforms."""


def fast_length(points: int) -> int:
    """A length of at least `points`, and at most a third more, that transforms quickly."""
    return min(factor << ((points - 1) // factor).bit_length() for factor in (2, 3, 5))
