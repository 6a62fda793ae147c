"""``python -m mrsclass``, for machines where the ``mrsclass`` command is not on the path."""

from mrsclass.cli import main

if __name__ == "__main__":
    main()
