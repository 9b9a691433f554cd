"""The arguments of a call with `data=`, which name columns."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any, TypeAlias

from fourfold._api.parts import Inputs
from fourfold._base import labels as _labels
from fourfold._inputs import dense as _dense
from fourfold._inputs.column import Column
from fourfold._inputs.containers import labels_column
from fourfold._inputs.faults import Fault
from fourfold._inputs.pairing import check_names

#: This is a frame, a batch or a reader of some library. They have no type in common.
Frame: TypeAlias = Any

_KEYS = ("by", "cluster")
_OPTIONAL = ("sample_weight", "frequency", *_KEYS)


class _Matrix:
    """Several columns as one input, which is read as an Arrow table is, without a copy."""

    def __init__(self, names: Sequence[Hashable], columns: Sequence[Column]) -> None:
        self.column_names, self.columns = names, columns

    def __len__(self) -> int:
        return self.columns[0].shape[0]


class Columns:
    """What each argument names: one column, a list of them, or the column of each key."""

    def __init__(self, arguments: Mapping[str, object], *, has_classes: bool) -> None:
        self._has_classes = has_classes
        self._arguments = {
            argument: _checked(argument, given)
            for argument, given in arguments.items()
            if given is not None or argument not in _OPTIONAL
        }
        # This has the columns of each argument, which is spelled as errors spell it.
        self._columns: dict[str, list[Hashable]] = {}
        for argument, named in self._arguments.items():
            if isinstance(named, dict):
                self._columns |= {f"{argument}[{key!r}]": [name] for key, name in named.items()}
            else:
                self._columns[argument] = named if isinstance(named, list) else [named]
        self.names = list(dict.fromkeys(name for each in self._columns.values() for name in each))

    def check_among(self, present: Sequence[Hashable]) -> None:
        for argument, names in self._columns.items():
            for name in names:
                if (found := present.count(name)) != 1:
                    way = f"pass one of {_labels.listed(present)}"
                    raise ValueError(
                        f"{argument} names the column {_labels.shown(name)}, which data "
                        + (f"has {found} times; rename them" if found else f"does not have; {way}")
                    )

    @contextmanager
    def read(self, batch: Frame) -> Iterator[dict[str, object]]:
        """Gives each argument's rows. An error that they cause then names their column."""
        inputs: dict[str, object] = {}
        for argument, named in self._arguments.items():
            if isinstance(named, dict):
                inputs[argument] = {key: batch[name] for key, name in named.items()}
            elif isinstance(named, list):
                inputs[argument] = _Matrix(self._headings(named), _side_by_side(batch, named))
            else:
                inputs[argument] = batch[named]
        try:
            yield inputs
        except (TypeError, ValueError) as error:
            if (fault := getattr(error, "fault", None)) is None:
                each = (f"{key}: {_labels.listed(names)}" for key, names in self._columns.items())
                error.add_note(f"The columns are {'; '.join(each)}.")
                raise
            raise self._with_column(fault, batch).error() from None

    @contextmanager
    def read_for_verb(self, batch: object) -> Iterator[Inputs]:
        with self.read(batch) as inputs:
            truth, prediction, *_ = inputs.values()
            yield Inputs(truth, prediction, *map(inputs.get, Inputs._fields[2:]))

    def _headings(self, names: list[Hashable]) -> list[Hashable]:
        """With a column for each label, the predictions take the names of the truth's columns."""
        truth = self._arguments["y_true"]
        if not self._has_classes and isinstance(truth, list) and len(truth) == len(names):
            return truth
        return names

    def _with_column(self, fault: Fault, batch: Frame) -> Fault:
        names = self._columns[fault.argument]
        if len(names) > 1:
            row = fault.row[0] if isinstance(fault.row, tuple) else fault.row
            names = [name for name in names if _has(batch[name], row, fault.value)] or names
        noun = "column" if len(names) == 1 else "columns"
        return fault._replace(argument=f"{fault.argument} (the {noun} {_labels.listed(names)})")


def _side_by_side(batch: Frame, names: list[Hashable]) -> list[Column]:
    titles = {name: f"the column {_labels.shown(name)}" for name in names}
    columns = {title: labels_column(batch[name], title) for name, title in titles.items()}
    if isinstance(batch, Mapping):
        # Unlike a frame's columns, these may differ in their lengths or their indexes.
        if len({column.shape[0] for column in columns.values()}) > 1:
            raise ValueError(f"the columns {_labels.listed(names)} differ in length; give them one")
        check_names([(title, column) for title, column in columns.items() if column.keys])
    return list(columns.values())


def _has(column: object, row: int, value: object) -> bool:
    values, mask = _dense.of(labels_column(column, ""), "")
    with suppress(_labels.NotALabelError):
        return (None if mask is not None and mask[row] else _labels.plain(values[row])) == value
    return True


def _checked(argument: str, given: object) -> Hashable | list[Hashable] | dict[Hashable, Hashable]:
    if argument in _KEYS and isinstance(given, Mapping):
        return {key: _name(argument, name) for key, name in given.items()}
    if not isinstance(given, list | tuple) and not type(given).__name__.endswith("Index"):
        return {_name(argument, given): given} if argument in _KEYS else _name(argument, given)
    names = [_name(argument, name) for name in given]  # type: ignore[attr-defined]
    if not names or len(set(names)) < len(names):
        raise ValueError(
            f"{argument}={_labels.shown(given)} names no column, or one twice; with data=, pass "
            "the name of a column, or a list of different names"
        )
    return dict(zip(names, names, strict=True)) if argument in _KEYS else names


def _name(argument: str, given: object) -> Hashable:
    with suppress(_labels.NotALabelError):
        if isinstance(name := _labels.plain(given), str | int | tuple):
            return name
    raise TypeError(
        f"{argument} has the type {type(given).__name__}, and with data= it names columns; pass a "
        "name or a list of names, or leave data out"
    )
