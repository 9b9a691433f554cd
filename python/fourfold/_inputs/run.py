"""The one way from a Spec and the inputs to a `Counted`."""

from __future__ import annotations

import sys
from types import ModuleType
from typing import Any

import numpy as np

from fourfold._base import floats as _floats
from fourfold._base import labels as _labels
from fourfold._core import Counted, Fault
from fourfold._inputs.request import Request, arranged
from fourfold._inputs.spec import Spec


def run(
    spec: Spec,
    y_true: object,
    y_pred: object,
    sample_weight: object = None,
    frequency: object = None,
    by: object = None,
) -> Counted:
    """Counts the rows once. The core reads arrays and lists, and a `Request` prepares the rest."""
    if type(y_pred) is not np.ndarray and (torch := sys.modules.get("torch")):
        y_true, y_pred = _viewed(y_true, torch), _viewed(y_pred, torch)
    core = spec.core
    if spec.class_axis and spec.labels is None and type(y_pred) is np.ndarray and y_pred.ndim == 2:
        core = spec.of_classes(y_pred.shape[1]).core if spec.class_axis in (1, -1) else core
    try:
        counted = core.count_plain(y_true, y_pred, sample_weight, frequency, by)
    except (Fault, _labels.NotALabelError) as error:
        raise Request(spec, y_true, y_pred, sample_weight, frequency, by).worded(error) from None
    if counted is None:
        return Request(spec, y_true, y_pred, sample_weight, frequency, by).count()
    if counted.has_plain_labels and spec.ignore_label is None:
        return counted
    return arranged(counted, spec, spec.names)


def _viewed(value: Any, torch: ModuleType) -> object:
    """A tensor on the CPU as an array, since a `Request` takes longer than counting a batch."""
    if not (type(value) is getattr(torch, "Tensor", None) and value.is_cpu and value.ndim):
        return value
    try:
        if value.dtype is torch.bfloat16:
            return _floats.of_bfloat16_tensor(value)
        return value.numpy(force=True)
    except (RuntimeError, TypeError):
        # The `Request` says why this one cannot be counted.
        return value
