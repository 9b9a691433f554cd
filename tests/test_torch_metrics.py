"""`fourfold.torch.Metrics` gives what the verbs give on all rows, and is a torchmetrics Metric."""

import io
import math
import pickle

import fourfold as ff
import pytest
from checks import refused

torch = pytest.importorskip("torch", reason="PyTorch is not installed; conda-forge has pytorch-cpu")
torchmetrics = pytest.importorskip("torchmetrics")

from fourfold.torch import Metrics  # noqa: E402

NAMES = ["accuracy", "macro.f1", "macro.roc_auc", "ece"]
RANDOM = torch.Generator().manual_seed(0)
Y = torch.randint(5, (100,), generator=RANDOM)
LOGITS = torch.randn(100, 5, generator=RANDOM) + 1.5 * torch.eye(5)[Y]
TAGS = torch.eye(5, dtype=torch.int64)[Y]


def of_verbs(logits, y, **options):
    return (
        ff.confusion(y, logits, class_axis=1, **options).summary(NAMES[:2])
        | ff.sweep(y, logits, class_axis=1, logits=True, **options).summary(NAMES[2])
        | ff.calibration(y, logits, class_axis=1, logits=True, **options).summary(NAMES[3])
    )


def fed(metrics, preds=LOGITS, target=Y):
    for batch in zip(preds.split(32), target.split(32), strict=True):
        metrics.update(*batch)
    return metrics


def four(**options):
    return Metrics(NAMES, classes=5, logits=True, **options)


def assert_values(found, expected):
    assert list(found) == list(expected)
    assert {key: each.item() for key, each in found.items()} == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("dtype", [torch.float64, torch.float32, torch.float16, torch.bfloat16])
def test_batches_that_need_gradients_give_the_values_of_all_rows(dtype):
    logits = LOGITS.to(dtype).clone().requires_grad_() * 1
    assert_values(fed(four().to(dtype), logits).compute(), of_verbs(logits, Y))


def test_each_verb_reads_a_batch_once(monkeypatch):
    metrics, calls = Metrics([*NAMES, "kappa", "log_loss"], classes=5, logits=True), []
    for name in "count", "confusion", "sweep", "calibration":

        def recorded(*rows, verb=getattr(ff, name), **options):  # noqa: B008
            calls.append(verb.__name__)
            return verb(*rows, **options)

        monkeypatch.setattr(ff, name, recorded)
    metrics(LOGITS, Y)
    assert sorted(calls) == ["calibration", "confusion", "sweep"]


def test_a_buffer_may_be_reused_for_the_next_batch():
    metrics, logits, y = four(), torch.empty(50, 5), torch.empty(50, dtype=torch.int64)
    for start in 0, 50:
        metrics.update(logits.copy_(LOGITS[start : start + 50]), y.copy_(Y[start : start + 50]))
    logits.zero_()
    assert_values(metrics.compute(), of_verbs(LOGITS, Y))


def test_forward_reset_clone_and_pickle():
    metrics = fed(four(), LOGITS[:60], Y[:60])
    assert_values(metrics.compute(), of_verbs(LOGITS[:60], Y[:60]))
    copies = metrics.clone(), pickle.loads(pickle.dumps(metrics))
    assert list(metrics.clone(prefix="test_").compute()) == [f"test_{name}" for name in NAMES]
    for each in metrics, *copies:
        assert_values(each(LOGITS[60:], Y[60:]), of_verbs(LOGITS[60:], Y[60:]))
        assert_values(each.compute(), of_verbs(LOGITS, Y))
        each.reset()
    with pytest.warns(UserWarning, match="before the ``update``"):
        assert all(value.isnan() for value in metrics.compute().values())
    assert_values(fed(metrics).compute(), of_verbs(LOGITS, Y))


