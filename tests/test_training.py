"""`Metrics` and `summary` in the real Lightning, Hugging Face, XGBoost and LightGBM."""

import contextlib
import io
import math
import multiprocessing
import os
import runpy
import sys
from pathlib import Path

import fourfold as ff
import numpy as np
import pytest
from checks import refused

torch = pytest.importorskip("torch", reason="PyTorch is not installed; conda-forge has pytorch-cpu")
lightning = pytest.importorskip("lightning")

from fourfold.torch import Metrics  # noqa: E402

NAMES = ["accuracy", "macro.f1", "macro.roc_auc", "ece"]
RANDOM = torch.Generator().manual_seed(0)
Y = torch.randint(3, (65,), generator=RANDOM)
X = torch.randn(65, 3, generator=RANDOM) + torch.eye(3)[Y]
DATA = torch.utils.data.TensorDataset(X, Y)
LOADER = torch.utils.data.DataLoader(DATA, batch_size=16)
QUIET = {"accelerator": "cpu", "enable_progress_bar": False, "enable_model_summary": False}
LOOPBACK = "lo" if sys.platform == "linux" else "lo0"


def of_verbs(logits, y=Y, prefix=""):
    results = [
        (ff.confusion(y, logits, class_axis=1), NAMES[:2]),
        (ff.sweep(y, logits, class_axis=1, logits=True), NAMES[2]),
        (ff.calibration(y, logits, class_axis=1, logits=True), NAMES[3]),
    ]
    return {k: v for each, names in results for k, v in each.summary(names, prefix=prefix).items()}


def assert_has(found, expected):
    assert {key: float(found[key]) for key in expected} == pytest.approx(expected, rel=1e-5)


class Classifier(lightning.LightningModule):
    def __init__(self, rate=0.5):
        super().__init__()
        torch.manual_seed(0)
        self.net, self.rate = torch.nn.Linear(3, 3), rate
        self.train_f1 = Metrics("macro.f1", classes=3, rows=len(DATA))
        self.val = Metrics(NAMES, classes=3, logits=True, prefix="val_", rows=len(DATA))

    def training_step(self, batch):
        logits = self.net(batch[0])
        self.train_f1(logits, batch[1])
        self.log("train_f1", self.train_f1, on_step=True, on_epoch=True)
        return torch.nn.functional.cross_entropy(logits, batch[1])

    def validation_step(self, batch):
        self.val.update(self.net(batch[0]), batch[1])

    def on_validation_epoch_end(self):
        self.log_dict(self.val.compute(), sync_dist=True)
        self.val.reset()

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), self.rate)


def test_lightning_logs_each_step_and_epoch_and_stops_early(tmp_path):
    model, logger = Classifier(rate=0), lightning.pytorch.loggers.CSVLogger(tmp_path)
    stop = lightning.pytorch.callbacks.EarlyStopping("val_macro.f1", mode="max", patience=2)
    trainer = lightning.Trainer(
        max_epochs=9, logger=logger, callbacks=stop, log_every_n_steps=1, **QUIET
    )
    trainer.fit(model, LOADER, LOADER)
    assert trainer.current_epoch == 3
    logged = np.genfromtxt(logger.experiment.metrics_file_path, delimiter=",", dtype=str)
    columns = {name: [float(each) for each in cells if each] for name, *cells in logged.T}
    expected = of_verbs(model.net(X), prefix="val_")
    for name, value in (expected | {"train_f1_epoch": expected["val_macro.f1"]}).items():
        assert columns[name] == pytest.approx([value] * 3, rel=1e-5)
    steps = [ff.confusion(y, model.net(x), class_axis=1).macro.f1 for x, y in LOADER]
    assert columns["train_f1_step"] == pytest.approx(steps * 3)


def test_lightning_resumes_from_a_checkpoint_that_weights_only_loads(tmp_path):
    def fitted(epochs, **resume):
        best = lightning.pytorch.callbacks.ModelCheckpoint(tmp_path, monitor="val_ece")
        trainer = lightning.Trainer(max_epochs=epochs, logger=False, callbacks=best, **QUIET)
        trainer.fit(Classifier(), LOADER, LOADER, **resume)
        return trainer

    path = fitted(1).checkpoint_callback.best_model_path
    assert torch.load(path, weights_only=True)["epoch"] == 0
    resumed, unbroken = fitted(2, ckpt_path=path, weights_only=True), fitted(2)
    assert resumed.callback_metrics == unbroken.callback_metrics
    assert_has(resumed.callback_metrics, of_verbs(resumed.model.net(X), prefix="val_"))


