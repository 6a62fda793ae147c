import os
import shutil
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
        expected = os.environ.keys() & {"MRSCLASS_CORPUS", "CI"}
        stop = pytest.fail if expected else pytest.skip
        stop(f"no real data in {folder}: set MRSCLASS_CORPUS to the corpus folder")
    return folder


@pytest.fixture(scope="session", autouse=True)
def no_unasked_processes():
    """Commands stay in this process, and so see what a test has patched, however slow it runs."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("mrsclass.parallel.sharing._IMPORT_S", 60)
        patch.setattr("mrsclass.parallel.sharing.processes_to_fork", lambda: 1)
        yield


@pytest.fixture
def cli(capsys):
    """Run the command line in this process; returns (exit status, stdout, stderr)."""
    from mrsclass.cli import main

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return (stop.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture(scope="module")
def chromium():
    """Headless Chromium. It ends with the module, since its event loop blocks any other."""
    playwright = pytest.importorskip("playwright.sync_api", reason="playwright is not installed")
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        pytest.skip("no browser: chromium is not on PATH")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(
            executable_path=program, args=["--disable-gpu", "--disable-quic"]
        )
        yield browser
        browser.close()


@pytest.fixture
def browser_page(chromium):
    """An offline tab with empty storage. A script error or a request for a URL fails the test."""
    context = chromium.new_context(offline=True, viewport={"width": 1280, "height": 900})
    context.set_default_timeout(15_000)
    problems = []
    context.on("weberror", lambda failure: problems.append(failure.error.stack))
    context.on("request", lambda sent: sent.url.startswith("http") and problems.append(sent.url))
    yield context.new_page()
    context.close()
    assert not problems
