"""Simulations: how often intervals, tests, picked thresholds and alarms keep their promises.

A design draws a sample with three models: two equally good ones, and a worse one. Given a `scale`,
it draws that many times the rows, which stand in for the population and give the true values.
"""

import math
from collections.abc import Callable
from functools import cache, partial
from operator import attrgetter
from statistics import NormalDist
from typing import Any, NamedTuple

import fourfold as ff
import numpy as np

from .data import Array
from .tables import Reading, limit_table

#: The scores of the two classes lie this far apart for each model.
SKILLS = (1.4, 1.4, 1.0)
VERBS: dict[str, Any] = {
    **dict.fromkeys(("f1", "recall", "precision", "jaccard", "lr_plus"), ff.count),
    **dict.fromkeys(("roc_auc", "average_precision"), ff.sweep),
    **dict.fromkeys(("log_loss", "brier"), ff.calibration),
}


class Sample(NamedTuple):
    truth: Array
    models: list[Array]
    clusters: Array | None = None


Design = Callable[[np.random.Generator, str, int], Sample]


def in_clusters(
    rng: np.random.Generator, metric: str, scale: int, *, clusters: int, are_dependent: bool = True
) -> Sample:
    """A cluster has about 20 rows, which share half the variance of the class and of each error."""
    sizes = np.ceil(rng.lognormal(2.7, 0.7, clusters * scale)).astype(int)
    owner = np.repeat(np.arange(len(sizes)), sizes)
    classes, keys = 1 if metric in VERBS else 4, owner if are_dependent else None

    def noise() -> Array:
        own = rng.normal(size=(len(owner), classes))
        shared = rng.normal(size=(len(sizes), classes))[owner]
        return (own + shared) / np.sqrt(2) if are_dependent else own

    if classes > 1:
        truth = (noise() + np.linspace(0, 1, classes)).argmax(axis=1)
        lead = truth[:, None] == np.arange(classes)
        return Sample(truth, [(skill * lead + noise()).argmax(axis=1) for skill in SKILLS], keys)
    truth = noise()[:, 0] > 0.5
    scores = (skill * (truth - 0.5) + noise()[:, 0] for skill in SKILLS)
    chances = [1 / (1 + np.exp(-score)) for score in scores]
    return Sample(truth, [each >= 0.5 for each in chances] if metric == "f1" else chances, keys)


def small_classes(
    rng: np.random.Generator,
    _: str,
    scale: int,
    *,
    classes: int,
    rows: int,
    are_fixed: bool = True,
    right: float = 0.7,
) -> Sample:
    """Each class has exactly `rows` rows, or that many on average."""
    truth = np.arange(classes).repeat(rows * scale)
    truth = truth if are_fixed else rng.integers(0, classes, len(truth))

    def model(share: float) -> Array:
        other = (truth + rng.integers(1, classes, len(truth))) % classes
        return np.where(rng.random(len(truth)) < share, truth, other)

    return Sample(truth, [model(share) for share in (right, right, 0.8 * right)])


def rare_positives(
    rng: np.random.Generator,
    metric: str,
    scale: int,
    *,
    positives: int,
    rows: int = 2000,
    strength: float = 1.6,
) -> Sample:
    """The rows have this many positives on average, and the models' probabilities are right."""
    truth = rng.random(rows * scale) < positives / rows
    shared, models = rng.normal(size=len(truth)), []
    for skill in np.multiply(SKILLS, strength):
        score = skill * truth + (shared + rng.normal(size=len(truth))) / np.sqrt(2)
        odds = positives / (rows - positives) * np.exp(skill * (score - skill / 2))
        takes_classes = VERBS.get(metric) not in (ff.sweep, ff.calibration)
        models.append(score > 2.3 if takes_classes else odds / (1 + odds))
    return Sample(truth, models)


def rates(
    design: Design, metric: str, *, samples: int = 2000, draws: int = 2000, scale: int = 2000
) -> dict[str, float]:
    """A sample in which the metric is undefined claims nothing, and is left out."""
    rng, verb = np.random.default_rng(15), VERBS.get(metric, ff.confusion)
    truth, models, _ = design(rng, metric, scale)
    value, _, worse = (attrgetter(metric)(verb(truth, model)) for model in models)
    hits = []
    for seed in range(samples):
        truth, (a, equal, b), clusters = design(rng, metric, 1)
        drawn: Any = {"draws": draws, "seed": seed}
        compare = partial(ff.compare, truth, a, cluster=clusters, **drawn)
        if clusters is not None:
            ends = verb(truth, a, by=clusters).clustered_interval(metric, **drawn)
        else:
            ends = verb(truth, a).interval(metric, **drawn)
        p_value, change = compare(equal, metric).p_value, compare(b, metric).interval()
        is_different = math.nan if math.isnan(p_value) else p_value < 0.05
        hits.append((is_different, _holds(change, value - worse), _holds(ends, value)))
    names = "called different", "difference held", "value held"
    return dict(zip(names, np.nanmean(hits, axis=0).tolist(), strict=True))