def test_in_a_collection_each_member_counts():
    top_two = Metrics("accuracy", classes=5, top_k=2)
    theirs = torchmetrics.classification.MulticlassAccuracy(5, top_k=2, average="micro")
    members = {"a": top_two, "b": top_two.clone(), "c": theirs, "d": four()}
    collection = torchmetrics.MetricCollection(members, prefix="val_")
    expected = dict.fromkeys("abc", ff.confusion(Y, LOGITS, class_axis=1, top_k=2).accuracy)
    expected = {f"val_{key}": each for key, each in (expected | of_verbs(LOGITS, Y)).items()}
    assert_values(fed(collection).compute(), expected)
    collection.reset()
    assert_values(collection(LOGITS, Y), expected)


def test_what_would_move_the_counts_as_tensors_is_refused():
    running = torchmetrics.wrappers.Running(four(undefined=0), window=2)
    shared = torchmetrics.MetricCollection({"a": four(), "b": four()}, compute_groups=[["a", "b"]])
    for each in running, shared:
        with refused(RuntimeError, "holds no batch"):
            fed(each).compute()


def test_two_classes_from_logits_probabilities_raw_scores_and_labels():
    y, logits = TAGS[:, 0], LOGITS[:, 0]
    p, names = logits.sigmoid(), ["f1", "roc_auc", "log_loss"]
    for threshold in None, 0.7:
        counts = ff.count(y, p, threshold=threshold or 0.5)
        expected = counts.summary("f1") | ff.sweep(y, p).summary("roc_auc")
        expected |= ff.calibration(y, p).summary("log_loss")
        assert_values(fed(Metrics(names, threshold=threshold), p[:, None], y).compute(), expected)
        of_logits = Metrics(names, threshold=threshold, logits=True)
        assert_values(fed(of_logits, logits, y.float()).compute(), expected)
    raw = Metrics("f1", threshold=1.5, logits=False)
    assert raw(logits, y).item() == pytest.approx(ff.count(y, logits >= 1.5).f1)
    for labels in p >= 0.7, (p >= 0.7).long():
        assert Metrics("f1", logits=True)(labels, y).item() == pytest.approx(counts.f1)


def test_logits_are_never_taken_for_probabilities():
    for name in "f1", "ece":
        with refused(ValueError, "logits=True"):
            Metrics(name).update(LOGITS[:, 0], TAGS[:, 0])
    for name in "macro.roc_auc", "ece":
        with refused(ValueError, "logits=True"):
            Metrics(name, classes=5).update(LOGITS, Y)
    padded = Metrics("accuracy", ignore_label=-100)
    assert padded(torch.tensor([0.9, -7.0, math.nan]), torch.tensor([1, -100, -100])) == 1


def test_several_labels_a_row():
    cuts = [0.6, 0.3, 0.5, 0.9, 0.5]
    metrics = Metrics(["macro.f1", "recall", "macro.ks"], axis=0, logits=True, threshold=cuts)
    expected = ff.count(TAGS, LOGITS.sigmoid(), axis=0, threshold=cuts)
    expected = expected.summary(["macro.f1", "recall"])
    expected |= ff.sweep(TAGS, LOGITS, axis=0).summary("macro.ks")
    assert_values(fed(metrics, LOGITS, TAGS).compute(), expected)


def test_channels_of_masks_in_bounded_memory():
    random = torch.Generator().manual_seed(1)
    masks = torch.rand(64, 2, 24, 24, generator=random) < 0.3
    logits = torch.randn(masks.shape, generator=random) + masks
    options = {"axis": (0, 2, 3), "logits": True, "thresholds": "auto"}
    metrics = fed(Metrics(["dice", "macro.roc_auc"], threshold=[0.5, 0], **options), logits, masks)
    curves = ff.sweep(masks, logits, **options)
    expected = ff.count(masks, logits, axis=(0, 2, 3), threshold=[0, -math.inf]).summary("dice")
    assert_values(metrics.compute(), expected | curves.summary("macro.roc_auc"))
    assert len(pickle.dumps(metrics._state)) < 1.1 * len(pickle.dumps(curves))


