"""The confusion matrix of any number of classes, for all rows and for each group."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, NoReturn, final

import numpy as np

from fourfold import _core
from fourfold._base import labels as _labels
from fourfold._base.arguments import whole
from fourfold._base.public import public
from fourfold._base.types import Array, CellArray, Floats, Integers, Labels, Rows
from fourfold._core import Counted
from fourfold._counted.options import Options
from fourfold._display.parts import Block
from fourfold._inputs.matrix import known_cells
from fourfold._results import describe
from fourfold._results.attributes import Value
from fourfold._results.average import Averaged, left_out
from fourfold._results.counts import Counts
from fourfold._results.counts_table import CountsTable, per_class
from fourfold._results.describe import View
from fourfold._results.label_column import label_column
from fourfold._results.result import Result, view
from fourfold._results.uncertain import Uncertain, UncertainRows
from fourfold._stats import intervals, ordinal
from fourfold._stats.averages import Kind, averaged, mean_of_rows, of_matrix
from fourfold._stats.level import ByLevel
from fourfold._stats.metrics import (
    AVERAGED,
    MAIN,
    MATRIX,
    MEASURES,
    METRICS,
    ORDINAL,
    RECALLS,
    Metric,
    Pool,
)

# A dense matrix of this many classes takes 800 MB.
_MOST_DENSE_CLASSES = 10_000
_MEASURED = (*MATRIX, *AVERAGED, *ORDINAL)


class _Matrices(Result, Averaged[Value]):
    """The base of a confusion and a table of them, which hold only their occupied cells."""

    __slots__ = ()

    def _of_matrix(self, metric: Metric) -> Value:
        raise NotImplementedError

    def _occupied(self) -> tuple[Integers, Integers, Integers, Array]:
        """Gives the group, truth, prediction and count of each cell that is not zero."""
        groups, truth, predicted, counts = self._counted.cells.occupied()
        kept = counts != 0
        return groups[kept], truth[kept], predicted[kept], counts[kept]

    def _facts(self) -> list[object]:
        return [list(map(_labels.key, self._counted.classes)), *self._occupied()]

    def _intervals(self, asked: intervals.Question, *, are_clusters: bool = False) -> ByLevel:
        groups, *occupied = self._occupied()
        classes: Labels = self._counted.classes
        ignored = _labels.positions(self._counted.options.ignored)
        untrue = sorted({*range(len(classes))} - {*occupied[0].tolist()}) if ignored else []
        unaveraged = [at for at in untrue if _labels.key(classes[at]) in ignored]
        clusters = groups if are_clusters else None
        return intervals.of_classes(asked, tuple(occupied), len(classes), clusters, unaveraged)

    @property
    def matrix(self) -> CellArray:
        """The dense matrix, with truth in rows; a table has one for each group.

        It is refused past the size of one matrix of 10,000 classes.
        """
        groups, classes, _ = self._counted.cells.shape
        if groups * classes**2 > _MOST_DENSE_CLASSES**2:
            many = "a dense matrix" if groups == 1 else f"{groups:,} dense matrices"
            raise ValueError(
                f"{many} of {classes:,} classes would take {8 * groups * classes**2 / 1e9:,.1f} "
                f"GB, and the limit is one of {_MOST_DENSE_CLASSES:,} classes; use per_class or "
                "most_confused(), which need no matrix"
            )
        matrix: CellArray = self._given(self._counted.cells.dense())
        return matrix

    @property
    def accuracy(self) -> Value:
        """The share of all rows that are predicted rightly."""
        return self._of_matrix(METRICS["accuracy"])

    @property
    def balanced_accuracy(self) -> Value:
        """The mean recall of the classes that have true rows."""
        return self._of_matrix(METRICS["balanced_accuracy"])

    @property
    def mcc(self) -> Value:
        """The Matthews correlation of truth and prediction over all classes."""
        return self._of_matrix(METRICS["mcc"])

    @property
    def kappa(self) -> Value:
        """Cohen's kappa: the agreement beyond chance."""
        return self._of_matrix(METRICS["kappa"])

    @property
    def linear_kappa(self) -> Value:
        """Kappa for grades: a mistake costs the distance between its two classes in `labels`."""
        return self._ordinal(METRICS["linear_kappa"])

    @property
    def quadratic_kappa(self) -> Value:
        """Kappa for grades: a mistake costs the squared distance of its classes in `labels`.

        The class `other` is last there, so it counts as one grade beyond the highest.
        """
        return self._ordinal(METRICS["quadratic_kappa"])

    def _ordinal(self, metric: Metric) -> Value:
        cells, is_listed = self._counted.cells, self._counted.options.is_listed
        values = ordinal.kappas(
            metric, cells.occupied(), *cells.shape[:2], is_listed=is_listed or not self._HAS_GROUPS
        )
        kappa: Value = self._given(values)
        return kappa

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> NoReturn:
            message = f"{type(self).__name__!r} object has no attribute {name!r}"
            if f"macro.{name}" in MEASURES or name == "fbeta":
                message += f"; each class has its own, so ask for an average, such as macro.{name}"
            raise AttributeError(message)


