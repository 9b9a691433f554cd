"""The other ways to get the same numbers. Each imports its library only when it runs."""

from collections.abc import Callable
from functools import cache, partial
from importlib import import_module
from typing import Any

import numpy as np

from .data import Array
from .harness import Call, Peer


def function(module: str, name: str, *args: Any, **options: Any) -> Callable[[], Call]:
    return lambda: partial(getattr(import_module(module), name), *args, **options)


def scikit_learn(name: str, *args: Any, target: float | None = None, **options: Any) -> Peer:
    prepare = function("sklearn.metrics", name, *args, **options)
    return Peer(f"scikit-learn `{name}`", prepare, target, slow=target is None)


def fast_stats(name: str, *args: Any, **options: Any) -> Peer:
    return Peer("fast-stats", function("fast_stats", name, *args, **options))


def torchmetrics(name: str, y: Array, p: Array, **options: Any) -> Peer:
    def prepare() -> Call:
        metric = getattr(import_module("torchmetrics.functional.classification"), name)
        tensor = import_module("torch").from_numpy
        return partial(metric, tensor(p), tensor(y), **options)

    # It answers in float32.
    return Peer("torchmetrics", prepare, slow=True, answer=float, tolerance=1e-5)


def read(*arrays: Array, target: float | None = None) -> Peer:
    """The time that one thread takes just to read the input."""
    buffers = [array.view(np.uint8) if array.dtype == bool else array for array in arrays]
    return Peer("read", lambda: lambda: [buffer.max() for buffer in buffers], target, answer=None)


def numba_loop(y: Array, p: Array, target: float | None = None) -> Peer:
    def prepare() -> Call:
        call = partial(_compiled_loop(), y, p)
        call()
        return call

    return Peer("Numba loop", prepare, target)


def python_loop(y: Array, p: Array) -> Peer:
    return Peer("Python loop", lambda: partial(_loop_f1, y.tolist(), p.tolist()), slow=True)


@cache
def _compiled_loop() -> Any:
    return import_module("numba").njit(_loop_f1)


def _loop_f1(y: Any, p: Any) -> float:
    # No branches, so that Numba vectorises it.
    both = true = predicted = 0
    for i in range(len(y)):
        both += y[i] & p[i]
        true += y[i]
        predicted += p[i]
    return 2 * both / (true + predicted)


def numpy_f1(y: Array, p: Array, axis: int | None = None) -> Any:
    both = np.count_nonzero(y & p, axis)
    return 2 * both / (np.count_nonzero(y, axis) + np.count_nonzero(p, axis))


def cells_f1(cells: Array) -> Any:
    """The F1 of each run of tn, fp, fn, tp in `cells`."""
    _, fp, fn, tp = cells.reshape(-1, 4).T
    return (2 * tp / (2 * tp + fp + fn)).squeeze()


def macro_f1(cells: Array, kinds: int) -> Any:
    """The macro F1 of a flattened matrix, whose last cells may be left off when empty."""
    matrix = np.pad(cells, (0, kinds * kinds - len(cells))).reshape(kinds, kinds)
    margins = matrix.sum(0) + matrix.sum(1)
    return np.mean(2 * matrix.diagonal()[margins > 0] / margins[margins > 0])


def numpy_grid(y: Array, s: Array, ascending: Array) -> Array:
    """False and true positives at each point of a grid, from the highest point down."""
    bins = np.searchsorted(ascending, s, side="right")
    cells = np.bincount(2 * bins + y, minlength=2 * len(ascending) + 2).reshape(-1, 2)
    return cells[:0:-1].cumsum(0).T


def numpy_auc(y: Array, s: Array) -> Any:
    """Sorts each class, and finds each positive's place among the negatives."""
    positives, negatives = np.sort(s[y]), np.sort(s[~y])
    below = negatives.searchsorted(positives, "left") + negatives.searchsorted(positives, "right")
    return below.sum() / (2 * len(positives) * len(negatives))
