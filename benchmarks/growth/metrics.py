"""The metrics and their plots. A script calls scikit-learn's function of the same name."""

from functools import partial

import numpy as np
import pandas as pd
import sklearn.calibration
import sklearn.metrics
from matplotlib.figure import Figure

import fastfit
import fastfit.dask
from fastfit import metrics, plot
from growth.feature import COLUMNS, ROWS, Feature

AMOUNTS, SCORES, JOBS = ("amount", "mean"), ("label", "score"), ("job", "guessed_job")
CLASSES = {"rows": 10, "levels": 10}
PAIRS_OF_CLASSES = {"rows": 10, "levels": 100}
RESAMPLES = 100

OF_AMOUNTS = """d2_tweedie_score explained_variance_score max_error mean_absolute_error
    mean_absolute_percentage_error mean_gamma_deviance mean_huber_loss mean_pinball_loss
    mean_poisson_deviance mean_squared_error mean_squared_log_error mean_tweedie_deviance
    median_absolute_error r2_score residual_sum_of_squares root_mean_squared_error
    root_mean_squared_log_error"""
OF_SCORES = """average_precision_score brier_score_loss calibration_curve evaluate gini_score
    hinge_loss ks_score lift_table log_loss precision_recall_curve roc_auc_interval roc_auc_score
    roc_curve threshold_table top_k_accuracy_score"""
OF_CLASSES = """accuracy_score balanced_accuracy_score classification_report cohen_kappa_score
    matthews_corrcoef multilabel_confusion_matrix precision_recall_fscore_support zero_one_loss"""
OF_RATES = ["lorenz_curve", "actual_vs_expected"]
OF_EACH_CLASS = "f1_score precision_score recall_score specificity_score"

METRICS = {  # Each with its arguments, its options and its work.
    **dict.fromkeys(OF_AMOUNTS.split(), (AMOUNTS, {}, ROWS)),
    **dict.fromkeys(OF_SCORES.split(), (SCORES, {}, ROWS)),
    **dict.fromkeys(OF_CLASSES.split(), (JOBS, {}, CLASSES)),
    **dict.fromkeys(OF_EACH_CLASS.split(), (JOBS, {"average": "macro"}, CLASSES)),
    "fbeta_score": (JOBS, {"average": "macro", "beta": 2}, CLASSES),
    "confusion_matrix": (JOBS, {}, PAIRS_OF_CLASSES),
    "roc_auc_test": ((*SCORES, "amount"), {}, ROWS),
    **dict.fromkeys([*OF_RATES, "lorenz_gini_score"], (AMOUNTS, {}, ROWS)),
    "auc": (("time", "score"), {}, ROWS),
}


def call(function, arguments, options, t):
    return partial(function, *map(t.column, arguments), **options)


def metric(module, name, interfaces):
    arguments, options, work = METRICS[name]
    ours = partial(call, getattr(module, name), arguments, options)
    theirs = getattr(sklearn.metrics, name, None) or getattr(sklearn.calibration, name, None)
    script = partial(call, theirs, arguments, options) if theirs and module is metrics else None
    return Feature(f"{module.__name__.split('.')[1]}.{name}", interfaces, ours, script, work)


def accumulate(kind, arguments, t):
    columns = list(map(t.column, arguments))

    def run():
        totals = kind()
        totals.update(*columns)
        return totals.result()

    return run


def by_group(t):
    columns = map(t.column, SCORES)
    return partial(metrics.by_group, metrics.roc_auc_score, *columns, groups=t.column("job"))


def loop_over_groups(t):
    def auc(rows):
        return metrics.roc_auc_score(rows.label, rows.score)

    columns = {name: t.column(name) for name in (*SCORES, "job")}
    return lambda: pd.DataFrame(columns).groupby("job")[list(SCORES)].apply(auc)


def bootstrap(t):
    columns = map(t.column, SCORES)
    return partial(metrics.bootstrap, metrics.roc_auc_score, *columns, n_resamples=RESAMPLES)


def loop_over_resamples(t):
    y, score, rng = t.y("label"), t.y("score"), np.random.default_rng(0)

    def auc():
        rows = rng.integers(0, len(y), len(y))
        return metrics.roc_auc_score(y[rows], score[rows])

    return lambda: [auc() for _ in range(RESAMPLES)]


def drawn(function, *arguments):
    def run():
        figure = Figure()
        function(*arguments, ax=figure.subplots())
        figure.draw_without_rendering()

    return run


def plot_columns(function, arguments, t):
    return drawn(function, *map(t.column, arguments))


def plot_path(t):
    path = fastfit.fit_path(t.X, t.y("value"), standardize=True, eps=0.05)
    return drawn(plot.coefficient_path, path)


def plot_terms(t):
    model = fastfit.AdditiveRegressor().fit(t.X, t.y("value"))
    return lambda: plot.terms(model, 8).draw_without_rendering()


ACCUMULATORS = {
    "RegressionAccumulator": (AMOUNTS, ROWS),
    "LogLossAccumulator": (SCORES, ROWS),
    "ConfusionAccumulator": (JOBS, PAIRS_OF_CLASSES),
}
PLOTS = dict.fromkeys(
    ["roc_curve", "precision_recall_curve", "calibration_curve", "lift_curve"], SCORES
) | {"residuals": AMOUNTS, "confusion_matrix": ("grade", "grade")}
PLOTS |= dict.fromkeys(OF_RATES, AMOUNTS)

FEATURES = [
    *(metric(metrics, name, COLUMNS) for name in METRICS),
    *(metric(fastfit.dask, name, ("Dask",)) for name in fastfit.dask.__all__ if name in METRICS),
    *(
        Feature(
            f"metrics.{name}", COLUMNS, partial(accumulate, getattr(metrics, name), of), work=work
        )
        for name, (of, work) in ACCUMULATORS.items()
    ),
    Feature("metrics.by_group", COLUMNS, by_group, loop_over_groups, CLASSES),
    Feature("metrics.bootstrap", COLUMNS, bootstrap, loop_over_resamples, ROWS),
    *(
        Feature(
            f"plot.{name}", ("array",), partial(plot_columns, getattr(plot, name), of), work=ROWS
        )
        for name, of in PLOTS.items()
    ),
    Feature("plot.terms", ("pandas",), plot_terms, work={"levels": 10}),
    Feature("plot.coefficient_path", ("pandas",), plot_path, work={"levels": 10, "columns": 10}),
]
