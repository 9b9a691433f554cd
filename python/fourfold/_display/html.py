"""A description as HTML that needs no other file, no script and no network."""

import base64
from collections.abc import Iterable, Sequence
from html import escape

from fourfold._display.parts import Alert, Block, Picture, Section, Table
from fourfold._display.words import printable

# Past this many characters in all, the names above a matrix stand upright.
_WIDEST_HEADING = 80

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1c2733; background: #fff;
  max-width: 78rem; margin: 2rem auto; padding: 0 1rem }
h1 { font-size: 1.45rem; margin: 0 0 .3rem; overflow-wrap: anywhere }
h2 { font-size: 1.1rem; margin: 1.8rem 0 .6rem; padding-bottom: .2rem;
  border-bottom: 1px solid #d5dce3 }
p { margin: .25rem 0 }
section { overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .2rem .7rem; white-space: nowrap }
thead th { color: #55626f; font-weight: 600 }
tbody th { font-weight: inherit }
tbody tr:nth-child(odd) { background: #f3f6f9 }
img { max-width: 100%; margin-top: .8rem; vertical-align: top }
.failed { color: #b3261e; font-weight: 700 }
.warning { background: #fff4d6; padding: .3rem .7rem }
"""


def fragment(blocks: Iterable[Block]) -> str:
    """For a notebook. The classes stop Jupyter from typesetting what lies between dollar signs."""
    body = "".join(map(_block, blocks))
    return f'<div class="fourfold tex2jax_ignore mathjax_ignore">{body}</div>'


def page(sections: Sequence[Section]) -> str:
    """The first section's title is the page's."""
    lines = [
        '<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{_text(sections[0].title)}</title>\n<style>{_STYLE}</style>\n</head>\n<body>",
    ]
    for at, (title, blocks, extras) in enumerate(sections):
        part, heading = ("section", "h2") if at else ("header", "h1")
        lines.append(f"<{part}><{heading}>{_text(title)}</{heading}>")
        lines += [*map(_block, blocks), *map(_block, extras), f"</{part}>"]
    lines.append("</body>\n</html>\n")
    # As ASCII, the page is right whatever the encoding of the standard output.
    return "\n".join(lines).encode("ascii", "xmlcharrefreplace").decode("ascii")


def _block(block: Block | Alert | Picture) -> str:
    if isinstance(block, str):
        return f"<p>{_text(block)}</p>"
    if isinstance(block, Alert):
        return f'<p class="{block.kind}">{_text(block.text)}</p>'
    if isinstance(block, Picture):
        data = base64.b64encode(block.svg).decode("ascii")
        return f'<img alt="{_text(block.description)}" src="data:image/svg+xml;base64,{data}">'
    return _table(block if isinstance(block, Table) else Table([*block], [[*block.values()]], 0))


def _table(table: Table) -> str:
    sides = [' style="text-align:left"' * is_left for is_left in table.flush_left()]
    names = list(map(_text, table.headings))
    if table.shades and sum(map(len, names[1:])) > _WIDEST_HEADING:
        names[1:] = (f'<span style="writing-mode:vertical-rl">{name}</span>' for name in names[1:])
    head = "".join(f"<th{side}>{name}</th>" for name, side in zip(names, sides, strict=True))
    body = "".join(_row(table, at, sides) for at, row in enumerate(table.rows) if row)
    caption = f"<caption>{_text(table.title)}</caption>" if table.title else ""
    return (
        f'<table style="text-align:right;margin:0 0 1em">{caption}'
        f'<thead style="vertical-align:bottom"><tr>{head}</tr></thead><tbody>{body}</tbody></table>'
    )


def _row(table: Table, at: int, styles: list[str]) -> str:
    if table.shades:
        # A translucent colour leaves the text readable on light and dark themes.
        styles = styles[: table.keys] + [
            f' style="background:rgba(49,130,189,{0.55 * share**0.5:.2f})"'
            for share in table.shades[at]
        ]
    cells = ""
    for column, text in enumerate(table.filled(table.rows[at])):
        tag = "th" if column < table.keys else "td"
        cells += f"<{tag}{styles[column]}>{_text(text)}</{tag}>"
    return f'<tr class="failed">{cells}</tr>' if at in table.failed else f"<tr>{cells}</tr>"


def _text(text: str) -> str:
    return escape(printable(text))
