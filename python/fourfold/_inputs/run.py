"""The one way from a Spec and the inputs to a `Counted`."""

from __future__ import annotations

import numpy as np

from fourfold._base import labels as _labels
from fourfold._core import Counted, Fault
from fourfold._inputs.request import Request, arranged
from fourfold._inputs.spec import Spec
from fourfold._inputs.unwrap import unwrapped


def run(
    spec: Spec,
    y_true: object,
    y_pred: object,
    sample_weight: object = None,
    frequency: object = None,
    by: object = None,
) -> Counted:
    """Counts the rows once. The core reads flat columns, and a `Request` prepares the rest."""
    try:
        counted = spec.core.count_plain(y_true, y_pred, sample_weight, frequency, by)
        if counted is None and (plain := unwrapped((y_true, y_pred, sample_weight, frequency, by))):
            core, scores = spec.core, plain[1]
            if spec.class_axis in (1, -1) and spec.labels is None and type(scores) is np.ndarray:
                core = spec.of_classes(scores.shape[1]).core if scores.ndim == 2 else core
            counted = core.count_plain(*plain)
    except (Fault, _labels.NotALabelError) as error:
        raise Request(spec, y_true, y_pred, sample_weight, frequency, by).worded(error) from None
    if counted is None:
        return Request(spec, y_true, y_pred, sample_weight, frequency, by).count()
    if counted.has_plain_labels and spec.ignore_label is None:
        return counted
    return arranged(counted, spec, spec.names)
