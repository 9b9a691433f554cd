"""Count each part of Dask collections, and add the results up to what one call would give."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any, TypeAlias
from uuid import uuid4

import numpy as np

from fourfold import Confusion, CountsTable
from fourfold._base import labels as _labels
from fourfold._inputs import faults as _faults
from fourfold._inputs import spec as _rules
from fourfold._inputs.containers import labels_column
from fourfold._results.counts_table import spread
from fourfold.dask._parts import Lazy, Place, lazy, split

# Gives a result, and the negative label that it met.
Function: TypeAlias = Callable[..., tuple[Any, Hashable]]

_ADDED_AT_ONCE = 8


def summed(function: Function, inputs: dict[str, Any], **options: Any) -> Lazy[Any]:
    inputs = {
        name: value for name, value in inputs.items() if value is not None or name.startswith("y_")
    }
    # Counting no rows refuses a bad option now, before any work is done.
    function(**dict.fromkeys(inputs, np.zeros((0, 1))), **options)
    parts, sources = split(inputs, whole_rows=options.get("axis") is not None)
    job = _Job(function, tuple(inputs), options)

    token = uuid4().hex
    layer: dict[Any, Any] = {
        (f"fourfold-count-{token}", number): (partial(job.count, part.place), *part.blocks)
        for number, part in enumerate(parts)
    }
    keys = list(layer)
    while len(keys) > 1:
        sums = {
            (f"fourfold-add-{token}", len(keys), at): (job.add, *keys[at : at + _ADDED_AT_ONCE])
            for at in range(0, len(keys), _ADDED_AT_ONCE)
        }
        layer |= sums
        keys = list(sums)
    layer[f"fourfold-{token}"] = (job.finish, *keys)
    return lazy(layer, f"fourfold-{token}", sources)


@dataclass(frozen=True)
class _Subtotal:
    """A result, and what its rows knew that adding results would forget."""

    result: Any
    negative: Hashable
    negative_place: Place
    # For each input that is an ordered categorical, the orders that its parts declare.
    orders: frozenset[tuple[str, tuple[Hashable, ...]]]


@dataclass(frozen=True, eq=False)
class _Job:
    function: Function
    names: tuple[str, ...]
    options: dict[str, Any]

    def count(self, place: Place, *blocks: Any) -> _Subtotal:
        inputs = dict(zip(self.names, blocks, strict=True))
        for name, block in inputs.items():
            if len(block) != len(blocks[0]):
                raise ValueError(
                    f"{place} has {len(blocks[0])} rows in y_true and {len(block)} in {name}; "
                    "rows pair by position, so filter the frame before taking its columns"
                )
        try:
            result, negative = self.function(**inputs, **self.options)
        except (TypeError, ValueError) as error:
            if (fault := getattr(error, "fault", None)) is None:
                raise
            raise _in_the_whole(fault, place, inputs[fault.argument].ndim).error() from None
        orders = frozenset(
            (name, tuple(order))
            for name in self._naming_the_labels(result)
            if (order := labels_column(inputs[name], name).order)
        )
        return _Subtotal(result, negative, place, orders)

    def add(self, *subtotals: _Subtotal) -> _Subtotal:
        return reduce(self._plus, subtotals)

    def finish(self, total: _Subtotal) -> Any:
        for name in self._naming_the_labels(total.result):
            orders = [order for source, order in total.orders if source == name]
            if orders:
                return _reordered(total.result, orders[0] if len(orders) == 1 else ())
        return total.result

    def _naming_the_labels(self, result: object) -> tuple[str, ...]:
        """The inputs whose declared order the result's labels follow, the first that has one."""
        if isinstance(result, Confusion) and self.options["labels"] is None:
            return "y_true", "y_pred"
        return ("by",) if "by" in self.names else ()

    def _plus(self, first: _Subtotal, second: _Subtotal) -> _Subtotal:
        met = second if first.negative is None else first
        if second.negative is not None and not _labels.same([met.negative], [second.negative]):
            rules = _rules.checked(pos_label=self.options["pos_label"])
            advice = _faults.diagnose("binary", "", 0, second.negative, met.negative, rules).advice
            raise ValueError(
                f"{second.negative_place} has {_labels.shown(second.negative)}{advice}"
            )
        result = first.result + second.result
        return _Subtotal(result, met.negative, met.negative_place, first.orders | second.orders)


def _in_the_whole(fault: _faults.Fault, place: Place, dimensions: int) -> _faults.Fault:
    """A fault in a part of an input with this many dimensions, told of the whole input."""
    if place.origin is None:
        return fault._replace(advice=f" of {place}{fault.advice}")
    # A part that is one column wide names its rows with one number.
    index = fault.row if isinstance(fault.row, tuple) else (fault.row, 0)[:dimensions]
    row = tuple(start + offset for start, offset in zip(place.origin, index, strict=False))
    return fault._replace(row=row[0] if len(row) == 1 else row)


def _reordered(result: Confusion | CountsTable, declared: tuple[Hashable, ...]) -> Any:
    labels = _labels.ordered(result.labels, declared)
    places = _labels.places(result.labels, labels)
    if isinstance(result, CountsTable):
        return CountsTable._of("groups", labels, spread(result._cells, places, len(labels)))
    truth, predicted, counts = result._occupied
    return Confusion._from_pairs(labels, places[truth], places[predicted], counts)