def test_tokens_each_class_and_predicted_classes():
    y = Y.where(torch.arange(100) % 7 > 0, -100)
    tokens = four(class_axis=-1, ignore_label=-100)
    found = tokens(LOGITS.view(4, 25, 5), y.view(4, 25))
    assert_values(found, of_verbs(LOGITS, y, ignore_label=-100))
    expected = ff.confusion(Y, LOGITS, class_axis=1).per_class.summary("iou")
    assert_values(Metrics(["iou"], classes=5)(LOGITS.argmax(1), Y), expected)
    unsure = Metrics("macro.precision", classes=5, undefined=0)
    assert unsure(torch.zeros(100, 5), Y) == 0


class Elsewhere(torch.Tensor):
    """Stands in for a tensor on a GPU, and records the shape of what is copied from it."""

    is_cpu = False
    copied = []  # noqa: RUF012

    def cpu(self):
        self.copied.append(tuple(self.shape))
        return self.as_subclass(torch.Tensor)


@pytest.mark.parametrize("top_k", [None, 2, 9])
@pytest.mark.parametrize("class_axis", [1, -1])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_only_labels_leave_a_device_and_ties_fall_as_on_the_cpu(top_k, class_axis, dtype):
    scores = LOGITS.round().where(LOGITS > -1, -math.inf).to(dtype)
    scores[0], scores[1], y = math.nan, -math.inf, Y.where(torch.arange(100) % 7 > 0, 255)
    scores, y = scores.view(4, 25, 5).movedim(-1, class_axis), y.view(4, 25).to(torch.uint8)
    options = {"class_axis": class_axis, "top_k": top_k, "ignore_label": 255}
    metrics = Metrics(["tp", "fp"], classes=5, **options)
    Elsewhere.copied.clear()
    found = metrics(scores.as_subclass(Elsewhere), y.as_subclass(Elsewhere))
    assert_values(found, ff.confusion(y, scores, **options).per_class.summary(["tp", "fp"]))
    assert Elsewhere.copied == [(4, 25), (4, 25)]


@pytest.mark.parametrize("kind", [torch.Tensor, Elsewhere])
def test_a_bad_batch_is_refused_and_changes_nothing(kind):
    metrics = fed(Metrics(["accuracy"], classes=5, top_k=2, rows=200))
    for preds, target, *words in [
        (LOGITS.index_fill(1, torch.tensor(3), math.nan), Y, "missing"),
        (LOGITS.index_fill(1, torch.tensor(3), math.inf), Y, "inf"),
        (LOGITS, Y + 1, "5"),
        (LOGITS[:, :4], Y.clamp(max=3), "5 classes"),
        (LOGITS, Y[:1], "does not fit"),
        (LOGITS.repeat(2, 1), Y.repeat(2), "300 rows", "reset()"),
    ]:
        with refused(ValueError, *words):
            metrics(preds.as_subclass(kind), target.as_subclass(kind))
    with refused(TypeError, "predicted classes", "top_k"):
        metrics.update(Y, Y)
    with pytest.raises(ValueError, match="the model's output first"):
        Metrics("f1").update(TAGS.float(), LOGITS.sigmoid())
    with refused(TypeError, "two tensors"):
        metrics.update((LOGITS,), Y)
    assert_values(
        metrics.compute(), ff.confusion(Y, LOGITS, class_axis=1, top_k=2).summary("accuracy")
    )


def test_a_batch_that_one_verb_refuses_is_counted_by_none():
    metrics = fed(Metrics(NAMES, classes=5), LOGITS.softmax(1))
    with refused(ValueError, "logits=True"):
        metrics.update(-LOGITS, Y)
    with refused(TypeError, "predicted classes", "macro.roc_auc"):
        metrics.update(Y, Y)
    assert_values(metrics.compute(), of_verbs(LOGITS, Y))


