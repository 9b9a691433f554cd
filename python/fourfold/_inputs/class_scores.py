"""An input with a score for each class, read where it lies."""

from __future__ import annotations

import math
from collections.abc import Hashable
from numbers import Number
from typing import Any

import numpy as np

from fourfold._base import labels as _labels
from fourfold._inputs import dense as _dense
from fourfold._inputs import spellings as _spellings
from fourfold._inputs.column import Column
from fourfold._inputs.containers import check_exact, matrix_column, numbers_column
from fourfold._inputs.pairing import is_default, long_axes
from fourfold._inputs.spec import Spec


class ClassScores(Column):
    """Its shape is the truth's: the scores' own without the classes, but for axes of length 1."""

    def __init__(self, scores: Column, axis: int, shape: tuple[int, ...]) -> None:
        super().__init__(scores.data, shape, scores.own_type)
        self._scores, self._axis = scores, axis
        if scores.keys:
            self.keys = self._along_rows(scores.keys)
            # xarray's default names only number the axes, and the truth has one axis fewer.
            if scores.dims and scores.dims != tuple(f"dim_{at}" for at in range(len(scores.dims))):
                self.dims, self.coordinates = self._along_rows(scores.dims), scores.coordinates

    def _along_rows(self, entries: tuple[object, ...]) -> tuple[Any, ...]:
        """From an entry for each axis of the scores, one for each axis of the truth."""
        lengths = self._scores.shape
        kept = (entries[at] for at, n in enumerate(lengths) if n != 1 and at != self._axis)
        return tuple(None if length == 1 else next(kept) for length in self.shape)

    def prefers_columns(self) -> bool:
        strides = _without(getattr(self.data, "strides", ()), self._axis)
        return len(strides) > 1 and abs(strides[0]) < abs(strides[-1])

    def source(self, by_columns: bool = False) -> Any:
        scores, axis = self._scores, self._axis
        classes, rows = scores.shape[axis], math.prod(self.shape)
        if not isinstance(scores.data, np.ndarray):
            # A frame lies column by column, and a column of lists row by row.
            is_by_class = (scores.parts is not None) == (axis == 1)
            return "matrix", scores.data, (classes, max(rows, 1) if is_by_class else 1)
        # The classes go where their stride puts them among the other axes.
        others = list(_without(tuple(range(scores.data.ndim)), axis))[:: -1 if by_columns else 1]
        strides = np.abs(scores.data.strides)
        outer = max(
            (1 + n for n, at in enumerate(others) if strides[at] > strides[axis]), default=0
        )
        order = [*others[:outer], axis, *others[outer:]]
        source: Any = scores.data.transpose(order)
        if scores.mask is not None:
            source = "masked", source, scores.mask.transpose(order)
        inner = math.prod(scores.shape[at] for at in others[outer:])
        return "matrix", source, (classes, max(inner, 1))


def class_scores(
    spec: Spec, truth: Column, value: object, names: tuple[str, str]
) -> tuple[Spec, ClassScores]:
    """The scores, and the Spec with their classes."""
    scores = matrix_column(value, names[1])
    if scores.shape == truth.shape == (0,) and spec.labels:
        nothing = numbers_column(np.empty((0, len(spec.labels))), names[1])
        return spec, ClassScores(nothing, 1, truth.shape)
    check_exact(scores, names[1])
    axis = _class_axis(spec, truth, scores, names)
    classes, own = scores.shape[axis], scores.names_along(axis)
    # Numbers from 0 say only where a score stands, unless they are just the labels.
    if (
        own
        and is_default(own)
        and (spec.labels is None or None in _spellings.places(own, spec.labels))
    ):
        own = None
    if spec.labels is None:
        # A frame's columns are the classes. Other names may only describe the numbered classes.
        is_frame = scores.names is not None and axis == 1
        if own is not None and (is_frame or isinstance(own[0], Number) == _holds_numbers(truth)):
            return spec.of_classes(own), ClassScores(scores, axis, truth.shape)
        spec = spec.of_classes(classes)
    assert spec.labels is not None
    if len(spec.labels) != classes:
        raise ValueError(
            f"labels names {len(spec.labels):,} classes, and {names[1]} has {classes:,} along "
            f"class_axis={spec.class_axis}; name the class of each score, in their order"
        )
    if own and own != spec.labels:
        # With labels as a mapping, the scores may be named by its keys or by its values.
        for labels in {spec.labels: None, spec.classes or spec.labels: None}:
            if (moved := _in_order(scores, axis, own, labels, names[1])) is not scores:
                return spec, ClassScores(moved, axis, truth.shape)
    return spec, ClassScores(scores, axis, truth.shape)