def _holds(ends: tuple[float, float], value: float) -> float:
    return math.nan if math.isnan(ends[0]) else ends[0] <= value <= ends[1]


def mean_dice_held(images: int, failing: float, *, samples: int = 2000, draws: int = 2000) -> float:
    """Most images have a Dice near 0.9, and a share of `failing` ones has one near 0.1."""
    rng = np.random.default_rng(15)

    def table(count: int) -> Any:
        pixels = np.ceil(rng.lognormal(6, 1, count)).astype(int)
        chances = np.where(
            rng.random(count) < failing, *rng.beta([[1], [30]], [[19], [7]], (2, count))
        )
        found = rng.binomial(pixels, chances)
        return ff.count(
            np.ones(2 * count, bool),
            np.repeat([True, False], count),
            frequency=np.append(found, pixels - found),
            by=np.tile(np.arange(count), 2),
        )

    value = table(200_000).macro.dice
    found = (
        table(images).clustered_interval("macro.dice", draws=draws, seed=seed)
        for seed in range(samples)
    )
    return float(np.mean([_holds(ends, value) for ends in found]))


def versus_rates(
    design: Design, metric: str, *, samples: int = 1000, draws: int = 1000, scale: int = 2000
) -> dict[str, float]:
    """The same figures for `versus`, where each model meets rows of its own."""
    rng, verb = np.random.default_rng(15), VERBS.get(metric, ff.confusion)

    def result(model: int, scale: int = 1) -> Any:
        truth, models, _ = design(rng, metric, scale)
        return verb(truth, models[model])

    change = attrgetter(metric)(result(0, scale)) - attrgetter(metric)(result(2, scale))
    hits = []
    for seed in range(samples):
        versus = partial(result(0).versus, metric=metric, draws=draws, seed=seed)
        p_value = versus(result(1)).p_value
        is_different = math.nan if math.isnan(p_value) else p_value < 0.05
        hits.append((is_different, _holds(versus(result(2)).interval(), change)))
    names = "called different", "difference held"
    return dict(zip(names, np.nanmean(hits, axis=0).tolist(), strict=True))


def constraints_held(
    metric: str,
    floors: dict[str, float],
    *,
    rows: int = 2000,
    prevalence: float = 0.3,
    skill: float = 2.5,
    confidence: float | None = 0.95,
    thresholds: Any = None,
    samples: int = 2000,
) -> dict[str, float]:
    """Each class has normal scores, so every threshold's rates in the population are known.

    A sample in which no threshold is picked promises nothing, and so breaks no promise.
    """
    rng, below, held = np.random.default_rng(15), NormalDist().cdf, []
    for _ in range(samples):
        truth = rng.random(rows) < prevalence
        curve = ff.sweep(truth, rng.normal(skill * truth), thresholds=thresholds)
        try:
            cut = curve.best(metric, at_least=floors, confidence=confidence).threshold
        except ValueError:
            continue
        population = ff.Counts(
            tp=prevalence * below(skill - cut),
            fn=prevalence * below(cut - skill),
            fp=(1 - prevalence) * below(-cut),
            tn=(1 - prevalence) * below(cut),
        )
        held.append(all(getattr(population, name) >= floor for name, floor in floors.items()))
    return {"picked": len(held) / samples, "held": 1 - held.count(False) / samples}


