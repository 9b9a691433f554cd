"""The float types narrower than float64. A threshold is rounded to them, so scores keep theirs."""

import sys
from collections.abc import Iterable
from typing import Any

import numpy as np

from fourfold._base.types import Array, DType

# NumPy has no bfloat16. The core reads a record with this one field as one.
BFLOAT16: DType = np.dtype([("bfloat16", np.uint16)])
# By their names in NumPy, PyTorch, Polars and Arrow.
_NARROW: dict[str, DType] = {
    "bfloat16": BFLOAT16,
    **dict.fromkeys(("float16", "halffloat"), np.dtype(np.float16)),
    **dict.fromkeys(("float32", "float"), np.dtype(np.float32)),
}
#: The types that scores may have, by their stored names.
STORED: dict[str, DType] = {
    "bfloat16": BFLOAT16,
    **{
        each.name: each
        for each in map(
            np.dtype, ("?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8")
        )
    },
}


def declared(value: object) -> object:
    """The type that a column or a scalar has in its own library, if any."""
    return value.dtype if hasattr(value, "dtype") else getattr(value, "type", None)


def inner(kind: object) -> object:
    """The type inside a nested or encoded type of Arrow or Polars, if any."""
    return getattr(kind, "value_type", getattr(kind, "inner", None))


def _name(kind: object) -> str:
    while inner(kind) is not None:
        kind = inner(kind)
    if isinstance(kind, np.dtype):
        return str(kind.type.__name__)
    return str(getattr(kind, "name", kind)).rpartition(".")[2].lower()


def narrow(kind: object) -> DType | None:
    """The narrow float that a declared type holds, if any."""
    return _NARROW.get(_name(kind))


def is_float(kind: object) -> bool:
    return _name(kind) in (*_NARROW, "float64", "double")


def is_too_narrow(kind: object) -> bool:
    """Whether a declared type is a float to which no threshold can be rounded."""
    return _name(kind).startswith(("float8_", "float6_", "float4_"))


def holder(dtype: DType) -> DType:
    """The NumPy type that holds these values."""
    return np.dtype(np.float32) if dtype.kind == "V" else dtype


def stored_name(dtype: DType) -> str:
    return "bfloat16" if dtype == BFLOAT16 else dtype.name


def common(dtypes: Iterable[DType]) -> DType:
    distinct = set(dtypes)
    return distinct.pop() if len(distinct) == 1 else np.result_type(bool, *map(holder, distinct))


def converted(array: Array, dtype: DType) -> Array:
    """`astype` that knows bfloat16, for values that the new type holds exactly."""
    if array.dtype == dtype:
        return array
    if array.dtype == BFLOAT16:
        array = (array.view(np.uint16).astype(np.uint32) << 16).view(np.float32)
    if dtype == BFLOAT16:
        return (array.astype(np.float32).view(np.uint32) >> 16).astype(np.uint16).view(BFLOAT16)
    return array.astype(dtype, copy=False)


def of_bfloat16_tensor(tensor: Any) -> Array:
    """A view of a PyTorch tensor on the CPU, whose type NumPy lacks."""
    bits: Array = tensor.view(sys.modules["torch"].int16).numpy(force=True)
    return bits.view(BFLOAT16)
