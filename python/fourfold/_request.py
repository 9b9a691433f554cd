"""Pairs up the inputs of one call, row for row, and hands them to the core."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar

import numpy as np

from fourfold import _core, _dense, _faults, _labels, _rules
from fourfold._columns import Column, as_array_of_numbers, labels_column, numbers_column
from fourfold._faults import Role
from fourfold._pairing import check_names, common_shape, squeezed, warn_if_shuffled
from fourfold._rules import Rules

_T = TypeVar("_T")
_Ending = TypeVar("_Ending", bound=tuple[Any, ...])
_TRUTH, _PREDICTION, _WEIGHTS, _GROUPS = range(4)
_SEVERAL_KEYS = (
    "; to group by several keys, give each row one tuple, as np.fromiter(zip(a, b), object) and "
    "pd.MultiIndex.from_frame(keys) do"
)


class Request:
    __slots__ = (
        "_by_columns",
        "_columns",
        "_is_tally",
        "_names",
        "_roles",
        "_rules",
        "_sources",
        "_warned",
        "shape",
    )

    def __init__(
        self,
        y_true: object,
        y_pred: object,
        predicts: Role,
        rules: Rules,
        sample_weight: object = None,
        by: object = None,
        names: tuple[str, str] = ("y_true", "y_pred"),
        is_tally: bool = False,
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
        self._rules, self._is_tally = rules, is_tally
        self.shape = common_shape(truth, prediction, names)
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
        if rules.ignored is not None and predicts != "class":
            _rules.check_two_classes(rules, names[0])
        if len(self.shape) > 1:
            check_names(self._named(), self.shape)
        has_index = truth.index is not None or prediction.index is not None
        self._warned = bool(has_index or (weights and groups)) and warn_if_shuffled(self._named())

    def _named(self) -> list[tuple[str, Column]]:
        return [(name, each) for name, each in zip(self._names, self._columns, strict=True) if each]

    def check_beside(self, other: Request) -> None:
        """For two models' predictions of one truth."""
        both = [request._named()[_PREDICTION] for request in (self, other)]
        check_names(both, self.shape)
        if not (self._warned or other._warned):
            warn_if_shuffled(both)

    def check_classes(self, found: Sequence[Hashable]) -> None:
        _labels.check_classes(found, self._names)
        if self._rules.ignored is not None:
            _rules.check_can_be_ignored(self._rules.ignored, found, self._names[_TRUTH])

    def has_large_integer_scores(self) -> bool:
        scores = self._column(_PREDICTION)
        return _dense.has_large_integers(scores.unconverted or scores, self._names[_PREDICTION])

    @property
    def score_type(self) -> np.dtype[Any]:
        return self._column(_PREDICTION).own_type.newbyteorder("=")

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
                f"{prediction.shape}; leave axis out, or stack a column of lists with np.stack()"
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
            self._check_negative(negative)
            row = self._row(at, position)
            scores = self._names[_PREDICTION] if self._roles[_PREDICTION] == "score" else None
            caller = _faults.Caller(scores, self._is_tally)
            fault = _faults.diagnose(
                self._roles[at], self._names[at], row, value, negative, self._rules, caller
            )
        except _labels.NotALabelError as raised:
            raise self._locate(raised) from None
        raise fault.error()

    def run_two_classes(self, kernel: Callable[..., _Ending], *arguments: object) -> _Ending:
        """For a kernel whose output ends with the negative label that it met."""
        output = self.run(kernel, *arguments)
        self._check_negative(output[-1])
        return output

    def check_objects(self) -> None:
        """For scores and a kernel that does not give the negative label: a count finds it."""
        positive = self._rules.positive
        if positive is not None and _labels.family(positive) == "an object":
            self.run_two_classes(_core.count, 0.0)

    def _check_negative(self, negative: Hashable) -> None:
        """To the core, all objects are one family."""
        positive = self._rules.positive
        if positive is not None and negative is not None:
            _labels.check_one_family((negative, positive), "pos_label and the inputs")

    def _row(self, at: int, position: int) -> _faults.Row:
        row = _faults.row_at(position, self.shape, by_columns=self._by_columns)
        is_per_first_axis = isinstance(row, tuple) and self._column(at).shape != self.shape
        return row[0] if isinstance(row, tuple) and is_per_first_axis else row

    def _locate(self, error: _labels.NotALabelError) -> Exception:
        for name, column in self._named():
            parts = column.parts or [column]
            for first, part in enumerate(parts):
                if part.dtype.kind == "O" and part.arrow is None:
                    for position, each in enumerate(_dense.of(part, name).values.flat):
                        if each is error.value:
                            row = _faults.row_at(first + position * len(parts), column.shape)
                            return _faults.not_a_label(name, row, error)
        return error.within("an input")

    def _is_better_by_columns(self) -> bool:
        """A data frame can only be read that way; arrays are if both lie that way in memory."""
        whole = [column for column in self._columns if column and column.shape == self.shape]
        has_frame = any(column.names is not None for column in whole)
        return has_frame or all(column.prefers_columns() for column in whole[:2])

    def _one_for_each_row(self, column: Column, argument: str) -> Any:
        shape = self.shape
        if squeezed(column.shape) == squeezed(shape):
            return column.source(by_columns=self._by_columns)
        if squeezed(column.shape) != shape[:1]:
            has_several_keys = argument == "by" and column.shape[:-1] in (shape, shape[:1])
            other = f", or {shape[:1]} for one entry for each index of the first axis"
            raise ValueError(
                f"{argument} has the shape {column.shape}, and the inputs {shape}; give it their "
                f"shape{other * (len(squeezed(shape)) > 1)}{_SEVERAL_KEYS * has_several_keys}"
            )

        def repeated(entries: Any) -> Any:
            whole = np.broadcast_to(entries.reshape(-1, *[1] * (len(shape) - 1)), shape)
            return whole.T if self._by_columns else whole

        if argument == "sample_weight" and not isinstance(column.data, np.ndarray):
            column = as_array_of_numbers(column, argument)
        if isinstance(column.data, np.ndarray) and column.dtype.kind in "biuf":
            data, mask = repeated(column.data), column.mask
            return data if mask is None else ("masked", data, repeated(mask))
        return "dictionary", repeated(np.arange(shape[0])), column.source()
