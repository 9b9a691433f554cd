"""Cut Dask collections into parts that hold the same rows of each, joining no blocks."""

# Most of Dask has no annotations.
# mypy: allow-untyped-calls

from __future__ import annotations

import math
from bisect import bisect_right
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, combinations, pairwise, product
from operator import itemgetter
from typing import TYPE_CHECKING, Any, Generic, TypeVar
from uuid import uuid4

import dask.array as da
import numpy as np
from dask.base import is_dask_collection
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph

_Result = TypeVar("_Result")

# How Dask names the tasks that move a data frame's rows between partitions.
_SHUFFLES = (
    "diskshuffle-",
    "taskshuffle-",
    "shuffle-transfer-",
    "hash-join-transfer-",
    "broadcastjoin-",
)


class Lazy(Delayed, Generic[_Result]):
    """A `Delayed` whose result type checkers know."""

    __slots__ = ()

    if TYPE_CHECKING:

        def compute(self, **kwargs: Any) -> _Result: ...


@dataclass(frozen=True)
class Place:
    """Where a part lies in the whole input."""

    partition: int
    origin: tuple[int, ...] | None  # the index of its first element, when lengths are known

    def __str__(self) -> str:
        if self.origin is None:
            return f"partition {self.partition}"
        return f"the chunk from row {self.origin if len(self.origin) > 1 else self.origin[0]}"


@dataclass(frozen=True)
class Part:
    place: Place
    blocks: list[Any]  # for each input, a key of the graph or a task


def classes_last(name: str, scores: Any, axis: Any) -> Any:
    scores = _collection(name, scores)
    is_array = isinstance(scores, da.Array)
    if scores.ndim < 2 or not (-scores.ndim <= axis < scores.ndim if is_array else axis in (1, -1)):
        raise ValueError(
            f"class_axis={axis} does not fit {name}, which has the shape {_shape(scores)}; give it "
            "the truth's axes, and one more for the classes"
        )
    return da.moveaxis(scores, axis, -1) if is_array else scores


def split(
    inputs: dict[str, Any], *, whole_rows: bool, has_classes: bool
) -> tuple[list[Part], list[Any]]:
    """The parts, and the collections whose graphs they refer to."""
    inputs = {name: _collection(name, value) for name, value in inputs.items()}
    _check_shapes(inputs, {name: _shape(value)[0] for name, value in inputs.items()}, has_classes)
    whole_rows |= has_classes or any(math.isnan(_shape(value)[0]) for value in inputs.values())
    inputs = {
        name: _with_whole_rows(value) if whole_rows or _shape(value)[1:] == (1,) else value
        for name, value in inputs.items()
    }
    collections = list(inputs.values())
    tasks = {name: set(value.__dask_graph__()) for name, value in inputs.items()}
    # The optimiser may give each column a shuffle of its own, and so its own order of rows.
    optimize = not _common_shuffles(tasks)
    if _cut_alike(collections, list(tasks.values())) and (
        paired := _pair_partitions(collections, optimize)
    ):
        return paired
    # Optimised one by one, frames would each repeat the work that they have in common.
    frames = [tasks[name] for name, value in inputs.items() if not isinstance(value, da.Array)]
    unrelated = all(one.isdisjoint(other) for one, other in combinations(frames, 2))
    return _cut_at_every_edge(inputs, optimize and unrelated, has_classes)


def lazy(layer: dict[Any, Any], key: str, sources: list[Any]) -> Lazy[Any]:
    """The value of `key`, in a layer of tasks over the sources' graphs."""
    return Lazy(key, HighLevelGraph.from_collections(key, layer, sources))


def _collection(name: str, value: Any) -> Any:
    if isinstance(value, np.ndarray):
        # Dask cannot size chunks of objects, and would hash every byte to name the array.
        chunks = -1 if value.dtype.hasobject or not value.size else "auto"
        value = da.from_array(value, chunks=chunks, name=False)
    if isinstance(value, da.Array) and value.ndim:
        return value.copy().compute_chunk_sizes() if np.isnan(value.shape[1:]).any() else value
    if is_dask_collection(value) and hasattr(value, "clear_divisions") and value.ndim:
        return value
    raise TypeError(
        f"{name} must be a Dask array, series or data frame, or a NumPy array, with one entry a "
        f"row, not {type(value).__name__}. Wrap it with dask.array.from_array or "
        "dask.dataframe.from_pandas."
    )


