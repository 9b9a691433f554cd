"""What every picture needs: its axes, and users' text as text."""

from __future__ import annotations

from typing import Literal

from matplotlib.axes import Axes
from matplotlib.layout_engine import ConstrainedLayoutEngine
from numpy.typing import ArrayLike

from fourfold._display.words import label_text

UNIT = (-0.02, 1.02)
_LONGEST_LABEL = 48


def axes(ax: Axes | None, inches: tuple[float, float]) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        layout = ConstrainedLayoutEngine(w_pad=0.1, h_pad=0.1, compress=True)
        return pyplot.figure(figsize=inches, layout=layout).add_subplot()
    if not isinstance(ax, Axes):
        raise TypeError(f"ax must be one Matplotlib Axes, not {type(ax).__name__}")
    return ax


def as_typed(label: object) -> str:
    # Matplotlib reads $...$ as mathematics, and hides a legend entry that starts with "_".
    text = label_text(label, _LONGEST_LABEL).replace("$", r"\$")
    return f" {text}" if text.startswith("_") else text


def legend_entry(label: object, summary: str | None) -> str | None:
    if label is None:
        return summary
    return as_typed(label) if summary is None else f"{as_typed(label)} ({summary})"


def chance_line(ax: Axes, across: ArrayLike, up: ArrayLike, entry: str) -> None:
    if all(line.get_label() != entry or line.get_gid() != "chance" for line in ax.lines):
        ax.plot(across, up, "--", color="0.55", linewidth=1, zorder=1, label=entry, gid="chance")


def legend(ax: Axes, place: Literal["best", "lower right", "upper left"]) -> None:
    entries = zip(*ax.get_legend_handles_labels(), strict=True)
    chance_last = sorted(entries, key=lambda entry: entry[0].get_gid() == "chance")
    if chance_last:
        handles, labels = zip(*chance_last, strict=True)
        ax.legend(handles, labels, loc=place, fontsize="small")
