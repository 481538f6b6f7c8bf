"""Every metric, plot and summary refuses pandas rows whose labels stand in different orders."""

import inspect

import matplotlib
import numpy as np
import pandas as pd
import pytest

from fastfit import LinearRegression, PoissonRegressor, metrics, plot, summarize

matplotlib.use("agg")

ROW_ARGUMENTS = {"y_true", "y_pred", "y_score", "y_prob", "y_proba", "pred_decision", "x", "y"}
ROW_ARGUMENTS |= {"y1", "y2", "score_a", "score_b", "sample_weight"}
ROW_ARGUMENTS |= {"groups", "stratify", "clusters", "compare_to"}
OTHER_ARGUMENTS = {"metric": metrics.accuracy_score, "beta": 2}
LABELS = pd.Series([0, 1, 1, 0, 1, 0])


def public_functions():
    for module in (metrics, plot):
        for name in module.__all__:
            found = getattr(module, name)
            if inspect.isfunction(found) and (module is metrics or "y_true" in parameters(found)):
                yield pytest.param(found, id=f"{module.__name__}.{name}")
            elif hasattr(found, "update"):
                yield pytest.param(found().update, id=name)


def parameters(function):
    return inspect.signature(function).parameters


@pytest.mark.parametrize("function", list(public_functions()))
def test_each_argument_of_rows_is_checked(function):
    names = [name for name in parameters(function) if name in ROW_ARGUMENTS]
    assert len(names) >= 2
    for moved in names:
        given = dict.fromkeys(names, LABELS) | {moved: LABELS[::-1]}
        given |= {k: v for k, v in OTHER_ARGUMENTS.items() if k in parameters(function)}
        with pytest.raises(ValueError, match=f"{moved} .*different orders"):
            function(**given)


def test_arguments_by_position_and_in_containers():
    with pytest.raises(ValueError, match="y_true and y_pred"):
        metrics.r2_score(LABELS, LABELS[::-1])
    with pytest.raises(ValueError, match="different orders"):
        plot.roc_curve(LABELS, {"first": LABELS, "second": LABELS[::-1]})
    with pytest.raises(ValueError, match="different orders"):
        metrics.by_group(metrics.accuracy_score, LABELS, LABELS, groups=[LABELS, LABELS[::-1]])


def test_other_labels_pair_by_position():
    assert metrics.accuracy_score(LABELS, LABELS.set_axis(range(3, 9))) == 1
    assert metrics.accuracy_score(LABELS[::-1], LABELS[::-1].to_numpy()) == 1
    y = pd.Series(["a", "b"])
    assert metrics.confusion_matrix(y, y, labels=y[::-1]).tolist() == [[1, 0], [0, 1]]


def test_summaries_and_their_intervals(rng):
    X = pd.DataFrame({"x": rng.normal(size=40)})
    y, ones, keys = (pd.Series(v) for v in (rng.poisson(3, 40), np.ones(40), np.arange(40)))
    model = PoissonRegressor(alpha=0).fit(X, y)
    for options in (
        {"y": y[::-1]},
        {"sample_weight": ones[::-1]},
        {"offset": 0 * ones[::-1]},
        {"clusters": keys[::-1]},
        {"clusters": ["x", keys[::-1]]},
        {"lags": 1, "panel": (ones, keys[::-1])},
    ):
        with pytest.raises(ValueError, match="different orders"):
            summarize(model, X, **{"y": y} | options)
    summary = summarize(LinearRegression().fit(X, y), X, y)
    for name in ("offset", "sample_weight"):
        with pytest.raises(ValueError, match="different orders"):
            summary.intervals(X, **{name: ones[::-1]})
