import io

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from objectives import LOSSES, draw_problem
from sklearn.datasets import load_breast_cancer
from support import run_python

import fastfit
from fastfit import metrics, plot


@pytest.fixture
def ax():
    figure, ax = plt.subplots()
    yield ax
    figure.savefig(io.BytesIO(), format="png")  # Text is parsed only when it is drawn.
    plt.close(figure)


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_long_curves_are_thinned_and_keep_their_area(rng, ax):
    y = rng.integers(0, 2, 1_000_000)
    scores = y + rng.normal(size=len(y))
    assert plot.roc_curve(y, scores, label="_$\\bad$", ax=ax) is ax
    fpr, tpr = ax.lines[-1].get_data()
    assert len(fpr) < 10_000
    assert_allclose(metrics.auc(fpr, tpr), metrics.roc_auc_score(y, scores), atol=1e-6)
    plot.precision_recall_curve(y, scores, ax=ax)
    assert len(ax.lines[-1].get_xdata()) < 30_000
    assert legend(ax)[1] == f"AP {metrics.average_precision_score(y, scores):.3f}"


def test_confusion_matrix(ax):
    plot.confusion_matrix(["$\\x$", "b", "b"], ["b", "b", "b"], ax=ax)
    assert [text.get_text() for text in ax.texts] == ["0", "1", "0", "2"]


def test_a_path_names_columns_in_order_of_entry(rng, ax):
    X = pd.DataFrame(rng.normal(size=(99, 3)), columns=["$\\no$", "_b", "c"])
    plot.coefficient_path(fastfit.fit_path(X, X @ [1, 3, 9]), ax=ax)
    assert legend(ax) == ["c", " _b", r"\$\no\$"]


@pytest.mark.parametrize(
    "model",
    [
        fastfit.ElasticNetCV(l1_ratio=[0.5, 1]),
        fastfit.LogisticRegressionCV(),
        fastfit.RidgeCV(np.logspace(-1, 3), store_cv_results=True),
    ],
)
def test_a_cv_curve_marks_both_rules(rng, ax, model):
    X, y = draw_problem(rng, "logistic")
    plot.cv_curve(model.fit(X, y), ax=ax)
    for line, rule in zip(ax.lines[1:], ["min", "1se"], strict=True):
        model.set_params(rule=rule).fit(X, y)
        assert line.get_xdata()[0] == getattr(model, "C_" if hasattr(model, "C_") else "alpha_")


def test_convergence(rng, ax):
    X, y = draw_problem(rng, "logistic")
    results = {s: fastfit.minimize(X, y, loss="logistic", solver=s) for s in ("gd", "newton")}
    plot.convergence(results, ax=ax)
    assert [len(line.get_ydata()) for line in ax.lines] == [r.n_iter + 1 for r in results.values()]


def test_residuals(rng, ax):
    plot.residuals(np.uint8([1, 5]), np.uint8([2, 3]), ax=ax)
    assert ax.collections[0].get_offsets().tolist() == [[2, -1], [3, 2]]
    plot.residuals(*rng.normal(size=(2, 20_000)), ax=ax)
    assert ax.collections[1].get_array().sum() == 20_000


def test_losses(ax):
    assert plot.losses(delta=0.7, quantile=0.3, ax=ax) is ax
    for line in ax.lines:
        name, (x, values) = line.get_label().split()[0].strip(","), line.get_data()
        assert_allclose(values, LOSSES[name].value(x, 0), atol=1e-14)
    beside = ax.figure.axes[1]
    assert legend(beside) == ["logistic", "hinge", "0–1"]
    margins, values = beside.lines[0].get_data()
    assert_allclose(values, np.logaddexp(0, -margins))


def test_a_curve_for_each_model_and_class(rng, ax):
    y, scores = rng.choice(list("abc"), 50), rng.random((2, 50, 3))
    plot.roc_curve(y, {"old": scores[0], "new": scores[1]}, ax=ax)
    assert len(legend(ax)) == 6
    assert legend(ax)[4] == f"new, b (AUC {metrics.roc_auc_score(y == 'b', scores[1, :, 1]):.3f})"


@pytest.mark.parametrize("loss", ["squared", "logistic"])
def test_a_ridge_path_is_drawn_standardized_until_it_has_shrunk(loss, ax):
    X, y = load_breast_cancer(return_X_y=True)
    path = fastfit.fit_path(X, y, loss=loss, l1_ratio=0, alphas=20)
    plot.coefficient_path(path, ax=ax)
    drawn = np.array([line.get_ydata() for line in ax.lines[1:]])
    assert_allclose(np.sort(drawn[:, -1]), np.sort(path.coefs[-1] * X.std(axis=0)))
    assert np.linalg.norm(drawn[:, 0]) < 0.011 * np.linalg.norm(drawn[:, -1])


def test_a_missing_extra_is_named():
    code = "import sys, fastfit; sys.modules['matplotlib'] = None; fastfit.plot.losses()"
    assert "pip install '.[plot]'" in run_python(code).stderr.splitlines()[-1]


def test_other_objects_are_refused_by_name():
    with pytest.raises(TypeError, match="fit_path"):
        plot.coefficient_path(fastfit.LassoCV())
    with pytest.raises(TypeError, match="dict of them"):
        plot.convergence([])
