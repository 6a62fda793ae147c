from pathlib import Path
from typing import Annotated, Literal

import pytest
from click.testing import CliRunner

from mrsclass.cli.command import Argument, Option, Verb


def run(
    kind: Annotated[Literal["adult", "child"], Argument("KIND", "Who it is.")],
    paths: Annotated[list[Path] | None, Argument("PATH...", "Their scans.")] = None,
    te_ms: Annotated[float | None, Option(min=0, max=500)] = None,
    names: Annotated[list[str] | None, Option("--name", "-n")] = None,
    water_scaling: Annotated[bool, Option()] = True,
    quick: Annotated[bool, Option("--quick")] = False,
):
    """Print the arguments."""
    if names == ["stop"]:
        raise KeyboardInterrupt
    print([kind, paths and [path.name for path in paths], te_ms, names, water_scaling, quick])


def called(line):
    return CliRunner().invoke(Verb("verb", run), line)


def test_values_arrive_in_the_types_and_with_the_defaults_of_the_signature():
    assert called("adult").output == "['adult', None, None, None, True, False]\n"
    given = called("CHILD x/a b --te-ms 30 -n A --name B --no-water-scaling --quick")
    assert given.output == "['child', ['a', 'b'], 30.0, ['A', 'B'], False, True]\n"


@pytest.mark.parametrize("line", ["", "cat", "adult --te-ms 501", "adult --te-ms nan"])
def test_a_missing_or_impossible_value_is_bad_usage(line):
    assert called(line).exit_code == 2


def test_the_help_describes_the_arguments():
    assert "Arguments:\n  KIND     Who it is.\n  PATH...  Their scans." in called("--help").output


def test_an_interruption_has_its_own_exit_status():
    assert called("adult -n stop").exit_code == 130


def test_a_file_that_cannot_be_read_is_left_to_the_verb(tmp_path, monkeypatch):
    (tmp_path / "locked").touch()
    monkeypatch.setattr("os.access", lambda *_: False)  # Permissions do not hold for root.
    assert "['locked']" in called(["adult", str(tmp_path / "locked")]).output
