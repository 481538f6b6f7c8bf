"""Precision and recall, several classes, DeLong's method and thresholds."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.stats import rankdata
from sklearn import metrics as sklearn_metrics

from fastfit import metrics
from fastfit.exceptions import UndefinedMetricWarning

pytestmark = pytest.mark.usefixtures("simd")
draws = st.tuples(
    st.integers(0, 2**32),
    st.sampled_from([8, 300, 40_000]),
    st.sampled_from([1, 3, 15]),
    st.booleans(),
)


def draw_scores(seed, rows, decimals, weighted, classes=2):
    rng = np.random.default_rng(seed)
    y = np.r_[np.arange(2 * classes) % classes, rng.integers(0, classes, rows)]
    scores = (rng.normal(size=(len(y), classes)) + np.eye(classes)[y]).round(decimals)
    return y, scores, rng.uniform(size=len(y)) if weighted else None


@given(draws, st.booleans())
def test_precision_and_recall_are_scikit_learns(draw, drop):
    y, scores, weights = draw_scores(*draw)
    arguments, options = (
        (np.array(["a", "b"])[y], scores[:, 0]),
        {"pos_label": "a", "sample_weight": weights},
    )
    curves = (
        m.precision_recall_curve(*arguments, drop_intermediate=drop, **options)
        for m in (metrics, sklearn_metrics)
    )
    for ours, theirs in zip(*curves, strict=True):
        assert_allclose(ours, theirs, rtol=1e-11, strict=True)
    assert_allclose(
        metrics.average_precision_score(*arguments, **options),
        sklearn_metrics.average_precision_score(*arguments, **options),
        rtol=1e-11,
    )


@given(draws.filter(lambda d: d[1] < 1000), st.sampled_from(["macro", "weighted", "micro", None]))
def test_several_classes_are_scikit_learns(draw, average):
    y, scores, weights = draw_scores(*draw, classes=4)
    p = np.exp(scores) / np.exp(scores).sum(1, keepdims=True)
    calls = [
        ("average_precision_score", {"sample_weight": weights}),
        ("roc_auc_score", {"sample_weight": weights, "multi_class": "ovr"}),
    ]
    if average in ("macro", "weighted"):
        calls.append(("roc_auc_score", {"multi_class": "ovo"}))
    for name, options in calls:
        assert_allclose(
            *(
                getattr(m, name)(y.astype(str), p, average=average, **options)
                for m in (metrics, sklearn_metrics)
            ),
            rtol=1e-12,
        )


def test_multiclass_refusals():
    scores = np.eye(3)
    with pytest.raises(ValueError, match="'ovo' or 'ovr'"):
        metrics.roc_auc_score([0, 1, 2], scores)
    scores[2, 1] = np.nan
    with pytest.raises(ValueError, match="row 2, column 1"):
        metrics.roc_auc_score([0, 1, 2], scores, multi_class="ovo")


def placements(y, scores):
    among_all = rankdata(scores)
    return [(among_all[y == k] - rankdata(scores[y == k])) / (y != k).sum() for k in (0, 1)]


@given(draws.filter(lambda d: d[1] > 8))
def test_delong_equals_its_form_in_midranks(draw):
    y, scores, _ = draw_scores(*draw)
    a, b = placements(y, scores[:, 1]), placements(y, -scores[:, 0])
    found = metrics.roc_auc_interval(y, scores[:, 1])
    assert_allclose(
        [found.auc, found.variance],
        [a[1].mean(), sum(v.var(ddof=1) / len(v) for v in a)],
        rtol=1e-11,
    )
    variance = sum((u - v).var(ddof=1) / len(u) for u, v in zip(a, b, strict=True))
    assert_allclose(
        metrics.roc_auc_test(y, scores[:, 1], -scores[:, 0]).statistic,
        (a[1].mean() - b[1].mean()) / variance**0.5,
        atol=1e-10,
    )


def test_procs_asah_values(reference):
    expected = json.loads((reference / "expected.json").read_text())["asah"]["recomputed"]
    table = pd.read_csv(reference / "asah.csv")
    for name in ("s100b", "ndka", "wfns"):
        found, known = metrics.roc_auc_interval(table.outcome, table[name]), expected[name]
        assert_allclose(
            [found.auc, found.variance, found.low, found.high],
            [known["auc"], known["delong_var"], *known["ci95"]],
            rtol=1e-12,
        )
    test, known = (
        metrics.roc_auc_test(table.outcome, table.wfns, table.s100b),
        expected["paired_wfns_vs_s100b"],
    )
    assert_allclose([test.statistic, test.pvalue], [known["z"], known["p"]], rtol=1e-12)


def test_delong_without_information():
    y, scores = [0, 0, 1, 1], [1, 3, 2, 4]
    with pytest.warns(UndefinedMetricWarning, match="2 rows of each class"):
        assert np.isnan(metrics.roc_auc_interval(y[1:], scores[1:]).low)
    with pytest.warns(UndefinedMetricWarning, match="separate the classes"):
        found = metrics.roc_auc_interval(y, y)
    assert found.auc == 1
    assert np.isnan([found.low, found.high]).all()
    with pytest.warns(UndefinedMetricWarning, match="separate the classes"):
        assert np.isnan(metrics.roc_auc_test(y, y, [1, 2, 3, 4]).pvalue)
    with pytest.warns(UndefinedMetricWarning, match="separate the classes"):
        assert np.isnan(metrics.evaluate(y, y).auc_low)
    with pytest.warns(UndefinedMetricWarning, match="variance is 0"):
        assert metrics.roc_auc_test(y, scores, np.exp(scores)).pvalue == 1
    with pytest.raises(ValueError, match=r"score_b contains NaN.* row 1"):
        metrics.roc_auc_test(y, scores, [1, np.nan, 1, 1])


@pytest.mark.parametrize("weighted", [False, True])
def test_thresholds_equal_trying_each(weighted):
    y, scores, weights = draw_scores(1, 200, 1, weighted)
    table = metrics.threshold_table(y, scores[:, 1], sample_weight=weights)
    assert_allclose(table.threshold, np.unique(scores[:, 1])[::-1])
    tn, fp, fn, tp = np.transpose(
        [
            sklearn_metrics.confusion_matrix(y, scores[:, 1] >= t, sample_weight=weights).ravel()
            for t in table.threshold
        ]
    )
    precision, recall, specificity = tp / (tp + fp), tp / (tp + fn), tn / (tn + fp)
    assert_allclose(
        table.to_frame().to_numpy()[:, 1:].T,
        [tp, fp, fn, tn, precision, recall, specificity],
        atol=1e-12,
    )
    for options, merit in [
        ({"beta": 2}, 5 * tp / (5 * tp + 4 * fn + fp)),
        ({"by": "youden"}, recall + specificity),
        ({"by": "cost", "cost_ratio": 4}, -4 * fn - fp),
        ({"by": "recall", "min_recall": 0.8}, precision * (recall >= 0.8)),
    ]:
        assert table.best(**options)["threshold"] == table.threshold[merit.argmax()]
    assert "specificity" in repr(table)
    assert metrics.threshold_table([1, 0, 0], [1, 2, 3]).best("cost")["threshold"] == np.inf


@pytest.mark.parametrize("weighted", [False, True])
def test_evaluate(weighted):
    y, scores, weights = draw_scores(2, 200, 2, weighted)
    p = 1 / (1 + np.exp(-scores[:, 1]))
    found = metrics.evaluate(
        np.array(["good", "bad"])[y], p, pos_label="bad", threshold=0.6, sample_weight=weights
    )
    for name, function, given_value in [
        ("auc", "roc_auc_score", p),
        ("average_precision", "average_precision_score", p),
        ("log_loss", "log_loss", p),
        ("brier", "brier_score_loss", p),
        *((name, f"{name}_score", p >= 0.6) for name in ("accuracy", "precision", "recall", "f1")),
    ]:
        assert_allclose(
            getattr(found, name),
            getattr(sklearn_metrics, function)(y, given_value, sample_weight=weights),
        )
    assert ("auc_low" in str(found)) != weighted
    margins = metrics.evaluate(y, scores[:, 1])
    assert (margins.threshold, margins.log_loss) == (0, None)


def test_a_rules_number_chooses_it():
    table = metrics.threshold_table([1, 0, 0, 0, 1, 1], [1, 2, 3, 4, 5, 6])
    assert table.best()["threshold"] == 5
    assert table.best(min_recall=0.99)["threshold"] == table.best(cost_ratio=50)["threshold"] == 1
    with pytest.raises(ValueError, match="the parameter of 'cost'"):
        table.best("youden", cost_ratio=50)