def check_on_one_of_two_processes(rank, folder):
    os.environ |= {"GLOO_SOCKET_IFNAME": LOOPBACK, "LOCAL_RANK": str(rank), "MASTER_PORT": "0"}
    torch.distributed.init_process_group(
        "gloo", (folder / "meeting").as_uri(), world_size=2, rank=rank
    )
    model = Classifier()
    trainer = lightning.Trainer(
        strategy="ddp", devices=2, max_epochs=2, logger=False, default_root_dir=folder, **QUIET
    )
    # The last batch of the second process is one row, which is a repeat.
    trainer.fit(model, LOADER, LOADER)
    assert_has(trainer.callback_metrics, of_verbs(model.net(X), prefix="val_"))

    metrics = Metrics(NAMES, classes=3, logits=True, dist_sync_on_step=True)
    assert_has(metrics(X[rank:40:2], Y[rank:40:2]), of_verbs(X[:40], Y[:40]))
    metrics.persistent(True)
    with metrics.sync_context():
        saved = metrics.state_dict()
    metrics.load_state_dict(saved)
    if rank:
        metrics.update(X[40:], Y[40:])
    assert_has(metrics.compute(), of_verbs(X))

    halves, own = Metrics("accuracy", classes=3, rows=65), slice(32, None) if rank else slice(32)
    halves.update(X[own], Y[own])
    with refused(ValueError, "DistributedSampler", "rows=65"):
        halves.compute()
    torch.distributed.destroy_process_group()

    example = runpy.run_path(str(Path(__file__).parents[1] / "examples" / "torch_evaluation.py"))
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        example["evaluate"](rank, 2, (folder / "example").as_uri())
    if not rank:
        found = dict(each.split() for each in printed.getvalue().split(", "))
        assert_has(found, of_verbs(*example["made_up_rows"]().tensors))


def test_two_processes_count_each_row_once(tmp_path):
    # The server imports the libraries once for both, and has started none of their threads.
    multiprocessing.set_forkserver_preload(["lightning", "fourfold.torch"])
    start = torch.multiprocessing.start_processes
    assert start(check_on_one_of_two_processes, (tmp_path,), 2, start_method="forkserver") is None


def test_a_hugging_face_trainer_logs_a_summary_and_keeps_the_best_model(tmp_path):
    transformers = pytest.importorskip("transformers")

    def compute_metrics(output):
        m = ff.confusion(output.label_ids, output.predictions, class_axis=-1, ignore_label=-100)
        return m.summary(NAMES[:2]) | m.per_class.summary("recall")

    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1}
    config = transformers.BertConfig(vocab_size=9, num_attention_heads=1, num_labels=3, **sizes)
    tokens = [
        {"input_ids": [1, 2 + guess], "labels": [-100, label]}
        for guess, label in zip(X.argmax(1).tolist(), Y.tolist(), strict=True)
    ]
    arguments = transformers.TrainingArguments(
        tmp_path,
        use_cpu=True,
        learning_rate=0.03,
        eval_strategy="epoch",
        save_strategy="epoch",
        metric_for_best_model="macro.f1",
        load_best_model_at_end=True,
    )
    torch.manual_seed(0)
    model = transformers.BertForTokenClassification(config)
    trainer = transformers.Trainer(
        model, arguments, train_dataset=tokens, eval_dataset=tokens, compute_metrics=compute_metrics
    )
    trainer.train()
    logged = [each["eval_macro.f1"] for each in trainer.state.log_history if "eval_loss" in each]
    output = trainer.predict(tokens)
    expected = ff.confusion(Y, output.predictions[:, 1].argmax(1))
    assert len(logged) == 3
    assert trainer.state.best_metric == max(logged) == expected.macro.f1 > 0.5
    assert output.metrics["test_recall/2"] == expected[2].recall


def boosted_by_xgboost(features, truth, measure):
    xgboost = pytest.importorskip("xgboost")
    rows, options = xgboost.DMatrix(features, truth), {"objective": "binary:logistic", "eta": 0.1}
    stopping = {"custom_metric": measure, "maximize": True, "early_stopping_rounds": 20}
    model = xgboost.train(options, rows, 40, evals=[(rows, "val")], verbose_eval=False, **stopping)
    return model.best_score, model.predict(rows, iteration_range=(0, model.best_iteration + 1))


def boosted_by_lightgbm(features, truth, measure):
    lightgbm = pytest.importorskip("lightgbm")
    rows = lightgbm.Dataset(features, truth)
    model = lightgbm.train(
        {"objective": "binary", "metric": "None", "verbose": -1, "num_threads": 1},
        rows,
        40,
        valid_sets=[lightgbm.Dataset(features, truth)],
        feval=lambda *given: [(name, value, True) for name, value in measure(*given)],
        callbacks=[lightgbm.early_stopping(20, verbose=False)],
    )
    return model.best_score["valid_0"]["precision"], model.predict(features)


@pytest.mark.parametrize("boosted", [boosted_by_xgboost, boosted_by_lightgbm])
def test_a_booster_goes_on_past_an_undefined_first_round(boosted):
    features, rounds = np.random.default_rng(0).normal(size=(400, 2)), []
    truth = features.sum(1) > 1.8

    def measure(scores, rows):
        rounds.append(ff.count(rows.get_label(), scores, threshold=0.5))
        return list(rounds[-1].summary(["precision"], undefined=0).items())

    best, scores = boosted(features, truth, measure)
    assert math.isnan(rounds[0].precision)
    assert best == pytest.approx(ff.count(truth, scores, threshold=0.5).precision, abs=1e-6)
    assert best > 0.8
