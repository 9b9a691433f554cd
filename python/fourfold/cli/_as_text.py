"""The report as plain text."""

import unicodedata

from fourfold.cli._outline import Table, outline
from fourfold.cli._report import Report
from fourfold.cli._terminal import printable

_INDENT = "  "


def render(report: Report) -> str:
    sections = []
    for section in outline(report, with_matrix=True):
        lines = [section.title]
        for block in section.blocks:
            lines += [_INDENT + line for line in _lines(block)]
        sections.append("\n".join(printable(line.rstrip()) for line in lines))
    return "\n\n".join(sections) + "\n"


def _lines(block: str | Table) -> list[str]:
    if isinstance(block, str):
        return [block]
    columns = []
    for at, cells in enumerate(zip(block.headings, *block.rows, strict=True)):
        widths = [_width(cell) for cell in cells]
        widest = max(widths)
        to_the_left = block.is_aligned_left(at)
        columns.append(
            [
                cell + " " * (widest - width) if to_the_left else " " * (widest - width) + cell
                for cell, width in zip(cells, widths, strict=True)
            ]
        )
    gap = " " if len(columns) > 12 else "  " if len(columns) > 3 else "   "
    return [gap.join(cells) for cells in zip(*columns, strict=True)]


def _width(text: str) -> int:
    """The columns that the text takes on a terminal."""
    if text.isascii():
        return len(text)
    return sum(
        2 if unicodedata.east_asian_width(each) in "WF" else 1
        for each in text
        if not unicodedata.combining(each)
    )
