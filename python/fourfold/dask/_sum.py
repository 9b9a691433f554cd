"""Count each part of Dask collections, and add the results up to what one call would give."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any
from uuid import uuid4

import numpy as np

from fourfold._base import labels as _labels
from fourfold._counted.options import Verb
from fourfold._inputs import faults as _faults
from fourfold._inputs.pairing import ONE_HOT
from fourfold._inputs.request import Request
from fourfold._inputs.spec import Spec
from fourfold._inputs.thresholds import by_position
from fourfold._results.result import view
from fourfold.dask._parts import Lazy, Place, classes_last, is_narrow_matrix, lazy, split

_ADDED_AT_ONCE = 8


def summed(verb: Verb, *, sample_weight: Any, frequency: Any, by: Any, **options: Any) -> Lazy[Any]:
    """`options` are the rest of the verb's arguments."""
    sides = {name: options.pop(name) for name in list(options) if name.startswith("y_")}
    _, scores = sides
    if options.get("axis") is not None and "threshold" in options:
        options["threshold"] = by_position(options["threshold"], *reversed(sides.values()))
    spec = Spec(verb, **options)
    if has_classes := spec.class_axis is not None:
        sides[scores] = classes_last(scores, sides[scores], spec.class_axis)
        spec = spec.replaced(class_axis=-1)
    others = {"sample_weight": sample_weight, "frequency": frequency, "by": by}
    inputs = sides | {name: value for name, value in others.items() if value is not None}
    key_inputs = None
    if isinstance(by, Mapping):
        key_inputs = {key: f"by[{key!r}]" for key in inputs.pop("by")}
        inputs |= {name: by[key] for key, name in key_inputs.items()}
    job = _Job(spec, tuple(inputs), key_inputs)
    # Pairing no rows refuses arguments that do not go together now, before any work is done.
    columns = np.size(spec.threshold)  # type: ignore[arg-type]
    nothing = dict.fromkeys(inputs, np.zeros((0, columns)))
    if has_classes:
        nothing[scores] = np.zeros((0, len(spec.labels or ())))
    if spec.labels or not has_classes:
        job.request(nothing)
    # One-hot rows show only when they are whole.
    may_be_one_hot = verb == "confusion" and is_narrow_matrix(inputs["y_true"])
    parts, sources = split(
        inputs, whole_rows=spec.axis == 0 or may_be_one_hot, has_classes=has_classes
    )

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
    place: Place  # where it was met
    # For the parts that have rows.
    are_one_hot: frozenset[bool]


@dataclass(frozen=True, eq=False)
class _Job:
    spec: Spec
    names: tuple[str, ...]
    # Where `by` is a mapping, the input that holds each key.
    key_inputs: dict[Hashable, str] | None

    def request(self, inputs: dict[str, Any]) -> Request:
        by = inputs.get("by")
        if self.key_inputs is not None:
            by = {key: inputs[name] for key, name in self.key_inputs.items()}
        truth, prediction, *_ = inputs.values()
        amounts = inputs.get("sample_weight"), inputs.get("frequency")
        return Request(self.spec, truth, prediction, *amounts, by)

    def count(self, place: Place, *blocks: Any) -> _Subtotal:
        inputs = dict(zip(self.names, blocks, strict=True))
        for name, block in inputs.items():
            if len(block) != len(blocks[0]):
                raise ValueError(
                    f"{place} has {len(blocks[0])} rows in y_true and {len(block)} in {name}; "
                    "rows pair by position, so filter the frame before taking its columns"
                )
        try:
            request = self.request(inputs)
            counted = request.count(is_part=True)
        except (TypeError, ValueError) as error:
            if (fault := getattr(error, "fault", None)) is None:
                raise
            dimensions = inputs[fault.argument].ndim if fault.argument in inputs else 1
            dimensions -= self.spec.class_axis is not None and fault.argument == self.names[1]
            raise _in_the_whole(fault, place, dimensions).error() from None
        are_one_hot = frozenset([request.is_one_hot] if request.shape[0] else [])
        return _Subtotal(view(counted), counted.negative, place, are_one_hot)

    def add(self, *subtotals: _Subtotal) -> _Subtotal:
        return reduce(self._plus, subtotals)

    def finish(self, total: _Subtotal) -> Any:
        if total.are_one_hot == {True}:
            raise ValueError(ONE_HOT.format(*self.names))
        return total.result

    def _plus(self, first: _Subtotal, second: _Subtotal) -> _Subtotal:
        met, other = second if first.negative is None else first, second.negative
        if other is not None and not _labels.same([met.negative], [other]):
            advice = _faults.diagnose("binary", "", 0, other, met.negative, self.spec).advice
            raise ValueError(f"{second.place} has {_labels.shown(other)}{advice}")
        are_one_hot = first.are_one_hot | second.are_one_hot
        return _Subtotal(first.result + second.result, met.negative, met.place, are_one_hot)


def _in_the_whole(fault: _faults.Fault, place: Place, dimensions: int) -> _faults.Fault:
    """A fault in a part of an input with this many dimensions, told of the whole input."""
    if place.origin is None:
        return fault._replace(advice=f" of {place}{fault.advice}")
    # A part that is one column wide names its rows with one number.
    index = fault.row if isinstance(fault.row, tuple) else (fault.row, 0)[:dimensions]
    row = tuple(start + offset for start, offset in zip(place.origin, index, strict=False))
    return fault._replace(row=row[0] if len(row) == 1 else row)
