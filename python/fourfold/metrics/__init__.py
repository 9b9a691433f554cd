"""scikit-learn's classification metrics, by the same names and signatures, on fourfold's counts.

Its conventions (`zero_division`, `labels=` as a subset, sorted labels) hold in this module only.
Most functions share these arguments:

- `y_true` and `y_pred` hold one label a row or, where a function takes several labels a row, are
  matrices of 0 and 1 with a column for each label. Rows pair by position.
- `y_score` is higher where a label is more likely, and `y_proba` is a probability.
- `labels` lists the labels to use, in their order. By default they are those that occur, sorted.
- `pos_label` is the positive one of two labels.
- `sample_weight` has one weight a row.

>>> from fourfold.metrics import f1_score
>>> f1_score([0, 1, 1, 1], [0, 1, 1, 0])
0.8
"""

from fourfold.metrics._agreement import (
    accuracy_score,
    balanced_accuracy_score,
    class_likelihood_ratios,
    cohen_kappa_score,
    hamming_loss,
    matthews_corrcoef,
    zero_one_loss,
)
from fourfold.metrics._areas import auc, average_precision_score, roc_auc_score
from fourfold.metrics._curves import (
    confusion_matrix_at_thresholds,
    det_curve,
    metric_at_thresholds,
    precision_recall_curve,
    roc_curve,
)
from fourfold.metrics._matrices import confusion_matrix, multilabel_confusion_matrix
from fourfold.metrics._probabilities import (
    brier_score_loss,
    calibration_curve,
    d2_brier_score,
    d2_log_loss_score,
    log_loss,
    top_k_accuracy_score,
)
from fourfold.metrics._rates import (
    f1_score,
    fbeta_score,
    jaccard_score,
    npv_score,
    precision_recall_fscore_support,
    precision_score,
    recall_score,
    specificity_score,
)
from fourfold.metrics._report import classification_report

__all__ = [
    "accuracy_score",
    "auc",
    "average_precision_score",
    "balanced_accuracy_score",
    "brier_score_loss",
    "calibration_curve",
    "class_likelihood_ratios",
    "classification_report",
    "cohen_kappa_score",
    "confusion_matrix",
    "confusion_matrix_at_thresholds",
    "d2_brier_score",
    "d2_log_loss_score",
    "det_curve",
    "f1_score",
    "fbeta_score",
    "hamming_loss",
    "jaccard_score",
    "log_loss",
    "matthews_corrcoef",
    "metric_at_thresholds",
    "multilabel_confusion_matrix",
    "npv_score",
    "precision_recall_curve",
    "precision_recall_fscore_support",
    "precision_score",
    "recall_score",
    "roc_auc_score",
    "roc_curve",
    "specificity_score",
    "top_k_accuracy_score",
    "zero_one_loss",
]

for _name in __all__:
    # A pickled scorer names its function by module, and must outlive any private one.
    globals()[_name].__module__ = __name__
