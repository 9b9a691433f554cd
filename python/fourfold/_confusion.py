"""The confusion matrix of any number of classes, kept as its occupied cells."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterator
from typing import TYPE_CHECKING, Any, NoReturn, final

import numpy as np

from fourfold import _core, _labels
from fourfold._arguments import is_whole
from fourfold._averages import Average
from fourfold._counts import Counts
from fourfold._result import Result, check_total, exact_sum
from fourfold._state import Reader, public
from fourfold._stats.averages import of_matrix
from fourfold._stats.metrics import METRICS
from fourfold._table import CountsTable, Pairs
from fourfold._types import Array, CellArray, Integers

if TYPE_CHECKING:
    from fourfold._display.parts import Block
    from fourfold._results.describe import View

# A dense matrix of this many classes takes 800 MB.
MOST_DENSE_CLASSES = 10_000


@final
@public
class Confusion(Result):
    """How often each true class was predicted as each class.

    >>> import fourfold as ff
    >>> m = ff.confusion(["cat", "cat", "dog", "owl"], ["cat", "dog", "dog", "owl"])
    >>> m.labels, m.accuracy, m["cat"].recall
    (('cat', 'dog', 'owl'), 0.75, 0.5)
    """

    __slots__ = ("_labels", "_occupied", "_sorted", "_table")
    _labels: tuple[Hashable, ...]
    # Each cell at most once. Sorting waits until an order is needed.
    _occupied: Pairs
    _sorted: Pairs | None
    _table: CountsTable | None

    def __init__(self, *_: NoReturn, **__: NoReturn) -> None:
        raise TypeError(
            "a Confusion comes from confusion(); to build one from known counts, pass them as "
            "sample_weight"
        )

    @classmethod
    def _from_pairs(
        cls, labels: tuple[Hashable, ...], truth: Integers, predicted: Integers, counts: Array
    ) -> Confusion:
        """From distinct cells, in any order."""
        matrix = object.__new__(cls)
        matrix._set(labels, (truth, predicted, counts))
        return matrix

    def _set(self, labels: tuple[Hashable, ...], pairs: Pairs) -> None:
        self._labels, self._occupied, self._sorted, self._table = labels, pairs, None, None
        if pairs[2].dtype.kind == "f":
            # Float sums must not depend on the order in which a hash map gave up its cells.
            self._occupied = self._pairs()
            check_total(exact_sum(pairs[2]))

    def _pairs(self) -> Pairs:
        """The truth's position, the prediction's and the count of each cell that is not zero."""
        if self._sorted is None:
            truth, predicted, counts = self._occupied
            order = np.argsort(truth * len(self._labels) + predicted, kind="stable")
            order = order[counts[order] != 0]
            self._sorted = truth[order], predicted[order], counts[order]
        return self._sorted

    @property
    def labels(self) -> tuple[Any, ...]:
        """The classes, in the order of the matrix's rows and columns."""
        return self._labels

    @property
    def matrix(self) -> CellArray:
        """The dense matrix, with truth in rows. Refused past 10,000 classes."""
        classes = len(self._labels)
        if classes > MOST_DENSE_CLASSES:
            raise ValueError(
                f"a dense matrix of {classes:,} classes would take {8 * classes**2 / 1e9:,.1f} GB, "
                f"and the limit is {MOST_DENSE_CLASSES:,} classes; use per_class or "
                "most_confused(), which need no matrix"
            )
        truth, predicted, counts = self._occupied
        matrix = np.zeros((classes, classes), counts.dtype)
        matrix[truth, predicted] = counts
        return matrix

    @property
    def total(self) -> int | float:
        """The number of rows, or their weight."""
        counts = self._occupied[2]
        return math.fsum(counts) if counts.dtype.kind == "f" else int(counts.sum())

    @property
    def per_class(self) -> CountsTable:
        """Each class against the rest."""
        if self._table is None:
            cells = _core.per_class(len(self._labels), *self._occupied)
            table = CountsTable._of("classes", self._labels, cells)
            table._pairs = self._occupied
            self._table = table
        return self._table

    @property
    def macro(self) -> Average:
        """The plain mean of each metric over the classes."""
        return self.per_class.macro

    @property
    def micro(self) -> Average:
        """Each metric of the classes' pooled cells."""
        return self.per_class.micro

    @property
    def weighted(self) -> Average:
        """The mean of each metric, weighted by the classes' true rows."""
        return self.per_class.weighted

    @property
    def accuracy(self) -> float:
        """The share of all rows that are predicted rightly."""
        return float(of_matrix(METRICS["accuracy"], self.per_class._cells))

    @property
    def balanced_accuracy(self) -> float:
        """The mean recall of the classes that have true rows."""
        return float(of_matrix(METRICS["balanced_accuracy"], self.per_class._cells))

    @property
    def mcc(self) -> float:
        """The Matthews correlation of truth and prediction over all classes."""
        return float(of_matrix(METRICS["mcc"], self.per_class._cells))

    @property
    def kappa(self) -> float:
        """Cohen's kappa: the agreement beyond chance."""
        return float(of_matrix(METRICS["kappa"], self.per_class._cells))

    def most_confused(self, n: int = 5) -> list[tuple[Any, Any, int | float]]:
        """The `n` commonest mistakes as (truth, predicted, count); ties in the labels' order."""
        if not is_whole(n):
            raise TypeError(f"n={n!r} is not a whole number; pass how many mistakes to list")
        if n < 0:
            raise ValueError(f"n={n!r} is negative; pass how many mistakes to list")
        truth, predicted, counts = self._pairs()
        wrong = np.flatnonzero(truth != predicted)
        worst = wrong[np.argsort(-counts[wrong], kind="stable")[:n]]
        labels = self._labels
        return [(labels[truth[at]], labels[predicted[at]], counts[at].item()) for at in worst]

    def __getitem__(self, label: Hashable) -> Counts:
        return self.per_class[label]

    def __contains__(self, label: object) -> bool:
        return label in self.per_class

    def __iter__(self) -> Iterator[Any]:
        return iter(self._labels)

    def _as_observations(self) -> Confusion:
        """For weights that were themselves counts of rows."""
        truth, predicted, counts = self._occupied
        return Confusion._from_pairs(self._labels, truth, predicted, counts.astype(np.int64))

    def _cells_among(self, labels: tuple[Hashable, ...]) -> Integers:
        places = _labels.places(self._labels, labels)
        return places[self._occupied[0]] * len(labels) + places[self._occupied[1]]

    def __add__(self, other: Confusion) -> Confusion:
        if not isinstance(other, Confusion):
            return NotImplemented
        _labels.check_one_family(self._labels[:1] + other._labels[:1], "the two matrices' labels")
        check_total(self.total + other.total)
        labels = _labels.joined(self._labels, other._labels)
        both = np.concatenate([self._cells_among(labels), other._cells_among(labels)])
        counts = np.concatenate([self._occupied[2], other._occupied[2]])
        cells, merged_into = np.unique(both, return_inverse=True)
        sums = np.zeros(len(cells), counts.dtype)
        np.add.at(sums, merged_into, counts)
        return Confusion._from_pairs(labels, *np.divmod(cells, max(len(labels), 1)), sums)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Confusion):
            return NotImplemented
        same_labels = _labels.same(self._labels, other._labels)
        return same_labels and all(map(np.array_equal, self._pairs(), other._pairs()))

    def __repr__(self) -> str:
        classes = f"{len(self._labels):,} classes ({_labels.listed(self._labels)})"
        return f"<Confusion of {classes}, total {self.total:,}>"

    def _describe(self, view: View) -> Iterator[Block]:
        from fourfold._results import describe

        return describe.confusion(self, view)

    def _write(self) -> dict[str, Any]:
        truth, predicted, counts = self._pairs()
        return {
            "weighted": counts.dtype.kind == "f",
            "labels": self._labels,
            "truth": truth,
            "predicted": predicted,
            "counts": counts,
        }

    def _read(self, state: Reader) -> None:
        labels, counts = state.labels(), state.counts("counts")
        truth, predicted = (state.array(key, np.dtype(np.int64)) for key in ("truth", "predicted"))
        state.require(len(truth) == len(predicted) == len(counts), "its arrays differ in length")
        for positions in truth, predicted:
            inside = (positions >= 0) & (positions < len(labels))
            state.require(inside.all(), "a cell lies outside its labels")
        distinct = np.unique(truth * len(labels) + predicted)
        state.require(len(distinct) == len(counts), "a cell is given twice")
        check_total(exact_sum(counts))
        self._set(labels, (truth, predicted, counts))
