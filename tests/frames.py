"""Rows and calls for the tests of `data=`."""

import fourfold as ff
import numpy as np

ROWS = 60
# Of these pieces some are empty, and most lack a class.
CUTS = [0, 0, 7, 8, 31, ROWS, ROWS]
PETS = ["cat", "dog", "emu"]


def table():
    import pyarrow as pa

    rng, row = np.random.default_rng(0), np.arange(ROWS)
    number, bit = np.sort(rng.integers(0, 3, ROWS)), row >= 40
    scores = rng.dirichlet([1, 1, 1], ROWS)
    columns = {
        "bit": bit * 1,
        "flag": rng.random(ROWS) < 0.5,
        "word": np.where(bit, "fraud", "ok"),
        "verdict": rng.choice(["fraud", "ok"], ROWS),
        "number": number,
        "cycle": row % 3,
        "pet": np.array(PETS)[number],
        "guess": np.where(row < 50, rng.choice(PETS[:2], ROWS), "fox"),
        "score": rng.choice(np.float32([0.1, 0.3, 0.7, 0.9]), ROWS),
        "gaps": pa.array(np.where(row < 7, 255, bit), mask=(row == 7) | (row == 50)),
        "size": np.where(row == 20, 9, rng.integers(1, 9, ROWS)),
        # These are eighths, whose sums are exact.
        "weight": rng.integers(0, 9, ROWS) / 8,
        "times": rng.integers(0, 4, ROWS),
        "scores": scores.tolist(),
        "null scores": [None if 7 <= at < 31 else each for at, each in enumerate(scores.tolist())],
    }
    return pa.table(columns | dict(zip(PETS, scores.T, strict=True)))


CALLS = {
    "plain": (ff.count, ("bit", "flag"), {}),
    "words": (ff.count, ("word", "verdict"), {"pos_label": "fraud", "by": "pet"}),
    "threshold": (ff.count, ("bit", "score"), {"threshold": 0.7, "sample_weight": "weight"}),
    "skipping": (ff.count, ("gaps", "flag"), {"ignore_label": 255, "missing": "drop"}),
    "keys": (ff.count, ("bit", "flag"), {"by": ["pet", "gaps"], "missing_key": "keep"}),
    "classes": (ff.confusion, ("pet", "guess"), {"frequency": "times"}),
    "listed": (ff.confusion, ("pet", "guess"), {"labels": ["fox", *PETS], "by": {"n": "size"}}),
    "ignored": (ff.confusion, ("number", "bit"), {"ignore_label": 2}),
    "other": (ff.confusion, ("pet", "guess"), {"labels": PETS, "other": "invalid"}),
    "renamed": (ff.confusion, ("number", "bit"), {"labels": dict(enumerate(PETS))}),
    "matrix": (ff.confusion, ("pet", PETS), {"class_axis": 1, "top_k": 2, "by": "bit"}),
    "lists": (ff.confusion, ("number", "scores"), {"class_axis": 1}),
    "null lists": (
        ff.confusion,
        ("cycle", "null scores"),
        {"class_axis": 1, "missing": "drop", "by": "size"},
    ),
    "exact": (ff.sweep, ("word", "score"), {"pos_label": "fraud", "by": "pet"}),
    "auto": (ff.sweep, ("pet", PETS), {"class_axis": 1, "thresholds": "auto", "by": "flag"}),
    "grid": (ff.sweep, ("bit", "score"), {"thresholds": [0.7, 0.2], "sample_weight": "weight"}),
    "each class": (ff.sweep, ("pet", "scores"), {"class_axis": 1, "labels": PETS, "logits": True}),
    "calibration": (ff.calibration, ("bit", "cat"), {"bins": "logit", "by": "size"}),
    "losses": (ff.calibration, ("number", PETS), {"class_axis": 1, "labels": range(3)}),
}


def in_memory(rows, function, arguments, options):
    """Makes the same call without `data=`."""

    def column(name):
        return rows.select(name) if isinstance(name, list) else rows[name]

    def keys(names):
        names = [names] if isinstance(names, str) else names
        pairs = names.items() if isinstance(names, dict) else zip(names, names, strict=True)
        return {key: rows[name] for key, name in pairs}

    readers = {"sample_weight": column, "frequency": column, "by": keys, "cluster": keys}
    options = options | {
        name: read(options[name]) for name, read in readers.items() if name in options
    }
    return function(*map(column, arguments[:3]), *arguments[3:], **options)
