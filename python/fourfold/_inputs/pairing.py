"""Checks that inputs line up: their shapes, their columns' names and their indexes."""

from __future__ import annotations

from itertools import combinations, pairwise
from typing import Any

from fourfold._base import labels as _labels
from fourfold._base.warnings import warn
from fourfold._inputs.column import Column


def squeezed(shape: tuple[int, ...]) -> tuple[int, ...]:
    return shape[:1] if shape[1:] == (1,) else shape


def common_shape(truth: Column, prediction: Column, names: tuple[str, str]) -> tuple[int, ...]:
    if truth.shape != prediction.shape and squeezed(truth.shape) != squeezed(prediction.shape):
        one_for_each_class = len(prediction.shape) == len(truth.shape) + 1
        hint = (
            " (with a score for each class, pass class_axis= to confusion, sweep or calibration, "
            f"or pick one column, as in {names[1]}[:, 1])"
        )
        raise ValueError(
            f"{names[0]} has the shape {truth.shape} and {names[1]} {prediction.shape}; rows pair "
            "by position and nothing is broadcast, so give both one shape"
            + hint
            * one_for_each_class
        )
    return truth.shape


def check_names(inputs: list[tuple[str, Column]], shape: tuple[int, ...]) -> None:
    frames = [(name, each.names) for name, each in inputs if each.names and each.shape == shape]
    for (first, expected), (second, names) in pairwise(frames):
        if len(names) > 1 and names != expected:
            raise ValueError(
                f"{first} has the columns {_labels.listed(expected)} and {second} "
                f"{_labels.listed(names)}; select the same columns in the same order"
            )


def warn_if_shuffled(inputs: list[tuple[str, Column]]) -> bool:
    """Warns of the first pair only, and returns whether there is one."""
    indexes = [(name, column.index) for name, column in inputs if column.index is not None]
    for (first, expected), (second, index) in combinations(indexes, 2):
        if _is_shuffled(expected, index):
            warn(
                f"the indexes of {first} and {second} hold the same keys in a different order, but "
                f"rows pair by position; use {second}.reindex({first}.index) to pair them by key"
            )
            return True
    return False


def _is_shuffled(first: Any, second: Any) -> bool:
    if first.equals(second) or len(first) != len(second) or first.nlevels != second.nlevels:
        return False
    # A test split beside a fresh index is common, and this spares it the hashing.
    are_integers = first.dtype.kind in "iu" and second.dtype.kind in "iu"
    if are_integers and (first.min(), first.max()) != (second.min(), second.max()):
        return False
    return bool(first.isin(second).all() and second.isin(first).all())
