"""Cuts Dask collections into parts that hold the same rows of each, and gathers no rows."""

# Most of Dask has no annotations.
# mypy: allow-untyped-calls

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Sequence, Sized
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, chain, combinations, product
from operator import itemgetter
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeAlias, TypeVar
from uuid import uuid4

import dask.array as da
import numpy as np
from dask.base import is_dask_collection
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph

from fourfold._api.parts import Place
from fourfold._inputs.pairing import long_axes, squeezed

#: This is a Dask array, series or data frame, or a block of one. They have no type in common.
Collection: TypeAlias = Any
#: Each part has its place, and a task that gives a block of each input. The tasks refer to the
#: graphs of the collections.
_Parts: TypeAlias = tuple[list[tuple[Place, object]], list[Collection]]
_Layer: TypeAlias = dict[Any, object]
_Result_co = TypeVar("_Result_co", covariant=True)

# Dask gives these names to the tasks that move a data frame's rows between partitions.
_SHUFFLES = (
    "diskshuffle-",
    "taskshuffle-",
    "shuffle-transfer-",
    "hash-join-transfer-",
    "broadcastjoin-",
)


class Lazy(Delayed, Generic[_Result_co]):
    """A `Delayed` whose result type checkers know."""

    __slots__ = ()

    if TYPE_CHECKING:

        def compute(self, **kwargs: object) -> _Result_co: ...


def classes_last(name: str, scores: Collection, axis: int) -> Collection:
    is_array = isinstance(scores, da.Array)
    if scores.ndim < 2 or not (-scores.ndim <= axis < scores.ndim if is_array else axis in (1, -1)):
        raise ValueError(
            f"class_axis={axis} does not fit {name}, which has the shape {_shape(scores)}; give it "
            "the truth's axes, and one more for the classes"
        )
    return da.moveaxis(scores, axis, -1) if is_array else scores


def with_whole_channels(
    inputs: dict[str, Collection], pooled: tuple[int, ...]
) -> dict[str, Collection]:
    """Every part must have all the columns or channels, which lie along the axis not `pooled`."""
    axes = inputs["y_true"].ndim
    kept = set(range(axes)) - {axis % axes for axis in pooled}
    return {name: _joined_along(kept, value) for name, value in inputs.items()}


def split(inputs: dict[str, Collection], *, has_classes: bool) -> _Parts:
    """Cuts the inputs into parts, and computes their lengths only if it must."""
    _check_shapes(inputs, {name: _shape(value)[0] for name, value in inputs.items()}, has_classes)
    if has_classes or any(math.isnan(_shape(value)[0]) for value in inputs.values()):
        inputs = {
            name: _joined_along(range(1, value.ndim), value) for name, value in inputs.items()
        }
    tasks = {name: set(value.__dask_graph__()) for name, value in inputs.items()}
    # The optimiser may give each column a shuffle of its own, and so its own order of rows.
    optimize = not _common_shuffles(tasks)
    if _are_cut_alike(list(inputs.values()), list(tasks.values())) and (
        paired := _pair_partitions(inputs, optimize)
    ):
        return paired
    # Optimised one by one, frames would each repeat the work that they have in common.
    frames = [tasks[name] for name, value in inputs.items() if not isinstance(value, da.Array)]
    unrelated = all(one.isdisjoint(other) for one, other in combinations(frames, 2))
    return _cut_at_every_edge(inputs, optimize and unrelated, has_classes)


def lazy(key: str, layer: _Layer, sources: list[Collection]) -> Lazy[Any]:
    """Gives the value of `key`, in a layer of tasks over the sources' graphs."""
    return Lazy(key, HighLevelGraph.from_collections(key, layer, sources))


def collection(name: str, value: Collection) -> Collection:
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


def row_shape(value: Collection) -> tuple[int, ...]:
    return _shape(value)[1:]


def _shape(value: Collection) -> tuple[Any, ...]:
    """Gives the shape, in which an unknown number of rows is nan."""
    if isinstance(value, da.Array):
        return tuple(value.shape)
    return (math.nan,) if value.ndim == 1 else (math.nan, len(value.columns))


def _check_shapes(
    inputs: dict[str, Collection], lengths: dict[str, int], has_classes: bool
) -> None:
    """Parts of equal shape can be cut from inputs that do not match, so this checks the whole."""

    def row(shape: tuple[int, ...]) -> tuple[int, ...]:
        return long_axes(shape[1:]) if has_classes or len(shape) == 2 else shape[1:]

    shapes = {name: (lengths[name], *row_shape(value)) for name, value in inputs.items()}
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


