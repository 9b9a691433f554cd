"""The report as plain text."""

from fourfold._text import aligned
from fourfold.cli._outline import Table, outline
from fourfold.cli._report import Report
from fourfold.cli._terminal import printable

_INDENT = "  "


def render(report: Report) -> str:
    sections = []
    for section in outline(report):
        lines = [section.title]
        for block in section.blocks:
            lines += [_INDENT + line for line in _lines(block)]
        sections.append("\n".join(printable(line.rstrip()) for line in lines))
    return "\n\n".join(sections) + "\n"


def _lines(block: str | Table) -> list[str]:
    if isinstance(block, str):
        return [block]
    columns = range(len(block.headings))
    left = set(filter(block.is_aligned_left, columns))
    gap = " " if len(columns) > 12 else "  "
    return aligned([block.headings, *block.rows], left, gap).split("\n")
