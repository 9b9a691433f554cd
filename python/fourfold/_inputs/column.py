"""One input, in the form that the core reads."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from types import MappingProxyType
from typing import Any

import numpy as np

from fourfold._base import floats as _floats
from fourfold._base import labels as _labels
from fourfold._base.types import Array, DType


class Column:
    """One input. `data` is an array, a flat list, an Arrow column or a source made of them."""

    mask: Array | None = None
    # The declared order of the labels, and a data frame's column names.
    order: Sequence[Hashable] | None = None
    names: tuple[Hashable, ...] | None = None
    # An input with any names has an entry for each axis: a pandas index, a tuple, or None.
    keys: tuple[Any, ...] = ()
    # The names of the axes themselves, and xarray's coordinates that are no index.
    dims: tuple[Hashable, ...] = ()
    coordinates: Mapping[Hashable, Any] = MappingProxyType({})
    # What `data` is made of: a frame's columns, a dictionary's entries, or an Arrow column.
    parts: list[Column] | None = None
    entries: Column | None = None
    arrow: Any = None
    # The column that these numbers were copied from.
    unconverted: Column | None = None

    def __init__(self, data: Any, shape: tuple[int, ...], dtype: DType) -> None:
        self.data = self.original = data
        self.shape, self.own_type = shape, dtype
        # The two types differ for bfloat16, whose values NumPy holds as float32.
        self.dtype = dtype if dtype.kind != "V" else _floats.holder(dtype)

    def copy_names(self, other: Column) -> None:
        self.names, self.keys = other.names, other.keys
        self.dims, self.coordinates = other.dims, other.coordinates

    def names_along(self, axis: int) -> tuple[Hashable, ...] | None:
        keys = self.keys[axis] if self.keys else None
        return keys if keys is None or type(keys) is tuple else tuple(map(_labels.plain, keys))

    def prefers_columns(self) -> bool:
        """Whether it lies in memory column by column."""
        if self.names is not None:
            return True
        strides = self.data.strides if isinstance(self.data, np.ndarray) else ()
        return len(strides) > 1 and abs(strides[0]) < abs(strides[-1])

    def source(self, by_columns: bool = False) -> Any:
        data, mask = self.data, self.mask
        if isinstance(data, np.ndarray):
            data = data.T if by_columns else data
            if data.dtype.kind in "OT":
                data = data.reshape(-1)
        elif by_columns and self.entries is not None:
            data = data[0], data[1].T, data[2]
        return data if mask is None else ("masked", data, mask.T if by_columns else mask)
