"""A description as plain text."""

import re
import unicodedata
from collections.abc import Iterable

from fourfold._display.parts import Block, Section, Table
from fourfold._display.words import printable

_MOST_SPACED_COLUMNS = 12
# GitHub Actions and Azure Pipelines obey a line that starts with ::, or that holds ##[ or ##vso[.
_LOG_COMMAND = re.compile(r"^\s*:(?=:)|#(?=#(vso)?\[)")


def inert(text: str) -> str:
    """The text, escaped so that it drives neither a terminal nor a CI service."""
    return _LOG_COMMAND.sub(r"\g<0>\\", printable(text))


def fragment(blocks: Iterable[Block]) -> str:
    return "\n\n".join("\n".join(_lines(block)) for block in blocks)


def page(sections: Iterable[Section]) -> str:
    parts = []
    for section in sections:
        lines = (f"  {line}".rstrip() for block in section.blocks for line in _lines(block))
        parts.append("\n".join([inert(section.title), *lines]))
    return "\n\n".join(parts) + "\n"


def _lines(block: Block) -> list[str]:
    if isinstance(block, str):
        return [inert(block)]
    if not isinstance(block, Table):
        return _aligned(block.items(), [True, False])
    lines = _aligned([block.headings, *map(block.filled, block.rows)], block.flush_left())
    return [f"{inert(block.title)}:", *lines] if block.title else lines


def _aligned(rows: Iterable[Iterable[str]], flush_left: list[bool]) -> list[str]:
    columns = []
    for column, is_left in zip(zip(*rows, strict=True), flush_left, strict=True):
        cells = [(text, _width(text)) for text in map(inert, column)]
        widest = max(width for _, width in cells)
        pad = str.ljust if is_left else str.rjust
        columns.append([pad(text, len(text) + widest - width) for text, width in cells])
    gap = " " if len(columns) > _MOST_SPACED_COLUMNS else "  "
    return [gap.join(row).rstrip() for row in zip(*columns, strict=True)]


def _width(text: str) -> int:
    """The columns that a terminal gives it."""
    spacing = [character for character in text if not unicodedata.combining(character)]
    return len(spacing) + sum(unicodedata.east_asian_width(each) in "WF" for each in spacing)
