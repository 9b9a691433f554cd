"""The confusion matrix of any number of classes, kept as its occupied cells."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, Literal, NoReturn, final

import numpy as np

from fourfold._base import labels as _labels
from fourfold._base.arguments import is_whole
from fourfold._base.public import public
from fourfold._base.types import CellArray, Rows
from fourfold._inputs.matrix import known_cells
from fourfold._results import checks
from fourfold._results.average import Average, average_of
from fourfold._results.body import Additive, made
from fourfold._results.cells import Cells
from fourfold._results.counts import Counts
from fourfold._results.counts_table import CountsTable, per_class
from fourfold._results.matrices import Matrices, of_cells
from fourfold._stats import intervals
from fourfold._stats.averages import AVERAGED, Kind, of_matrix
from fourfold._stats.metrics import MATRIX, METRICS
from fourfold._storage.state import Reader

if TYPE_CHECKING:
    from fourfold._display.parts import Block
    from fourfold._results.describe import View


@final
@public
class Confusion(Additive[Matrices]):
    """How often each true class was predicted as each class.

    >>> import fourfold as ff
    >>> m = ff.confusion(["cat", "cat", "dog", "owl"], ["cat", "dog", "dog", "owl"])
    >>> m.labels, m.accuracy, m["cat"].recall
    (('cat', 'dog', 'owl'), 0.75, 0.5)
    """

    __slots__ = ("_table",)
    _table: CountsTable

    def __init__(self, *_: NoReturn, **__: NoReturn) -> None:
        raise TypeError("a Confusion comes from confusion() or from Confusion.from_matrix()")

    @staticmethod
    def from_matrix(matrix: Rows, labels: Iterable[Hashable] | None = None) -> Confusion:
        """The result whose matrix is known.

        Args:
            matrix: Square, with the truth in rows. If all its cells are whole, they are counts.
            labels: The classes in order; by default a data frame's columns, or 0, 1, 2 and so on.

        >>> import fourfold as ff
        >>> ff.Confusion.from_matrix([[8, 2], [1, 9]], ["cat", "dog"]).accuracy
        0.85
        """
        matrices = of_cells(*known_cells(matrix, labels))
        matrices.total()
        return made(Confusion, matrices)

    @property
    def labels(self) -> tuple[Any, ...]:
        """The classes, in the order of the matrix's rows and columns."""
        return self._body.classes

    @property
    def matrix(self) -> CellArray:
        """The dense matrix, with truth in rows. Refused past 10,000 classes."""
        matrix: CellArray = self._body.dense()[0]
        return matrix

    @property
    def total(self) -> int | float:
        """The number of rows, or their weight."""
        return self._body.total()

    @property
    def per_class(self) -> CountsTable:
        """Each class against the rest."""
        if not hasattr(self, "_table"):
            self._table = made(CountsTable, per_class(self._body))
        return self._table

    def _average(self, kind: Kind) -> Average:
        matrix = self._body
        return average_of(self, kind, "classes", Cells(matrix.per_class(), matrix))

    @property
    def macro(self) -> Average:
        """The plain mean of each metric over the classes."""
        return self._average("macro")

    @property
    def micro(self) -> Average:
        """Each metric of the classes' pooled cells."""
        return self._average("micro")

    @property
    def weighted(self) -> Average:
        """The mean of each metric, weighted by the classes' true rows."""
        return self._average("weighted")

    def _of_matrix(self, name: str) -> float:
        return float(of_matrix(METRICS[name], self._body.per_class().T))

    @property
    def accuracy(self) -> float:
        """The share of all rows that are predicted rightly."""
        return self._of_matrix("accuracy")

    @property
    def balanced_accuracy(self) -> float:
        """The mean recall of the classes that have true rows."""
        return self._of_matrix("balanced_accuracy")

    @property
    def mcc(self) -> float:
        """The Matthews correlation of truth and prediction over all classes."""
        return self._of_matrix("mcc")

    @property
    def kappa(self) -> float:
        """Cohen's kappa: the agreement beyond chance."""
        return self._of_matrix("kappa")

    def interval(
        self,
        metric: str,
        *,
        level: float = 0.95,
        method: Literal["wilson", "exact", "bootstrap"] | None = None,
        draws: int = 10_000,
        seed: int | None = 0,
    ) -> tuple[float, float]:
        """A confidence interval of accuracy, balanced_accuracy, mcc, kappa or, say, "macro.f1".

        That of accuracy is Wilson's, unless `method` says otherwise, and the others a bootstrap.
        """
        wanted, weighted = checks.measure(metric, MATRIX + AVERAGED), isinstance(self.total, float)
        asked = checks.question(wanted, level, method, draws, seed, weighted=weighted)
        return intervals.of_classes(asked, self._body.occupied()[1:], len(self.labels))

    def to_dict(self) -> dict[str, Any]:
        """Columns for a data frame, a row for each occupied cell: truth, predicted and count."""
        from fourfold._results.label_column import label_column

        _, *sides, counts = self._body.occupied()
        truth, predicted = (label_column([self.labels[at] for at in side]) for side in sides)
        return {"truth": truth, "predicted": predicted, "count": counts}

    def most_confused(self, n: int = 5) -> list[tuple[Any, Any, int | float]]:
        """The `n` commonest mistakes as (truth, predicted, count); ties in the labels' order."""
        if not is_whole(n):
            raise TypeError(f"n={n!r} is not a whole number; pass how many mistakes to list")
        if n < 0:
            raise ValueError(f"n={n!r} is negative; pass how many mistakes to list")
        _, truth, predicted, counts = self._body.occupied()
        wrong = np.flatnonzero(truth != predicted)
        worst = wrong[np.argsort(-counts[wrong], kind="stable")[:n]]
        labels = self.labels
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
        from fourfold._results import describe

        return describe.confusion(self, view)

    def _write(self) -> dict[str, Any]:
        return self._body.write()

    def _read(self, state: Reader) -> None:
        self._held = Matrices.read(state)
