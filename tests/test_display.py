"""Each renderer keeps users' text as text, and a table may have several keys."""

from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pytest
from fourfold._display import html, markdown, text
from fourfold._display.parts import Section, Table
from fourfold._results import describe

ODD = [
    "a|b",
    "*a* _b_ `c`",
    "<b>x</b> &amp;",
    "[a](b) ![c](d)",
    "# a",
    "- a",
    "1. a",
    "1) a",
    "a\\",
    "---",
    "> a",
    "+ a",
    "1.",
    "-",
]


def test_a_table_with_several_keys_and_averaged_metrics():
    result = SimpleNamespace(
        labels=(("north", 1), ("south", 20)),
        tp=np.array([1000, 2]),
        macro=SimpleNamespace(f1=np.array([0.5, 0.99999])),
    )
    table = describe.table(result, ["region", "day"], ["tp", "macro.f1"], describe.PRINT)
    assert text.fragment([table]).splitlines() == [
        "region  day     TP  macro F1",
        "north   1    1,000    0.5000",
        "south   20       2   0.99999",
    ]
    row = ElementTree.fromstring(html.fragment([table])).find(".//tbody/tr")
    assert [cell.tag for cell in row] == ["th", "th", "td", "td"]


def test_markdown_leaves_numbers_readable():
    table = Table(["", "value"], [["MCC", "-0.250"], [], ["and 2 more"]])
    assert markdown.page([Section("a", []), Section("b", [table])]) == (
        "# a\n\n## b\n\n|  | value |\n| :-- | --: |\n| MCC | -0.250 |\n| and 2 more |  |\n"
    )


@pytest.mark.parametrize("odd", ODD)
def test_users_text_stays_text_in_markdown(odd):
    parser = pytest.importorskip("markdown_it").MarkdownIt().enable("table")
    page = markdown.page([Section(odd, [odd, Table([odd], [[odd]], title=odd), {odd: odd}])])
    root = ElementTree.fromstring(f"<div>{parser.render(page)}</div>")
    shown = [(each.tag, each.text) for each in root.iter() if (each.text or "").strip()]
    assert shown == [(tag, odd) for tag in ("h1", "p", "p", "th", "td", "th", "td")]


@pytest.mark.parametrize("renderer", [text, html, markdown])
def test_no_control_character_gets_through(renderer):
    odd = "a\x1b\nb"
    page = renderer.page([Section(odd, [odd, Table([odd], [[odd]], title=odd), {odd: odd}])])
    assert "\x1b" not in page
    assert "\nb" not in page.replace("\nbody", "")
