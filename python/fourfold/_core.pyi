from collections.abc import Callable, Hashable, Sequence
from typing import Any, Self, TypeAlias, TypeVar, final

import numpy as np
from numpy.typing import NDArray
from typing_extensions import disjoint_base

from fourfold._base.types import Array, DType, Floats, Integers
from fourfold._counted.options import Options

__all__ = [
    "MOST_BINS",
    "MOST_WEIGHT",
    "SUM_TOLERANCE",
    "VERSION",
    "Arrow",
    "Counted",
    "Curves",
    "Fault",
    "Spec",
    "Table",
    "Tally",
    "best_ratio",
    "beta_tails",
    "check_total",
    "instruction_set",
    "instruction_sets",
    "mean_ratio",
    "placements",
    "ratios",
    "read_arrow",
    "rounded",
    "set_parallel_bytes",
    "set_threads",
    "spreads",
    "threads",
    "use_instruction_set",
    "weighted_cells",
]

MOST_BINS: int
MOST_WEIGHT: float
SUM_TOLERANCE: float
VERSION: str

# An array, a flat list, an Arrow column, or one of ("masked", source, mask),
# ("dictionary", indices, source), ("chain", source, ...) and ("matrix", source, (classes, inner)).
_Source: TypeAlias = Array | list[object] | Arrow | tuple[object, ...]
# The truth, the prediction, the weights, the frequencies and the keys.
_Sources: TypeAlias = tuple[_Source, _Source, _Source | None, _Source | None, tuple[_Source, ...]]
# Cells are always in the order tn, fp, fn, tp.
_Cells: TypeAlias = tuple[float, float, float, float]
_Thresholds = TypeVar("_Thresholds", float, Floats)
_Result = TypeVar("_Result")
_Labels: TypeAlias = tuple[Hashable, ...]
_Terms: TypeAlias = tuple[tuple[float, float], ...]
_Shape: TypeAlias = tuple[int, ...]
# The number of each of a table's groups in its tally, the first step of each, and the table.
_Read: TypeAlias = tuple[Integers, Integers, Table]

class Fault(Exception): ...

@final
class Arrow:
    @property
    def dtype(self) -> str | None: ...
    @property
    def innermost(self) -> str | None: ...
    @property
    def extensions(self) -> list[tuple[str, str]]: ...
    def __len__(self) -> int: ...
    @property
    def width(self) -> int | None: ...
    def has_large_integers(self) -> bool: ...
    def declared_order(self) -> _Labels | None: ...

@final
class Counted:
    """What every count gives, and what every result is a view of."""

    def __new__(
        cls,
        cells: Table | Curves,
        options: Options,
        groups: object = None,
        classes: _Labels | None = None,
        negative: Hashable = None,
        score_type: DType | None = None,
    ) -> Self: ...
    @property
    def cells(self) -> Any:
        """`Curves` for a sweep, and a `Table` for any other verb or a tally's batch."""
    @property
    def options(self) -> Options: ...
    @property
    def groups(self) -> Any:
        """The `Groups` of a table, or None where all rows are one group."""
    @property
    def classes(self) -> Any:
        """The classes that were listed or found, or None for two."""
    @property
    def negative(self) -> Hashable:
        """The other label that was met beside `pos_label`, on which an input's parts must agree."""
    @property
    def score_type(self) -> DType | None:
        """The type of an exact sweep's scores, to which a threshold is rounded."""
    @property
    def has_plain_labels(self) -> bool:
        """Whether each list of labels is of one builtin type, and so checked and sorted already."""

@final
class Spec:
    def __new__(
        cls, given: object, plain: Callable[[object], Hashable], groups: Callable[..., object]
    ) -> Self: ...
    def count(self, sources: _Sources, names: _Labels) -> Counted: ...
    def count_plain(
        self, truth: object, prediction: object, weights: object, frequencies: object, by: object
    ) -> Counted | None: ...
    def finished(self, table: Table) -> Table | Curves: ...
    def rows(self, sources: _Sources, names: _Labels, term: int) -> Counted:
        """Its cells are the truths, predictions, frequencies, groups and skipped rows, or None."""

@final
class Table:
    def __new__(
        cls,
        shape: _Shape,
        cells: Array,
        positions: tuple[Array, Array, Array] | None,
        extras: Floats | None = None,
    ) -> Self: ...
    @staticmethod
    def sum(
        shape: _Shape, parts: Sequence[tuple[Table, Integers | None, Integers | None]]
    ) -> Table: ...
    def __len__(self) -> int: ...
    @property
    def shape(self) -> tuple[int, int, int]: ...
    def total(self) -> float: ...
    @property
    def is_weighted(self) -> bool: ...
    def picked(self, groups: Integers) -> Table: ...
    def four(self) -> _Cells: ...
    def sums(self) -> Floats: ...
    def extras(self) -> Floats: ...
    def dense(self) -> Array: ...
    def occupied(self) -> tuple[Integers, Integers, Integers, Array]: ...
    def per_class(self) -> Array: ...
    def per_occurring_class(self) -> tuple[Array, Integers, Integers]: ...

