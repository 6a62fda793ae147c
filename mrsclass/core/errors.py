"""The errors that users are expected to meet. Each message is one line and names a remedy."""


class MrsError(Exception):
    """Base of every expected error; the command line prints these without a traceback."""


class InputError(MrsError, ValueError):
    """A value, table or option that cannot be used."""


class ReadError(InputError):
    """A file that cannot be read."""


class MissingExtraError(MrsError, ImportError):
    """An optional part of mrsclass whose libraries are not installed."""

    @classmethod
    def for_extra(cls, extra: str, purpose: str) -> "MissingExtraError":
        """Name the command that installs `extra`, which `purpose` needs."""
        return cls(
            f"{purpose} needs the {extra!r} extra: "
            f'run pip install ".[{extra}]" in the mrsclass folder'
        )