@final
@public
class Confusion(_Matrices[float], Uncertain):
    """How often each true class was predicted as each class.

    >>> import fourfold as ff
    >>> m = ff.confusion(["cat", "cat", "dog", "owl"], ["cat", "dog", "dog", "owl"])
    >>> m.labels, m.accuracy, m["cat"].recall
    (('cat', 'dog', 'owl'), 0.75, 0.5)
    """

    __slots__ = ()
    _VERB = "confusion"
    _SOURCES = "confusion() or from Confusion.from_matrix()"
    _MEASURED = _MEASURED

    @staticmethod
    def from_matrix(matrix: Rows, labels: Iterable[Hashable] | None = None) -> Confusion:
        """The result whose matrix is known.

        Args:
            matrix: The counts, with the truth in rows. A data frame is matched by the names of its
                rows and columns. If all its cells are whole, they are counts.
            labels: The classes in order; by default a data frame's names, or 0, 1, 2 and so on.

        >>> import fourfold as ff
        >>> ff.Confusion.from_matrix([[8, 2], [1, 9]], ["cat", "dog"]).accuracy
        0.85
        """
        classes, truth, predicted, counts = known_cells(matrix, labels)
        shape = 1, len(classes), len(classes)
        table = _core.Table(shape, counts, (np.zeros_like(truth), truth, predicted))
        table.total()
        result: Confusion = view(
            Counted(table, Options("confusion", is_listed=True), None, classes)
        )
        return result

    @property
    def labels(self) -> Labels:
        """The classes, in the order of the matrix's rows and columns."""
        return tuple(self._counted.classes)

    @property
    def total(self) -> int | float:
        """The number of rows, or their weight."""
        total: float = self._counted.cells.total()
        return total

    @property
    def per_class(self) -> CountsTable:
        """Each class against the rest."""
        return self._once("per_class", lambda: per_class(self._counted))

    def _of_matrix(self, metric: Metric) -> float:
        if metric.name in RECALLS:
            return self._average(RECALLS[metric.name], METRICS["recall"])
        return float(of_matrix(metric, self._counted.cells.per_class().T))

    def _average(self, kind: Kind, metric: Metric) -> float:
        counted, derived = self._counted, self._derived
        if (cells := derived.get("averaged")) is None:
            cells = counted.cells.per_class()
            if ignored := counted.options.ignored:
                cells = cells[~left_out(counted.classes, ignored, cells)]
            derived["averaged"] = cells
        return mean_of_rows(kind, metric, cells)

    def to_dict(self) -> dict[str, Any]:
        """Columns for a data frame, a row for each occupied cell: truth, predicted and count."""
        (_, *sides, counts), labels = self._occupied(), self.labels
        truth, predicted = (label_column([labels[at] for at in side]) for side in sides)
        return {"truth": truth, "predicted": predicted, "count": counts}

    def most_confused(self, n: int = 5) -> list[tuple[Any, Any, int | float]]:
        """The `n` commonest mistakes as (truth, predicted, count); ties in the labels' order."""
        n = whole(n, "n", "pass how many mistakes to list", least=0)
        (_, truth, predicted, counts), labels = self._occupied(), self.labels
        wrong = np.flatnonzero(truth != predicted)
        worst = wrong[np.argsort(-counts[wrong], kind="stable")[:n]]
        return [(labels[truth[at]], labels[predicted[at]], counts[at].item()) for at in worst]

    def __getitem__(self, label: Hashable) -> Counts:
        return self.per_class[label]

    def __contains__(self, label: object) -> bool:
        return label in self.per_class

    def __iter__(self) -> Iterator[Any]:
        return iter(self.labels)

    def __repr__(self) -> str:
        classes = f"{len(self.labels):,} classes ({_labels.listed(self.labels)})"
        return f"<Confusion of {classes}, total {self.total:,}>"

    def _describe(self, view: View) -> Iterator[Block]:
        return describe.confusion(self, view)


