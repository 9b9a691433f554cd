"""Keeps the private modules importable that the pickles of released versions name."""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType

# Where the names of each are now.
_MOVED = {
    "fourfold._averages": "fourfold",
    "fourfold._compare": "fourfold",
    "fourfold._confusion": "fourfold",
    "fourfold._counting": "fourfold",
    "fourfold._counts": "fourfold",
    "fourfold._faults": "fourfold._inputs.faults",
    "fourfold._formulas": "fourfold._results.attributes",
    "fourfold._result": "fourfold._results.result",
    "fourfold._settings": "fourfold",
    "fourfold._stored": "fourfold",
    "fourfold._sweep": "fourfold",
    "fourfold._sweeping": "fourfold",
    "fourfold._table": "fourfold",
    "fourfold._tally": "fourfold",
}


class _Importer:
    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in _MOVED else None  # type: ignore[arg-type]

    def create_module(self, _: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        moved = import_module(_MOVED[module.__name__])
        vars(module)["__getattr__"] = lambda name: getattr(moved, name)


sys.meta_path.append(_Importer())
