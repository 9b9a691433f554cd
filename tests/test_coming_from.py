"""Both sides of each row in docs/coming-from.md evaluate, and give the same numbers."""

import re
from pathlib import Path

import numpy as np
import pytest

PAGE = (Path(__file__).resolve().parent.parent / "docs" / "coming-from.md").read_text("utf-8")
SECTIONS = {part.partition("\n")[0]: part for part in PAGE.split("\n## ")[1:]}


@pytest.fixture
def names():
    defined = {}
    exec(re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1], defined)
    return defined


def pairs(library):
    """Gives each of the library's expressions with ours."""
    rows = re.findall(r"(?m)^\|(.*`.*)\|(.*)\|$", SECTIONS[library])
    assert len(rows) > 5
    for row in rows:
        yield from zip(*(re.findall("`([^`]+)`", side) for side in row), strict=True)


def assert_agree(library, names, evaluate):
    for theirs, ours in pairs(library):
        np.testing.assert_allclose(eval(ours, names), evaluate(theirs), 1e-5, err_msg=theirs)


@pytest.mark.parametrize("library", SECTIONS)
def test_our_side_gives_numbers(library, names):
    for _, ours in pairs(library):
        assert np.isfinite(eval(ours, names)).all(), ours


def test_scikit_learn_agrees(names):
    theirs = vars(pytest.importorskip("sklearn.metrics")) | names
    assert_agree("scikit-learn", names, lambda code: eval(code, theirs))


def test_torchmetrics_agrees(names):
    classes = vars(pytest.importorskip("torchmetrics.classification"))
    torch = pytest.importorskip("torch")
    inputs = {"Binary": ("score", "y"), "Multiclass": ("probs", "truth"), "Multilabel": "PY"}

    def evaluate(code):
        given = inputs[re.match("[A-Z][a-z]+", code)[0]]
        value = eval(code, dict(classes))(*(torch.tensor(names[each]) for each in given))
        # A metric at a fixed rate gives its threshold too.
        return value[0] if isinstance(value, tuple) else value

    assert_agree("torchmetrics", names, evaluate)


def test_fairlearn_agrees(names):
    theirs = vars(pytest.importorskip("sklearn.metrics")) | names
    theirs |= vars(pytest.importorskip("fairlearn.metrics"))
    theirs["frame"] = eval(re.search(r"`(MetricFrame\(.*?)`", SECTIONS["Fairlearn"])[1], theirs)

    def evaluate(code):
        return eval(code if "." in code else f"{code}(y, p, sensitive_features=group)", theirs)

    assert_agree("Fairlearn", names, evaluate)
