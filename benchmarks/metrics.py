import math
from types import SimpleNamespace

import data
import numpy as np
from harness import Workload, peer
from sklearn import metrics as sklearn_metrics

from fastfit import metrics

ROWS = 10_000_000


def make(exact, weighted=False, transform=None, rows=ROWS, in_order=False):
    y, scores = data.scores(rows)
    if in_order:
        y, scores = y[scores.argsort()], np.sort(scores)
    d = SimpleNamespace(y=y, scores=transform(scores) if transform else scores)
    d.weights = data.weights(rows) if weighted else None
    d.exact = exact(d)
    return d


def difference(d, answer):
    if np.shape(answer) != np.shape(d.exact):
        return math.inf
    finite = np.isfinite(d.exact)
    return np.abs(np.asarray(answer)[finite] - np.asarray(d.exact)[finite]).max()


def area_by(module):
    return lambda d: peer(module).roc_auc_score(d.y, d.scores, sample_weight=d.weights)


AREAS = {
    "fastfit": area_by("fastfit.metrics"),
    "scikit-learn": area_by("sklearn.metrics"),
    "scikit-learn-intelex": area_by("sklearnex.metrics"),
    "scors": lambda d: peer("scors").roc_auc(d.y.astype(np.uint8), d.scores, weights=d.weights),
    "rapidstats": lambda d: peer("rapidstats.metrics").roc_auc(d.y, d.scores, d.weights),
}


def area(name, target, **options):
    return Workload(
        name, lambda: make(AREAS["scikit-learn"], **options), AREAS, difference, 1e-10, target
    )


def against_scikit_learn(name, target, call, prepare=None, rows=ROWS):
    """`call(module, data)` runs the metric from either library."""

    def exact(d):
        if prepare:
            prepare(d)
        return call(sklearn_metrics, d)

    contestants = {
        "fastfit": lambda d: call(metrics, d),
        "scikit-learn": lambda d: call(sklearn_metrics, d),
    }
    return Workload(name, lambda: make(exact, rows=rows), contestants, difference, 1e-12, target)


def real_targets(d):
    d.y = d.y.astype(float)


def amounts(d):
    d.y = np.random.default_rng(0).gamma(2, d.scores / 2) * d.y


def predicted_classes(names=None):
    def prepare(d):
        d.predicted, d.positive = (d.scores > 0.6).astype(np.int64), 1
        if names is not None:
            d.y, d.predicted, d.positive = names[d.y], names[d.predicted], names[1]

    return prepare


def ten_labels(d):
    d.y, d.predicted = d.y.reshape(-1, 10), (d.scores > 0.6).astype(np.int64).reshape(-1, 10)


def f1(module, d):
    return module.f1_score(d.y, d.predicted, pos_label=d.positive)


def ks_by_scipy(d):
    positive = d.y == 1
    test = peer("scipy.stats").ks_2samp(d.scores[positive], d.scores[~positive], method="asymp")
    return test.statistic


def calibration(strategy):
    def by(module):
        return lambda d: peer(module).calibration_curve(d.y, d.scores, n_bins=10, strategy=strategy)

    contestants = {"fastfit": by("fastfit.metrics"), "scikit-learn": by("sklearn.calibration")}
    name = f"calibration_curve 10^7, {strategy}"
    return Workload(
        name, lambda: make(contestants["scikit-learn"]), contestants, difference, 1e-10, 1
    )


KS = {"fastfit": lambda d: metrics.ks_score(d.y, d.scores), "SciPy": ks_by_scipy}
WORDS = np.array(["good", "bad"])

WORKLOADS = [
    area("AUC of 1,000 scores", 1, rows=1000),
    against_scikit_learn("log_loss 10^7", 100, lambda m, d: m.log_loss(d.y, d.scores)),
    against_scikit_learn("f1_score 10^7", 100, f1, predicted_classes()),
    against_scikit_learn("f1_score 10^6, text", 10, f1, predicted_classes(WORDS), 10**6),
    against_scikit_learn(
        "f1_score 10^6, text objects", 10, f1, predicted_classes(WORDS.astype(object)), 10**6
    ),
    against_scikit_learn(
        "average_precision_score 10^7", 1, lambda m, d: m.average_precision_score(d.y, d.scores)
    ),
    against_scikit_learn(
        "median_absolute_error 10^7",
        1,
        lambda m, d: m.median_absolute_error(d.y, d.scores),
        real_targets,
    ),
    Workload("ks_score 10^7", lambda: make(ks_by_scipy), KS, difference, 1e-12, 1),
    against_scikit_learn(
        "mean_poisson_deviance 10^7",
        1,
        lambda m, d: m.mean_poisson_deviance(d.y, d.scores),
        amounts,
    ),
    against_scikit_learn(
        "d2_tweedie_score 10^7, power 1.5",
        1,
        lambda m, d: m.d2_tweedie_score(d.y, d.scores, power=1.5),
        amounts,
    ),
    against_scikit_learn(
        "explained_variance_score 10^7",
        1,
        lambda m, d: m.explained_variance_score(d.y, d.scores),
        real_targets,
    ),
    against_scikit_learn(
        "mean_squared_log_error 10^7",
        1,
        lambda m, d: m.mean_squared_log_error(d.y, d.scores),
        real_targets,
    ),
    against_scikit_learn("hinge_loss 10^7", 1, lambda m, d: m.hinge_loss(d.y, d.scores)),
    against_scikit_learn(
        "f1_score 10^6 x 10 labels",
        1,
        lambda m, d: m.f1_score(d.y, d.predicted, average="macro"),
        ten_labels,
    ),
    calibration("uniform"),
    calibration("quantile"),
    area("AUC 10^7", 15),
    area("AUC 10^7, weighted", 1, weighted=True),
    area("AUC 10^7, 1,001 float32 scores", 10, transform=lambda s: s.round(3).astype(np.float32)),
    area("AUC 10^7, sorted", 4, in_order=True),
    area("AUC 10^7, saturated", 1, transform=lambda s: 1 / (1 + (1 / s - 1) ** 30)),
    against_scikit_learn("roc_curve 10^7", 20, lambda m, d: m.roc_curve(d.y, d.scores)),
    against_scikit_learn(
        "mean_squared_error 10^7", 4, lambda m, d: m.mean_squared_error(d.y, d.scores), real_targets
    ),
]
