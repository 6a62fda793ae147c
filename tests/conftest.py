import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

os.environ.setdefault("MPLBACKEND", "Agg")

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=30,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def corpus():
    """The folder of other people's real data."""
    default = Path(__file__).parents[2] / "shared" / "corpus"
    folder = Path(os.environ.get("MRSCLASS_CORPUS", default))
    if not folder.is_dir():
        pytest.skip("no real data: set MRSCLASS_CORPUS to the corpus folder")
    return folder


@pytest.fixture
def cli(capsys):
    """Run the command line in this process; returns (exit status, stdout, stderr)."""
    from mrsclass.cli import main

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return (stop.value.code or 0, *capsys.readouterr())

    return run
