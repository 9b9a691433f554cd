"""Many classes, multilabel input, groups, and scikit-learn's names."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import Any

import fourfold as ff
import numpy as np

from . import data, peers
from .data import Array
from .harness import Call, Peer, Race
from .tables import speed_table


def coded(y: Array, p: Array, kinds: int, *others: Peer, target: float | None = None) -> Race:
    # scikit-learn would take a batch of masks for multilabel input.
    flat_y, flat_p = y.ravel(), p.ravel()
    bincount = Peer(
        "`np.bincount(y*K + p)`",
        lambda: lambda: np.bincount(flat_y * kinds + flat_p),
        target,
        answer=partial(peers.macro_f1, kinds=kinds),
    )
    return Race(
        lambda: ff.confusion(y, p).macro.f1,
        [bincount, *others, peers.scikit_learn("f1_score", flat_y, flat_p, average="macro")],
        budget=0.5,
    )


def integers(kinds: int, target: float, read: float | None = None) -> Race:
    y, p = data.classes(10**7, kinds)
    return coded(
        y,
        p,
        kinds,
        peers.read(y, p, target=read),
        peers.fast_stats("f1_score", y, p, average="macro"),
        peers.torchmetrics("multiclass_f1_score", y, p, num_classes=kinds),
        target=target,
    )


def in_order() -> Race:
    y, p = data.classes(10**7, 10)
    cells = np.repeat(np.arange(100), np.bincount(y * 10 + p))
    return coded(cells // 10, cells % 10, 10)


def masks() -> Race:
    """Ten images of 1,000 by 1,000 pixels, in patches of 20 by 20."""
    y, p = (
        side.reshape(10, 50, 50).repeat(20, axis=1).repeat(20, axis=2)
        for side in data.classes(10 * 50 * 50, 10, np.uint8)
    )
    return coded(y, p, 10)


def masks_in_runs() -> Race:
    y, p = data.runs(10**7, 19, 200)
    cells = np.bincount(19 * y.astype(np.intp) + p).reshape(19, 19)
    iou = cells.diagonal() / (cells.sum(0) + cells.sum(1) - cells.diagonal())
    read = peers.read(y, p, target=0.3)
    return Race(lambda: ff.confusion(y, p).macro.iou, [read], expected=iou.mean())


def own_objects() -> Race:
    """Each row is an object of its own, as after reading a file line by line."""
    codes = data.classes(10**6, 10)
    y, p = (data.text(side, data.ANIMALS, "U").astype(object) for side in codes)

    def factorize() -> Call:
        encode = import_module("pandas").factorize
        return lambda: (encode(y), encode(p))

    return Race(
        lambda: ff.confusion(y, p).macro.f1,
        [Peer("`pd.factorize` of both", factorize, 2, answer=None)],
        expected=ff.confusion(*codes).macro.f1,
    )


def grouped_macro_f1(pairs: Any) -> float:
    right: Counter[str] = Counter()
    margins: Counter[str] = Counter()
    for truth, predicted, count in pairs.iter_rows():
        right[truth] += count * (truth == predicted)
        margins[truth] += count
        margins[predicted] += count
    return sum(2 * right[label] / margins[label] for label in margins) / len(margins)


def text(container: str, target: float) -> Race:
    codes = data.classes(10**6, 10)
    y, p = (data.text(side, data.ANIMALS, container) for side in codes)

    def group_by() -> Call:
        columns = [data.text(side, data.ANIMALS, "Polars") for side in codes]
        frame = import_module("polars").DataFrame(dict(zip("yp", columns, strict=True)))
        return lambda: frame.group_by("y", "p").len()

    return Race(
        lambda: ff.confusion(y, p).macro.f1,
        [
            Peer("Polars `group_by`", group_by, target, answer=grouped_macro_f1),
            peers.scikit_learn("f1_score", y, p, average="macro"),
        ],
    )


def multilabel() -> Race:
    y, p = data.labels((10**5, 100))
    return Race(
        lambda: ff.count(y, p, axis=0).macro.f1,
        [
            Peer("three `np.count_nonzero`", lambda: lambda: peers.numpy_f1(y, p, 0).mean()),
            peers.scikit_learn("f1_score", y, p, average="macro"),
        ],
    )


def thresholded_columns() -> Race:
    y, s = (side.reshape(20_000, 1000) for side in data.scores(2 * 10**7, np.float32))
    return Race(
        lambda: ff.count(y, s, axis=0, threshold=0.5).macro.f1,
        [peers.read(y, s, target=0.8)],
        expected=peers.numpy_f1(y, s >= 0.5, 0).mean(),
    )


def groups() -> Race:
    (y, p), by = data.labels(10**6), data.groups(10**6, 1000)

    def each_group() -> Call:
        f1_score = import_module("sklearn.metrics").f1_score
        members = np.split(by.argsort(), np.bincount(by).cumsum()[:-1])
        return lambda: [f1_score(y[rows], p[rows]) for rows in members]

    return Race(
        lambda: ff.count(y, p, by=by).f1,
        [
            Peer(
                "`np.bincount(4*by + 2*y + p)`",
                lambda: lambda: np.bincount(4 * by + 2 * y + p),
                answer=peers.cells_f1,
            ),
            Peer("scikit-learn `f1_score` on each group", each_group, slow=True),
        ],
    )


def drop_in(rows: int, target: float) -> Race:
    from fourfold.metrics import f1_score

    y, p = data.classes(rows, 2)
    return Race(lambda: f1_score(y, p), [peers.scikit_learn("f1_score", y, p, target=target)])


def cross_validation(metrics: ModuleType) -> Call:
    from sklearn.metrics import make_scorer
    from sklearn.model_selection import cross_validate
    from sklearn.naive_bayes import GaussianNB

    y, s = data.scores(10**5)
    names = ("accuracy_score", "precision_score", "recall_score", "f1_score", "matthews_corrcoef")
    scoring = {name: make_scorer(getattr(metrics, name)) for name in names}

    def scores() -> list[Array]:
        folds = cross_validate(GaussianNB(), s[:, None], y, scoring=scoring, error_score="raise")
        return [folds[f"test_{name}"] for name in names]

    return scores


def bootstrap_loop(metrics: ModuleType) -> Call:
    y, p = data.classes(10**4, 2)

    def draws() -> list[float]:
        rng = np.random.default_rng(0)
        samples = (rng.integers(0, len(y), len(y)) for _ in range(200))
        return [metrics.f1_score(y[rows], p[rows]) for rows in samples]

    return draws


def whole_program(program: Callable[[ModuleType], Call]) -> Race:
    before = Peer("scikit-learn", lambda: program(import_module("sklearn.metrics")), slow=True)
    return Race(program(import_module("fourfold.metrics")), [before], budget=1)


TABLES = [
    speed_table(
        "Many classes: `ff.confusion(y, p).macro.f1`",
        {
            "1e7 int64, 10 classes": partial(integers, 10, 2.5, read=1),
            "1e7 int64, 1,000 classes": partial(integers, 1000, 3),
            "1e6 text, Polars Series": partial(text, "Polars", 5),
            "1e6 text, pandas Series": partial(text, "pandas", 1),
            "1e6 text, `U` array": partial(text, "U", 0.6),
            "1e6 text, object array": partial(text, "object", 1),
            "1e7 int64, sorted": in_order,
            "1e7 pixels of uint8 masks": masks,
            "mean IoU of 1e7 uint8 pixels, 19 classes, in runs of about 200": masks_in_runs,
            "1e6 `str` objects, each an object of its own": own_objects,
        },
    ),
    speed_table(
        "Tables: `ff.count` with `axis=0` or `by=`",
        {
            "1e5 by 100 multilabel": multilabel,
            "20,000 by 1,000 float32, `threshold=`": thresholded_columns,
            "1e6 bool, 1,000 groups": groups,
        },
    ),
    speed_table(
        "`fourfold.metrics` in place of `sklearn.metrics`",
        {
            "`f1_score`, 128 int64": partial(drop_in, 128, 150),
            "`f1_score`, 1e6 int64": partial(drop_in, 10**6, 200),
            "`cross_validate` of naive Bayes, 1e5 rows, 5 metrics": partial(
                whole_program, cross_validation
            ),
            "a loop of 200 bootstrap draws, 1e4 rows": partial(whole_program, bootstrap_loop),
        },
    ),
]