def _shape(value: Any) -> tuple[Any, ...]:
    """The shape, with nan for an unknown number of rows."""
    if isinstance(value, da.Array):
        return tuple(value.shape)
    return (math.nan,) if value.ndim == 1 else (math.nan, len(value.columns))


def _check_shapes(inputs: dict[str, Any], lengths: dict[str, Any], has_classes: bool) -> None:
    """Parts of equal shape can be cut from inputs that do not match, so check the whole."""

    def row(shape: tuple[Any, ...]) -> tuple[Any, ...]:
        return () if shape[1:] == (1,) else shape[1:]

    shapes = {name: (lengths[name], *_shape(value)[1:]) for name, value in inputs.items()}
    truth = shapes["y_true"]
    for name, shape in shapes.items():
        are_keys = name == "by" and not isinstance(inputs[name], da.Array)
        one_for_each_row = are_keys or not (name.startswith("y_") or row(shape))
        own = shape[:-1] if has_classes and name.startswith("y_") and name != "y_true" else shape
        if abs(shape[0] - truth[0]) > 0 or not (one_for_each_row or row(own) == row(truth)):
            raise ValueError(
                f"{name} has shape {shape} but y_true has shape {truth}; rows pair by position "
                "and nothing is broadcast, so give both one shape"
            )


def _with_whole_rows(value: Any) -> Any:
    if isinstance(value, da.Array) and value.ndim > 1:
        return value.rechunk(dict.fromkeys(range(1, value.ndim), -1))
    return value


def _cut_alike(collections: list[Any], tasks: list[set[Any]]) -> bool:
    """Whether lengths are unknown, but one source has cut the inputs in the same places."""
    first, *others = collections
    if not all(math.isnan(_shape(value)[0]) for value in collections):
        return False
    if any(value.npartitions != first.npartitions for value in others):
        return False
    divisions = {value.divisions for value in collections if not isinstance(value, da.Array)}
    if len(divisions) > 1:
        return False
    return all(not tasks[0].isdisjoint(other) for other in tasks[1:])


def _common_shuffles(tasks: dict[str, set[Any]]) -> set[str]:
    """The shuffles that the inputs come out of, which must be the same for all."""

    def shuffles(keys: set[Any]) -> set[str]:
        names = {str(key[0] if isinstance(key, tuple) else key) for key in keys}
        return {name for name in names if name.startswith(_SHUFFLES)}

    of_truth = shuffles(tasks["y_true"])
    for name, keys in tasks.items():
        if shuffles(keys) != of_truth:
            raise ValueError(
                f"y_true and {name} do not come out of the same shuffle, and two shuffles order "
                "rows differently, so the wrong rows would be paired; pass the columns of one "
                "frame as series, not as .values, or persist() the frame before taking them"
            )
    return of_truth


def _pair_partitions(collections: list[Any], optimize: bool) -> tuple[list[Part], list[Any]] | None:
    sources = [value for value in collections if isinstance(value, da.Array)]
    frames = [value.clear_divisions() for value in collections if not isinstance(value, da.Array)]
    partitions, packs = collections[0].npartitions, []
    if frames:
        # Packed, the columns of one frame are optimised together, and the frame is read once.
        packs = (
            frames[0]
            .map_partitions(
                _pack,
                *frames[1:],
                meta=(None, object),
                enforce_metadata=False,
                align_dataframes=False,
            )
            .to_delayed(optimize_graph=optimize)
        )
        # The optimiser may join partitions, of Parquet files for one, and an array's stay apart.
        if sources and len(packs) != partitions:
            return None
        partitions = len(packs)
        sources.append(packs[0])

    def blocks(partition: int) -> list[Any]:
        columns = iter(range(len(frames)))
        return [
            (value.name, partition, *[0] * (value.ndim - 1))
            if isinstance(value, da.Array)
            else (itemgetter(next(columns)), packs[partition].key)
            for value in collections
        ]

    return [Part(Place(n, None), blocks(n)) for n in range(partitions)], sources


