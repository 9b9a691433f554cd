"""The type names that signatures share."""

from collections.abc import Hashable, Iterable, Mapping, Sized
from typing import Any, Literal, Protocol, TypeAlias, TypedDict

import numpy as np


class _Viewable(Protocol):
    def __array__(self) -> object: ...


class _Exportable(Protocol):
    def __dlpack_device__(self) -> object: ...


class _Streamable(Protocol):
    def __arrow_c_stream__(self) -> object: ...


Rows: TypeAlias = Sized | _Viewable | _Exportable | _Streamable
# Keys are one column, a data frame of several, or several by name.
Keys: TypeAlias = Rows | Mapping[str, Rows]
# These are the axes that a table adds up over, which are all but one.
Axis: TypeAlias = Literal[0] | tuple[int, ...]
Missing: TypeAlias = Literal["raise", "drop"]
MissingKey: TypeAlias = Literal["raise", "drop", "keep"] | None

Labels: TypeAlias = tuple[Any, ...]
#: A column may declare an order for its labels. It is empty where batches disagree on it.
Order: TypeAlias = Labels | None

DType: TypeAlias = np.dtype[Any]
Array: TypeAlias = np.ndarray[Any, DType]
Floats: TypeAlias = np.ndarray[Any, np.dtype[np.float64]]
Integers: TypeAlias = np.ndarray[Any, np.dtype[np.int64]]
# Cells are int64, or float64 when weighted.
CellArray: TypeAlias = np.ndarray[Any, np.dtype[np.int64 | np.float64]]
# Cells are always stored in the order of the matrix: tn, fp, fn, tp.
FourCells: TypeAlias = tuple[float, float, float, float]
FourArrays: TypeAlias = tuple[Array, Array, Array, Array] | Array


class RowOptions(TypedDict, total=False):
    """Every verb takes these options, which have no bearing on the type of its result."""

    sample_weight: Rows | None
    frequency: Rows | None
    ignore_label: Hashable
    missing: Missing
    missing_key: MissingKey
    data: object


class CountOptions(RowOptions, total=False):
    pos_label: Hashable
    threshold: float | Rows | None


class ConfusionOptions(RowOptions, total=False):
    labels: Iterable[Hashable] | None
    class_axis: int | None
    top_k: int | None
    other: Hashable


class SweepOptions(RowOptions, total=False):
    pos_label: Hashable
    thresholds: int | Literal["auto"] | Rows | None
    labels: Iterable[Hashable] | None
    logits: bool | None


class CalibrationOptions(RowOptions, total=False):
    pos_label: Hashable
    class_axis: int | None
    labels: Iterable[Hashable] | None
    logits: bool
    bins: int | Literal["logit"] | Rows
