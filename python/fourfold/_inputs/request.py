"""Pairs up the inputs of one call, row for row, and hands them to the core."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from fourfold._base import labels as _labels
from fourfold._base.types import Labels, Order
from fourfold._core import Counted, Fault
from fourfold._counted.groups import LAST_KEYS, Groups, Kind
from fourfold._counted.sums import pooled, replaced, with_classes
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
    check_shapes,
    is_default,
    long_axes,
    squeezed,
)
from fourfold._inputs.spec import Spec, check_can_be_ignored

_SEVERAL_KEYS = (
    '; to group by several keys, name them, as in by={"region": a, "device": b}, or make each row '
    "one tuple with np.fromiter(zip(a, b), object)"
)


class Single(NamedTuple):
    """A key that stands for every row."""

    label: object


class Request:
    """The columns of one call, each with the name that errors give it."""

    # These are set only where the inputs have keys or several axes.
    key_names: Labels = ()
    keys: Sequence[tuple[str, Column]] = ()
    is_one_hot = _by_columns = False
    _kept_axis = 1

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
        steps: Column | None = None,
    ) -> None:
        """`steps` is a first key, which a tally makes of its rows' times."""
        self.names = names = names or spec.names
        self._given, self._by = spec, names_of_keys
        self.truth = truth = labels_column(y_true, names[0])
        prediction: Column
        if spec.class_axis is not None:
            spec, prediction = class_scores(spec, truth, y_pred, names)
        elif spec.takes_scores:
            prediction = numbers_column(y_pred, names[1])
            if spec.needs_exact_scores:
                check_exact(prediction, names[1])
        else:
            prediction = labels_column(y_pred, names[1])
        self.spec, self.prediction = spec, prediction
        self.shape = shape = truth.shape
        if shape != prediction.shape:
            check_shapes(truth, prediction, names)
        self._inputs = inputs = [(names[0], truth), (names[1], prediction)]
        if sample_weight is not None or frequency is not None:
            inputs.append(_amounts(sample_weight, frequency))
        if by is not None:
            self.key_names, self.keys = self._keys(by)
        if steps is not None:
            self.key_names, self.keys = ("time", *self.key_names), [("at", steps), *self.keys]
        inputs += self.keys
        # Whether the rows of the table are columns, or classes within groups.
        self._kind: Kind = "groups" if spec.axis is None else "columns"
        if spec.verb == "sweep" and spec.class_axis is not None and self.keys:
            self._kind = "classes"
        if self._kind != "groups" and self.keys:
            self.key_names = (*(self.key_names or ["group"]), LAST_KEYS[self._kind])
            _check_distinct(self.key_names[steps is not None :], "the keys")
        if len(shape) > 1:
            self._by_columns = self._is_better_by_columns()
            has_labels = spec.verb == "confusion" and not spec.takes_scores
            self.is_one_hot = has_labels and are_one_hot(truth, prediction)
        others = [self._one_for_each_row(*each) for each in inputs[2:]] if len(inputs) > 2 else []
        weights = None if sample_weight is None else others.pop(0)
        frequencies = None if frequency is None else others.pop(0)
        keys = tuple(others) if spec.axis is None else (*others, self._positions(spec.axis))
        sides = truth.source(self._by_columns), prediction.source(self._by_columns)
        self._sources = *sides, weights, frequencies, keys
        check_names(inputs)

    def _keys(self, by: object) -> tuple[Labels, list[tuple[str, Column]]]:
        columns: Any
        if isinstance(by, Mapping):
            names, columns = tuple(map(_labels.plain, by)), by.values()
        else:
            column = labels_column(by, self._by)
            if column.names is None or column.parts is None:
                return (), [(self._by, column)]
            names, columns = column.names, column.parts
        if not names:
            raise ValueError(f"{self._by} names no key; name one or more, or leave it out")
        _check_distinct(names, "the keys")
        arguments = [f"{self._by}[{name!r}]" for name in names]
        return names, [
            (each, self._key(key, each)) for each, key in zip(arguments, columns, strict=True)
        ]

    def _key(self, key: object, argument: str) -> Column:
        if isinstance(key, Single):
            return repeated_column(key.label, self.shape[:1], argument)
        return labels_column(key, argument)

    def _positions(self, pooled: tuple[int, ...]) -> Any:
        """Each column's position, as its key."""
        shape, axes = self.shape, range(-len(self.shape), len(self.shape))
        kept = set(range(len(shape))) - {at % len(shape) for at in pooled if at in axes}
        if not len(shape) == len(self.prediction.shape) == len(pooled) + 1 or len(kept) != 1:
            shapes = f"the shapes are {shape} and {self.prediction.shape}"
            raise ValueError(
                f"axis=0 needs 2-D input, a column a label, and {shapes}; leave axis out, stack a "
                "column of lists with np.stack(), or pass all axes but that of the channels"
                if pooled == (0,)
                else f"axis={pooled} must name every axis but one, each once, and {shapes}; "
                "leave out just the axis of the channels"
            )
        self._kept_axis = axis = kept.pop()
        threshold = self.spec.threshold
        if isinstance(threshold, np.ndarray) and len(threshold) != shape[axis]:
            raise ValueError(
                f"threshold has {len(threshold):,} entries, and the inputs {shape[axis]:,} "
                "columns; pass one number, or one for each column"
            )
        each = np.arange(shape[axis], dtype=np.int32).reshape(-1, *[1] * (len(shape) - 1 - axis))
        positions = np.broadcast_to(each, shape)
        return positions.T if self._by_columns else positions

    def _column_names(self) -> Labels:
        axis = self._kept_axis
        names = (self.truth.names or self.prediction.names) if axis == 1 else None
        if names is None:
            given = (each.names_along(axis) for each in (self.truth, self.prediction))
            names = next((each for each in given if not is_default(each)), None)
        _check_distinct(names or (), "the columns")
        return names or tuple(range(self.shape[axis]))

    def check_beside(self, other: Request) -> None:
        """Checks the names of two models' predictions of one truth."""
        check_names([*self._inputs, *other._inputs[1:]])

    def in_order(self, rows: Any) -> Any:
        """A value for each row, from the order in which the core read them to row-major."""
        is_turned = rows is not None and self._by_columns
        return rows.reshape(self.shape, order="F").ravel() if is_turned else rows

    def read(self, kernel: Callable[[Any, Labels], Counted]) -> Counted:
        """Calls the core with these rows, and words its errors."""
        try:
            return kernel(self._sources, self.key_names)
        except (Fault, _labels.NotALabelError) as error:
            raise self.worded(error) from None

    def count(self, *, is_part: bool = False) -> Counted:
        """`is_part` is for a piece of a larger input, which may look one-hot by chance."""
        if self.is_one_hot and not is_part:
            raise ValueError(ONE_HOT.format(*self.names))
        spec, counted = self.spec, self.read(self.spec.core.count)
        if spec.keeps_scores:
            is_computed = spec.logits and spec.class_axis is not None
            score_type = None if is_computed else self.prediction.own_type.newbyteorder("=")
            counted = replaced(counted, score_type=score_type)
        class_order = self.truth.order or self.prediction.order
        orders = [column.order for _, column in self.keys] if self.keys else ()
        if self._kind != "groups":
            check_negative(counted.negative, spec)
            shared = self._column_names() if self._kind == "columns" else spec.classes or ()
            return _completed(counted, self._kind, shared, orders)
        if (
            counted.has_plain_labels
            and spec.ignore_label is None
            and not (class_order or any(orders))
        ):
            return counted
        return arranged(counted, spec, self.names, class_order, orders)

    def worded(self, error: Exception) -> Exception:
        """The error for a row that the core refused."""
        if isinstance(error, _labels.NotALabelError):
            return self._locate(error)
        (at, position, value, negative), spec = error.args, self.spec
        check_negative(negative, spec)
        # The core keeps the third place for the weights, whether or not there are any.
        name, column = self.keys[at - 3] if at > 2 and self.keys else self._inputs[at % 3]
        role: Role = "binary" if spec.has_two_classes else "class"
        if at == 1 and spec.takes_scores:
            ranks_columns = spec.verb == "sweep" and (
                spec.class_axis is None or spec.logits is False
            )
            role = (
                "score" if ranks_columns or spec.verb in ("count", "confusion") else "probability"
            )
        elif at == 2:
            role = "frequency" if name == "frequency" else "weight"
        elif at > 2:
            # Clusters have no missing_key.
            role = "group" if self._by == "by" else "class"
        row = _faults.row_at(position, self.shape, by_columns=self._by_columns)
        row = row[0] if isinstance(row, tuple) and column.shape != self.shape else row
        scores = self.names[1] if spec.takes_scores else None
        caller = _faults.Caller(scores, spec.is_tally, self._given.labels is not None)
        return _faults.diagnose(role, name, row, value, negative, spec, caller).error()

    def _locate(self, error: _labels.NotALabelError) -> Exception:
        for name, column in self._inputs:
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
        whole = [column for _, column in self._inputs if self._is_whole(column)]
        has_frame = any(column.names is not None for column in whole)
        return has_frame or all(column.prefers_columns() for column in whole[:2])

    def _is_whole(self, column: Column) -> bool:
        """Whether it has an entry for each element. A mask may keep an axis for the classes."""
        essential = squeezed if self.spec.class_axis is None else long_axes
        return column.shape == self.shape or essential(column.shape) == essential(self.shape)

    def _one_for_each_row(self, argument: str, column: Column) -> Any:
        shape = self.shape
        if self._is_whole(column):
            return column.source(self._by_columns)
        if squeezed(column.shape) != shape[:1]:
            has_several_keys = argument == "by" and (len(column.shape) > 1 or column.shape[0] < 10)
            other = f", or {shape[:1]} for one entry for each index of the first axis"
            raise ValueError(
                f"{argument} has the shape {column.shape}, and the inputs {shape}; give it their "
                f"shape{other if len(squeezed(shape)) > 1 else ''}"
                f"{_SEVERAL_KEYS if has_several_keys else ''}"
            )

        def repeated(entries: Any) -> Any:
            whole = np.broadcast_to(entries.reshape(-1, *[1] * (len(shape) - 1)), shape)
            return whole.T if self._by_columns else whole

        if argument in ("sample_weight", "frequency") and not isinstance(column.data, np.ndarray):
            column = as_array_of_numbers(column, argument)
        if isinstance(column.data, np.ndarray) and column.dtype.kind in "biuf":
            data, mask = repeated(column.data), column.mask
            return data if mask is None else ("masked", data, repeated(mask))
        return "dictionary", repeated(np.arange(shape[0])), column.source()


