"""Classification metrics on a Rust core: count once, derive everything, and counts add.

>>> import fourfold as ff
>>> counts = ff.count([1, 1, 0, 0], [1, 0, 0, 0])
>>> counts.precision, counts.recall
(1.0, 0.5)
"""

from fourfold import _core
from fourfold._averages import Average
from fourfold._compare import Comparison, compare_accuracy, compare_auc
from fourfold._confusion import Confusion
from fourfold._counting import confusion, count, sweep
from fourfold._counts import Counts
from fourfold._operating_points import OperatingPoint
from fourfold._settings import build_info, set_threads
from fourfold._stored import from_json
from fourfold._sweep import Sweep
from fourfold._table import CountsTable
from fourfold._tally import Tally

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

# Pickles name a class by its module, and must outlive any private one.
for _public in (Average, Comparison, Confusion, Counts, CountsTable, OperatingPoint, Sweep, Tally):
    _public.__module__ = __name__
