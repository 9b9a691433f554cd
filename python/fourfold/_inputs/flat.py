"""Unwraps the commonest containers, so that a small call need not build a `Request`.

Nothing here is a rule: whatever is unusual is left as it is, and so takes the full path.
"""

import sys
from typing import Any

import numpy as np

from fourfold import _core


def unwrapped(*inputs: Any) -> tuple[Any, ...] | None:
    """The array or Arrow column in each Series. None if there is none, or indexes differ."""
    pandas, polars = sys.modules.get("pandas"), sys.modules.get("polars")
    sources, index, changed = list(inputs), None, False
    for position, value in enumerate(inputs):
        if value is None:
            continue
        if pandas and type(value) is pandas.Series:
            own = value.index
            if index is not None and not (own.is_(index) or own.equals(index)):
                return None
            # The public ways take longer than counting a small batch does.
            index, sources[position], changed = own, value._values, True
        elif polars and type(value) is polars.Series and _is_exported_whole(value.dtype, polars):
            sources[position], changed = _core.read_arrow(value.__arrow_c_stream__(None)), True
            if sources[position] is None:
                return None
    return tuple(sources) if changed else None


def _is_exported_whole(dtype: Any, polars: Any) -> bool:
    return type(dtype) in (polars.Boolean, polars.String) or dtype.is_numeric()


def score_type(source: Any) -> np.dtype[Any]:
    dtype = np.dtype(source.dtype)
    return dtype if dtype.isnative else dtype.newbyteorder("=")