def _completed(
    counted: Counted, kind: Kind, shared: Labels, orders: Sequence[Sequence[Hashable] | None]
) -> Counted:
    """The core knows columns and classes by their positions, and leaves out those without rows."""
    found = declared(counted.groups, [*orders, None])
    among, found.kind = np.array(found.keys()[-1], np.int64), kind
    groups, places = found.completed(shared, among)
    if not np.array_equal(places, np.arange(len(groups.labels))):
        return replaced(pooled(counted, places, groups), negative=counted.negative)
    return replaced(counted, groups=groups)


def arranged(
    counted: Counted,
    spec: Spec,
    names: tuple[str, str],
    class_order: Sequence[Hashable] | None = None,
    orders: Sequence[Sequence[Hashable] | None] = (),
) -> Counted:
    """Checks the labels that the core found, and puts them in the order that only Python knows."""
    check_labels(counted, spec, names)
    negative, is_plain = counted.negative, counted.has_plain_labels
    if spec.verb == "confusion" and spec.labels is None and (class_order or not is_plain):
        classes = _labels.ordered(_labels.of_one_number_type(counted.classes), class_order or ())
        options = counted.options._replace(class_order=_declared(class_order))
        counted = replaced(with_classes(counted, classes), options=options)
    if (
        counted.groups is not None
        and counted.groups.kind == "groups"
        and (any(orders) or not is_plain)
    ):
        groups = declared(counted.groups, orders)
        # A tally sorts its groups when it is read.
        groups, places = (groups, None) if spec.is_tally else groups.sorted()
        if places is not None and not np.array_equal(places, np.arange(len(groups.labels))):
            counted = pooled(counted, places, groups)
        counted = replaced(counted, groups=groups, negative=negative)
    return counted


