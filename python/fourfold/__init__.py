"""Classification metrics on a Rust core: count once, derive everything, and counts add.

>>> import fourfold as ff
>>> counts = ff.count([1, 1, 0, 0], [1, 0, 0, 0])
>>> counts.precision, counts.recall
(1.0, 0.5)
"""

import importlib as _importlib
import typing as _typing

from fourfold import _core
from fourfold import _released_names as _released_names
from fourfold._api.settings import build_info, set_threads
from fourfold._api.verbs import calibration, confusion, count, sweep
from fourfold._results.counts import Counts

if _typing.TYPE_CHECKING:
    from fourfold._api.compare import compare, compare_accuracy, compare_auc
    from fourfold._api.stored import from_json
    from fourfold._api.tally import Tally
    from fourfold._results.average import Average
    from fourfold._results.calibration import Calibration, CalibrationTable
    from fourfold._results.comparison import Comparison
    from fourfold._results.confusion import Confusion
    from fourfold._results.confusion_table import ConfusionTable
    from fourfold._results.counts_table import CountsTable
    from fourfold._results.sweep import OperatingPoint, Sweep
    from fourfold._results.sweep_table import SweepTable
    from fourfold._results.table import Gap
else:
    # A plain count needs none of these, and they would slow every import.
    _LOADED_ON_FIRST_USE = {
        "compare": "_api.compare",
        "compare_accuracy": "_api.compare",
        "compare_auc": "_api.compare",
        "from_json": "_api.stored",
        "Tally": "_api.tally",
        "Calibration": "_results.calibration",
        "CalibrationTable": "_results.calibration",
        "Comparison": "_results.comparison",
        "Gap": "_results.table",
        "CountsTable": "_results.counts_table",
        "Confusion": "_results.confusion",
        "Average": "_results.average",
        "ConfusionTable": "_results.confusion_table",
        "OperatingPoint": "_results.sweep",
        "Sweep": "_results.sweep",
        "SweepTable": "_results.sweep_table",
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
    "Calibration",
    "CalibrationTable",
    "Comparison",
    "Confusion",
    "ConfusionTable",
    "Counts",
    "CountsTable",
    "Gap",
    "OperatingPoint",
    "Sweep",
    "SweepTable",
    "Tally",
    "build_info",
    "calibration",
    "compare",
    "compare_accuracy",
    "compare_auc",
    "confusion",
    "count",
    "from_json",
    "set_threads",
    "sweep",
]
