"""Pairs up the inputs of one call, row for row, and hands them to the core."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar

import numpy as np

from fourfold import _core, _faults, _labels
from fourfold._columns import Column, labels_column, numbers_column
from fourfold._faults import Role
from fourfold._rules import Rules
from fourfold._warnings import warn

_T = TypeVar("_T")
_TRUTH, _PREDICTION, _WEIGHTS, _GROUPS = range(4)


class Request:
    __slots__ = ("_by_columns", "_columns", "_names", "_roles", "_rules", "_sources", "shape")

    def __init__(
        self,
        y_true: object,
        y_pred: object,
        predicts: Role,
        rules: Rules,
        sample_weight: object = None,
        by: object = None,
        names: tuple[str, str] = ("y_true", "y_pred"),
    ) -> None:
        truth = labels_column(y_true, names[0])
        prediction = (numbers_column if predicts == "score" else labels_column)(y_pred, names[1])
        self._names = (*names, "sample_weight", "by")
        self._roles: tuple[Role, ...] = (
            "class" if predicts == "class" else "binary",
            predicts,
            "weight",
            "group",
        )
        self._rules = rules
        self.shape = _common_shape(truth, prediction, names)
        weights = None if sample_weight is None else numbers_column(sample_weight, "sample_weight")
        groups = None if by is None else labels_column(by, "by")
        self._columns = (truth, prediction, weights, groups)
        self._by_columns = len(self.shape) > 1 and self._is_better_by_columns()
        self._sources = [
            truth.source(by_columns=self._by_columns),
            prediction.source(by_columns=self._by_columns),
            weights and self._one_for_each_row(weights, "sample_weight"),
            groups and self._one_for_each_row(groups, "by"),
        ]
        if rules.ignored is not None:
            _check_can_be_ignored(truth, rules.ignored, names[0])
        if truth.index is not None or prediction.index is not None:
            self._warn_of_shuffled_indexes()

    @property
    def score_type(self) -> np.dtype[Any]:
        return np.dtype(self._column(_PREDICTION).dtype.type)

    @property
    def class_order(self) -> Sequence[Hashable] | None:
        return self._column(_TRUTH).order or self._column(_PREDICTION).order

    @property
    def group_order(self) -> Sequence[Hashable] | None:
        return self._column(_GROUPS).order

    def _column(self, position: int) -> Column:
        column = self._columns[position]
        assert column is not None
        return column

    def group_by_column(self) -> tuple[Hashable, ...]:
        """Makes each column's position its group, and returns the columns' names."""
        truth, prediction = self._column(_TRUTH), self._column(_PREDICTION)
        if not len(truth.shape) == len(prediction.shape) == 2:
            raise ValueError(
                f"axis=0 needs 2-D input, one column a label, and the shapes are {truth.shape} and "
                f"{prediction.shape}; leave axis out"
            )
        positions = np.broadcast_to(np.arange(self.shape[1], dtype=np.int32), self.shape)
        self._sources[_GROUPS] = positions.T if self._by_columns else positions
        names = truth.names or prediction.names
        if names is None:
            return tuple(range(self.shape[1]))
        if None in names or len(_labels.positions(names)) < len(names):
            raise ValueError(
                f"the columns {_labels.listed(names)} lack a name or share one; rename them"
            )
        return names

    def plain_sides(self) -> tuple[object, object] | None:
        """The truth and the prediction, if no option keeps them from the core's short cuts."""
        truth, prediction, weights, _ = self._sources
        return (truth, prediction) if weights is None and self._rules.are_plain() else None

    def run(self, kernel: Callable[..., _T], *arguments: object) -> _T:
        try:
            return kernel((tuple(self._sources), self._rules, _labels.plain), *arguments)
        except _core.Fault as raised:
            at, position, value, negative = raised.args
            row = self._row(at, position)
            fault = _faults.diagnose(
                self._roles[at], self._names[at], row, value, negative, self._rules
            )
        except _labels.NotALabelError as raised:
            raise self._locate(raised.args[0]) from None
        raise fault.error()

    def _row(self, at: int, position: int) -> _faults.Row:
        row = _faults.row_at(position, self.shape, by_columns=self._by_columns)
        is_per_first_axis = isinstance(row, tuple) and self._column(at).shape != self.shape
        return row[0] if isinstance(row, tuple) and is_per_first_axis else row

    def _locate(self, value: object) -> Exception:
        for name, column in zip(self._names, self._columns, strict=True):
            if column and column.dtype.kind == "O" and not isinstance(column.data, _core.Arrow):
                rows = column.original if isinstance(column.data, tuple) else column.data
                for position, each in enumerate(rows if isinstance(rows, list) else np.ravel(rows)):
                    if each is value:
                        row = _faults.row_at(position, column.shape)
                        return _faults.not_a_label(name, row, value)
        return TypeError(f"an input has {_labels.shown(value)}, which cannot be a label")

    def _is_better_by_columns(self) -> bool:
        """A data frame can only be read that way; arrays are if both lie that way in memory."""
        whole = [column for column in self._columns if column and column.shape == self.shape]
        has_frame = any(column.names is not None for column in whole)
        return has_frame or all(column.prefers_columns() for column in whole[:2])

    def _one_for_each_row(self, column: Column, argument: str) -> Any:
        shape = self.shape
        if _squeezed(column.shape) == _squeezed(shape):
            return column.source(by_columns=self._by_columns)
        if _squeezed(column.shape) != shape[:1]:
            other = f", or {shape[:1]} for one entry for each index of the first axis"
            raise ValueError(
                f"{argument} has the shape {column.shape}, and the inputs {shape}; give it their "
                f"shape{other * (len(_squeezed(shape)) > 1)}"
            )

        def repeated(entries: Any) -> Any:
            whole = np.broadcast_to(entries.reshape(-1, *[1] * (len(shape) - 1)), shape)
            return whole.T if self._by_columns else whole

        if argument == "sample_weight" and not isinstance(column.data, np.ndarray):
            column = numbers_column(np.asarray(column.original), argument)
        if isinstance(column.data, np.ndarray) and column.dtype.kind in "biuf":
            data, mask = repeated(column.data), column.mask
            return data if mask is None else ("masked", data, repeated(mask))
        return "dictionary", repeated(np.arange(shape[0])), column.source()

    def _warn_of_shuffled_indexes(self) -> None:
        indexed = [
            (name, column.index)
            for name, column in zip(self._names, self._columns, strict=True)
            if column is not None and column.index is not None
        ]
        for name, index in indexed[1:]:
            if _is_shuffled(indexed[0][1], index):
                warn(
                    f"the indexes of {indexed[0][0]} and {name} hold the same keys in a different "
                    f"order, but rows pair by position; use {name}.reindex({indexed[0][0]}.index) "
                    "to pair them by key"
                )


