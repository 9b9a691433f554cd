"""Counts an input a part at a time, and adds the parts up to what one call would give."""

from __future__ import annotations

import math
from collections.abc import Callable, Container, Hashable, Iterable
from contextlib import AbstractContextManager
from functools import partial, reduce
from secrets import token_hex
from typing import NamedTuple

import numpy as np

from fourfold._base import floats as _floats
from fourfold._base import labels as _labels
from fourfold._base.types import Array
from fourfold._inputs import dense as _dense
from fourfold._inputs import faults as _faults
from fourfold._inputs.column import Column
from fourfold._inputs.containers import labels_column
from fourfold._inputs.pairing import ONE_HOT
from fourfold._inputs.request import Request
from fourfold._inputs.spec import Spec, kept_axis
from fourfold._results.result import Result, view

_ADDED_AT_ONCE = 8


class Place(NamedTuple):
    """Where a part lies in the whole input."""

    #: This is the index of its first element. Zeros at the end may be left out.
    origin: tuple[int, ...] = (0,)
    #: Where the lengths of partitions are not known, each numbers its rows from 0.
    partition: int | None = None
    #: This is the shape of the whole input, as far as its axes may be cut.
    shape: tuple[int, ...] = ()

    def __str__(self) -> str:
        if self.partition is not None:
            return f"partition {self.partition}"
        return f"the part from row {self.origin if len(self.origin) > 1 else self.origin[0]}"


class Inputs(NamedTuple):
    """The arguments of a verb that have an entry for each row."""

    y_true: object
    y_pred: object
    sample_weight: object = None
    frequency: object = None
    by: object = None


class Subtotal(NamedTuple):
    """The result of some parts, and what can be judged only once all parts are added."""

    result: Result
    #: This is the label that was met beside `pos_label`, and the place where it was met.
    negative: Hashable
    place: Place
    #: These are the `_one_hot_checksums` of the truth and of the prediction.
    checksums: dict[int, Array]


class Blank(NamedTuple):
    """A part with nothing to count. It is counted only if there is no other."""

    batch: object


class Job:
    """One call of a verb. It pickles, so that workers can count the parts."""

    def __init__(
        self,
        spec: Spec,
        read: Callable[..., AbstractContextManager[Inputs]],
        wide: Container[str] = (),
    ) -> None:
        self.spec = spec
        #: This gives the inputs that a batch holds, and may reword the errors that they cause.
        self.read = read
        #: These arguments have several axes, even in a part that is one column wide.
        self.wide = wide

    def count(self, place: Place, batch: object) -> Subtotal | Blank:
        try:
            with self.read(batch) as inputs:
                subtotal = self._unless_blank(place, inputs)
        except (TypeError, ValueError) as error:
            if (fault := getattr(error, "fault", None)) is None:
                raise
            raise self._in_the_whole(fault, place).error() from None
        return subtotal or Blank(batch)

    def add(self, *subtotals: Subtotal | Blank) -> Subtotal | Blank:
        return reduce(self._plus, subtotals)

    def finish(self, total: Subtotal | Blank) -> Result:
        if isinstance(total, Blank):
            with self.read(total.batch) as inputs:
                total = self._subtotal(Place(shape=(0,)), inputs)
        if not all(each.any() for each in total.checksums.values()):
            raise ValueError(ONE_HOT.format(*self.spec.names))
        return total.result

    def graph(self, parts: Iterable[tuple[Place, object]]) -> tuple[str, dict[Hashable, object]]:
        """Gives the key of the result, and Dask's tasks, which add the parts in a tree."""
        token = token_hex(16)
        tasks: dict[Hashable, object] = {
            (f"fourfold-count-{token}", number): (partial(self.count, place), batch)
            for number, (place, batch) in enumerate(parts)
        }
        keys, add = list(tasks), f"fourfold-add-{token}"
        while len(keys) > 1:
            sums = {
                (add, len(keys), at): (self.add, *keys[at : at + _ADDED_AT_ONCE])
                for at in range(0, len(keys), _ADDED_AT_ONCE)
            }
            tasks.update(sums.items())
            keys = list(sums)
        return f"fourfold-{token}", tasks | {f"fourfold-{token}": (self.finish, *keys)}

    def _unless_blank(self, place: Place, inputs: Inputs) -> Subtotal | None:
        """A column of lists does not show its second axis if it has no rows, or only nulls."""
        if not (rows := len(inputs.y_true)):  # type: ignore[arg-type]
            return None
        spec = self.spec
        try:
            return self._subtotal(place, inputs)
        except ValueError:
            sides = dict(zip(Inputs._fields, map(labels_column, inputs, spec.names), strict=False))
            nulls = [name for name, column in sides.items() if _is_all_missing(column)]
            shape = max((column.shape for column in sides.values()), key=len)
            if spec.class_axis is not None and "y_pred" in nulls:
                nulls, guess = ["y_pred"], (*shape, len(spec.labels or (0, 1)))
            elif spec.class_axis is None and nulls and (spec.axis or len(shape) > 1):
                guess = shape if len(shape) > 1 else (rows, np.asarray(spec.threshold).size)
            else:
                raise
        # This raises the error for a missing value, unless these rows may have one.
        subtotal = self._subtotal(
            place, inputs._replace(**dict.fromkeys(nulls, np.full(guess, np.nan)))
        )
        return subtotal if guess == shape else None

    def _subtotal(self, place: Place, inputs: Inputs) -> Subtotal:
        request = Request(self.spec, *inputs)
        counted, checksums = request.count(is_part=True), {}
        keeps_rows = self.spec.axis and kept_axis(self.spec.axis) == 0
        if keeps_rows and place.shape[:1] != request.shape[:1]:
            raise ValueError(
                f"axis={self.spec.axis} gives a table with a row for each index of the first axis, "
                "along which these inputs come in parts; pass a key for each row as by= instead"
            )
        may_be_one_hot = self.spec.verb == "confusion" and not self.spec.takes_scores
        if may_be_one_hot and (own := _one_hot_checksums(request.truth, place)):
            theirs = _one_hot_checksums(request.prediction, place)
            checksums = {axis: np.append(own[axis], theirs[axis]) for axis in own.keys() & theirs}
        return Subtotal(view(counted), counted.negative, place, checksums)

    def _plus(self, first: Subtotal | Blank, second: Subtotal | Blank) -> Subtotal | Blank:
        if isinstance(first, Blank) or isinstance(second, Blank):
            return second if isinstance(first, Blank) else first
        check_same_negative(first.negative, second.negative, second.place, self.spec)
        met = second if first.negative is None else first
        axes = first.checksums.keys() & second.checksums
        checksums = {axis: first.checksums[axis] + second.checksums[axis] for axis in axes}
        return Subtotal(first.result + second.result, met.negative, met.place, checksums)

    def _in_the_whole(self, fault: _faults.Fault, place: Place) -> _faults.Fault:
        """Numbers the row of a part's fault as the whole input does."""
        index = fault.row
        if not isinstance(index, tuple):
            index = (index, 0) if fault.argument in self.wide else (index,)
        row = tuple(start + at for start, at in zip(_origin(place, len(index)), index, strict=True))
        within = "" if place.partition is None else f" of {place}"
        return fault._replace(row=row if len(row) > 1 else row[0], advice=within + fault.advice)


