"""Seeded inputs."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]
Pair = tuple[Any, Any]

ANIMALS = ("bird", "cat", "cow", "deer", "dog", "frog", "goat", "horse", "rabbit", "sheep")
MAIL = ("ham", "spam")


def labels(shape: int | tuple[int, int], dtype: DTypeLike = bool, seed: int = 0) -> Pair:
    """Truth and prediction, each a fair coin."""
    rng = np.random.default_rng(seed)
    y, p = (rng.integers(0, 2, shape, dtype=bool).astype(dtype, copy=False) for _ in range(2))
    return y, p


def classes(rows: int, kinds: int, dtype: DTypeLike = np.int64) -> Pair:
    """Truth and prediction, with about 80% of the rows right."""
    rng = np.random.default_rng(1)
    y, p = (rng.integers(0, kinds, rows, dtype=np.int32) for _ in range(2))
    np.copyto(p, y, where=rng.random(rows, dtype=np.float32) < 0.8)
    return y.astype(dtype), p.astype(dtype)


def scores(rows: int, dtype: DTypeLike = np.float64) -> Pair:
    """Truth that is 30% positive, and scores in [0, 1] that are distinct as float64."""
    rng = np.random.default_rng(2)
    y = rng.random(rows) < 0.3
    return y, (0.75 * rng.random(rows) + 0.25 * y).astype(dtype, copy=False)


def model_scores(rows: int, positive: float, dtype: DTypeLike = np.float64) -> Pair:
    """Truth with this share of positives, and scores that crowd near 0, as a fraud model's do."""
    rng = np.random.default_rng(7)
    y = rng.random(rows) < positive
    return y, (1 / (1 + np.exp(4 - 2 * y - rng.standard_normal(rows)))).astype(dtype, copy=False)


def runs(rows: int, kinds: int, length: int) -> Pair:
    """Two uint8 masks in runs of about this length, whose borders differ. Most runs are right."""
    rng = np.random.default_rng(8)
    y, p = classes(2 * rows // length, kinds, np.uint8)
    lengths = rng.geometric(1 / length, len(y))
    return y.repeat(lengths)[:rows], p.repeat(lengths)[length // 20 :][:rows]


def logits(shape: tuple[int, ...]) -> Pair:
    """The truth, and float32 logits whose second axis is the classes. The true class leads by 3."""
    rng = np.random.default_rng(6)
    y = rng.integers(0, shape[1], (shape[0], *shape[2:]))
    z = rng.standard_normal(shape, np.float32)
    np.put_along_axis(z, y[:, None], np.take_along_axis(z, y[:, None], 1) + 3, 1)
    return y, z


def weights(rows: int) -> Array:
    return np.random.default_rng(3).random(rows)


def groups(rows: int, kinds: int) -> Array:
    return np.random.default_rng(4).integers(0, kinds, rows)


def uneven_grid(points: int) -> Array:
    return np.sort(np.random.default_rng(5).random(points) ** 2)


def text(codes: Array, names: Sequence[str], container: str) -> Any:
    """The names that `codes` stand for, in the container of that name."""
    codes = codes.view(np.uint8) if codes.dtype == bool else codes
    match container:
        case "U" | "S" | "object":
            return np.array(names, dtype=container)[codes]
        case "StringDType":
            return np.array(names, dtype=np.dtypes.StringDType())[codes]
        case "list":
            return text(codes, names, "object").tolist()
        case "pandas":
            import pandas as pd

            return pd.Series(pd.array(names, dtype="str").take(codes))
        case "pandas categorical":
            import pandas as pd

            return pd.Series(pd.Categorical.from_codes(codes, names))
        case "Polars":
            import polars as pl

            return pl.Series(names).gather(codes)
        case "PyArrow":
            import pyarrow as pa

            return pa.array(names).take(codes)
    raise ValueError(f"no container {container!r}")


def strided(array: Array) -> Array:
    return np.repeat(array, 2)[::2]


def unaligned(array: Array) -> Array:
    shifted = np.empty(array.nbytes + 1, np.uint8)[1:].view(array.dtype)
    shifted[:] = array
    return shifted


def read_only(array: Array) -> Array:
    view = array.view()
    view.flags.writeable = False
    return view