@final
class Curves:
    """Each group's points lie end to end, from its highest threshold down."""

    def __new__(
        cls,
        totals: Array,
        starts: Integers,
        ends: tuple[Floats, Floats],
        cells: Array,
    ) -> Self:
        """`ends` are each point's threshold, and the highest score that it is first to reach."""
    @staticmethod
    def sum(
        groups: int, parts: Sequence[tuple[Curves, Integers | None]], is_auto: bool
    ) -> Curves: ...
    def picked(self, groups: Integers) -> Curves: ...
    def __len__(self) -> int:
        """The points, or the rows while they are still a ranking."""
    @property
    def is_weighted(self) -> bool: ...
    def total(self) -> float: ...
    def totals(self) -> Array:
        """A row of the negatives and the positives for each group."""
    def starts(self) -> Integers: ...
    def thresholds(self) -> Floats: ...
    def highest(self) -> Floats: ...
    def cell(self, cell: int) -> Array: ...
    def cells(self) -> Array:
        """A row for each of the four cells."""
    def area(self, name: str) -> Floats: ...
    def at(self, threshold: float) -> Table: ...
    def on_grid(self, grid: Floats) -> Curves:
        """With a point at every threshold of the grid."""
    def to_table(self, grid: Floats | None) -> Table:
        """The rows in each bin of the grid, or of an "auto" curve, as a tally holds them."""
    def as_probabilities(self) -> Curves: ...
    def above(self) -> Array:
        """The rows above each stretch of a single ranking. It is empty for any other curves."""
    def stretches(self, first: int, end: int) -> Curves: ...

@disjoint_base
class Tally:
    def __new__(
        cls,
        spec: Spec,
        labels: dict[Hashable, int],
        ids: dict[Hashable, int] | None,
        is_weighted: bool,
        step_nanoseconds: int,
        window: int,
        clock: int | None,
    ) -> Self: ...
    def add(
        self,
        truth: object,
        prediction: object,
        *,
        by: object = None,
        sample_weight: float | None = None,
        at: object = None,
    ) -> None: ...
    @property
    def too_late(self) -> int: ...
    def _step(self, microseconds: float) -> int: ...
    def _steps(self, times: Array, nanoseconds: int, steps: Integers) -> bool:
        """Writes the steps of times in ticks of that many nanoseconds. False if one has none."""
    def _admit(self, ids: list[int]) -> None: ...
    def _record(
        self,
        table: Table,
        ids: list[int] | None = None,
        steps: Integers | None = None,
        too_late: int = 0,
    ) -> bool:
        """Adds a table, now or in these steps. False, with no change, if a group is not there."""
    def _relabel(
        self, old: Table, new: Table, ids: list[int], steps: Integers | None, too_late: int
    ) -> int | None:
        """Changes nothing and gives the position of a group, if its old cells are not held."""
    def _restore(self, table: Table, ids: list[int], events: str) -> bool: ...
    def _resume(self, newest: int, too_late: int) -> None: ...
    def _read(
        self,
        events: str,
        ids: list[int] | None = None,
        steps: tuple[int, int] = ...,
        period: int | None = None,
    ) -> _Read:
        """Reads the events that are "held", "retired", "retracted" or were "ever" counted.

        With a `period`, the table has a group for each run of that many steps.
        """
    def _take(
        self, readers: object, ids: list[int] | None, result_of: Callable[..., _Result]
    ) -> _Result: ...
    def _expiring(self, newest: int) -> list[int]: ...
    def _precisions(self) -> list[bool]: ...
    def _evict(self, among: list[int]) -> _Read:
        """Removes those of these groups that are empty, and gives all that they ever held."""
    def _age(self) -> tuple[int, int, int]:
        """Starts with the newest step, and changes whenever a group may have become empty."""
    def _clock(self) -> int: ...
    def _changes(self) -> int: ...
    def _set_clock(self, seconds: float) -> None: ...

def read_arrow(exported: object, lists: bool = False) -> Arrow: ...
def rounded(thresholds: _Thresholds, scores: DType) -> _Thresholds: ...
def check_total(total: float) -> None: ...
def placements(
    positive: NDArray[np.bool_], models: list[Floats], frequencies: Integers | None
) -> Floats: ...
def spreads(
    positive: NDArray[np.bool_], values: Floats, frequencies: Integers | None
) -> list[list[float]]: ...
def weighted_cells(
    cells: int,
    entries: tuple[Integers, Integers, Floats],
    weights: Floats,
) -> Floats: ...
def ratios(cells: Integers, terms: _Terms) -> Floats: ...
def mean_ratio(cells: Integers, terms: _Terms) -> float: ...
def best_ratio(
    cells: Integers,
    terms: _Terms,
    lower_is_better: bool,
    limits: Sequence[tuple[_Terms, float, float]],
) -> int | None: ...
def beta_tails(a: float, b: float, x: float) -> tuple[float, float]: ...
def threads() -> int: ...
def set_threads(limit: int) -> None: ...
def set_parallel_bytes(bytes: int) -> int: ...
def instruction_set() -> str: ...
def instruction_sets() -> list[str]: ...
def use_instruction_set(name: str) -> None: ...