def declared(groups: Groups, orders: Sequence[Sequence[Hashable] | None]) -> Groups:
    """The checked groups, with the order that each key's column declares."""
    for key in groups.keys():  # noqa: SIM118
        _labels.check_groups(key)
    return Groups(groups.kind, groups.labels, groups.names, list(map(_declared, orders)))


def _declared(order: Sequence[Hashable] | None) -> Order:
    return tuple(order) if order else None


def check_labels(counted: Counted, spec: Spec, names: tuple[str, str]) -> None:
    check_negative(counted.negative, spec)
    if spec.verb == "confusion" and spec.labels is None:
        _labels.check_classes(counted.classes, names)
        if spec.ignore_label is not None:
            check_can_be_ignored(spec.ignore_label, counted.classes, names[0])


def check_negative(negative: Hashable, spec: Spec) -> None:
    """To the core, all objects are one family."""
    if negative is not None and spec.pos_label is not None:
        _labels.check_one_family((negative, spec.pos_label), "pos_label and the inputs")


def _amounts(sample_weight: object, frequency: object) -> tuple[str, Column]:
    if frequency is None:
        return "sample_weight", numbers_column(sample_weight, "sample_weight")
    if sample_weight is not None:
        raise ValueError(
            "frequency and sample_weight do not go together; pass their product as sample_weight"
        )
    return "frequency", counts_column(frequency, "frequency")


def _check_distinct(names: Sequence[Hashable], what: str) -> None:
    if None in names or len(_labels.positions(names)) < len(names):
        raise ValueError(f"{what} {_labels.listed(names)} lack a name or share one; rename them")
