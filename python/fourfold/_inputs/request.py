"""Pairs up the inputs of one call, row for row, and hands them to the core."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from fourfold import _core
from fourfold._base import labels as _labels
from fourfold._inputs import dense as _dense
from fourfold._inputs import faults as _faults
from fourfold._inputs.class_scores import class_scores
from fourfold._inputs.column import Column
from fourfold._inputs.containers import (
    as_array_of_numbers,
    check_exact,
    counts_column,
    labels_column,
    numbers_column,
    repeated_column,
)
from fourfold._inputs.faults import Role
from fourfold._inputs.pairing import (
    ONE_HOT,
    are_one_hot,
    check_names,
    common_shape,
    is_default,
    long_axes,
    squeezed,
)
from fourfold._inputs.spec import Spec, check_can_be_ignored, check_takes_keys, check_two_classes
from fourfold._inputs.thresholds import are_large

_T = TypeVar("_T")
_SEVERAL_KEYS = (
    '; to group by several keys, name them, as in by={"region": a, "device": b}, or make each row '
    "one tuple with np.fromiter(zip(a, b), object)"
)


PREDICTIONS = {
    "count": "y_pred",
    "confusion": "y_pred",
    "sweep": "y_score",
    "calibration": "y_prob",
}


class Single(NamedTuple):
    """A key that stands for every row."""

    label: object


class _Input(NamedTuple):
    name: str
    role: Role
    column: Column


class Request:
    """The columns of one call. A key's name is in `key_names`, unless it is one unnamed column."""

    def __init__(
        self,
        spec: Spec,
        y_true: object,
        y_pred: object,
        sample_weight: object = None,
        frequency: object = None,
        by: object = None,
        *,
        names: tuple[str, str] | None = None,
        names_of_keys: str = "by",
        is_tally: bool = False,
        is_part: bool = False,
    ) -> None:
        """`is_part` is for a piece of a larger input, which may look one-hot by chance."""
        self.names = names = names or ("y_true", PREDICTIONS[spec.verb])
        self.truth = labels_column(y_true, names[0])
        self.prediction: Column
        self._has_labels = spec.labels is not None
        if spec.class_axis is None:
            read = numbers_column if spec.takes_scores else labels_column
            self.prediction = read(y_pred, names[1])
            if needs_exact_scores(spec):
                check_exact(self.prediction, names[1])
        else:
            spec, self.prediction = class_scores(spec, self.truth, y_pred, names)
        self.spec, self._is_tally, self._by = spec, is_tally, names_of_keys
        self.shape = common_shape(self.truth, self.prediction, names)
        role: Role = "binary" if spec.has_two_classes else "class"
        scores: Role = "probability" if spec.verb == "calibration" else "score"
        sides = [
            _Input(names[0], role, self.truth),
            _Input(names[1], scores if spec.takes_scores else role, self.prediction),
        ]
        amounts = _amounts(sample_weight, frequency)
        self.key_names, keys = self._keys(by)
        self.keys = [key.column for key in keys]
        # By the positions that the core gives them.
        self._inputs = [*sides, amounts, *keys]
        self._by_columns = len(self.shape) > 1 and self._is_better_by_columns()
        amounts_source = amounts and self._one_for_each_row(amounts)
        self._sources = (
            self.truth.source(by_columns=self._by_columns),
            self.prediction.source(by_columns=self._by_columns),
            amounts_source if frequency is None else None,
            None if frequency is None else amounts_source,
            self._positions() if spec.axis == 0 else tuple(map(self._one_for_each_row, keys)),
        )
        check_two_classes(spec, names[0])
        check_names(self._named())
        has_matrices = len(self.shape) > 1 and spec.verb == "confusion" and not spec.takes_scores
        self.is_one_hot = has_matrices and are_one_hot(self.truth, self.prediction)
        if self.is_one_hot and not is_part:
            raise ValueError(ONE_HOT.format(*names))

    def _keys(self, by: object) -> tuple[tuple[Hashable, ...], list[_Input]]:
        if by is None:
            return (), []
        check_takes_keys(self.spec)
        if isinstance(by, Mapping):
            names = tuple(map(_labels.plain, by))
            columns = [
                self._key(key, f"{self._by}[{_labels.shown(name)}]") for name, key in by.items()
            ]
        else:
            column = labels_column(by, self._by)
            if column.names is None or column.parts is None:
                return (), [_Input(self._by, "group", column)]
            names, columns = column.names, column.parts
        if not names:
            raise ValueError(f"{self._by} names no key; name one or more, or leave it out")
        _check_distinct(names, "the keys")
        keys = zip(names, columns, strict=True)
        return names, [
            _Input(f"{self._by}[{_labels.shown(name)}]", "group", key) for name, key in keys
        ]

    def _key(self, key: object, argument: str) -> Column:
        if isinstance(key, Single):
            return repeated_column(key.label, self.shape[0], argument)
        return labels_column(key, argument)

    def _positions(self) -> tuple[Any]:
        """Each column's position, as its key."""
        if not len(self.truth.shape) == len(self.prediction.shape) == 2:
            raise ValueError(
                f"axis=0 needs 2-D input, a column a label, and the shapes are {self.truth.shape} "
                f"and {self.prediction.shape}; leave axis out, or stack a column of lists with "
                "np.stack()"
            )
        if (
            isinstance(threshold := self.spec.threshold, np.ndarray)
            and len(threshold) != self.shape[1]
        ):
            raise ValueError(
                f"threshold has {len(threshold):,} entries, and the inputs {self.shape[1]:,} "
                "columns; pass one number, or one for each column"
            )
        positions = np.broadcast_to(np.arange(self.shape[1], dtype=np.int32), self.shape)
        return (positions.T if self._by_columns else positions,)

    def column_names(self) -> tuple[Hashable, ...]:
        names = self.truth.names or self.prediction.names
        if names is None:
            given = (each.names_along(1) for each in (self.truth, self.prediction))
            names = next((each for each in given if not is_default(each)), None)
        _check_distinct(names or (), "the columns")
        return names or tuple(range(self.shape[1]))

    def _named(self) -> list[tuple[str, Column]]:
        return [(each.name, each.column) for each in self._inputs if each]

    def check_beside(self, other: Request) -> None:
        """For two models' predictions of one truth."""
        check_names([*self._named(), *other._named()[1:]])

    def in_order(self, rows: Any) -> Any:
        """A value for each row, from the order in which the core read them to row-major."""
        is_turned = rows is not None and self._by_columns
        return rows.reshape(self.shape, order="F").ravel() if is_turned else rows

    def run(self, kernel: Callable[[Any], _T]) -> _T:
        """Calls the core with these rows, and words its errors."""
        try:
            return kernel(self._sources)
        except _core.Fault as raised:
            at, position, value, negative = raised.args
            self.check_negative(negative)
            name, role, column = self._inputs[at] or self._inputs[0]  # type: ignore[misc]
            # Clusters have no missing_key.
            role = "class" if role == "group" and self._by != "by" else role
            row = _faults.row_at(position, self.shape, by_columns=self._by_columns)
            row = row[0] if isinstance(row, tuple) and column.shape != self.shape else row
            scores = self.names[1] if self.spec.takes_scores else None
            caller = _faults.Caller(scores, self._is_tally, self._has_labels)
            fault = _faults.diagnose(role, name, row, value, negative, self.spec, caller)
        except _labels.NotALabelError as raised:
            raise self._locate(raised) from None
        raise fault.error()

    def check_classes(self, found: Sequence[Hashable]) -> None:
        _labels.check_classes(found, self.names)
        if self.spec.ignore_label is not None:
            check_can_be_ignored(self.spec.ignore_label, found, self.names[0])

    def check_negative(self, negative: Hashable) -> None:
        """To the core, all objects are one family."""
        if self.spec.pos_label is not None and negative is not None:
            _labels.check_one_family((negative, self.spec.pos_label), "pos_label and the inputs")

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
        whole = [column for _, column in self._named() if self._is_whole(column)]
        has_frame = any(column.names is not None for column in whole)
        return has_frame or all(column.prefers_columns() for column in whole[:2])

    def _is_whole(self, column: Column) -> bool:
        """Whether it has an entry for each element. A mask may keep an axis for the classes."""
        essential = squeezed if self.spec.class_axis is None else long_axes
        return essential(column.shape) == essential(self.shape)

    def _one_for_each_row(self, given: _Input) -> Any:
        (argument, role, column), shape = given, self.shape
        if self._is_whole(column):
            return column.source(by_columns=self._by_columns)
        if squeezed(column.shape) != shape[:1]:
            has_several_keys = argument == "by" and (len(column.shape) > 1 or column.shape[0] < 10)
            other = f", or {shape[:1]} for one entry for each index of the first axis"
            raise ValueError(
                f"{argument} has the shape {column.shape}, and the inputs {shape}; give it their "
                f"shape{other * (len(squeezed(shape)) > 1)}{_SEVERAL_KEYS * has_several_keys}"
            )

        def repeated(entries: Any) -> Any:
            whole = np.broadcast_to(entries.reshape(-1, *[1] * (len(shape) - 1)), shape)
            return whole.T if self._by_columns else whole

        if role != "group" and not isinstance(column.data, np.ndarray):
            column = as_array_of_numbers(column, argument)
        if isinstance(column.data, np.ndarray) and column.dtype.kind in "biuf":
            data, mask = repeated(column.data), column.mask
            return data if mask is None else ("masked", data, repeated(mask))
        return "dictionary", repeated(np.arange(shape[0])), column.source()


def needs_exact_scores(spec: Spec) -> bool:
    """Whether rounding an integer score to a float could change a count."""
    if spec.verb == "sweep":
        return spec.thresholds is None or are_large(spec.thresholds)
    return spec.threshold is not None and are_large(spec.threshold)


def _amounts(sample_weight: object, frequency: object) -> _Input | None:
    if frequency is None:
        if sample_weight is None:
            return None
        return _Input("sample_weight", "weight", numbers_column(sample_weight, "sample_weight"))
    if sample_weight is not None:
        raise ValueError(
            "frequency and sample_weight do not go together; pass their product as sample_weight"
        )
    return _Input("frequency", "frequency", counts_column(frequency, "frequency"))


def _check_distinct(names: Sequence[Hashable], what: str) -> None:
    if None in names or len(_labels.positions(names)) < len(names):
        raise ValueError(f"{what} {_labels.listed(names)} lack a name or share one; rename them")
