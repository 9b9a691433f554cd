"""Labels as a column for pandas, and for Polars and PyArrow, which want one type."""

from __future__ import annotations

import sys
from collections import namedtuple
from collections.abc import Sequence
from typing import Any, cast

import numpy as np


class _TextForArrow:
    """PyArrow takes labels of mixed types as their text, where it would refuse them."""

    def __arrow_array__(self: Any, type: object = None) -> Any:
        arrow = sys.modules["pyarrow"]
        try:
            return arrow.array(list(self), type)
        except (arrow.ArrowException, OverflowError):
            return arrow.array(list(map(repr, self)), type)


class _List(_TextForArrow, list[object]):
    def __reduce__(self) -> tuple[object, ...]:
        return list, (list(self),)


class _Objects(_TextForArrow, np.ndarray[Any, Any]):
    def __reduce__(self) -> Any:
        return np.asarray(self).__reduce__()


def label_column(labels: Sequence[Any]) -> Sequence[Any] | _Objects:
    """Gives values that equal the labels, in a list wherever Polars can read one."""
    if _are_alike(labels):
        return _List(labels)
    if all(isinstance(label, int | float) and float(label) == label for label in labels):
        return list(map(float, labels))
    if all(isinstance(label, tuple) and len(label) == len(labels[0]) for label in labels):
        parts = list(zip(*labels, strict=True))
        if all(_are_alike(part) and not isinstance(part[0], tuple) for part in parts):
            # Polars reads a named tuple as a struct, whose fields may differ in type.
            key = cast(Any, namedtuple)("key", [f"field_{at}" for at in range(len(parts))])
            key.__repr__, key.__reduce__ = tuple.__repr__, lambda self: (tuple, (list(self),))
            return _List(map(key._make, labels))
    return np.fromiter(labels, object, len(labels)).view(_Objects)


def _are_alike(values: Sequence[Any]) -> bool:
    kinds = set(map(type, values)) - {type(None)}
    if kinds == {tuple}:
        return _are_alike([part for value in values for part in value or ()])
    if kinds == {int}:
        low, high = min(filter(None, values), default=0), max(filter(None, values), default=0)
        return (low >= -(2**63) and high < 2**63) or (low >= 0 and high < 2**64)
    return len(kinds) <= 1
