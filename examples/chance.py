"""Scores that know nothing of the labels give the diagonal ROC curve, and an AUC of one half."""

import numpy as np

from fastfit import metrics

rng = np.random.default_rng(0)
y = rng.uniform(size=100_000) < 0.3
scorers = {
    "constant": np.full(len(y), 0.3),
    "uniform random": rng.uniform(size=len(y)),
    "informative": y + rng.normal(size=len(y)),
}
distances = {}
print(f"{'score':16}{'AUC':>8}{'from the diagonal':>20}")
for name, scores in scorers.items():
    fpr, tpr, _ = metrics.roc_curve(y, scores)
    distances[name] = np.abs(tpr - fpr).max()
    print(f"{name:16}{metrics.roc_auc_score(y, scores):8.4f}{distances[name]:20.4f}")
