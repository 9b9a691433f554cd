"""Metrics by segment: several keys, many groups, and an exact curve for each."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

import fourfold as ff
import numpy as np

from . import data, peers
from .data import Array
from .harness import Call, Peer, Race
from .tables import speed_table

ROWS = 10**7


def group_by(y: Any, p: Any, keys: dict[str, Any], target: float) -> Peer:
    def prepare() -> Call:
        frame = import_module("polars").DataFrame({**keys, "y": y, "p": p})
        return lambda: frame.group_by(*keys, "y", "p").len()

    def f1(cells: Any) -> Array:
        col = import_module("polars").col
        both, true, predicted = (
            col("len").filter(rows).sum() for rows in (col("y") & col("p"), col("y"), col("p"))
        )
        table = cells.group_by(*keys).agg(f1=2 * both / (true + predicted))
        return table.sort(*keys)["f1"].to_numpy()

    return Peer("Polars' `group_by(...).len()`", prepare, target, answer=f1)


def two_integer_keys() -> Race:
    y, p = data.labels(ROWS)
    keys = dict(zip(("region", "device"), np.divmod(data.groups(ROWS, 200), 10), strict=True))
    return Race(lambda: ff.count(y, p, by=keys).f1, [group_by(y, p, keys, 10)])


def text_and_integer_keys() -> Race:
    series = import_module("polars").Series
    y, p = map(series, data.labels(ROWS))
    number, word = np.divmod(data.groups(ROWS, 200), 10)
    keys = {"animal": data.text(word, data.ANIMALS, "Polars"), "region": series(number)}
    return Race(lambda: ff.count(y, p, by=keys).f1, [group_by(y, p, keys, 3)])


def many_groups() -> Race:
    kinds = ROWS // 100
    (y, p), g = data.labels(ROWS), data.groups(ROWS, kinds)
    truth, predicted = y.view(np.uint8), p.view(np.uint8)
    bincount = Peer(
        "`np.bincount(4*g + 2*y + p)`",
        lambda: lambda: np.bincount(4 * g + (2 * truth + predicted), minlength=4 * kinds),
        1,
        answer=peers.cells_f1,
    )
    return Race(lambda: ff.count(y, p, by=g).f1, [bincount], budget=1)


def polarbearings_auc() -> Any:
    return import_module("polarbearings").roc_auc("y", "s")


def polars_ds_auc() -> Any:
    return import_module("polars_ds").query_roc_auc("y", "s")


def roc_auc(kinds: int, target: float, expressions: dict[str, Callable[[], Any]]) -> Race:
    (y, s), g = data.scores(ROWS), data.groups(ROWS, kinds)

    def prepare(expression: Callable[[], Any]) -> Call:
        frame, auc = import_module("polars").DataFrame({"g": g, "y": y, "s": s}), expression()
        return lambda: frame.group_by("g").agg(auc=auc)

    def in_order(table: Any) -> Array:
        return table.sort("g")["auc"].to_numpy()

    others = [
        Peer(name, partial(prepare, expression), target, answer=in_order)
        for name, expression in expressions.items()
    ]
    return Race(lambda: ff.sweep(y, s, by=g).roc_auc, others, budget=2)


TABLES = [
    speed_table(
        "By segment, 1e7 rows",
        {
            "F1 by two integer keys, 200 groups": two_integer_keys,
            "F1 by a text key and an integer key, in Polars": text_and_integer_keys,
            "F1 by 100,000 groups": many_groups,
            "exact ROC AUC by 50 groups": partial(
                roc_auc, 50, 6, {"polarbearings": polarbearings_auc, "polars-ds": polars_ds_auc}
            ),
            "exact ROC AUC by 100,000 groups": partial(
                roc_auc, 100_000, 4, {"polarbearings": polarbearings_auc}
            ),
        },
    )
]
