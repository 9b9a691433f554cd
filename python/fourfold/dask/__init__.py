"""The four verbs for Dask collections.

Each counts every partition where it lies and adds the results in a tree, so no rows are gathered.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from typing import Any, Literal, Protocol, TypeAlias, Unpack, overload

try:
    from fourfold.dask._parts import Lazy
except ModuleNotFoundError as error:
    error.add_note("fourfold.dask needs the `dask` extra: pip install 'dask[array]'")
    raise

import fourfold as ff
from fourfold._base.types import (
    Array,
    CalibrationOptions,
    ConfusionOptions,
    CountOptions,
    Missing,
    MissingKey,
    Rows,
    SweepOptions,
)
from fourfold.dask._sum import summed

__all__ = ["calibration", "confusion", "count", "sweep"]


class _Collection(Protocol):
    def __dask_graph__(self) -> Any: ...


_Input: TypeAlias = _Collection | Array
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
    axis: Literal[0],
    by: None = None,
    **options: Unpack[CountOptions],
) -> Lazy[ff.CountsTable]: ...
@overload
def count(
    y_true: _Input, y_pred: _Input, *, axis: None = None, by: _Keys, **options: Unpack[CountOptions]
) -> Lazy[ff.CountsTable]: ...
def count(
    y_true: _Input,
    y_pred: _Input,
    *,
    pos_label: Hashable = None,
    threshold: float | Rows | None = None,
    sample_weight: Rows | None = None,
    frequency: Rows | None = None,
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
    return summed("count", **locals())


@overload
def confusion(
    y_true: _Input, y_pred: _Input, *, by: None = None, **options: Unpack[ConfusionOptions]
) -> Lazy[ff.Confusion]: ...
@overload
def confusion(
    y_true: _Input, y_pred: _Input, *, by: _Keys, **options: Unpack[ConfusionOptions]
) -> Lazy[ff.ConfusionTable]: ...
def confusion(
    y_true: _Input,
    y_pred: _Input,
    *,
    labels: Iterable[Hashable] | None = None,
    class_axis: int | None = None,
    top_k: int | None = None,
    sample_weight: Rows | None = None,
    frequency: Rows | None = None,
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
    return summed("confusion", **locals())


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
    axis: Literal[0],
    class_axis: None = None,
    by: None = None,
    **options: Unpack[SweepOptions],
) -> Lazy[ff.SweepTable]: ...
@overload
def sweep(
    y_true: _Input,
    y_score: _Input,
    *,
    axis: None = None,
    class_axis: int,
    by: None = None,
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
def sweep(
    y_true: _Input,
    y_score: _Input,
    *,
    pos_label: Hashable = None,
    thresholds: int | Rows | None = None,
    class_axis: int | None = None,
    labels: Iterable[Hashable] | None = None,
    logits: bool | None = None,
    sample_weight: Rows | None = None,
    frequency: Rows | None = None,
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
    return summed("sweep", **locals())


@overload
def calibration(
    y_true: _Input, y_prob: _Input, *, by: None = None, **options: Unpack[CalibrationOptions]
) -> Lazy[ff.Calibration]: ...
@overload
def calibration(
    y_true: _Input, y_prob: _Input, *, by: _Keys, **options: Unpack[CalibrationOptions]
) -> Lazy[ff.CalibrationTable]: ...
def calibration(
    y_true: _Input,
    y_prob: _Input,
    *,
    pos_label: Hashable = None,
    class_axis: int | None = None,
    labels: Iterable[Hashable] | None = None,
    logits: bool = False,
    bins: int | Rows = 15,
    sample_weight: Rows | None = None,
    frequency: Rows | None = None,
    ignore_label: Hashable = None,
    missing: Missing = "raise",
    by: _Keys | None = None,
    missing_key: MissingKey = None,
) -> Lazy[Any]:
    """`fourfold.calibration`, with its arguments, as a `Delayed`. The inputs are as for `count`.

    >>> import dask.array as da
    >>> import fourfold.dask
    >>> rows = da.arange(1000, chunks=300)
    >>> fourfold.dask.calibration(rows % 2, da.full(1000, 0.5)).compute().brier
    0.25
    """
    return summed("calibration", **locals())
