"""`count`, `confusion` and `sweep` for Dask collections.

Each counts every partition where it lies and adds the results in a tree, so no rows are gathered.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from typing import Any, Literal, Protocol, TypeAlias, TypedDict, Unpack, overload

try:
    from fourfold.dask._parts import Lazy
except ModuleNotFoundError as error:
    error.add_note("fourfold.dask needs the `dask` extra: pip install 'dask[array]'")
    raise

from fourfold import Confusion, ConfusionTable, Counts, CountsTable, Sweep, SweepTable
from fourfold._base.types import Array, Missing, MissingKey, Rows
from fourfold._inputs.spec import checked
from fourfold.dask._sum import summed

__all__ = ["confusion", "count", "sweep"]


class _Collection(Protocol):
    def __dask_graph__(self) -> Any: ...


_Input: TypeAlias = _Collection | Array
_Keys: TypeAlias = _Input | Mapping[str, _Input]


# The options that have no bearing on the type of the result.
class _Options(TypedDict, total=False):
    sample_weight: _Input | None
    frequency: _Input | None
    ignore_label: Hashable
    missing: Missing
    missing_key: MissingKey


class _CountOptions(_Options, total=False):
    pos_label: Hashable
    threshold: float | None


class _ConfusionOptions(_Options, total=False):
    labels: Iterable[Hashable] | None


class _SweepOptions(_Options, total=False):
    pos_label: Hashable
    thresholds: int | Rows | None


@overload
def count(
    y_true: _Input,
    y_pred: _Input,
    *,
    axis: None = None,
    by: None = None,
    **options: Unpack[_CountOptions],
) -> Lazy[Counts]: ...
@overload
def count(
    y_true: _Input,
    y_pred: _Input,
    *,
    axis: Literal[0],
    by: None = None,
    **options: Unpack[_CountOptions],
) -> Lazy[CountsTable]: ...
@overload
def count(
    y_true: _Input,
    y_pred: _Input,
    *,
    axis: None = None,
    by: _Keys,
    **options: Unpack[_CountOptions],
) -> Lazy[CountsTable]: ...
def count(
    y_true: _Input,
    y_pred: _Input,
    *,
    pos_label: Hashable = None,
    threshold: float | None = None,
    sample_weight: _Input | None = None,
    frequency: _Input | None = None,
    ignore_label: Hashable = None,
    missing: Missing = "raise",
    axis: Literal[0] | None = None,
    by: _Keys | None = None,
    missing_key: MissingKey = None,
) -> Lazy[Any]:
    """`fourfold.count`, with its arguments, as a `Delayed`.

    Each input is a Dask array, series or data frame, or a NumPy array. `by` may also be a mapping
    from names to such inputs.

    >>> import dask.array as da
    >>> import fourfold.dask
    >>> rows = da.arange(1000, chunks=300)
    >>> fourfold.dask.count(rows % 2 == 0, rows % 5 == 0).compute()
    Counts(tp=100, fp=100, fn=400, tn=400)
    """
    spec = checked(
        "count",
        pos_label=pos_label,
        threshold=threshold,
        ignore_label=ignore_label,
        missing=missing,
        missing_key=missing_key,
        axis=axis,
    )
    return summed(spec, {"y_true": y_true, "y_pred": y_pred}, sample_weight, frequency, by)


@overload
def confusion(
    y_true: _Input, y_pred: _Input, *, by: None = None, **options: Unpack[_ConfusionOptions]
) -> Lazy[Confusion]: ...
@overload
def confusion(
    y_true: _Input, y_pred: _Input, *, by: _Keys, **options: Unpack[_ConfusionOptions]
) -> Lazy[ConfusionTable]: ...
def confusion(
    y_true: _Input,
    y_pred: _Input,
    *,
    labels: Iterable[Hashable] | None = None,
    sample_weight: _Input | None = None,
    frequency: _Input | None = None,
    ignore_label: Hashable = None,
    missing: Missing = "raise",
    by: _Keys | None = None,
    missing_key: MissingKey = None,
) -> Lazy[Any]:
    """`fourfold.confusion`, with its arguments, as a `Delayed`. The inputs are as for `count`.

    >>> import dask.array as da
    >>> import fourfold.dask
    >>> rows = da.arange(600, chunks=250)
    >>> fourfold.dask.confusion(rows % 3, rows % 2, by=rows < 300).compute().total
    array([300, 300])
    """
    spec = checked(
        "confusion",
        labels=labels,
        ignore_label=ignore_label,
        missing=missing,
        missing_key=missing_key,
    )
    return summed(spec, {"y_true": y_true, "y_pred": y_pred}, sample_weight, frequency, by)


@overload
def sweep(
    y_true: _Input,
    y_score: _Input,
    *,
    axis: None = None,
    by: None = None,
    **options: Unpack[_SweepOptions],
) -> Lazy[Sweep]: ...
@overload
def sweep(
    y_true: _Input,
    y_score: _Input,
    *,
    axis: Literal[0],
    by: None = None,
    **options: Unpack[_SweepOptions],
) -> Lazy[SweepTable]: ...
@overload
def sweep(
    y_true: _Input,
    y_score: _Input,
    *,
    axis: None = None,
    by: _Keys,
    **options: Unpack[_SweepOptions],
) -> Lazy[SweepTable]: ...
def sweep(
    y_true: _Input,
    y_score: _Input,
    *,
    pos_label: Hashable = None,
    thresholds: int | Rows | None = None,
    sample_weight: _Input | None = None,
    frequency: _Input | None = None,
    ignore_label: Hashable = None,
    missing: Missing = "raise",
    axis: Literal[0] | None = None,
    by: _Keys | None = None,
    missing_key: MissingKey = None,
) -> Lazy[Any]:
    """`fourfold.sweep`, with its arguments, as a `Delayed`. The inputs are as for `count`.

    Without a grid, the distinct scores must fit one worker.

    >>> import dask.array as da
    >>> import fourfold.dask
    >>> rows = da.arange(1000, chunks=300)
    >>> fourfold.dask.sweep(rows >= 600, rows / 1000, thresholds=101).compute().at(0.5)
    Counts(tp=400, fp=100, fn=0, tn=500)
    """
    spec = checked(
        "sweep",
        pos_label=pos_label,
        thresholds=thresholds,
        ignore_label=ignore_label,
        missing=missing,
        missing_key=missing_key,
        axis=axis,
    )
    return summed(spec, {"y_true": y_true, "y_score": y_score}, sample_weight, frequency, by)