@final
@public
class ConfusionTable(_Matrices[Floats], UncertainRows[Confusion]):
    """A `Confusion` for each group, with each of its numbers as an array.

    >>> import fourfold as ff
    >>> table = ff.confusion(list("aabab"), list("abbab"), by=[1, 1, 1, 2, 2])
    >>> table.labels, table.macro.recall
    ((1, 2), array([0.75, 1.  ]))
    """

    __slots__ = ()
    _VERB = "confusion"
    _SOURCES = "confusion(by=)"
    _NUMBERS = ("total", *_MEASURED)
    _CLUSTERED = _MEASURED

    @property
    def classes(self) -> Labels:
        """The classes of all groups together, in the order of `matrix`."""
        return tuple(self._counted.classes)

    @property
    def total(self) -> CellArray:
        """Each group's number of rows, or their weight."""
        return self._rows()

    def _classes(self, *, for_average: bool) -> tuple[Array, Pool]:
        """Gives the cells of each group's classes end to end, and a pool that sums by group."""
        counted, groups = self._counted, len(self)
        cells, each, starts = self._once("cells", counted.cells.per_occurring_class)
        owners, copies = np.repeat(np.arange(groups), np.diff(starts)), np.ones(len(cells))
        if for_average:
            ignored = counted.options.ignored
            is_left_out = left_out(counted.classes, ignored, cells, each)
            if counted.options.is_listed:
                # The classes that a group lacks have the same cells, so one row stands for all.
                is_ignored = left_out(counted.classes, ignored, np.zeros((len(counted.classes), 4)))
                absent = np.count_nonzero(~is_ignored) - np.bincount(
                    owners, ~is_ignored[each], groups
                )
                lacking = np.zeros((groups, 4), cells.dtype)
                lacking[:, 0] = self.total
                cells, owners = np.vstack([cells, lacking]), np.append(owners, np.arange(groups))
                copies, is_left_out = np.append(copies, absent), np.append(is_left_out, absent == 0)
            cells, owners, copies = cells[~is_left_out], owners[~is_left_out], copies[~is_left_out]
        return cells.T, lambda values: np.bincount(owners, values * copies, groups).astype(float)

    def _of_matrix(self, metric: Metric) -> Floats:
        return np.asarray(of_matrix(metric, *self._classes(for_average=False)))

    def _average(self, kind: Kind, metric: Metric) -> Floats:
        return np.asarray(averaged(kind, metric, *self._classes(for_average=True)))

    def _clustered_interval(self, asked: intervals.Question) -> tuple[float, float]:
        return self._intervals(asked, are_clusters=True)(asked.level)

    def _describe(self, view: View) -> Iterator[Block]:
        shown = ["accuracy", *(f"macro.{name}" for name in MAIN[:3]), "kappa"]
        return describe.sized_table(self, self._headings(), shown, view, self.total)
