"""The warning for a metric that divides by zero, which scikit-learn's filters catch."""

import sys

from fourfold._base.warnings import warn


class UndefinedMetricWarning(UserWarning):
    """Stands in for scikit-learn's class until that is imported."""


def warn_undefined(message: str) -> None:
    # Looked up each time, because scikit-learn may be imported after this module.
    theirs = sys.modules.get("sklearn.exceptions")
    warn(message, getattr(theirs, "UndefinedMetricWarning", UndefinedMetricWarning))
