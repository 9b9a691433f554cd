"""PyTorch's tensors, whole and one at a time."""

import fourfold as ff
import numpy as np
import pytest
import samples
from checks import cells, refused
from columns import assert_column_works, assert_threshold_is_rounded
from fourfold import metrics
from fourfold._inputs.containers import numbers_column

torch = pytest.importorskip("torch", reason="PyTorch is not installed; conda-forge has pytorch-cpu")

# Each threshold lies above its nearest value in the narrow types.
THRESHOLDS = {torch.bfloat16: 0.7, torch.float16: 0.9, torch.float32: 0.7, torch.float64: 0.7}
HOLDERS = {
    "tensor": lambda scores: scores,
    "strided": lambda scores: scores.repeat_interleave(3)[::3],
    "parameter": lambda scores: torch.nn.Parameter(scores.detach()),
    "0-d tensors": list,
    "rows": lambda scores: list(scores[:, None]),
    "nested 0-d tensors": lambda scores: [[score] for score in scores],
}


@pytest.mark.parametrize("needs_gradient", [False, True], ids=["plain", "needs a gradient"])
@pytest.mark.parametrize("holder", HOLDERS)
@pytest.mark.parametrize("dtype", THRESHOLDS, ids=str)
def test_one_rule_for_a_score_against_a_threshold(dtype, holder, needs_gradient):
    threshold = THRESHOLDS[dtype]
    at = torch.tensor(threshold, dtype=dtype)
    scores = torch.stack([at, at.nextafter(at * 0)]).requires_grad_(needs_gradient)
    assert (scores >= threshold).tolist() == [True, False]
    assert_threshold_is_rounded(HOLDERS[holder](scores), list(scores), threshold)


@pytest.mark.parametrize("dtype", [torch.bool, torch.uint8, torch.int64, *THRESHOLDS], ids=str)
def test_a_tensor_can_be_any_argument(dtype):
    kind = "bool" if dtype == torch.bool else "number"
    assert_column_works(lambda values: torch.tensor(values, dtype=dtype), kind, nullable=False)


@pytest.mark.parametrize("dtype", THRESHOLDS, ids=str)
def test_a_model_s_output_is_read_in_place(dtype):
    torch.manual_seed(0)
    scores = torch.nn.Linear(5, 3, dtype=dtype)(torch.randn(40, 5, dtype=dtype)).sigmoid().T
    truth = torch.rand(3, 40) < 0.5
    assert numbers_column(scores, "y_score").data.ctypes.data == scores.data_ptr()
    assert ff.count(truth, scores, threshold=0.6, axis=0) == ff.count(truth, scores >= 0.6, axis=0)


def test_a_tally_takes_labels_and_a_threshold_as_tensors():
    tally = ff.Tally.binary(threshold=torch.tensor(0.5, requires_grad=True))
    for truth, score in zip(torch.tensor([1, 0, 1]), torch.tensor([0.5, 0.6, 0.1]), strict=True):
        tally.add(truth, score)
    assert cells(tally.snapshot()) == (1, 1, 1, 0)
    with refused(ValueError, "prediction", "missing"):
        tally.add(1, torch.tensor(np.nan, dtype=torch.bfloat16))


def test_bfloat16_ranks_as_its_values_do():
    truth, scores = map(torch.tensor, samples.scored(200, levels=64))
    narrow, other = scores.bfloat16().requires_grad_(), scores.flip(0)
    wide = narrow.detach().float().numpy()
    found, expected = (ff.compare_auc(truth, rows, other) for rows in (narrow, wide))
    assert (found.difference, found.p_value) == (expected.difference, expected.p_value)
    assert metrics.roc_auc_score(truth, narrow) == metrics.roc_auc_score(truth, wide)
    both = torch.stack([narrow, narrow.flip(0)], 1)
    flags = torch.stack([truth, truth], 1)
    expected = metrics.average_precision_score(flags, both.detach().float().numpy())
    assert metrics.average_precision_score(flags, both) == expected


def test_what_cannot_be_counted_is_refused_by_name():
    with refused(TypeError, "y_pred", "not a sequence"):
        ff.count([1], torch.tensor(0.7, dtype=torch.bfloat16), threshold=0.7)
    with refused(TypeError, "y_pred", ".cpu()"):
        ff.count([1], torch.ones(1, dtype=torch.bfloat16, device="meta"))
    scores = torch.tensor([0.7]).to(torch.float8_e4m3fn)
    for rows in scores, list(scores):
        with refused(TypeError, "y_pred", "float8_e4m3fn"):
            ff.count([1], rows, threshold=0.7)
