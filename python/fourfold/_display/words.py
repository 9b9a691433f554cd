"""Labels and numbers as short text."""

from typing import Literal

import numpy as np


def printable(text: str) -> str:
    """The text with control characters escaped, so that none of them drives the terminal."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)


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


def bounds_text(bounds: tuple[float, float]) -> str:
    """A summary of a curve, or the range in which a grid leaves it."""
    low, high = (rate_text(bound, 3) for bound in bounds)
    return low if low == high else f"{low} to {high}"


def unit(cells: object) -> str:
    """What these cells measure."""
    return "weight" if np.asarray(cells).dtype.kind == "f" else "rows"
