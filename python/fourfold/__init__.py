"""Classification metrics on a Rust core: count once, derive everything, and counts add.

>>> import fourfold as ff
>>> counts = ff.count([1, 1, 0, 0], [1, 0, 0, 0])
>>> counts.precision, counts.recall
(1.0, 0.5)
"""

import importlib as _importlib
import typing as _typing

from fourfold import _core
from fourfold._averages import Average
from fourfold._confusion import Confusion
from fourfold._counting import confusion, count
from fourfold._counts import Counts
from fourfold._settings import build_info, set_threads
from fourfold._table import CountsTable

if _typing.TYPE_CHECKING:
    from fourfold._compare import Comparison, compare_accuracy, compare_auc
    from fourfold._stored import from_json
    from fourfold._sweep import OperatingPoint, Sweep
    from fourfold._sweeping import sweep
    from fourfold._tally import Tally
else:
    # Counting needs none of these, and they would slow every import.
    _LOADED_ON_FIRST_USE = {
        "Comparison": "_compare",
        "compare_accuracy": "_compare",
        "compare_auc": "_compare",
        "OperatingPoint": "_sweep",
        "from_json": "_stored",
        "Sweep": "_sweep",
        "sweep": "_sweeping",
        "Tally": "_tally",
    }

    def __getattr__(name: str) -> object:
        if name not in _LOADED_ON_FIRST_USE:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        module = _importlib.import_module(f"{__name__}.{_LOADED_ON_FIRST_USE[name]}")
        return globals().setdefault(name, getattr(module, name))

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


__version__: str = _core.VERSION

__all__ = [
    "Average",
    "Comparison",
    "Confusion",
    "Counts",
    "CountsTable",
    "OperatingPoint",
    "Sweep",
    "Tally",
    "build_info",
    "compare_accuracy",
    "compare_auc",
    "confusion",
    "count",
    "from_json",
    "set_threads",
    "sweep",
]
