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


@pytest.mark.parametrize("dtype", THRESHOLDS, ids=str)
def test_logits_in_any_layout(dtype):
    torch.manual_seed(0)
    truth = torch.randint(7, (2, 9, 8))
    logits = torch.randn(2, 7, 9, 8).to(dtype).requires_grad_()
    expected = ff.confusion(truth, logits.argmax(1), labels=range(7))
    loss = torch.nn.functional.cross_entropy(logits.double(), truth).item()
    channels_last = logits.contiguous(memory_format=torch.channels_last)
    for scores, axis in (logits, 1), (channels_last, 1), (logits.movedim(1, -1), -1):
        assert ff.confusion(truth, scores, class_axis=axis) == expected
        k = ff.calibration(truth, scores, class_axis=axis, logits=True)
        assert k.log_loss == pytest.approx(loss, rel=1e-6)


@pytest.mark.filterwarnings("ignore:torch.searchsorted")
def test_torchmetrics_agrees():
    theirs = pytest.importorskip("torchmetrics.functional.classification")
    torch.manual_seed(0)
    y = torch.randint(6, (900,))
    p = (torch.randn(900, 6, dtype=torch.float64) + torch.eye(6)[y]).softmax(1)
    top, curves = ff.confusion(y, p, class_axis=1, top_k=2), ff.sweep(y, p, class_axis=1)
    k, tags = ff.calibration(y, p, class_axis=1), (torch.rand(900, 6) < p).long()
    for ours, expected in [
        (top.accuracy, theirs.multiclass_accuracy(p, y, 6, "micro", top_k=2)),
        (top.macro.f1, theirs.multiclass_f1_score(p, y, 6, top_k=2)),
        (ff.confusion(y, p, class_axis=1).macro.iou, theirs.multiclass_jaccard_index(p, y, 6)),
        (curves.macro.roc_auc, theirs.multiclass_auroc(p, y, 6)),
        (
            curves.weighted.average_precision,
            theirs.multiclass_average_precision(p, y, 6, "weighted"),
        ),
        (k.ece, theirs.multiclass_calibration_error(p, y, 6)),
        (k.mce, theirs.multiclass_calibration_error(p, y, 6, norm="max")),
        (ff.calibration(y == 0, p[:, 0]).ece, theirs.binary_calibration_error(p[:, 0], y == 0)),
        (
            ff.sweep(tags, p, axis=0).macro.average_precision,
            theirs.multilabel_average_precision(p, tags, 6),
        ),
    ]:
        assert ours == pytest.approx(expected.item(), rel=1e-5)