def _pack(*partitions: Any) -> tuple[Any, ...]:
    return partitions


def _cut_at_every_edge(
    inputs: dict[str, Any], optimize: bool, has_classes: bool
) -> tuple[list[Part], list[Any]]:
    keys, sources = _block_keys(inputs, optimize)
    measured = _measure(
        {name: keys[name] for name, value in inputs.items() if math.isnan(_shape(value)[0])},
        sources,
    )
    edges = {}
    for name, value in inputs.items():
        chunks = value.chunks if isinstance(value, da.Array) else [()]
        rows = measured.get(name, chunks[0])
        # A single column pairs with whole rows, so it is cut by rows alone.
        others = () if _shape(value)[1:] == (1,) else chunks[1:]
        edges[name] = [[0, *accumulate(sizes)] for sizes in (rows, *others)]
    _check_shapes(inputs, {name: axes[0][-1] for name, axes in edges.items()}, has_classes)

    spans = []
    for axis in range(max(map(len, edges.values()))):
        cuts = {edge for axes in edges.values() if axis < len(axes) for edge in axes[axis]}
        spans.append(list(pairwise(sorted(cuts))) or [(0, 0)])
    parts = [
        Part(
            Place(number, tuple(start for start, _ in box)),
            [_piece(name, keys[name], edges[name], box) for name in inputs],
        )
        for number, box in enumerate(product(*spans))
    ]
    return parts, sources


def _block_keys(
    inputs: dict[str, Any], optimize: bool
) -> tuple[dict[str, dict[Any, Any]], list[Any]]:
    """For each input, the key of each block by its index."""
    keys: dict[str, dict[Any, Any]] = {}
    sources = []
    for name, value in inputs.items():
        if isinstance(value, da.Array):
            axes = 1 if value.shape[1:] == (1,) else value.ndim
            keys[name] = {at[:axes]: (value.name, *at) for at in np.ndindex(value.numblocks)}
            sources.append(value)
        else:
            partitions = value.to_delayed(optimize_graph=optimize)
            keys[name] = {(index,): part.key for index, part in enumerate(partitions)}
            sources.append(partitions[0])
    return keys, sources


def _measure(keys: dict[str, dict[Any, Any]], sources: list[Any]) -> dict[str, list[int]]:
    """The rows in each block. This computes the inputs, and brings back only the lengths."""
    if not keys:
        return {}
    key = f"fourfold-lengths-{uuid4().hex}"
    tasks = {name: [(key, name, *index) for index in blocks] for name, blocks in keys.items()}
    layer: dict[Any, Any] = {
        task: (len, block)
        for name, blocks in keys.items()
        for task, block in zip(tasks[name], blocks.values(), strict=True)
    }
    layer[key] = (_pack, *tasks.values())
    return dict(zip(keys, lazy(layer, key, sources).compute(), strict=True))


def _piece(
    name: str, keys: dict[Any, Any], edges: list[list[int]], box: tuple[tuple[int, int], ...]
) -> Any:
    """The task that cuts `box` from the one block in which it lies."""
    index, shape, cut = [], [], []
    for axis, (start, stop) in zip(edges, box, strict=False):
        block = bisect_right(axis, start, hi=len(axis) - 1) - 1
        index.append(block)
        shape.append(axis[block + 1] - axis[block])
        cut.append(slice(start - axis[block], stop - axis[block]))
    return (partial(_cut, name, tuple(shape), tuple(cut)), keys[tuple(index)])


def _cut(name: str, shape: tuple[int, ...], cut: tuple[slice, ...], block: Any) -> Any:
    # Dask does not hold blocks to their declared chunks, and slicing would drop rows in silence.
    if block.shape[: len(shape)] != shape:
        raise ValueError(
            f"a block of {name} has the shape {block.shape} where {shape} was expected; correct "
            "the array's chunks=, or persist() an input that differs from one run to the next"
        )
    return block.iloc[cut[0]] if hasattr(block, "iloc") else block[cut]
