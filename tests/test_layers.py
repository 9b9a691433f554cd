"""Each folder imports only from the layers below it, and nothing imports in a circle."""

import ast
import graphlib
import re
from pathlib import Path

import pytest

PROJECT = Path(__file__).resolve().parent.parent
PYTHON = [
    ["_core", "_base"],
    ["_counted", "_inputs", "_stats", "_display", "_storage"],
    ["_results"],
    ["_api"],
    ["__init__"],
    ["metrics", "plot", "dask", "prometheus", "torch", "cli"],
    ["__main__"],
]
RUST = [
    ["base", "column"],
    ["scan", "axis", "accumulator"],
    ["table", "ranking", "fast", "curves"],
    ["tally"],
    ["python"],
]


def sources():
    root = PROJECT / "python" / "fourfold"
    return {
        ".".join(path.relative_to(root).with_suffix("").parts): ast.parse(path.read_text("utf-8"))
        for path in root.rglob("*.py")
    }


def running(node):
    """The nodes below this one, but for those that only a type checker reads."""
    for child in ast.iter_child_nodes(node):
        is_typing = isinstance(node, ast.If) and "TYPE_CHECKING" in ast.unparse(node.test)
        if not (is_typing and child in node.body):
            yield child
            yield from running(child)


def imports(tree, modules):
    for node in running(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            assert not getattr(node, "level", 0), "a relative import"
            for alias in node.names:
                head, *path = f"{getattr(node, 'module', '')}.{alias.name}".strip(".").split(".")
                names = [".".join(path), ".".join(path[:-1]), ".".join([*path[:-1], "__init__"])]
                if head == "fourfold":
                    yield "_core" if path[:1] == ["_core"] else next(filter(modules.get, names))


def check(graph, layers):
    level = {folder: at for at, folders in enumerate(layers) for folder in folders}
    for module, used in graph.items():
        own = level[module.split(".")[0]]
        assert not [each for each in used if level[each.split(".")[0]] > own], module
    graphlib.TopologicalSorter({name: used - {name} for name, used in graph.items()}).prepare()


def test_python():
    modules = sources()
    check({name: set(imports(tree, modules)) for name, tree in modules.items()}, PYTHON)


def test_rust():
    graph = {}
    for path in (PROJECT / "src").rglob("*.rs"):
        folder, text = path.relative_to(PROJECT / "src").parts[0], path.read_text("utf-8")
        code = re.sub("//.*", "", text)
        assert folder == "python" or "pyo3" not in code, path
        if folder != "lib.rs":
            graph.setdefault(folder.removesuffix(".rs"), set()).update(
                re.findall(r"crate::(\w+)", code)
            )
    check(graph, RUST)


def test_an_upward_import_and_a_circle_are_caught():
    with pytest.raises(AssertionError, match="low"):
        check({"low.a": {"high.b"}}, [["low"], ["high"]])
    with pytest.raises(graphlib.CycleError):
        check({"low.a": {"low.b"}, "low.b": {"low.a"}}, [["low"]])


def test_no_module_uses_the_private_names_of_a_class_in_another():
    # These belong to named tuples, to Python itself and to pandas.
    others = {"_replace", "_make", "_asdict", "_fields", "_getframe", "_values", "_data", "_mask"}
    modules = sources()
    # A tally is one class in several files, on a base class of the core.
    tally = [modules.pop(name) for name in list(modules) if name.startswith("_api.tally")]
    tally.append(ast.parse((PROJECT / "python" / "fourfold" / "_core.pyi").read_text("utf-8")))
    for name, tree in (modules | {"_api.tally": ast.Module(tally, [])}).items():
        nodes = list(ast.walk(tree))
        own = {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
        own |= {node.id for node in nodes if isinstance(node, ast.Name)}
        used = [node for node in nodes if isinstance(node, ast.Attribute)]
        own |= {node.attr for node in used if ast.unparse(node.value) in ("self", "super()")}
        private = {node.attr for node in used if re.match("_[a-zA-Z]", node.attr)}
        assert private - own - others == set(), name
