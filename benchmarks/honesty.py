"""Simulations: how often equal models are called different, and how often intervals hold the truth.

A sample has 100 clusters of about 20 rows, whose sizes are log-normal. In a dependent sample, the
rows of a cluster share their chance of each class and half the variance of each model's error.
"""

import warnings
from collections.abc import Callable
from functools import partial
from operator import attrgetter
from typing import Any

import fourfold as ff
import numpy as np

from .data import Array
from .tables import Reading, limit_table

METRICS = ("f1", "macro.f1", "roc_auc", "average_precision", "log_loss")
#: How far the scores of the two classes lie apart: for two equal models, and for a worse one.
SKILLS = (1.4, 1.4, 1.0)
CLUSTERS = 100


def sample(
    rng: np.random.Generator, metric: str, is_clustered: bool, clusters: int = CLUSTERS
) -> tuple[Array, list[Array], Array]:
    """The truth, each model's predictions, and each row's cluster."""
    sizes = np.ceil(rng.lognormal(2.7, 0.7, clusters)).astype(int)
    owner = np.repeat(np.arange(clusters), sizes)
    classes = 4 if metric == "macro.f1" else 1

    def noise() -> Array:
        own = rng.normal(size=(len(owner), classes))
        shared = rng.normal(size=(clusters, classes))[owner]
        return (own + shared) / np.sqrt(2) if is_clustered else own

    if classes > 1:
        truth = (noise() + np.linspace(0, 1, classes)).argmax(axis=1)
        lead = truth[:, None] == np.arange(classes)
        return truth, [(skill * lead + noise()).argmax(axis=1) for skill in SKILLS], owner
    truth = noise()[:, 0] > 0.5
    scores = (skill * (truth - 0.5) + noise()[:, 0] for skill in SKILLS)
    chances = [1 / (1 + np.exp(-score)) for score in scores]
    return truth, [each >= 0.5 for each in chances] if metric == "f1" else chances, owner


def rates(
    metric: str,
    is_clustered: bool,
    *,
    samples: int = 2000,
    draws: int = 2000,
    clusters: int = CLUSTERS,
    population: int = 2000,
) -> dict[str, float]:
    """The true values are those of `population` hundred clusters."""
    rng = np.random.default_rng(15)
    verbs: dict[str, Any] = {"f1": ff.count, "macro.f1": ff.confusion, "log_loss": ff.calibration}
    verb = verbs.get(metric, ff.sweep)
    truth, models, _ = sample(rng, metric, is_clustered, 100 * population)
    value, _, worse = (attrgetter(metric)(verb(truth, model)) for model in models)
    hits = []
    for seed in range(samples):
        truth, (a, equal, b), owner = sample(rng, metric, is_clustered, clusters)
        drawn: Any = {"draws": draws, "seed": seed}
        compare = partial(ff.compare, truth, a, cluster=owner if is_clustered else None, **drawn)
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            is_different = compare(equal, metric).p_value < 0.05
            low, high = compare(b, metric).interval()
            if is_clustered or metric == "average_precision":
                units = owner if is_clustered else np.arange(len(truth))
                ends = verb(truth, a, by=units).clustered_interval(metric, **drawn)
            else:
                ends = verb(truth, a).interval(metric)
        hits.append((is_different, low <= value - worse <= high, ends[0] <= value <= ends[1]))
    names = "called different", "difference held", "value held"
    return dict(zip(names, np.mean(hits, axis=0).tolist(), strict=True))


def judged(metric: str, is_clustered: bool) -> list[Reading]:
    ranges = (0.03, 0.08), (0.92, 0.98), (0.92, 0.98)
    found = zip(rates(metric, is_clustered).items(), ranges, strict=True)
    return [Reading(*each, "{:.1%}".format, most, least) for each, (least, most) in found]


def shown(clusters: int) -> list[Reading]:
    """The worst of the metrics."""
    found = [rates(metric, True, samples=1000, clusters=clusters) for metric in METRICS]
    worst: list[Callable[..., float]] = [max, min, min]
    return [
        Reading(name, pick(each[name] for each in found), "{:.1%}".format)
        for name, pick in zip(found[0], worst, strict=True)
    ]


TABLES = [
    limit_table(
        "Of 2,000 samples, at the 5% level",
        {
            f"{metric}, {name}": partial(judged, metric, is_clustered)
            for name, is_clustered in {"independent rows": False, "100 clusters": True}.items()
            for metric in METRICS
        },
    ),
    limit_table(
        "With fewer clusters, the worst metric",
        {f"{clusters} clusters": partial(shown, clusters) for clusters in (30, 10)},
    ),
]