def _class_axis(spec: Spec, truth: Column, scores: Column, names: tuple[str, str]) -> int:
    """The axis, counted from the first, if it can be that of the classes."""
    assert spec.class_axis is not None
    shape = scores.shape
    axis = spec.class_axis + len(shape) * (spec.class_axis < 0)

    def fits(at: int) -> bool:
        rows = _without(shape, at)
        is_axis = 0 <= at < len(shape)
        return is_axis and (rows == truth.shape or long_axes(rows) == long_axes(truth.shape))

    if fits(axis) and shape[axis] > 1:
        dimension = scores.dims[axis] if scores.dims else None
        if dimension in (None, f"dim_{axis}") or dimension not in truth.dims:
            return axis
        way = f"both have the dimension {dimension!r}, so pass the axis that only the scores have"
    elif fits(axis) and shape[axis]:
        way = (
            "one score a row always has the highest rank, so leave class_axis out, and for "
            "predicted classes pass threshold= to count"
        )
    elif shape == truth.shape and len(shape) > 1:
        way = "pass each row's true class, not a one-hot row; for several labels a row, axis=0"
    elif fitting := [at for at, length in enumerate(shape) if length > 1 and fits(at)]:
        way = f"pass class_axis={fitting[-1]}"
    else:
        way = "give the scores the truth's axes and one more, or leave class_axis out"
    raise ValueError(
        f"class_axis={spec.class_axis} does not fit: {names[0]} has the shape {truth.shape} "
        f"and {names[1]} {shape}; {way}"
    )


def _in_order(
    scores: Column, axis: int, own: tuple[Hashable, ...], labels: tuple[Hashable, ...], name: str
) -> Column:
    """The scores in the order of the labels, as far as their own names spell those."""
    places = _spellings.places(own, labels)
    if not _spellings.disagree(places):
        return scores
    # A frame is read in place, and selecting its columns costs the caller no copy.
    is_frame = hasattr((scores.unconverted or scores).original, "columns")
    # pandas may have made such an index up, so it could mean either order.
    is_made_up = type(scores.keys[axis]).__name__ == "RangeIndex"
    if is_frame or is_made_up or set(places) != set(range(len(labels))):
        raise ValueError(
            f"{name} has the columns {_labels.listed(own)}, and the classes are "
            f"{_labels.listed(labels)}, in another order; select the columns in the order of "
            "labels, or pass to_numpy() to pair them by position"
        )
    order, (values, mask) = np.argsort(np.array(places)), _dense.numbers(scores, name)
    moved = Column(values.take(order, axis), scores.shape, values.dtype)
    moved.mask = None if mask is None else mask.take(order, axis)
    moved.copy_names(scores)
    return moved


def _holds_numbers(truth: Column) -> bool:
    if truth.dtype.kind == "O":
        labels = map(_labels.plain, _dense.of(truth, "y_true").values.flat)
        present = (each for each in labels if each is not None)
        return isinstance(next(present, None), Number)
    return truth.dtype.kind in "biuf"


def _without(entries: tuple[int, ...], axis: int) -> tuple[int, ...]:
    return entries[:axis] + entries[axis + 1 :]
