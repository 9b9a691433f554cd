"""`count`, `confusion`, `sweep` and `calibration` for Dask collections.

Each counts every partition where it lies and adds the results in a tree, so no rows are gathered.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Protocol, TypeAlias, Unpack, overload

try:
    from fourfold.dask._cutting import Lazy
except ModuleNotFoundError as error:
    error.add_note("fourfold.dask needs the `dask` extra: pip install 'dask[array]'")
    raise

import fourfold as ff
from fourfold._base.types import (
    Array,
    Axis,
    CalibrationOptions,
    ConfusionOptions,
    CountOptions,
    SweepOptions,
)
from fourfold.dask._call import deferred

__all__ = ["calibration", "confusion", "count", "sweep"]


class _Collection(Protocol):
    def __dask_graph__(self) -> object: ...


_Input: TypeAlias = _Collection | Array | Sequence[str]
_Keys: TypeAlias = _Input | Mapping[str, _Input]


@overload
def count(
    y_true: _Input,
    y_pred: _Input,
    *,
    axis: None = None,
    by: None = None,
    **options: Unpack[CountOptions],
) -> Lazy[ff.Counts]: ...
@overload
def count(
    y_true: _Input,
    y_pred: _Input,
    *,
    axis: Axis,
    by: _Keys | None = None,
    **options: Unpack[CountOptions],
) -> Lazy[ff.CountsTable]: ...
@overload
def count(
    y_true: _Input, y_pred: _Input, *, axis: None = None, by: _Keys, **options: Unpack[CountOptions]
) -> Lazy[ff.CountsTable]: ...
def count(y_true: _Input, y_pred: _Input, **options: object) -> Lazy[object]:
    """`fourfold.count`, with its arguments, as a `Delayed`.

    Each input is a Dask array, series or data frame, or a NumPy array. `by` may also be a mapping
    from names to such inputs. With a Dask data frame as `data`, they are the names of columns.

    >>> import dask.array as da
    >>> import fourfold.dask
    >>> rows = da.arange(1000, chunks=300)
    >>> fourfold.dask.count(rows % 2 == 0, rows % 5 == 0).compute()
    Counts(tp=100, fp=100, fn=400, tn=400)
    """
    return deferred(ff.count, y_true, y_pred, **options)


@overload
def confusion(
    y_true: _Input, y_pred: _Input, *, by: None = None, **options: Unpack[ConfusionOptions]
) -> Lazy[ff.Confusion]: ...
@overload
def confusion(
    y_true: _Input, y_pred: _Input, *, by: _Keys, **options: Unpack[ConfusionOptions]
) -> Lazy[ff.ConfusionTable]: ...
def confusion(y_true: _Input, y_pred: _Input, **options: object) -> Lazy[object]:
    """`fourfold.confusion`, with its arguments, as a `Delayed`. The inputs are as for `count`.

    >>> import dask.array as da
    >>> import fourfold.dask
    >>> rows = da.arange(600, chunks=250)
    >>> fourfold.dask.confusion(rows % 3, rows % 2, by=rows < 300).compute().total
    array([300, 300])
    """
    return deferred(ff.confusion, y_true, y_pred, **options)


@overload
def sweep(
    y_true: _Input,
    y_score: _Input,
    *,
    axis: None = None,
    class_axis: None = None,
    by: None = None,
    **options: Unpack[SweepOptions],
) -> Lazy[ff.Sweep]: ...
@overload
def sweep(
    y_true: _Input,
    y_score: _Input,
    *,
    axis: Axis,
    class_axis: None = None,
    by: _Keys | None = None,
    **options: Unpack[SweepOptions],
) -> Lazy[ff.SweepTable]: ...
@overload
def sweep(
    y_true: _Input,
    y_score: _Input,
    *,
    axis: None = None,
    class_axis: int,
    by: _Keys | None = None,
    **options: Unpack[SweepOptions],
) -> Lazy[ff.SweepTable]: ...
@overload
def sweep(
    y_true: _Input,
    y_score: _Input,
    *,
    axis: None = None,
    class_axis: None = None,
    by: _Keys,
    **options: Unpack[SweepOptions],
) -> Lazy[ff.SweepTable]: ...
def sweep(y_true: _Input, y_score: _Input, **options: object) -> Lazy[object]:
    """`fourfold.sweep`, with its arguments, as a `Delayed`. The inputs are as for `count`.

    Without `thresholds`, the distinct scores must fit one worker.

    >>> import dask.array as da
    >>> import fourfold.dask
    >>> rows = da.arange(1000, chunks=300)
    >>> fourfold.dask.sweep(rows >= 600, rows / 1000, thresholds="auto").compute().at(0.5)
    Counts(tp=400, fp=100, fn=0, tn=500)
    """
    return deferred(ff.sweep, y_true, y_score, **options)


@overload
def calibration(
    y_true: _Input, y_prob: _Input, *, by: None = None, **options: Unpack[CalibrationOptions]
) -> Lazy[ff.Calibration]: ...
@overload
def calibration(
    y_true: _Input, y_prob: _Input, *, by: _Keys, **options: Unpack[CalibrationOptions]
) -> Lazy[ff.CalibrationTable]: ...
def calibration(y_true: _Input, y_prob: _Input, **options: object) -> Lazy[object]:
    """`fourfold.calibration`, with its arguments, as a `Delayed`. The inputs are as for `count`.

    >>> import dask.array as da
    >>> import fourfold.dask
    >>> rows = da.arange(1000, chunks=300)
    >>> fourfold.dask.calibration(rows % 2, da.full(1000, 0.5)).compute().brier
    0.25
    """
    return deferred(ff.calibration, y_true, y_prob, **options)
