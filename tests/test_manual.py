"""Every example of the README, the manual and the notebooks runs."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """A new user's folder: empty but for the sample data."""
    shutil.copytree(ROOT / "data_samples", tmp_path / "data_samples")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def run_command(line, cli):
    """Our own commands run in this process, which saves importing everything each time."""
    words = shlex.split(line, comments=True)
    if words[:1] == ["mrsclass"] and not set(words) & {">", "|", "&&"}:
        status, _, error = cli(*words[1:])
        assert status == 0, f"{line}\n{error}"
    elif words:
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        subprocess.run(line, shell=True, check=True, env={**os.environ, "PATH": path})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_of_a_page_run_in_order(page, folder, cli):
    text = page.read_text(encoding="utf-8")
    if page.name == "radiomics.md":
        pytest.importorskip("SimpleITK", reason="needs the imaging extra")
    names = {}
    for language, code in re.findall(r"^```(python|sh)\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
        else:
            for line in code.replace("\\\n", " ").splitlines():
                run_command(line, cli)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_runs_and_is_stored_with_its_pictures(path, folder):
    nbclient = pytest.importorskip("nbclient", reason="needs the dev extra")
    import nbformat

    def pictures(notebook):
        outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
        return sum("image/png" in output.get("data", {}) for output in outputs)

    notebook = nbformat.read(path, 4)
    stored = pictures(notebook)
    (folder / "notebooks").mkdir()
    resources = {"metadata": {"path": folder / "notebooks"}}
    environment = {key: value for key, value in os.environ.items() if key != "MPLBACKEND"}
    nbclient.NotebookClient(notebook, timeout=300, resources=resources).execute(env=environment)
    assert pictures(notebook) == stored > 0
