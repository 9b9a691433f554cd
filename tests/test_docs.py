"""Every example in the README, the docs and the docstrings runs and prints what it shows."""

import ast
import doctest
import importlib
import inspect
import pkgutil
import re
import shutil
import sys
from pathlib import Path

import fourfold
import pytest

PROJECT = Path(__file__).resolve().parent.parent
PAGES = [*PROJECT.glob("README.md"), *sorted(PROJECT.glob("docs/*.md"))]
MODULES = ["fourfold"] + [
    module.name
    for module in pkgutil.walk_packages(fourfold.__path__, "fourfold.")
    if not module.name.endswith(("__main__", "._core"))
]
OPTIONAL = {
    "dask",
    "distributed",
    "duckdb",
    "fastapi",
    "matplotlib",
    "pandas",
    "polars",
    "prometheus_client",
    "pyarrow",
    "scipy",
    "sklearn",
    "torch",
}
PARSER = doctest.DocTestParser()
BLOCK = re.compile(
    r"^(?P<not_run> *<!-- not run: .+ -->\n)?"
    r"(?P<indent> *)```(?P<language>pycon|python)\n(?P<code>[\s\S]*?)^(?P=indent)```$",
    re.MULTILINE,
)


def skip_if_an_optional_library_is_missing(error):
    while error is not None:
        if isinstance(error, ModuleNotFoundError) and str(error.name).split(".")[0] in OPTIONAL:
            pytest.skip(f"needs {error.name}")
        error = error.__cause__


class Runner(doctest.DocTestRunner):
    def report_unexpected_exception(self, out, test, example, exc_info):
        skip_if_an_optional_library_is_missing(exc_info[1])
        super().report_unexpected_exception(out, test, example, exc_info)


def run_examples(test):
    report = []
    runner = Runner(verbose=False, optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    if runner.run(test, out=report.append, clear_globs=False).failed:
        pytest.fail("".join(report), pytrace=False)


def run_page(text, name):
    namespace = {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        if block["not_run"]:
            continue
        code = re.sub(f"(?m)^{block['indent']}", "", block["code"])
        line = text.count("\n", 0, block.start("code"))
        if block["language"] == "pycon":
            test = PARSER.get_doctest(code, namespace, name, name, line)
            run_examples(test)
            namespace = test.globs
        else:
            try:
                exec(compile("\n" * line + code, name, "exec"), namespace)
            except ImportError as error:
                skip_if_an_optional_library_is_missing(error)
                raise


@pytest.fixture(autouse=True)
def scratch_project(tmp_path, monkeypatch):
    """Examples read examples/, may write files, and may change settings of the process."""
    if (PROJECT / "examples").is_dir():
        shutil.copytree(PROJECT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "Agg")
    if "matplotlib" in sys.modules:
        sys.modules["matplotlib"].use("Agg")
    yield
    fourfold.set_threads(None)
    if "matplotlib.pyplot" in sys.modules:
        sys.modules["matplotlib.pyplot"].close("all")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page):
    run_page(page.read_text(encoding="utf-8"), str(page))


def test_the_readme_passes_plain_doctest():
    """The wheels are checked in this way, which leaves out the example that needs PyTorch."""
    failed, attempted = doctest.testfile(str(PROJECT / "README.md"), module_relative=False)
    assert attempted > 0
    assert failed == 0


@pytest.mark.parametrize("name", MODULES)
def test_docstrings(name):
    try:
        module = importlib.import_module(name)
    except ImportError as error:
        skip_if_an_optional_library_is_missing(error)
        raise
    # doctest's own finder passes over the methods of a class that another module exports.
    for node in ast.walk(ast.parse(inspect.getsource(module))):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            text, line = ast.get_docstring(node) or "", getattr(node, "lineno", 0)
            namespace = vars(module) | {"ff": fourfold}
            run_examples(PARSER.get_doctest(text, namespace, name, module.__file__, line))


def test_a_page_is_one_namespace_and_a_wrong_example_fails():
    page = "```python\nx = 1\n```\n\n- item\n\n  ```pycon\n  >>> x + 1\n  {}\n  ```\n"
    skipped = "<!-- not run: needs a cluster -->\n```python\nraise SystemError\n```\n"
    run_page(skipped + page.format(2), "page")
    with pytest.raises(pytest.fail.Exception, match="Expected"):
        run_page(page.format(3), "page")
    with pytest.raises(ModuleNotFoundError):
        run_page("```python\nimport fourfold.mistyped\n```\n", "page")
