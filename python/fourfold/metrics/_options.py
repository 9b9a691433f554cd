"""Checks the options, and raises and warns in the ways that scikit-learn's callers expect."""

import sys
from collections.abc import Collection, Hashable, Sequence
from numbers import Real
from typing import TypeAlias

import numpy as np

from fourfold._base import labels as _labels
from fourfold._base import warnings as _warnings

Labels: TypeAlias = Sequence[Hashable]


class UndefinedMetricWarning(UserWarning):
    """Stands in for scikit-learn's class until that is imported."""


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    # scikit-learn's class is looked up each time, because it may be imported after this module.
    theirs = sys.modules.get("sklearn.exceptions")
    _warnings.warn(message, getattr(theirs, category.__name__, category))


class InvalidParameterError(ValueError, TypeError):
    """As in scikit-learn, a bad argument is both a `ValueError` and a `TypeError`."""

    @classmethod
    def of(cls, name: str, value: object, expected: str) -> "InvalidParameterError":
        return cls(f"{name} must be {expected}, not {_labels.shown(value)}")


def check_flag(name: str, value: object) -> None:
    if not isinstance(value, (bool, np.bool_)):
        raise InvalidParameterError.of(name, value, "True or False")


def check_choice(name: str, value: object, choices: Collection[str | None]) -> None:
    if not ((value is None or isinstance(value, str)) and value in choices):
        raise InvalidParameterError.of(name, value, f"one of {', '.join(map(repr, choices))}")


def check_pos_label(pos_label: object) -> None:
    if not (pos_label is None or isinstance(pos_label, (int, str, np.bool_, Real))):
        raise InvalidParameterError.of("pos_label", pos_label, "a number, a boolean or a string")


def check_count(name: str, value: object, least: int) -> None:
    if not (isinstance(value, int | np.integer) and value >= least):
        raise InvalidParameterError.of(name, value, f"a whole number from {least} up")


def is_number(value: object, low: float, high: float, *, or_nan: bool = False) -> bool:
    """Tells whether the value is a number from `low` to `high`, both included."""
    return isinstance(value, Real) and (low <= float(value) <= high or (or_nan and value != value))


def check_sequence(name: str, value: object) -> None:
    sized = hasattr(value, "__len__") or hasattr(value, "__array__") or hasattr(value, "shape")
    if not sized or isinstance(value, (str, bytes)):
        raise InvalidParameterError.of(name, value, "a list or an array")


def label_list(labels: object) -> Labels | None:
    """Gives the `labels` option as plain Python values."""
    if labels is None:
        return None
    check_sequence("labels", labels)
    array = np.asarray(labels)
    # Numbers take one type, as a report shows them. NumPy would spoil anything else in a list.
    listed = (
        labels if isinstance(labels, list | tuple) and array.dtype.kind not in "biuf" else array
    )
    if array.ndim == 1:
        plain = array.tolist() if array.dtype.kind in "biu" else list(map(_labels.plain, listed))
        if None not in plain:
            return plain
    raise InvalidParameterError.of("labels", labels, "a flat list of labels, none of them missing")


def classes_of_columns(found: Labels, wanted: Labels | None, *, may_sort: bool = False) -> Labels:
    """Gives the class of each column of scores. scikit-learn takes the columns to be sorted."""
    if wanted is None:
        return found
    classes = _labels.ordered(wanted)
    if not ((may_sort or tuple(wanted) == classes) and set(found) <= set(wanted)):
        expected = f"sorted, with no repeats, and hold those of y_true ({_labels.listed(found)})"
        raise InvalidParameterError.of("labels", wanted, expected)
    if tuple(wanted) != classes:
        warn(f"labels is not sorted, and the columns are taken to be {_labels.listed(classes)}")
    return classes
