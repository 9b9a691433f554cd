"""The losses, top-k accuracy and the reliability curve give what scikit-learn's do."""

import numpy as np
import pytest
from test_sklearn_support import assert_same, pick, random_weights

OPTIONS = {
    "log_loss": {"normalize": (True, False)},
    "d2_log_loss_score": {},
    "brier_score_loss": {"scale_by_half": ("auto", True, False)},
    "d2_brier_score": {},
    "top_k_accuracy_score": {"k": (1, 2, 3, 5), "normalize": (True, False)},
    "calibration_curve": {"n_bins": (1, 4, 10), "strategy": ("uniform", "quantile")},
}


@pytest.mark.parametrize("name", OPTIONS)
def test_random_calls(name):
    results = 0
    for seed in range(120):
        rng = np.random.default_rng(seed)
        rows, classes = pick(rng, 6, 30), pick(rng, 2, 2, 3, 4)
        labels = np.array(pick(rng, [0, 1, 2, 3], [-1, 1, 5, 7], list("abcd")))[:classes]
        truth = labels[rng.permutation(np.arange(rows) % classes)]
        # Eighths, so that there are ties, zeros and values on the bins' edges.
        shares = rng.multinomial(8, np.ones(classes) / classes, rows) / 8
        options = {key: pick(rng, *choices) for key, choices in OPTIONS[name].items()}
        if name != "calibration_curve":
            options["sample_weight"] = random_weights(rng, rows, signed=False)
            # scikit-learn's sum of boolean weights is at most 1.
            if options["sample_weight"] is not None:
                options["sample_weight"] = np.multiply(options["sample_weight"], 1)
        if "brier" in name or name == "calibration_curve":
            options["pos_label"] = pick(rng, None, labels[0].item())
        given = shares[:, 1] if classes == 2 and rng.random() < 0.7 else shares
        results += assert_same(name, truth, given, **options)
    assert results > 20
