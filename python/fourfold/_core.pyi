from collections.abc import Callable, Hashable, Sequence
from typing import Any, Self, TypeAlias, TypeVar, final

import numpy as np
from numpy.typing import NDArray
from typing_extensions import disjoint_base

__all__ = [
    "MOST_WEIGHT",
    "SUM_TOLERANCE",
    "VERSION",
    "WINDOW_SLICES",
    "Arrow",
    "Fault",
    "Ranking",
    "Spec",
    "Table",
    "Tally",
    "beta_tails",
    "check_total",
    "count_columns_fast",
    "count_fast",
    "instruction_set",
    "instruction_sets",
    "placements",
    "read_arrow",
    "rounded",
    "set_parallel_bytes",
    "set_threads",
    "summarise",
    "threads",
    "use_instruction_set",
    "weighted_cells",
]

MOST_WEIGHT: float
SUM_TOLERANCE: float
VERSION: str
WINDOW_SLICES: int

# An array, a flat list, an Arrow column, or one of ("masked", source, mask),
# ("dictionary", indices, source), ("chain", source, ...) and ("matrix", source, (classes, inner)).
_Source: TypeAlias = NDArray[Any] | list[Any] | Arrow | tuple[Any, ...]
# The truth, the prediction, the weights, the frequencies and the keys.
_Sources: TypeAlias = tuple[Any, Any, _Source | None, _Source | None, tuple[_Source, ...]]
# Cells are always in the order tn, fp, fn, tp.
_Cells: TypeAlias = tuple[float, float, float, float]
_Thresholds = TypeVar("_Thresholds", float, NDArray[np.float64])
_Integers: TypeAlias = NDArray[np.int64]
_Labels: TypeAlias = tuple[Hashable, ...]
_Shape: TypeAlias = tuple[int, ...]
# The cells; the classes, if they were found in the rows; each key's labels, with several keys also
# each group's position among them; the negative label; and whether the labels of each list are of
# one builtin type. The cells are `_Cells`, or an array of (groups, 4), for two classes; an array of
# (groups, 4, thresholds + 1) for a grid; a `Table` for many classes or probabilities; a `Ranking`;
# or the rows: truths, predictions, frequencies, groups and whether each is skipped, or None.
_Counted: TypeAlias = tuple[
    Any, _Labels | None, tuple[tuple[_Labels, _Integers | None], ...], Hashable, bool
]

class Fault(Exception): ...

@final
class Arrow:
    @property
    def dtype(self) -> str: ...
    def __len__(self) -> int: ...
    @property
    def width(self) -> int | None: ...
    def declared_order(self) -> _Labels | None: ...

@final
class Spec:
    def __new__(
        cls,
        plain: Callable[[object], Hashable],
        # "two", "thresholds", "grid", "classes", "highest", "probabilities" or "logits"; the
        # classes or their number; the thresholds or inner edges; and top_k.
        predicts: tuple[str, _Labels | int | None, float | NDArray[np.float64] | None, int],
        positive: Hashable,
        negative: Hashable,
        ignored: Hashable,
        drop_missing: bool,
        missing_key: str,
    ) -> Self: ...
    def are_flat(
        self, truth: object, prediction: object, weights: object, frequencies: object, key: object
    ) -> bool: ...
    def count(self, sources: _Sources) -> _Counted: ...
    def cells(self, sources: _Sources) -> _Counted: ...
    def rows(self, sources: _Sources, term: int) -> _Counted: ...
    def rank(self, sources: _Sources) -> _Counted: ...

@final
class Table:
    def __new__(
        cls,
        shape: _Shape,
        cells: NDArray[Any],
        positions: tuple[Any, Any, Any] | None,
        extras: NDArray[np.float64] | None = None,
    ) -> Self: ...
    @staticmethod
    def sum(
        shape: _Shape, parts: Sequence[tuple[Table, _Integers | None, _Integers | None]]
    ) -> Table: ...
    def __len__(self) -> int: ...
    @property
    def shape(self) -> tuple[int, int, int]: ...
    def total(self) -> float: ...
    def group(self, position: int) -> Table: ...
    def extras(self) -> NDArray[np.float64]: ...
    def dense(self) -> NDArray[Any]: ...
    def occupied(self) -> tuple[_Integers, _Integers, _Integers, NDArray[Any]]: ...
    def per_class(self) -> NDArray[Any]: ...
    def per_occurring_class(self) -> tuple[NDArray[Any], _Integers]: ...

@final
class Ranking:
    def __len__(self) -> int: ...
    def extreme(self) -> float: ...
    def totals(self) -> NDArray[Any]: ...
    def starts(self) -> _Integers: ...
    def curves(self, len: int, cell: int | None) -> NDArray[Any]: ...
    def summarise(self, summary: str) -> NDArray[np.float64]: ...
    def regrouped(self, places: _Integers, groups: int) -> Ranking | None: ...

@disjoint_base
class Tally:
    def __new__(
        cls,
        spec: Spec,
        labels: dict[Hashable, int],
        ids: dict[Hashable, int] | None,
        is_weighted: bool,
        slice_nanoseconds: int,
        clock: int,
    ) -> Self: ...
    def add(
        self,
        truth: object,
        prediction: object,
        *,
        by: object = None,
        sample_weight: float | None = None,
    ) -> None: ...
    def _add_fast(self, truth: object, prediction: object) -> bool: ...
    def _record(self, table: Table, ids: list[int], slice: int | None = None) -> None: ...
    def _read(
        self, ids: list[int] | None, events: str, is_sparse: bool
    ) -> tuple[list[int] | None, Any]: ...
    def _evict(self, among: list[int] | None) -> tuple[list[int], Any]: ...
    def _slices(self, ids: list[int]) -> tuple[int, Table, list[tuple[int, Table]]]: ...
    def _retire(self, ids: list[int]) -> None: ...
    def _changes(self) -> int: ...
    def _set_clock(self, seconds: float) -> None: ...

def read_arrow(exported: object, lists: bool = False) -> Arrow | None: ...
def rounded(thresholds: _Thresholds, scores: np.dtype[Any]) -> _Thresholds: ...
def check_total(total: float) -> None: ...
def count_fast(
    truth: object, prediction: object, threshold: float | None = None, /
) -> _Cells | None: ...
def count_columns_fast(truth: object, prediction: object) -> NDArray[np.int64] | None: ...
def summarise(
    summary: str, starts: _Integers, cells: tuple[NDArray[Any], NDArray[Any], NDArray[Any]]
) -> NDArray[np.float64]: ...
def placements(
    positive: NDArray[np.bool_], models: list[NDArray[np.float64]], frequencies: _Integers | None
) -> NDArray[np.float64]: ...
def weighted_cells(
    cells: int,
    entries: tuple[_Integers, _Integers, NDArray[np.float64]],
    weights: NDArray[np.float64],
) -> NDArray[np.float64]: ...
def beta_tails(a: float, b: float, x: float) -> tuple[float, float]: ...
def threads() -> int: ...
def set_threads(limit: int) -> None: ...
def set_parallel_bytes(bytes: int) -> int: ...
def instruction_set() -> str: ...
def instruction_sets() -> list[str]: ...
def use_instruction_set(name: str) -> None: ...
