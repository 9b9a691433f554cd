"""Unwraps the commonest containers, so that a small call need not build a `Request`.

Nothing here is a rule: whatever is unusual is left as it is, and so takes the full path.
"""

import sys
from typing import Any

import numpy as np

from fourfold import _core
from fourfold._inputs.request import needs_exact_scores
from fourfold._inputs.spec import Spec

_MODULES, _ARRAY = sys.modules, np.ndarray


def sources(spec: Spec, *inputs: Any) -> Any:
    """For the core, from the truth, the prediction, the weights, the frequencies and one key."""
    if spec.axis == 0:
        return None
    are_flat = spec.core.are_flat
    if spec.class_axis is not None:
        inputs = _with_matrix(spec, *inputs) or _with_matrix(spec, *unwrapped(inputs) or inputs)
        if not (inputs and are_flat(*inputs)):
            return None
    elif not (are_flat(*inputs) or ((inputs := unwrapped(inputs)) and are_flat(*inputs))):
        return None
    are_whole = spec.takes_scores and spec.class_axis is None and score_type(inputs[1]).kind in "iu"
    if are_whole and needs_exact_scores(spec):
        return None
    return inputs[0], inputs[1], inputs[2], inputs[3], () if inputs[4] is None else inputs[4:]


def _with_matrix(spec: Spec, truth: Any, scores: Any, *others: Any) -> tuple[Any, ...]:
    is_plain = type(truth) is type(scores) is _ARRAY and scores.dtype.char in "efd"
    if is_plain and spec.labels and spec.verb != "sweep" and spec.class_axis in (1, -1):
        classes = len(spec.labels)
        if scores.shape == (truth.size, classes) and classes > 1 and scores.flags.c_contiguous:
            return truth, ("matrix", scores, (classes, 1)), *others
    return ()


def unwrapped(inputs: tuple[Any, ...]) -> tuple[Any, ...]:
    """What each Series or tensor holds. Nothing if there is none, or if indexes differ."""
    held, index, changed = list(inputs), None, False
    for position, value in enumerate(inputs):
        if value is None or (kind := type(value)) is _ARRAY:
            continue
        if (pandas := _MODULES.get("pandas")) and kind is pandas.Series:
            own = value.index
            if not (index is None or own is index or own.is_(index) or own.equals(index)):
                return ()
            # The public ways take longer than counting a small batch does.
            index, held[position], changed = own, value._values, True
        elif (polars := _MODULES.get("polars")) and kind is polars.Series:
            dtype, export = value.dtype, getattr(value, "__arrow_c_stream__", None)
            if not (
                export and (type(dtype) in (polars.Boolean, polars.String) or dtype.is_numeric())
            ):
                return ()
            held[position], changed = _core.read_arrow(export(None)), True
        elif (torch := _MODULES.get("torch")) and kind is torch.Tensor:
            if any(getattr(value, "names", ())):
                return ()
            try:
                held[position], changed = value.detach().numpy(), True
            except (RuntimeError, TypeError):
                return ()
    return tuple(held) if changed else ()


def score_type(source: Any) -> np.dtype[Any]:
    dtype: np.dtype[Any] = np.dtype(source.dtype)
    return dtype if dtype.isnative else dtype.newbyteorder("=")
