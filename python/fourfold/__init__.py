"""Classification metrics on a Rust core: count once, derive everything, and counts add.

>>> import fourfold as ff
>>> counts = ff.count([1, 1, 0, 0], [1, 0, 0, 0])
>>> counts.precision, counts.recall
(1.0, 0.5)
"""

from fourfold import _core
from fourfold._api.compare import compare, compare_accuracy, compare_auc
from fourfold._api.monitor import Monitor
from fourfold._api.settings import build_info, set_threads
from fourfold._api.stored import from_json
from fourfold._api.tally import Tally
from fourfold._api.verbs import calibration, confusion, count, sweep
from fourfold._results.average import Average
from fourfold._results.calibration import Calibration, CalibrationTable
from fourfold._results.comparison import Comparison
from fourfold._results.confusion import Confusion, ConfusionTable
from fourfold._results.counts import Counts
from fourfold._results.counts_table import CountsTable
from fourfold._results.sweep import OperatingPoint, Sweep
from fourfold._results.sweep_table import SweepTable
from fourfold._results.table import Gap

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
    "Monitor",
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