@pytest.mark.parametrize(
    ("names", "options", "word"),
    [
        ([], {}, "names"),
        (["f2"], {}, "'f2'"),
        (["macro.f1"], {}, "classes"),
        (["macro.roc_auc"], {}, "classes"),
        ("f1", {"classes": 3}, "macro.f1"),
        ("roc_auc", {"axis": 0}, "each class or column"),
        ("accuracy", {"classes": 1}, "classes=1"),
        ("accuracy", {"classes": 3, "threshold": 0.5}, "threshold"),
        ("accuracy", {"classes": 3, "top_k": 0}, "top_k"),
        ("accuracy", {"top_k": 2}, "top_k"),
        ("accuracy", {"threshold": 2}, "logits=False"),
        ("accuracy", {"rows": -1}, "rows"),
        ("accuracy", {"num_classes": 3}, "num_classes"),
        ("ece", {"axis": 0}, "axis"),
        ("linear_kappa", {}, "as classes"),
    ],
    ids=str,
)
def test_bad_options_are_refused_at_once(names, options, word):
    with refused(ValueError, word):
        Metrics(names, **options)


def test_a_checkpoint_holds_the_counts_when_asked_and_loads_as_weights_only():
    model = torch.nn.ModuleDict({"val": fed(four(rows=100), LOGITS[:60], Y[:60])})
    assert model.state_dict() == {}
    model.val.persistent(True)
    torch.save(model.state_dict(), file := io.BytesIO())
    saved = torch.load(io.BytesIO(file.getvalue()), weights_only=True)
    resumed = torch.nn.ModuleDict({"val": fed(four(rows=100))})
    resumed.load_state_dict(saved)
    assert_values(fed(resumed.val, LOGITS[60:], Y[60:]).compute(), of_verbs(LOGITS, Y))
    with refused(ValueError, "101 rows"):
        resumed.val.update(LOGITS[:1], Y[:1])
    with refused(ValueError, "same names and options"):
        torch.nn.ModuleDict({"val": four(top_k=2)}).load_state_dict(saved)


def test_merge_state():
    first = fed(four(), LOGITS[:60], Y[:60])
    first.compute()
    first.merge_state(fed(four(), LOGITS[60:], Y[60:]))
    assert_values(first.compute(), of_verbs(LOGITS, Y))
    with refused(ValueError, "same names and options"):
        first.merge_state(four(ignore_label=0))


def test_rows_of_different_batches_are_never_taken_for_one_image():
    for axis in (1, 2, 3), (-3, -2, -1), (1,):
        with refused(ValueError, f"axis={axis}", "by="):
            Metrics("macro.dice", axis=axis)


def test_axes_may_count_from_the_end():
    logits, masks = LOGITS.view(10, 2, 5, 5), TAGS.view(10, 2, 5, 5)
    expected = ff.count(masks, logits, threshold=0, axis=(0, 2, 3)).summary("dice")
    assert_values(Metrics(["dice"], axis=(-4, -2, -1), logits=True)(logits, masks), expected)


def test_a_last_batch_of_one_row_may_be_squeezed():
    metrics = fed(four(rows=100), LOGITS[:98], Y[:98])
    metrics.update(LOGITS[98], Y[98])
    metrics.update(LOGITS[99:], Y[99])
    assert_values(metrics.compute(), of_verbs(LOGITS, Y))
    assert Metrics("tp")(torch.tensor(0.7), torch.tensor(1)) == 1


def test_whole_scores_meet_the_threshold():
    votes, y = Metrics(["tp", "roc_auc"], threshold=3, logits=False), torch.tensor([1, 1, 0])
    assert_values(votes(torch.tensor([1, 1, 0]), y), {"tp": 0, "roc_auc": 1})
    assert_values(votes(torch.tensor([5, 1, 2]), y), {"tp": 1, "roc_auc": 0.5})
    assert Metrics("tp", logits=False)(y.bool(), y) == 2
