"""`count`, `confusion` and `sweep` for Dask collections.

Each counts every partition where it lies and adds the results in a tree, so no rows are gathered.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import Any, Literal, Protocol, TypeAlias, overload

try:
    from fourfold.dask._parts import Lazy
except ModuleNotFoundError as error:
    error.add_note("fourfold.dask needs the `dask` extra: pip install 'dask[array]'")
    raise

from fourfold import Confusion, Counts, CountsTable, Sweep
from fourfold._api import counting as _sweeping
from fourfold._api import verbs as _counting
from fourfold._base.types import Array, Missing, Rows
from fourfold._inputs import spec as _rules
from fourfold._inputs import thresholds as _thresholds
from fourfold.dask._sum import summed

__all__ = ["confusion", "count", "sweep"]


class _Collection(Protocol):
    def __dask_graph__(self) -> Any: ...


_Input: TypeAlias = _Collection | Array


@overload
def count(
    y_true: _Input,
    y_pred: _Input,
    *,
    pos_label: Hashable = None,
    threshold: float | None = None,
    sample_weight: _Input | None = None,
    ignore_label: Hashable = None,
    missing: Missing = "raise",
    axis: None = None,
    by: None = None,
) -> Lazy[Counts]: ...
@overload
def count(
    y_true: _Input,
    y_pred: _Input,
    *,
    pos_label: Hashable = None,
    threshold: float | None = None,
    sample_weight: _Input | None = None,
    ignore_label: Hashable = None,
    missing: Missing = "raise",
    axis: Literal[0],
    by: None = None,
) -> Lazy[CountsTable]: ...
@overload
def count(
    y_true: _Input,
    y_pred: _Input,
    *,
    pos_label: Hashable = None,
    threshold: float | None = None,
    sample_weight: _Input | None = None,
    ignore_label: Hashable = None,
    missing: Missing = "raise",
    axis: None = None,
    by: _Input,
) -> Lazy[CountsTable]: ...
def count(
    y_true: _Input,
    y_pred: _Input,
    *,
    pos_label: Hashable = None,
    threshold: float | None = None,
    sample_weight: _Input | None = None,
    ignore_label: Hashable = None,
    missing: Missing = "raise",
    axis: Literal[0] | None = None,
    by: _Input | None = None,
) -> Lazy[Any]:
    """`fourfold.count`, as a `Delayed`.

    >>> import dask.array as da
    >>> import fourfold.dask
    >>> rows = da.arange(1000, chunks=300)
    >>> fourfold.dask.count(rows % 2 == 0, rows % 5 == 0).compute()
    Counts(tp=100, fp=100, fn=400, tn=400)
    """
    return summed(
        _counting.count_and_negative,
        {"y_true": y_true, "y_pred": y_pred, "sample_weight": sample_weight, "by": by},
        pos_label=pos_label,
        threshold=threshold,
        ignore_label=ignore_label,
        missing=missing,
        axis=axis,
    )


def confusion(
    y_true: _Input,
    y_pred: _Input,
    *,
    labels: Iterable[Hashable] | None = None,
    sample_weight: _Input | None = None,
    ignore_label: Hashable = None,
    missing: Missing = "raise",
) -> Lazy[Confusion]:
    """`fourfold.confusion`, as a `Delayed`."""
    return summed(
        _confusion_and_no_negative,
        {"y_true": y_true, "y_pred": y_pred, "sample_weight": sample_weight},
        # An iterator would be used up by the first partition.
        labels=_rules.checked(labels=labels).allowed,
        ignore_label=ignore_label,
        missing=missing,
    )


def sweep(
    y_true: _Input,
    y_score: _Input,
    *,
    pos_label: Hashable = None,
    thresholds: int | Rows | None = None,
    sample_weight: _Input | None = None,
    ignore_label: Hashable = None,
    missing: Missing = "raise",
) -> Lazy[Sweep]:
    """`fourfold.sweep`, as a `Delayed`. Without a grid, the distinct scores must fit one worker."""
    return summed(
        _sweeping.sweep_and_negative,
        {"y_true": y_true, "y_score": y_score, "sample_weight": sample_weight},
        pos_label=pos_label,
        thresholds=None if thresholds is None else _thresholds.grid(thresholds),
        ignore_label=ignore_label,
        missing=missing,
    )


def _confusion_and_no_negative(**arguments: Any) -> tuple[Confusion, None]:
    return _counting.confusion(**arguments), None
