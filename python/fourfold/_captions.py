"""Labels and numbers as short text, for pictures, print() and notebook tables."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from fourfold import Sweep


def label_text(label: object, longest: int) -> str:
    """The label, in quotes where part of it would be invisible, and cut in the middle if long."""
    text = str(label)
    if not text or text != text.strip() or not text.isprintable():
        text = repr(text)
    if len(text) <= longest:
        return text
    tail = (longest - 1) // 2
    return f"{text[: longest - 1 - tail]}…{text[-tail:]}"


def count_text(count: float) -> str:
    """A cell: in full when it counts rows, and to four digits or more when it sums weights."""
    if isinstance(count, int):
        return f"{count:,}"
    return f"{count:,.0f}" if 1000 <= count < 1e15 else f"{count:.4g}"


def rate_text(value: float, digits: int, style: Literal["f", "g"] = "f") -> str:
    """With this many digits, or with more where those would wrongly say 0, 1 or -1."""
    while abs(float(text := f"{value:.{digits}{style}}")) in (0, 1) and float(text) != value:
        if abs(value) < 1e-6:
            return f"{value:.0e}"
        digits += 1
    return text


def threshold_text(sweep: Sweep, threshold: float) -> str:
    """Short, yet with digits enough that typing it back gives the same counts."""
    threshold = float(threshold)
    if threshold.is_integer() and abs(threshold) < 1e15:
        return f"{threshold:.0f}"
    if not sweep._exact:
        return repr(threshold)
    counts = sweep.at(threshold)
    texts = (f"{threshold:.{digits}g}" for digits in range(4, 18))
    return next(text for text in texts if sweep.at(float(text)) == counts)


def bounds_text(bounds: tuple[float, float]) -> str:
    """A summary of a curve, or the range in which a grid leaves it."""
    low, high = (rate_text(bound, 3) for bound in bounds)
    return low if low == high else f"{low} to {high}"