def _squeezed(shape: tuple[int, ...]) -> tuple[int, ...]:
    return shape[:1] if shape[1:] == (1,) else shape


def _common_shape(truth: Column, prediction: Column, names: tuple[str, str]) -> tuple[int, ...]:
    if truth.shape != prediction.shape and _squeezed(truth.shape) != _squeezed(prediction.shape):
        one_for_each_class = prediction.shape[:-1] == truth.shape != ()
        hint = f" (for one column a class, pick one, as in {names[1]}[:, 1], or take the argmax)"
        raise ValueError(
            f"{names[0]} has the shape {truth.shape} and {names[1]} {prediction.shape}; rows pair "
            "by position and nothing is broadcast, so give both one shape"
            + hint
            * one_for_each_class
        )
    if truth.names and prediction.names and truth.shape[1] > 1 and truth.names != prediction.names:
        raise ValueError(
            f"{names[0]} has the columns {_labels.listed(truth.names)} and {names[1]} "
            f"{_labels.listed(prediction.names)}; select the same columns in the same order"
        )
    return truth.shape


def _check_can_be_ignored(truth: Column, ignored: Hashable, argument: str) -> None:
    if truth.dtype.kind != "O":
        family = "text" if truth.dtype.kind in "UST" else "a number"
        if family != _labels.family(ignored) and 0 not in truth.shape:
            raise TypeError(
                f"ignore_label={_labels.shown(ignored)} is {_labels.family(ignored)} and each row "
                f"of {argument} is {family}, so no row would be ignored; give both one type"
            )


def _is_shuffled(first: Any, second: Any) -> bool:
    if first.equals(second) or len(first) != len(second) or first.nlevels != second.nlevels:
        return False
    # A test split beside a fresh index is common, and this spares it the hashing.
    are_integers = first.dtype.kind in "iu" and second.dtype.kind in "iu"
    if are_integers and (first.min(), first.max()) != (second.min(), second.max()):
        return False
    return bool(first.isin(second).all() and second.isin(first).all())
