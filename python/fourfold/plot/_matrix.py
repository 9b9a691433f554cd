"""Draws a confusion matrix whose numbers and class names fit the space that it is given."""

import math
from typing import Any, NamedTuple, Self

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.colors import PowerNorm
from matplotlib.text import Text
from matplotlib.ticker import PercentFormatter

from fourfold import Confusion, Counts
from fourfold.plot._canvas import as_typed, cell_text

_MOST_CLASSES = 1000
_MOST_NUMBERED = 30
_LONGEST_NAME = 28
_SMALLEST_FONT = 4.0
_SMALLEST_NAME_FONT = 6.0
# A character is this wide and a line this high, in multiples of the font's size.
_CHARACTER = 0.66
_LINE = 1.35
_POINTS_PER_INCH = 72

# Each `normalize` has the axis to sum over, and says what a cell then holds.
_SHARES = {
    "true": (1, "share of each true class"),
    "pred": (0, "share of each predicted class"),
    "all": (None, "share of the total"),
}


class MatrixPicture(NamedTuple):
    """Holds what to draw, which decides the figure's size. Many classes have no `texts`."""

    names: list[str]
    values: np.ndarray
    texts: list[list[str]]
    share: str | None

    @classmethod
    def of(cls, result: Counts | Confusion, normalize: str | None) -> Self:
        if normalize not in (None, *_SHARES):
            raise ValueError(f'normalize must be None, "true", "pred" or "all", not {normalize!r}')
        labels = ("negative", "positive") if isinstance(result, Counts) else result.labels
        if len(labels) > _MOST_CLASSES:
            raise ValueError(
                f"result has {len(labels):,} classes, and a picture can show {_MOST_CLASSES:,}. "
                "Use result.most_confused(20) or result.per_class."
            )
        values, share, decimals = result.matrix, None, None
        if normalize is not None:
            (axis, share), decimals = _SHARES[normalize], 1 if len(labels) <= 5 else 0
            with np.errstate(invalid="ignore"):
                values = values.astype(float) / values.sum(axis, float, keepdims=True)
        numbered = values.tolist() if len(labels) <= _MOST_NUMBERED else []
        texts = [[cell_text(value, decimals) for value in row] for row in numbered]
        if isinstance(result, Counts):
            (tn, fp), (fn, tp) = texts
            texts = [[f"TN\n{tn}", f"FP\n{fp}"], [f"FN\n{fn}", f"TP\n{tp}"]]
        names = [as_typed(label, _LONGEST_NAME) for label in labels]
        return cls(names, values.astype(np.float64), texts, share)

    def figure_size(self) -> tuple[float, float]:
        """Gives inches enough for every number and name."""
        if self.texts:
            cell = max(0.36, 0.08 * self._widest_number() + 0.11)
            side = min(max(cell * len(self.names), 2.8), 12.0)
        else:
            side = 7.0
        names = 0.08 * max(map(len, self.names), default=0)
        colour_bar = 0.0 if self.texts else 1.0
        return side + names + colour_bar + 0.6, side + 0.7 * names + 0.8

    def draw(self, ax: Axes) -> None:
        ax.set_ylabel("truth")
        ax.set_xlabel("prediction" if self.share is None else f"prediction\n({self.share})")
        ax.grid(False)
        if not self.names:
            ax.set(xticks=[], yticks=[])
            ax.text(0.5, 0.5, "no rows", ha="center", va="center", transform=ax.transAxes)
            return
        # On a linear scale a good model's diagonal would leave every mistake white.
        most = np.nanmax(self.values, initial=0.0) if self.share is None else 1.0
        shades = PowerNorm(0.5, vmin=0, vmax=most or 1.0)
        image = ax.imshow(self.values, cmap="Blues", norm=shades, origin="upper", aspect="equal")
        if self.texts:
            self._write_numbers(ax, shades(np.nan_to_num(self.values)))
        else:
            ticks = None if self.share is None else PercentFormatter(1)
            ax.figure.colorbar(image, ax=ax, shrink=0.7, format=ticks)
        self._write_names(ax)

    def _widest_number(self) -> int:
        """Gives the width in digits, of which a percent sign is nearly two."""
        lines = (line for row in self.texts for text in row for line in text.splitlines())
        return max(len(line) + line.count("%") for line in lines)

    def _write_numbers(self, ax: Axes, darkness: np.ndarray) -> None:
        lines = self.texts[0][0].count("\n") + 1
        room = max(_CHARACTER * self._widest_number() + 0.3, _LINE * lines)
        for (row, column), dark in np.ndenumerate(darkness):
            colour = "white" if dark > 0.6 else "black" if dark > 0 else "0.55"
            ax.add_artist(_CellText(column, row, self.texts[row][column], room, color=colour))

    def _write_names(self, ax: Axes) -> None:
        cell = _cell_points(ax)
        if ax.figure.get_layout_engine() is not None:
            # The layout will take the room for the names from the matrix.
            longest = _CHARACTER * _SMALLEST_NAME_FONT * max(map(len, self.names))
            cell = max(cell - 0.7 * longest / len(self.names), cell / 2)
        size = min(mpl.rcParams["font.size"], max(cell / _LINE, _SMALLEST_NAME_FONT))
        every = math.ceil(_SMALLEST_NAME_FONT * _LINE / cell)
        places, names = range(0, len(self.names), every), self.names[::every]
        plain: dict[str, Any] = {"usetex": False, "fontsize": size}
        ax.set_yticks(places, names, **plain)
        if _CHARACTER * size * (max(map(len, names)) + 1) > cell * every:
            angle = 45 if cell * every > 1.8 * size else 90
            across = "top" if angle == 45 else "center"
            plain |= {"rotation": angle, "rotation_mode": "anchor", "ha": "right", "va": across}
        ax.set_xticks(places, names, **plain)


class _CellText(Text):
    """This number shrinks to its cell, whose size is known only once the layout has run."""

    def __init__(self, column: int, row: int, text: str, room: float, color: str) -> None:
        super().__init__(column, row, text, color=color, ha="center", va="center", usetex=False)
        self.set_in_layout(False)
        self._room = room
        self._full_size = float(self.get_fontsize())

    def draw(self, renderer: RendererBase) -> None:
        size = min(self._full_size, _cell_points(self.axes) / self._room)
        if size != self.get_fontsize():
            self.set_fontsize(size)
        if size >= _SMALLEST_FONT:
            super().draw(renderer)


def _cell_points(ax: Any) -> float:
    """Gives the side of one cell as it is now laid out."""
    corner, opposite = ax.transData.transform([(0, 0), (1, 1)])
    return float(np.abs(opposite - corner).min() * _POINTS_PER_INCH / ax.figure.dpi)