def positives_until_alarm(
    recall: float, batch: int, *, patience: int = 10**6, runs: int = 300, before: int = 0
) -> Array:
    """A monitor of a recall of 0.9 first meets `before` positives at 0.95, and then this recall."""
    rng, waits = np.random.default_rng(15), np.zeros(runs)
    counts = cache(lambda found: ff.Counts(tp=found, fn=batch - found, fp=0, tn=0))
    for run in range(runs):
        watch = ff.Monitor("recall", at_least=0.9, patience=patience)
        for found in rng.binomial(batch, 0.95, before // batch).tolist():
            watch.update(counts(found))
        while not watch.alarm:
            for found in rng.binomial(batch, recall, 100).tolist():
                waits[run] += batch
                if watch.update(counts(found)):
                    break
    return waits


MAIN = ("f1", "macro.f1", "roc_auc", "average_precision", "log_loss")
OF_CLASSES = ("macro.f1", "weighted.f1", "balanced_accuracy", "mcc", "kappa")
OF_TWO = ("f1", "recall", "mcc", "roc_auc", "average_precision", "log_loss", "brier")
ORDINARY: dict[str, Design] = {
    "independent rows": partial(in_clusters, clusters=100, are_dependent=False),
    "100 clusters": partial(in_clusters, clusters=100),
}
#: Each of these has its design, and the metrics that are tried on it.
HARD: dict[str, tuple[Design, tuple[str, ...]]] = {
    **{f"{n} clusters": (partial(in_clusters, clusters=n), MAIN) for n in (30, 10, 4)},
    **{
        f"{classes} classes, {'exactly' if are_fixed else 'about'} {rows} rows each": (
            partial(small_classes, classes=classes, rows=rows, are_fixed=are_fixed),
            OF_CLASSES,
        )
        for classes, rows, are_fixed in (
            (300, 1, True),
            (300, 3, True),
            (300, 3, False),
            (5, 3, False),
        )
    },
    **{
        f"{n} positives in 2,000": (partial(rare_positives, positives=n), OF_TWO)
        for n in (3, 10, 40)
    },
    **{
        f"a group of {rows} rows": (
            partial(rare_positives, positives=2 * rows // 5, rows=rows, strength=1),
            OF_TWO,
        )
        for rows in (10, 30, 100)
    },
}


def judged(design: Design, metric: str) -> list[Reading]:
    ranges = (0.03, 0.08), (0.92, 0.98), (0.92, 0.98)
    found = zip(rates(design, metric).items(), ranges, strict=True)
    return [Reading(*each, "{:.1%}".format, most, least) for each, (least, most) in found]


def worst(design: Design, metrics: tuple[str, ...]) -> list[Reading]:
    """With so few rows a method may be too cautious, but not too sure."""
    found = [rates(design, metric, samples=500, draws=300) for metric in metrics]
    different, *held = ([each[name] for each in found] for name in found[0])
    return [
        Reading("called different", max(different), "{:.1%}".format, 0.08),
        *(
            Reading(name, min(each), "{:.1%}".format, 1, 0.92)
            for name, each in zip(("difference held", "value held"), held, strict=True)
        ),
    ]


def of_images(images: int, failing: float) -> list[Reading]:
    return [Reading("value held", mean_dice_held(images, failing), "{:.1%}".format, 1, 0.92)]


def of_versus(design: Design, metric: str) -> list[Reading]:
    found = zip(versus_rates(design, metric).items(), ((0, 0.07), (0.93, 1)), strict=True)
    return [Reading(*each, "{:.1%}".format, most, least) for each, (least, most) in found]


RULES = {
    "recall": ("specificity", {"recall": 0.95}),
    "specificity": ("recall", {"specificity": 0.95}),
    "precision": ("recall", {"precision": 0.9}),
    "recall and precision": ("f1", {"recall": 0.88, "precision": 0.7}),
}
CURVES = {"exact": None, "auto": "auto", "a grid": np.linspace(-4, 7, 221)}


def of_rule(rule: tuple[str, dict[str, float]], thresholds: Any) -> list[Reading]:
    sure = constraints_held(*rule, thresholds=thresholds)
    plain = constraints_held(*rule, thresholds=thresholds, confidence=None)
    return [
        Reading("held without confidence=", plain["held"], "{:.1%}".format),
        Reading("a threshold was picked", sure["picked"], "{:.1%}".format),
        Reading("held", sure["held"], "{:.1%}".format, 1, 0.94),
    ]


def false_alarms(batch: int, patience: int) -> list[Reading]:
    """The recall lies on its bound, which is the hardest case."""
    waits = positives_until_alarm(0.9, batch, patience=patience, runs=100)
    return [Reading("positives apart", waits.mean(), "{:,.0f}".format, math.inf, patience)]


def delay(recall: float, batch: int) -> list[Reading]:
    half, most = np.quantile(positives_until_alarm(recall, batch, before=500), [0.5, 0.9])
    limit = 700 if recall == 0.8 and batch <= 100 else None
    return [
        Reading("positives in half the runs", half, "{:,.0f}".format),
        Reading("in nine of ten", most, "{:,.0f}".format, limit),
    ]


TABLES = [
    limit_table(
        "Of 2,000 samples, at the 5% level",
        {
            f"{metric}, {name}": partial(judged, design, metric)
            for name, design in ORDINARY.items()
            for metric in MAIN
        },
    ),
    limit_table(
        "Of 500 samples with little to go on, the worst metric",
        {name: partial(worst, *case) for name, case in HARD.items()},
    ),
    limit_table(
        "Mean Dice over images",
        {
            f"{images} images, {failing:.0%} of them failing": partial(of_images, images, failing)
            for images in (10, 30, 200)
            for failing in (0.05, 0.5)
        },
    ),
    limit_table(
        "Two results of separate rows, of 1,000 samples",
        {metric: partial(of_versus, ORDINARY["independent rows"], metric) for metric in MAIN},
    ),
    limit_table(
        "Thresholds picked on 2,000 rows with confidence=0.95",
        {
            f"{name}, {curve}": partial(of_rule, rule, thresholds)
            for name, rule in RULES.items()
            for curve, thresholds in CURVES.items()
        },
    ),
    limit_table(
        "False alarms of a monitor",
        {
            f"batches of {batch:,}, patience {patience:,}": partial(false_alarms, batch, patience)
            for batch, patience in ((1, 2000), (100, 100_000), (1000, 10**6))
        },
    ),
    limit_table(
        "Delay of a monitor of a recall of 0.9",
        {
            f"a fall to {recall}, batches of {batch:,}": partial(delay, recall, batch)
            for recall in (0.85, 0.8, 0.5)
            for batch in (1, 100)
        },
    ),
]
