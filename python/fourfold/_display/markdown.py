"""A description as Markdown, with GitHub's tables."""

import re
from collections.abc import Iterable

from fourfold._display.parts import Block, Section, Table
from fourfold._display.words import printable

# ASCII punctuation where it could start markup: anywhere, in a link or an emoji, or a list.
_MARKUP = re.compile(r"[#$&*<@\[\\\]_`|~]|:(?=\S)|(?<=www)\.|(?<!\S)(>|[+-](?!\d))", re.IGNORECASE)
_LIST_ITEM = re.compile(r"^(\s*\d+)([.)])(?!\S)")


def page(sections: Iterable[Section]) -> str:
    parts = []
    for at, section in enumerate(sections):
        parts += [f"{'##' if at else '#'} {_text(section.title)}", *map(_block, section.blocks)]
    return "\n\n".join(parts) + "\n"


def _block(block: Block) -> str:
    if isinstance(block, str):
        return _text(block)
    table = block if isinstance(block, Table) else Table(list(block), [list(block.values())], 0)
    rows = [[*map(_text, table.filled(row))] for row in (table.headings, *table.rows) if row]
    rows.insert(1, [":--" if is_left else "--:" for is_left in table.flush_left()])
    title = f"{_text(table.title)}\n\n" if table.title else ""
    return title + "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _text(text: str) -> str:
    return _LIST_ITEM.sub(r"\1\\\2", _MARKUP.sub(r"\\\g<0>", printable(text)))
