"""What `annotator tag --method ksvm` does, written with scikit-learn at one setting.

python -m benchmarks.sklearn_peer TAGS.csv FEATURES.npy C GAMMA OUT.csv
"""

import sys
import warnings

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.calibration import CalibratedClassifierCV
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.model_selection import StratifiedKFold
from sklearn.svm import SVC


def fit_plain(kernel: np.ndarray, y: np.ndarray, C: float) -> SVC:
    return SVC(C=C, kernel="precomputed").fit(kernel, y)


def fit_calibrated(kernel: np.ndarray, y: np.ndarray, C: float) -> CalibratedClassifierCV | None:
    """Five folds, or one for each positive; None for a single positive, which it cannot fold."""
    if y.sum() < 2:
        return None
    folds = StratifiedKFold(min(5, int(y.sum())), shuffle=True, random_state=0)
    model = CalibratedClassifierCV(SVC(C=C, kernel="precomputed"), cv=folds, ensemble=False)
    return model.fit(kernel, y)


def probabilities(models: list[CalibratedClassifierCV | None], cross: np.ndarray) -> np.ndarray:
    nothing = np.zeros(len(cross))
    return np.array([m.predict_proba(cross)[:, 1] if m else nothing for m in models]).T


def main() -> None:
    warnings.simplefilter("ignore")
    source, features, C, gamma, out = sys.argv[1:]
    table, X = pd.read_csv(source, keep_default_na=False), np.load(features).astype(float)
    Y, test = table["tags"].str.get_dummies(";").astype(bool), table["split"] == "test"
    train = ~test & Y.any(axis=1)
    apart = euclidean_distances(X, X[train], squared=True)
    kernel = np.exp(-float(gamma) * apart / apart[train].mean())
    among = kernel[train]
    models = Parallel(-1, prefer="threads")(
        delayed(fit_calibrated)(among, Y.loc[train, tag].to_numpy(), float(C)) for tag in Y
    )
    scores = pd.DataFrame(probabilities(models, kernel[test]), table["image"][test], Y.columns)
    best = scores.stack().groupby(level=0, group_keys=False).nlargest(5)
    best.rename_axis(["image", "tag"]).rename("score").to_csv(out)


if __name__ == "__main__":
    main()
