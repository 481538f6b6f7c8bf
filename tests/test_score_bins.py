"""KS, Gini, calibration and lift."""

from fractions import Fraction
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn import calibration
from sklearn.metrics import roc_auc_score
from table_support import command

import fastfit
from fastfit import metrics, plot
from fastfit.exceptions import UndefinedMetricWarning


def draw(rng, rows, decimals=12):
    p = rng.beta(1, 3, rows).round(decimals)
    y = rng.random(rows) < p
    y[:2] = False, True
    return y, p, np.maximum(rng.integers(0, 4, rows), np.arange(rows) < 2)


@pytest.mark.parametrize("decimals", [1, 12])
@pytest.mark.parametrize("rows", [4, 11, 101, 70_001])
def test_against_peers_on_repeated_rows(rng, rows, decimals):
    y, p, counts = draw(rng, rows, decimals)
    for weights in (None, counts):
        Y, P = (y, p) if weights is None else (y.repeat(weights), p.repeat(weights))
        distance = stats.ks_2samp(P[Y], P[~Y], method="asymp").statistic
        for sign in (1, -1):
            assert_allclose(metrics.ks_score(y, sign * p, sample_weight=weights), distance, 1e-13)
        gini = metrics.gini_score(y, p, sample_weight=weights)
        assert_allclose(gini, 2 * roc_auc_score(Y, P) - 1, atol=1e-13)
        for strategy in ("uniform", "quantile"):
            for n_bins in (1, 3, 10, 100):
                options = {"n_bins": n_bins, "strategy": strategy}
                found = metrics.calibration_curve(y, p, sample_weight=weights, **options)
                assert_allclose(found, calibration.calibration_curve(Y, P, **options), 1e-11)


