"""Every public name loads, is in the reference, and has a type that strict mypy accepts."""

import importlib
import inspect
import re
from pathlib import Path

import fourfold as ff
import pytest
from child import run_child

TESTS = Path(__file__).resolve().parent
REFERENCE, PROGRAM = TESTS.parent / "docs" / "reference.md", TESTS / "typed_program.py"
MODULES = {"": "numpy", ".metrics": "numpy", ".plot": "matplotlib", ".dask": "dask"} | {
    ".prometheus": "prometheus_client"
}


def public_names(module):
    for name in module.__all__:
        yield name
        if inspect.isclass(public := getattr(module, name)):
            yield from (each for each in dir(public) if each[0] != "_" and not hasattr((), each))


@pytest.mark.parametrize("file", [REFERENCE, PROGRAM], ids=lambda file: file.name)
@pytest.mark.parametrize("module", MODULES)
def test_every_public_name_is_in(file, module):
    pytest.importorskip(MODULES[module])
    words = set(re.findall(r"\w+", file.read_text(encoding="utf-8")))
    assert set(public_names(importlib.import_module(f"fourfold{module}"))) - words == set()


def test_names_that_load_on_first_use_act_like_the_others():
    pickles = str(TESTS / "stored" / "format-1")
    run_child(f"""
        import pathlib, pickle, sys

        assert "fourfold._sweep" not in sys.modules
        assert set(ff.__all__) <= set(dir(ff))
        assert not hasattr(ff, "sweeep")
        files = pathlib.Path({pickles!r}).glob("*.pickle")
        assert [pickle.loads(file.read_bytes()) for file in files]
        from fourfold import *

        assert Tally is ff.Tally
        classes = [globals()[name] for name in ff.__all__ if name[0].isupper()]
        assert {{kind.__module__ for kind in classes}} == {{"fourfold"}}
    """)


@pytest.mark.parametrize("name", ["Average", "Comparison", "Confusion", "CountsTable", "Sweep"])
def test_results_that_come_from_a_count_cannot_be_made_by_hand(name):
    with pytest.raises(TypeError, match="comes from"):
        getattr(ff, name)(ff.confusion([1], [1]).per_class, "macro")


def test_the_program_passes_strict_mypy_without_casts(tmp_path):
    for library in ("polars", *MODULES.values()):
        pytest.importorskip(library)
    mypy = pytest.importorskip("mypy.api")
    # No configuration, so that it sees the installed package as a user's project does.
    options = ["--strict", "--config-file=", "--cache-dir", str(tmp_path)]
    report, errors, status = mypy.run([*options, str(PROGRAM)])
    assert status == 0, report + errors
