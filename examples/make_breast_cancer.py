"""Write breast_cancer.csv: a model's out-of-fold predictions. Needs scikit-learn."""

from pathlib import Path

from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

# With all 30 features the model is nearly perfect, and there is no trade-off to see.
FEATURES = ["mean radius", "mean texture"]


def main() -> None:
    data = load_breast_cancer()
    features = data.data[:, [list(data.feature_names).index(name) for name in FEATURES]]
    truths = data.target_names[data.target]
    scores = cross_val_predict(
        make_pipeline(StandardScaler(), LogisticRegression()),
        features,
        truths == "malignant",
        cv=StratifiedKFold(5, shuffle=True, random_state=0),
        method="predict_proba",
    )[:, 1].round(6)
    rows = [
        f"{truth},{'malignant' if score >= 0.5 else 'benign'},{score:.6f}\n"
        for truth, score in zip(truths, scores, strict=True)
    ]
    path = Path(__file__).with_name("breast_cancer.csv")
    path.write_text("truth,label,score\n" + "".join(rows), newline="\n")


if __name__ == "__main__":
    main()