def _joined_along(axes: Iterable[int], value: Collection) -> Collection:
    if not isinstance(value, da.Array):
        return value
    known = (axis for axis in axes if axis < value.ndim and not math.isnan(value.shape[axis]))
    return value.rechunk(dict.fromkeys(known, -1))


def _are_cut_alike(collections: list[Collection], tasks: list[set[Hashable]]) -> bool:
    """Tells whether inputs of unknown length have one source, which cut them alike."""
    first, *others = collections
    if not all(math.isnan(_shape(value)[0]) for value in collections):
        return False
    if any(value.npartitions != first.npartitions for value in others):
        return False
    divisions = {value.divisions for value in collections if not isinstance(value, da.Array)}
    if len(divisions) > 1:
        return False
    return all(not tasks[0].isdisjoint(other) for other in tasks[1:])


def _common_shuffles(tasks: dict[str, set[Hashable]]) -> set[str]:
    """Gives the shuffles that the inputs come out of, which must be the same for all."""

    def shuffles(keys: set[Hashable]) -> set[str]:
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


def _pair_partitions(inputs: dict[str, Collection], optimize: bool) -> _Parts | None:
    collections = list(inputs.values())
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

    def blocks(partition: int) -> list[object]:
        columns = iter(range(len(frames)))
        return [
            (value.name, partition, *[0] * (value.ndim - 1))
            if isinstance(value, da.Array)
            else (itemgetter(next(columns)), packs[partition].key)
            for value in collections
        ]

    tasks = ((partial(_of_one_length, n, list(inputs)), blocks(n)) for n in range(partitions))
    return [(Place(partition=n), task) for n, task in enumerate(tasks)], sources


def _pack(*partitions: object) -> tuple[object, ...]:
    return partitions


def _of_one_length(partition: int, names: list[str], blocks: list[Sized]) -> list[Sized]:
    for name, block in zip(names, blocks, strict=True):
        if len(block) != len(blocks[0]):
            raise ValueError(
                f"partition {partition} has {len(blocks[0])} rows in y_true and {len(block)} in "
                f"{name}; rows pair by position, so filter the frame before taking its columns"
            )
    return blocks


def _cut_at_every_edge(inputs: dict[str, Collection], optimize: bool, has_classes: bool) -> _Parts:
    blocks = {name: _blocks(value, optimize) for name, value in inputs.items()}
    unknown = {name: blocks[name] for name, value in inputs.items() if math.isnan(_shape(value)[0])}
    surveys = _surveyed(unknown)
    numbered = _with_default_index(surveys)
    arrays = {}
    for name, value in inputs.items():
        rows = [each.rows for each in surveys[name]] if name in surveys else value.chunks[0]
        arrays[name] = _checked_array(name, value, blocks[name], rows, name in numbered)
    _check_shapes(inputs, {name: len(array) for name, array in arrays.items()}, has_classes)

    # Axes are cut alike where they have the same position and the same length.
    axes = [tuple(enumerate(array.shape)) for array in arrays.values()]
    pairs = chain.from_iterable(zip(arrays.values(), axes, strict=True))
    chunks, unified = da.unify_chunks(*pairs, warn=False)
    # A single column names its rows with one number.
    longest = max((squeezed(array.shape) for array in arrays.values()), key=len)
    widest = tuple(enumerate(longest))
    parts: list[tuple[Place, object]] = []
    starts = {axis: [0, *accumulate(chunks[axis])] for axis in widest}
    for block in np.ndindex(*(len(chunks[axis]) for axis in widest)):
        at = dict(zip(widest, block, strict=True))
        keys = [
            (_unwrapped, (array.name, *(at.get(axis, 0) for axis in own)))
            for array, own in zip(unified, axes, strict=True)
        ]
        parts.append((Place(tuple(starts[axis][at[axis]] for axis in at), shape=longest), keys))
    return parts, list(unified)


class _Blocks(NamedTuple):
    """Has the key of each block of an input by its index, and a collection with their graph."""

    keys: dict[tuple[int, ...], Hashable]
    source: Collection


def _blocks(value: Collection, optimize: bool) -> _Blocks:
    if isinstance(value, da.Array):
        return _Blocks({at: (value.name, *at) for at in np.ndindex(value.numblocks)}, value)
    partitions = value.to_delayed(optimize_graph=optimize)
    return _Blocks({(at,): part.key for at, part in enumerate(partitions)}, partitions[0])


