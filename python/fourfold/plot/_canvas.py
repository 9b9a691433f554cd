"""What every picture needs: its axes, its legend, and labels and numbers as text."""

import math
from typing import Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.layout_engine import ConstrainedLayoutEngine
from numpy.typing import ArrayLike

from fourfold._display.words import bounds_text, count_text, label_text, rate_text

UNIT = (-0.02, 1.02)


def axes(ax: Axes | None, inches: tuple[float, float] = (4.8, 4.8)) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        layout = ConstrainedLayoutEngine(w_pad=0.1, h_pad=0.1, compress=True)
        return pyplot.figure(figsize=inches, layout=layout).add_subplot()
    if not isinstance(ax, Axes):
        raise TypeError(f"ax must be one Matplotlib Axes, not {type(ax).__name__}")
    return ax


def scale(ax: Axes, side: Literal["x", "y"], log: bool, least: float) -> None:
    """Makes an axis end at 1. A logarithmic one shows `least`, and what it showed before."""
    if not isinstance(log, bool | np.bool_):
        raise TypeError(f"log={log!r} is not a flag; pass True or False")
    if getattr(ax, f"get_{side}scale")() == "log":
        log, least = True, min(least, 2 * getattr(ax, f"get_{side}lim")()[0])
    ax.set(
        **{f"{side}scale": "log", f"{side}lim": (least / 2, 1.1)} if log else {f"{side}lim": UNIT}
    )


def as_typed(label: object, longest: int = 48) -> str:
    # Matplotlib reads $...$ as mathematics, and hides a legend entry that starts with "_".
    text = label_text(label, longest).replace("$", r"\$")
    return f" {text}" if text.startswith("_") else text


def rated(name: str, *values: float) -> str:
    """Writes a metric's name with its value, or with the two ends of its range."""
    return f"{name} {bounds_text((values[0], values[-1]))}"


def cell_text(value: float, decimals: int | None) -> str:
    """Writes a count, or with `decimals` a percentage that is 0 or 100 only if it is exactly so."""
    if decimals is None or math.isnan(value):
        return "n/a" if math.isnan(value) else count_text(value)
    if value in (0, 1):
        return f"{value:.0%}"
    least = 0.01 / 10**decimals
    sign = "<" if value < least else ">" if value > 1 - least else ""
    return f"{sign}{np.clip(value, least, 1 - least):.{decimals}%}"


def legend_entry(label: str | None, summary: str | None) -> str | None:
    if label is None:
        return summary
    return as_typed(label) if summary is None else f"{as_typed(label)} ({summary})"


def chance_line(ax: Axes, across: ArrayLike, up: ArrayLike, name: str, *level: float) -> None:
    entry = f"{name} ({rate_text(level[0], 3, 'g')})" if level else name
    if all(line.get_label() != entry or line.get_gid() != "chance" for line in ax.lines):
        ax.plot(across, up, "--", color="0.55", linewidth=1, zorder=1, label=entry, gid="chance")


def legend(ax: Axes, place: Literal["best", "lower right"] = "best") -> Axes:
    handles, _ = ax.get_legend_handles_labels()
    if handles:
        chance_last = sorted(handles, key=lambda handle: handle.get_gid() == "chance")
        ax.legend(handles=chance_last, loc=place, fontsize="small")
    return ax