@pytest.mark.parametrize("decimals", [1, 12])
@pytest.mark.parametrize(("rows", "n_bins"), [(3, 10), (100, 10), (1003, 7), (20_000, 1)])
def test_lift_by_its_definition(rng, rows, n_bins, decimals):
    y, p, counts = draw(rng, rows, decimals)
    Y, P = y.repeat(counts), p.repeat(counts)
    falling = np.sort(P)[::-1]
    ends = {falling[-(-Fraction(k * len(P), n_bins) // 1) - 1] for k in range(1, n_bins + 1)}
    table = metrics.lift_table(y, p, n_bins=n_bins, sample_weight=counts)
    assert table.threshold.tolist() == sorted(ends, reverse=True)
    above = np.inf
    for row in table.to_frame().itertuples():
        chosen = row.threshold <= P
        own, above = chosen & (above > P), row.threshold
        expected = [own.sum(), Y[own].sum(), P[own].mean(), Y[own].mean(), Y[own].mean() / Y.mean()]
        expected += [chosen.mean(), Y[chosen].sum() / Y.sum(), Y[chosen].mean() / Y.mean()]
        assert_allclose(row[2:], expected, 1e-12)


def binned(y, p, weights):
    table = metrics.lift_table(y, p, sample_weight=weights)
    curve = metrics.calibration_curve(y, p, n_bins=10, strategy="quantile", sample_weight=weights)
    distance = metrics.ks_score(y, p, sample_weight=weights)
    return np.concatenate([table.threshold, table.lift, table.depth, *curve, [distance]])


def test_order_threads_and_the_scale_of_weights_change_nothing(rng):
    y, p, _ = draw(rng, 200_000, 2)
    weights, order = rng.random(len(y)), rng.permutation(len(y))
    found = binned(y, p, weights)
    assert_allclose(binned(y[order], p[order], weights[order] / 1000), found, 1e-11)
    fastfit.set_num_threads(1)
    assert_array_equal(binned(y, p, weights), found)
    y, p, _ = draw(rng, 1000)
    assert_allclose(binned(y, p, np.full(1000, 0.1)), binned(y, p, None), 1e-12)


def test_extreme_scores_and_weights():
    table = metrics.lift_table([1, 0, 1, 0], [np.inf, 2, 1, -np.inf], n_bins=4)
    assert table.mean_score.tolist() == table.threshold.tolist() == [np.inf, 2, 1, -np.inf]
    table = metrics.lift_table([1, 0, 0], [3, 2, -np.inf], n_bins=1, sample_weight=[1, 1e-30, 0])
    assert (table.threshold.tolist(), table.mean_score.tolist()) == ([2], [3])
    assert metrics.lift_table([0, 1, 1], [5, 5, 5]).lift.tolist() == [1]
    assert metrics.ks_score([0, 1, 1], [5, 5, 5]) == 0


def test_labels_and_bad_input():
    y, p = ["bad", "good", "good"], [0.9, 0.2, 0.1]
    assert (metrics.gini_score(y, p), metrics.gini_score(y, p, pos_label="bad")) == (-1, 1)
    assert metrics.calibration_curve(y, p, pos_label="bad", n_bins=2)[0].tolist() == [0, 1]
    for call, words in [
        (lambda: metrics.calibration_curve(y, p), "pos_label"),
        (lambda: metrics.calibration_curve([0, 1], [0.5, 2]), "y_prob must lie .* at row 1"),
        (lambda: metrics.calibration_curve([0, 1], [np.nan, 1]), "NaN at row 0"),
        (lambda: metrics.calibration_curve([0, 1], [0, 1], strategy="x"), "strategy"),
        (lambda: metrics.lift_table(y, p, n_bins=10**9), "n_bins"),
        (lambda: metrics.lift_table([0, 1], [0, np.nan]), "NaN"),
        (lambda: metrics.ks_score([0, 1, 2], p), "two classes"),
    ]:
        with pytest.raises(ValueError, match=words):
            call()
    for score in (metrics.ks_score, metrics.gini_score):
        with pytest.warns(UndefinedMetricWarning, match="one class"):
            assert np.isnan(score([1, 1], [0, 1]))
    with pytest.warns(UndefinedMetricWarning, match="No positive"):
        assert np.isnan(metrics.lift_table([0, 0], [0, 1], pos_label=1).lift).all()


def test_plots_draw_the_metrics(rng):
    y, p, weights = draw(rng, 500)
    ax = plot.calibration_curve(y, p, sample_weight=weights, label="$a$")
    curve = metrics.calibration_curve(y, p, n_bins=10, strategy="quantile", sample_weight=weights)
    assert_array_equal(ax.lines[0].get_data(), curve[::-1])
    assert ax.get_legend().texts[0].get_text() == r"\$a\$"
    table = metrics.lift_table(y, p, sample_weight=weights)
    ax = plot.lift_curve(y, p, sample_weight=weights)
    assert_array_equal(ax.lines[0].get_data(), (table.depth, table.cumulative_lift))
    assert_array_equal(ax.patches[0].get_data().values, table.lift)
    plt.close("all")


@pytest.mark.usefixtures("_in_a_folder")
def test_evaluate_reports_them(rng):
    y, x, weights = draw(rng, 400)
    table = pd.DataFrame({"x": x, "y": np.where(y, "bad", "good"), "w": weights})
    table.to_parquet("t.parquet")
    model = fastfit.LogisticRegression().fit(table[["x"]], table.y)
    fastfit.save(model, "m.json", target="y", pos_label="bad")
    p = model.predict_proba(table)[:, 0]
    found = command("evaluate m.json t.parquet --weight w --plot p.svg")[0]
    assert found["positive"] == "bad"
    assert_allclose(found["ks"], metrics.ks_score(y, p, sample_weight=weights))
    assert_allclose(found["gini"], metrics.gini_score(y, p, sample_weight=weights))
    assert_allclose(found["lift"]["gain"], metrics.lift_table(y, p, sample_weight=weights).gain)
    curve = metrics.calibration_curve(y, p, n_bins=10, sample_weight=weights)
    assert_allclose([found["calibration"][key] for key in ("prob_true", "prob_pred")], curve)
    assert "Mean predicted probability" in Path("p.svg").read_text()
    assert "Calibration" in str(metrics.evaluate(y, p))
    margins = metrics.evaluate(y, p - p.mean())
    assert margins.calibration is None
    assert "cumulative_lift" in margins._repr_html_()