class _Survey(NamedTuple):
    """Has a partition's length, and a summary of its index that tells whether it is a default."""

    rows: int
    #: This is the first key, if the others count up from it.
    start: int | None = None
    lowest: float = math.nan
    highest: float = math.nan
    total: int = 0


def _survey(block: Sized) -> _Survey:
    keys = np.asarray(getattr(block, "index", ()))
    if not len(keys) or keys.dtype.kind not in "iu":
        return _Survey(len(block))
    start = int(keys[0]) if (np.diff(keys) == 1).all() else None
    return _Survey(len(block), start, int(keys.min()), int(keys.max()), int(keys.sum(dtype="i8")))


def _surveyed(inputs: dict[str, _Blocks]) -> dict[str, list[_Survey]]:
    """This computes the inputs, and brings back only a few numbers for each block."""
    if not inputs:
        return {}
    key = f"fourfold-lengths-{uuid4().hex}"
    tasks = {
        name: {(key, name, *at): (_survey, block) for at, block in blocks.keys.items()}
        for name, blocks in inputs.items()
    }
    layer: _Layer = {at: task for each in tasks.values() for at, task in each.items()}
    layer[key] = (_pack, *map(list, tasks.values()))
    sources = [blocks.source for blocks in inputs.values()]
    return dict(zip(inputs, lazy(key, layer, sources).compute(), strict=True))


def _with_default_index(surveys: dict[str, list[_Survey]]) -> list[str]:
    """Gives the inputs whose index counts from 0, through all rows or anew in each partition.

    Only the whole index shows this. A part would take its piece of a default index for real keys.
    """
    numbered, shuffled = [], []
    for name, every in surveys.items():
        parts = [each for each in every if each.rows]
        *offsets, rows = 0, *accumulate(each.rows for each in parts)
        if [each.start for each in parts] in (offsets, [0] * len(parts)):
            numbered.append(name)
            continue
        ends = min(each.lowest for each in parts), max(each.highest for each in parts)
        if ends == (0, rows - 1) and sum(each.total for each in parts) == rows * (rows - 1) // 2:
            shuffled.append(name)
    if numbered and shuffled:
        raise ValueError(
            f"the indexes of {numbered[0]} and {shuffled[0]} differ: they hold the same keys in "
            "another order; take both from one frame, or reset_index() to pair them by position"
        )
    return numbered


def _checked_array(
    name: str, value: Collection, blocks: _Blocks, rows: Sequence[int], is_numbered: bool
) -> da.Array:
    """Gives the input with known chunks, none of them empty. A frame counts as having one axis."""
    sizes = rows, *(value.chunks[1:] if isinstance(value, da.Array) else ())
    # Dask would join an empty block to its neighbour, which it can do only for arrays.
    kept = [[at for at, size in enumerate(axis) if size] or [0] for axis in sizes]
    chunks = [tuple(axis[at] for at in own) for axis, own in zip(sizes, kept, strict=True)]
    key = f"fourfold-checked-{uuid4().hex}"
    layer: _Layer = {}
    for new, old, shape in zip(
        np.ndindex(*map(len, kept)), product(*kept), product(*chunks), strict=True
    ):
        layer[key, *new] = partial(_checked, name, shape, is_numbered), blocks.keys[old]
    graph = HighLevelGraph.from_collections(key, layer, [blocks.source])
    return da.Array(
        graph, key, chunks, dtype=value.dtype if isinstance(value, da.Array) else object
    )


@dataclass(frozen=True)
class _Partition:
    """A partition of a frame, which Dask can slice by position as it does a block of an array."""

    rows: Collection
    is_numbered: bool

    def __getitem__(self, cut: tuple[slice]) -> _Partition:
        return _Partition(self.rows.iloc[cut[0]], self.is_numbered)


def _checked(name: str, shape: tuple[int, ...], is_numbered: bool, block: Collection) -> object:
    # Dask does not hold blocks to their declared chunks, and slicing would drop rows in silence.
    if block.shape[: len(shape)] != shape:
        raise ValueError(
            f"a block of {name} has the shape {block.shape} where {shape} was expected; correct "
            "the array's chunks=, or persist() an input that differs from one run to the next"
        )
    return _Partition(block, is_numbered) if hasattr(block, "iloc") else block


def _unwrapped(block: object) -> object:
    if not isinstance(block, _Partition):
        return block
    return block.rows.reset_index(drop=True) if block.is_numbered else block.rows
