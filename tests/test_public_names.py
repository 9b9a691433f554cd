"""Every public name loads, is in the reference, and has a type that strict mypy accepts."""

import ast
import importlib
import inspect
import re
from pathlib import Path

import fourfold as ff
import pytest

TESTS = Path(__file__).resolve().parent
REFERENCE, PROGRAM = TESTS.parent / "docs" / "reference.md", TESTS / "typed_program.py"
MODULES = {"": "numpy", ".metrics": "numpy", ".plot": "matplotlib", ".dask": "dask"} | {
    ".prometheus": "prometheus_client"
}


@pytest.fixture(params=MODULES)
def module(request):
    pytest.importorskip(MODULES[request.param])
    return importlib.import_module(f"fourfold{request.param}")


def members(module, name):
    public = getattr(module, name)
    names = dir(public) if inspect.isclass(public) else ()
    return {each for each in names if each[0] != "_" and not hasattr((), each)}


def listed(text):
    """The names in the text's code spans. A parameter is none, and nor is a word of prose."""
    spans = re.findall(r"`([^`]+)`", text)
    return {name for span in spans for name in re.findall(r"\w+", span.partition("(")[0])}


def reference_of(owner):
    """The names that the reference gives to a class or a module."""
    blocks = REFERENCE.read_text(encoding="utf-8").split("\n\n")
    own = []
    for block in blocks:
        if not block.startswith("|"):
            own += [block] * (owner in listed(block))
            continue
        subject = set()
        for row in block.splitlines():
            # A row that starts with no class or module goes on from the row above.
            first = listed(row.split("|")[1])
            if any(name == "fourfold" or name[0].isupper() for name in first):
                subject = first
            own += [row] * (owner in subject)
    # A row may cite a paragraph that starts in bold, as "the cells" does.
    text = "\n".join(own)
    for block in blocks:
        if (term := re.match(r"\*\*\[?([\w ]+)", block)) and term[1].lower() in text:
            own.append(block)
    return listed("\n".join(own))


def test_every_public_name_is_in_its_place_in_the_reference(module):
    if module is ff:
        entries = re.findall(r"(?m)^\|([^|]*)", REFERENCE.read_text(encoding="utf-8"))
        documented = listed(" ".join(entries))
    else:
        documented = reference_of(module.__name__.removeprefix("fourfold."))
    assert set(module.__all__) - documented == set()
    for name in module.__all__:
        assert members(module, name) - reference_of(name) == set(), name


def test_every_public_name_is_in_the_api_reference():
    pages = "".join(page.read_text(encoding="utf-8") for page in REFERENCE.parent.glob("api/*.rst"))
    assert set(re.findall(r"auto(?:class|function):: (\w+)", pages)) == set(ff.__all__)


def test_every_option_is_in_the_reference():
    spans = " ".join(re.findall(r"`([^`]+)`", REFERENCE.read_text(encoding="utf-8")))
    publics = [getattr(ff, name) for name in ff.__all__]
    functions = [getattr(kind, name) for kind in publics for name in members(ff, kind.__name__)]
    for function in filter(inspect.isfunction, [*publics, *functions, ff.Monitor.__init__]):
        parameters = inspect.signature(function).parameters.values()
        options = {each.name for each in parameters if each.kind is each.KEYWORD_ONLY}
        assert options - set(re.findall(r"\w+", spans)) == set(), function


def test_every_public_name_is_used_by_the_typed_program(module):
    nodes = list(ast.walk(ast.parse(PROGRAM.read_text(encoding="utf-8"))))
    attributes = [node for node in nodes if isinstance(node, ast.Attribute)]
    spellings = {"ff"} if module is ff else {module.__name__, module.__name__.partition(".")[2]}
    used = {node.attr for node in attributes if ast.unparse(node.value) in spellings}
    for node in nodes:
        if isinstance(node, ast.ImportFrom) and node.module == module.__name__:
            used |= {alias.name for alias in node.names}
    assert set(module.__all__) - used == set()
    for name in module.__all__:
        assert members(module, name) - {node.attr for node in attributes} == set(), name


def test_classes_are_known_by_their_public_names():
    classes = [getattr(ff, name) for name in ff.__all__ if name[0].isupper()]
    assert {kind.__module__ for kind in classes} == {"fourfold"}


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
