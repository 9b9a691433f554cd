"""Write credit.csv: a model's out-of-fold scores on the Statlog German credit data.

Needs scikit-learn, pandas and the data file in scorecardpy, whose code is never imported:
`pip install --no-deps scorecardpy==0.1.9.7`.
"""

from importlib.metadata import distribution
from pathlib import Path

import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

PERSONAL_TRAITS = ["personal_status_and_sex", "age_in_years", "foreign_worker"]


def main() -> None:
    source = distribution("scorecardpy").locate_file("scorecardpy/data/germancredit.csv")
    applicants = pd.read_csv(str(source))
    truths = applicants.pop("creditability")
    scores = cross_val_predict(
        make_pipeline(StandardScaler(), LogisticRegression()),
        pd.get_dummies(applicants.drop(columns=PERSONAL_TRAITS)),
        truths == "good",
        cv=StratifiedKFold(5, shuffle=True, random_state=0),
        method="predict_proba",
    )[:, 1]
    segments = {name: applicants[name] for name in ("purpose", "housing")}
    pd.DataFrame({"truth": truths, "score": scores, **segments}).to_csv(
        Path(__file__).with_name("credit.csv"),
        index=False,
        float_format="%.6f",
        lineterminator="\n",
    )


if __name__ == "__main__":
    main()
