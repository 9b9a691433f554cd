"""Draws a value and its interval for each group."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

from fourfold.plot._canvas import as_typed, rated

MOST_GROUPS = 100


class GroupsPicture(NamedTuple):
    title: str
    names: Sequence[str]
    values: np.ndarray
    #: These are the low ends and the high ones, with `nan` where there is no interval.
    ends: np.ndarray
    overall: float

    def figure_size(self) -> tuple[float, float]:
        return 6.4, 1.3 + 0.22 * len(self.names)

    def draw(self, ax: Axes) -> None:
        places = np.arange(len(self.names))
        (dots,) = ax.plot(self.values, places, "o", markersize=5)
        ax.hlines(places, *self.ends, color=dots.get_color(), linewidth=1.5)
        for place in np.flatnonzero(~np.isfinite(self.values)).tolist():
            word = "undefined" if np.isnan(self.values[place]) else "infinite"
            ax.text(
                0.01, place, word, color="0.45", va="center", transform=ax.get_yaxis_transform()
            )
        title = self.title + (", with 95% intervals" if np.isfinite(self.ends).any() else "")
        if np.isfinite(self.overall):
            ax.axvline(self.overall, linestyle="--", color="0.55", linewidth=1, zorder=1)
            title += f" ({rated('dashed:', self.overall)} overall)"
        ax.set_yticks(places, list(map(as_typed, self.names)))
        ax.set(xlabel=title, ylim=(max(len(places), 1) - 0.5, -0.5))
        ax.grid(axis="y", color="0.93")
        ax.set_axisbelow(True)
