"""How many independent units a sample of clusters is worth."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from fourfold._base.types import Array
from fourfold._base.warnings import warn

# Fewer than this get a warning, as do more whose sizes make them worth fewer than the next.
_FEW, _FEW_BY_SIZE = 20, 6


class Census:
    """Remembers which samples of one call had few clusters, for a single warning."""

    def __init__(self) -> None:
        self._few: list[int] = []

    def effective(self, sizes: Sequence[Array]) -> float:
        """From each cluster's part in each sum of rows that a metric divides by."""
        shares = [each / each.sum() for each in sizes if each.any()]
        if not shares:
            return 1.0
        count = min(int(np.count_nonzero(each)) for each in shares)
        if count < _FEW or max(np.square(each).sum() for each in shares) > 1 / _FEW_BY_SIZE:
            self._few.append(count)
        # The variance comes mostly from the largest clusters, and they decide how well it is known.
        return min(float(np.square(each).sum() / (each**3).sum()) for each in shares)

    def warn(self, groups: int | None = None) -> None:
        if not self._few:
            return
        fewest = min(self._few)
        where = "" if groups is None else f"in {len(self._few):,} of {groups:,} groups, "
        how = f"only {fewest}" if fewest < _FEW else f"mostly a few of the {fewest:,}"
        warn(
            f"{where}the metric rests on few clusters ({how}), so its interval and p-value are "
            f"rough; collect {_FEW} or more, of which none has much of the rows",
            RuntimeWarning,
        )
