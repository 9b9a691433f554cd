"""The report as one HTML page that needs no other file, no script and no network."""

import base64
import functools
import io
import warnings
from collections.abc import Callable, Iterator
from html import escape

import matplotlib as mpl
from matplotlib.figure import Figure

import fourfold as ff
from fourfold import plot
from fourfold._plot_matrix import MatrixPicture
from fourfold.cli._outline import CURVE, MATRIX, Section, Table, class_names, outline
from fourfold.cli._report import Report
from fourfold.cli._terminal import printable

_CURVE_INCHES = (4.2, 4.0)

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1c2733; background: #fff;
  max-width: 62rem; margin: 2rem auto; padding: 0 1rem }
h1 { font-size: 1.45rem; margin: 0 0 .3rem; overflow-wrap: anywhere }
h2 { font-size: 1.1rem; margin: 1.8rem 0 .6rem; padding-bottom: .2rem;
  border-bottom: 1px solid #d5dce3 }
p { margin: .25rem 0 }
section { overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; margin: 0 0 .6rem }
th, td { padding: .2rem .7rem; white-space: nowrap }
thead th { color: #55626f; font-weight: 600 }
tbody tr:nth-child(odd) { background: #f3f6f9 }
img { max-width: 100%; margin-top: .8rem; vertical-align: top }
.left { text-align: left }
.right { text-align: right }
.failed { color: #b3261e; font-weight: 700 }
.warning { background: #fff4d6; padding: .3rem .7rem }
"""


def render(report: Report) -> str:
    first, *others = outline(report)
    parts = [f"<header><h1>{_text(first.title)}</h1>", *map(_block, first.blocks)]
    parts += [f'<p class="warning">{_text(each)}</p>' for each in report.figures["warnings"]]
    parts += [
        f'<p class="failed">Requirement failed: {_text(each["requirement"])}</p>'
        for each in report.figures["requirements"]
        if not each["met"]
    ]
    parts.append("</header>")
    for section in others:
        parts += _section(section, report)
    page = "\n".join(
        [
            '<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            f"<title>{_text(first.title)}</title>\n<style>{_STYLE}</style>\n</head>\n<body>",
            *parts,
            "</body>\n</html>\n",
        ]
    )
    # As ASCII, the page is right whatever the encoding of the standard output.
    return page.encode("ascii", "xmlcharrefreplace").decode("ascii")


def _section(section: Section, report: Report) -> Iterator[str]:
    yield f"<section><h2>{_text(section.title)}</h2>"
    if section.title == MATRIX:
        yield _matrix(report)
    else:
        yield from map(_block, section.blocks)
    if section.title == CURVE and (sweep := report.results.sweep) is not None:
        yield from _curves(report, sweep)
    yield "</section>"


def _matrix(report: Report) -> str:
    matrix = report.results.confusion
    if matrix is None:
        # Drawn as a Confusion, two classes carry the file's own labels.
        no, yes = labels = class_names(report.figures)
        cells = [report.figures[cell] for cell in ("tn", "fp", "fn", "tp")]
        truth, predicted = [no, no, yes, yes], [no, yes, no, yes]
        matrix = ff.confusion(truth, predicted, labels=labels, sample_weight=cells)
        matrix = matrix._as_observations() if report.options.weight is None else matrix
    inches = MatrixPicture.of(matrix, None).figure_size()
    return _picture(MATRIX, functools.partial(plot.confusion, matrix), inches)


def _curves(report: Report, sweep: ff.Sweep) -> Iterator[str]:
    best = report.figures["best_f1"] or {}
    marked = report.figures.get("threshold", best.get("threshold"))
    yield _picture("ROC curve", functools.partial(plot.roc, sweep), _CURVE_INCHES)
    yield _picture(
        "Precision-recall curve", functools.partial(plot.precision_recall, sweep), _CURVE_INCHES
    )
    yield _picture(
        "Precision, recall, F1 and specificity against the threshold",
        functools.partial(plot.tradeoff, sweep, threshold=marked),
        (2 * _CURVE_INCHES[0], 3.6),
    )


def _picture(description: str, draw: Callable[..., object], inches: tuple[float, float]) -> str:
    svg = io.BytesIO()
    # Text in the pictures stays text, so the browser finds a font for any script.
    with (
        mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "fourfold"}),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", message="Glyph .* missing|Matplotlib currently does not")
        figure = Figure(figsize=inches, layout="constrained")
        draw(ax=figure.add_subplot())
        figure.savefig(svg, format="svg", metadata={"Date": None})
    data = base64.b64encode(svg.getvalue()).decode("ascii")
    return f'<img alt="{description}" src="data:image/svg+xml;base64,{data}">'


def _block(block: str | Table) -> str:
    if isinstance(block, str):
        return f"<p>{_text(block)}</p>"
    sides = ["left" if block.is_aligned_left(at) else "right" for at in range(len(block.headings))]

    def row(cells: list[str], tag: str, failed: bool = False) -> str:
        inner = "".join(
            f'<{tag} class="{side}">{_text(cell)}</{tag}>'
            for cell, side in zip(cells, sides, strict=True)
        )
        return f'<tr class="failed">{inner}</tr>' if failed else f"<tr>{inner}</tr>"

    body = "\n".join(row(cells, "td", at in block.failed) for at, cells in enumerate(block.rows))
    return f"<table><thead>{row(block.headings, 'th')}</thead><tbody>\n{body}\n</tbody></table>"


def _text(text: str) -> str:
    return escape(printable(text))
