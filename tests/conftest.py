"""Fixtures that any test may use."""

import contextlib
import os
from pathlib import Path

import pytest

pytest.register_assert_rewrite("checks", "columns")

PROJECT = Path(__file__).resolve().parent.parent


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail if any test is skipped")


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if session.config.getoption("--no-skips") and reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real predictions, which is kept outside the project."""
    folder = Path(os.environ.get("FOURFOLD_DATA") or PROJECT.parent / "shared" / "data")
    if not folder.is_dir():
        pytest.skip(f"no real predictions at {folder}; set FOURFOLD_DATA to their folder")
    return folder


@pytest.fixture(params=["avx512", "avx2", "baseline"])
def instruction_set(request):
    """Runs the test once on each instruction set that this CPU has."""
    import fourfold as ff
    from fourfold import _core

    if request.param not in _core.instruction_sets():
        pytest.skip(f"this CPU has no {request.param}")
    before = ff.build_info()["instruction_set"]
    _core.use_instruction_set(request.param)
    yield request.param
    _core.use_instruction_set(before)


@contextlib.contextmanager
def _on_threads(count):
    import fourfold as ff
    from fourfold import _core

    ff.set_threads(count)
    before = _core.set_parallel_bytes(0) if count > 1 else None
    try:
        yield
    finally:
        ff.set_threads(None)
        if before is not None:
            _core.set_parallel_bytes(before)


@pytest.fixture
def on_threads():
    """`with on_threads(3):` splits every input, however small, across that many threads."""
    return _on_threads


@pytest.fixture(params=[1, 3], ids=["one thread", "three threads"])
def threads(request):
    """Runs the test on one thread, and with every input split across three."""
    with _on_threads(request.param):
        yield request.param