def check_same_negative(first: Hashable, second: Hashable, where: object, spec: Spec) -> None:
    """Inputs that are read apart may each have another label beside `pos_label`."""
    if first is not None and second is not None and not _labels.same([first], [second]):
        advice = _faults.diagnose("binary", "", 0, second, first, spec).advice
        raise ValueError(f"{where} has {_labels.shown(second)}{advice}")


def _is_all_missing(column: Column) -> bool:
    """Tells whether a column has one axis and no value."""
    try:
        values, mask = _dense.numbers(column, "")
    except TypeError:
        return False
    is_missing = (values != values) | (False if mask is None else mask)
    return values.ndim == 1 and bool(is_missing.all())


def _origin(place: Place, axes: int) -> tuple[int, ...]:
    return (*place.origin, *[0] * axes)[:axes]


def _one_hot_checksums(column: Column, place: Place) -> dict[int, Array]:
    """Gives a number for each axis along which the whole input may still be one-hot.

    Each line along an axis gets a random 64-bit mark. A part adds the mark for each 1 that it has
    on the line, and the part where the line starts subtracts it. So the parts' numbers add up to 0
    if every line has a single 1, and no part needs another's piece of a line.
    """
    if len(column.shape) < 2 or 0 in column.shape or column.dtype.kind not in "biufO":
        return {}
    try:
        values = _dense.numbers(column, "").values
    except TypeError:
        return {}
    values = _floats.converted(values, _floats.holder(values.dtype))
    is_set, shape = values != 0, values.shape
    whole = place.shape + shape[len(place.shape) :]
    ones, origin = int(np.count_nonzero(is_set)), _origin(place, len(shape))
    axes = [at for at in range(1, len(shape)) if whole[at] > 1 and ones * shape[at] <= values.size]
    if not axes:
        return {}
    index = np.unravel_index(np.flatnonzero(is_set), shape)
    if np.any(values[index] != 1):
        return {}
    marks = [
        np.random.PCG64([axis, place.partition or 0]).advance(origin[axis]).random_raw(length)
        for axis, length in enumerate(shape)
    ]
    checksums = {}
    for axis in axes:
        others = [at for at in range(len(shape)) if at != axis]
        added = int(np.prod([marks[at][index[at]] for at in others], axis=0).sum())
        subtracted = 0 if origin[axis] else math.prod(int(marks[at].sum()) for at in others)
        checksums[axis] = np.array([(added - subtracted) % 2**64], np.uint64)
    return checksums
