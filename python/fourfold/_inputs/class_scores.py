"""An input with a score for each class, read where it lies."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from fourfold._base import labels as _labels
from fourfold._inputs.column import Column
from fourfold._inputs.containers import lists_column, numbers_column
from fourfold._inputs.pairing import squeezed
from fourfold._inputs.spec import Spec


class ClassScores(Column):
    """Its shape is that of the rows: the scores' own, without the axis of the classes."""

    def __init__(self, scores: Column, axis: int) -> None:
        super().__init__(scores.data, _without(scores.shape, axis), scores.own_type)
        self.index, self.unconverted = scores.index, scores.unconverted or scores
        self._scores, self._axis = scores, axis

    def prefers_columns(self) -> bool:
        strides = _without(getattr(self.data, "strides", ()), self._axis)
        return len(strides) > 1 and abs(strides[0]) < abs(strides[-1])

    def source(self, *, by_columns: bool = False) -> Any:
        scores, axis = self._scores, self._axis
        classes = scores.shape[axis]
        if not isinstance(scores.data, np.ndarray):
            # A frame lies column by column, and a column of lists row by row.
            is_by_class = (scores.parts is not None) == (axis == 1)
            return "matrix", scores.data, (classes, max(self.shape[0], 1) if is_by_class else 1)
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
    spec: Spec, truth: Column, value: Any, names: tuple[str, str]
) -> tuple[Spec, ClassScores]:
    """The scores, and the Spec with their classes."""
    assert spec.class_axis is not None
    scores = lists_column(value) or numbers_column(value, names[1])
    if scores.shape == truth.shape == (0,) and spec.labels:
        return spec, ClassScores(numbers_column(np.empty((0, len(spec.labels))), names[1]), 1)
    shape, axes = scores.shape, range(len(scores.shape))
    fitting = [at for at in axes if squeezed(_without(shape, at)) == squeezed(truth.shape)]
    axis = spec.class_axis + len(shape) * (spec.class_axis < 0)
    if axis not in fitting or not shape[axis]:
        if fitting and axis not in fitting:
            way = f"pass class_axis={fitting[-1]}"
        elif shape == truth.shape and len(shape) > 1:
            way = "pass each row's true class, not a one-hot row; for several labels a row, axis=0"
        else:
            way = "give the scores the truth's axes and one more, or leave class_axis out"
        raise ValueError(
            f"class_axis={spec.class_axis} does not fit: {names[0]} has the shape {truth.shape} "
            f"and {names[1]} {shape}; {way}"
        )
    columns = scores.names if axis == 1 else None
    if spec.labels is None:
        return spec.of_classes(columns or shape[axis]), ClassScores(scores, axis)
    if len(spec.labels) != shape[axis]:
        raise ValueError(
            f"labels names {len(spec.labels):,} classes, and {names[1]} has {shape[axis]:,} along "
            f"class_axis={spec.class_axis}; name the class of each score, in their order"
        )
    is_named = columns and columns != tuple(range(len(columns)))
    if is_named and columns != spec.labels and set(columns or ()) == set(spec.labels):
        raise ValueError(
            f"{names[1]} has the columns {_labels.listed(columns or ())}, and labels has them in "
            "another order; select the columns in the order of labels"
        )
    return spec, ClassScores(scores, axis)


def _without(entries: tuple[int, ...], axis: int) -> tuple[int, ...]:
    return entries[:axis] + entries[axis + 1 :]
