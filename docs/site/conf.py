"""The site that `make docs` builds.

Its source folder is the repository, so that a page's links work on the site and as plain Markdown.
"""

import inspect
import shutil
from pathlib import Path

import fourfold
from sphinx.application import Sphinx
from sphinx.ext.napoleon import GoogleDocstring
from sphinx.util.inspect import stringify_signature

# The parts of the sidebar, and their pages in the order of reading.
CONTENTS = {
    "Start": ["docs/tutorial"],
    "Guides": [
        "docs/choosing-a-metric",
        "docs/trade-off",
        "docs/classes",
        "docs/segments",
        "docs/plots",
        "docs/uncertainty",
        "docs/model-outputs",
        "docs/training",
        "docs/services",
        "docs/alarms",
        "docs/command",
        "docs/gate",
        "docs/scaling",
        "docs/coming-from",
        "docs/scikit-learn",
    ],
    "Reference": ["docs/reference", "docs/inputs", "docs/storage", "examples/README", "CHANGELOG"],
    "API": ["docs/api/functions", "docs/api/results", "docs/api/services", "docs/api/*"],
    "Methods": ["docs/methods", "docs/performance", "docs/architecture"],
    "Development": ["CONTRIBUTING", "benchmarks/README", "fuzz/README"],
}

project = "fourfold"
release = fourfold.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc"]
root_doc = "README"
include_patterns = ["README.md", "docs/*.md", "docs/api/*.rst"]
include_patterns += [f"{page}.md" for pages in CONTENTS.values() for page in pages]
exclude_patterns = [".*", "site", "target", "fuzz/target"]

myst_heading_anchors = 3
# Quotes stay straight, since they are often code here.
smartquotes_action = "D"

default_role = "code"
autodoc_default_options = {"members": True}
autodoc_typehints = "none"
# PyTorch is in an environment of its own.
autodoc_mock_imports = ["torch", "torchmetrics"]
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"fourfold {release}"
html_static_path = ["static"]
html_css_files = ["manual.css"]
html_copy_source = False
html_show_copyright = False


def add_contents(app: Sphinx, page: str, source: list[str]) -> None:
    """Gives the README the sidebar's directives, which would be noise in plain Markdown."""
    if page == root_doc:
        # Plain doctest needs a blank line to end each example.
        source[0] = source[0].replace("\n\n```\n", "\n```\n")
        for caption, pages in CONTENTS.items():
            lines = ["```{toctree}", ":hidden:", ":glob:", f":caption: {caption}", *pages, "```"]
            source[0] += "\n" + "\n".join(lines) + "\n"


def convert_docstring(
    app: Sphinx, kind: str, name: str, documented: object, options: object, lines: list[str]
) -> None:
    """Turns a docstring in Google's style into reStructuredText."""
    # A bar is an absolute value here, and no substitution.
    lines[:] = [line if line.startswith(">>>") else line.replace("|", r"\|") for line in lines]
    # Napoleon would take the words before a property's first colon for its type.
    if kind not in ("property", "attribute"):
        lines[:] = GoogleDocstring(lines, what=kind, name=name, obj=documented).lines()


def class_signature(
    app: Sphinx, kind: str, name: str, documented: type, *_: object
) -> tuple[str, None] | None:
    """Shows arguments only for a class that users make, and looks past a mocked base class."""
    if kind != "class" or issubclass(documented, tuple):
        return None
    _, *parameters = inspect.signature(documented.__init__).parameters.values()
    if all(each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD) for each in parameters):
        return "", None
    return stringify_signature(inspect.Signature(parameters), show_annotation=False), None


def add_index(app: Sphinx, error: Exception | None) -> None:
    """Browsers and servers look for index.html."""
    if error is None:
        shutil.copy(Path(app.outdir, f"{root_doc}.html"), Path(app.outdir, "index.html"))


def setup(app: Sphinx) -> None:
    app.connect("source-read", add_contents)
    app.connect("autodoc-process-docstring", convert_docstring)
    app.connect("autodoc-process-signature", class_signature)
    app.connect("build-finished", add_index)
