"""Takes the array out of a tensor or a series, since a `Request` takes longer than a small count.

What needs any other rule stays as it is. The core then declines it, and a `Request` prepares it.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import lru_cache, partial
from itertools import combinations
from typing import Any

import numpy as np

from fourfold import _core
from fourfold._base import floats as _floats
from fourfold._inputs.pairing import check_keys

# It adds the index of its input, if there is one, to the list.
_Unwrapper = Callable[[Any, list[object]], object]


def unwrapped(inputs: tuple[Any, ...]) -> list[Any] | None:
    """The inputs without their wrappers. It is `None` if their indexes do not pair by position."""
    indexes: list[object] = []
    plain = [each if each is None else _unwrapper(type(each))(each, indexes) for each in inputs]
    try:
        for one, other in combinations(indexes, 2):
            check_keys(one, other, "", "")
    except ValueError:
        return None
    return plain


def _unwrapper_of(kind: type) -> _Unwrapper:
    """A library's types exist only once it is imported. A subclass may have rules of its own."""
    pandas, polars, torch = map(sys.modules.get, ("pandas", "polars", "torch"))
    if kind is getattr(pandas, "Series", None):
        return partial(_of_pandas, pandas.arrays.ArrowStringArray)  # type: ignore[union-attr]
    if polars is not None and kind is polars.Series:
        names = ["Boolean", "String", "Float32", "Float64"]
        names += [f"{sign}Int{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64)]
        return partial(_of_polars, frozenset(getattr(polars, name) for name in names))
    if torch is not None and kind is getattr(torch, "Tensor", None):
        return partial(_of_tensor, torch.bfloat16)
    return _of_keys if kind is dict else lambda value, _: value


_unwrapper: Callable[[type], _Unwrapper] = lru_cache(maxsize=256)(_unwrapper_of)


def _of_keys(keys: dict[object, object], indexes: list[object]) -> object:
    return {name: _unwrapper(type(key))(key, indexes) for name, key in keys.items()}


def _of_pandas(texts: type[Any], series: Any, indexes: list[object]) -> object:
    # The public ways to the array take longer than counting a small batch does.
    values = series._values
    if type(values) is texts and hasattr(chunks := values.__arrow_array__(), "__arrow_c_stream__"):
        values = _core.read_arrow(chunks.__arrow_c_stream__())
    elif type(values) is not np.ndarray or values.dtype.kind == "O":
        return series
    indexes.append(series.index)
    return values


def _of_polars(flat_types: frozenset[type], series: Any, _: list[object]) -> object:
    is_flat = type(series.dtype) in flat_types and hasattr(series, "__arrow_c_stream__")
    return _core.read_arrow(series.__arrow_c_stream__(None)) if is_flat else series


def _of_tensor(bfloat16: object, tensor: Any, _: list[object]) -> object:
    if not (tensor.is_cpu and tensor.ndim):
        return tensor
    try:
        is_bfloat16 = tensor.dtype is bfloat16
        return _floats.of_bfloat16_tensor(tensor) if is_bfloat16 else tensor.numpy(force=True)
    except (RuntimeError, TypeError):
        # The `Request` says why this one cannot be counted.
        return tensor
