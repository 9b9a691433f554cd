"""Warnings that scikit-learn's filters catch and that point at the caller's line."""

import sys
import warnings
from collections.abc import Sequence

_SHOWN = 6


class UndefinedMetricWarning(UserWarning):
    """A metric divides by zero. Stands in for scikit-learn's class until that is imported."""


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def warn_undefined(message: str) -> None:
    # Looked up each time, because scikit-learn may be imported after this module.
    theirs = sys.modules.get("sklearn.exceptions")
    warn(message, getattr(theirs, "UndefinedMetricWarning", UndefinedMetricWarning))


def listed(values: Sequence[object]) -> str:
    """The first few values, for a message."""
    shown = ", ".join(repr(value) for value in values[:_SHOWN])
    return shown if len(values) <= _SHOWN else f"{shown} and {len(values) - _SHOWN:,} more"
