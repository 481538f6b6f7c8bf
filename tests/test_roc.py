import json
import math

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import rankdata
from sklearn import metrics as sklearn_metrics
from support import alternating

from fastfit.exceptions import UndefinedMetricWarning
from fastfit.metrics import auc, roc_auc_score, roc_curve

pytestmark = pytest.mark.usefixtures("simd")

SCORES = {
    "normal": lambda rng, n: rng.normal(size=n),
    "float32": lambda rng, n: rng.uniform(size=n).astype(np.float32),
    "saturated": lambda rng, n: 1 / (1 + np.exp(-60 * rng.normal(size=n))),
    "all tied": lambda rng, n: np.full(n, 0.3),
    "few values": lambda rng, n: rng.integers(-2, 3, n).astype(np.int8),
    "mostly zero": lambda rng, n: rng.uniform(size=n) * (rng.uniform(size=n) < 0.2),
    "rising": lambda rng, n: np.arange(n),
    "falling": lambda rng, n: -np.arange(n, dtype=float),
    "one ulp apart": lambda rng, n: 1 + rng.integers(0, n, n) * 2.0**-52,
    "clusters": lambda rng, n: 2.0 ** rng.integers(-3, 3, n) * (1 + rng.uniform(size=n) ** 30),
    "every exponent": lambda rng, n: rng.normal(size=n) * 10.0 ** rng.integers(-320, 300, n),
    "uint64": lambda rng, n: rng.integers(0, 2**64, n, dtype=np.uint64),
}


@pytest.mark.parametrize("rows", [50, 5000, 140_000])
@pytest.mark.parametrize("kind", SCORES)
def test_area_is_the_rank_statistic(rng, kind, rows):
    scores, y = SCORES[kind](rng, rows), rng.uniform(size=rows) < 0.3
    positives = int(y.sum())
    pairs = rankdata(scores)[y].sum() - positives * (positives + 1) / 2
    assert roc_auc_score(y, scores) == pairs / (positives * (rows - positives))


@alternating(weighted=[False, True], kind=SCORES)
def test_curves_and_partial_areas_are_scikit_learns(rng, kind, weighted):
    rows = 40_000
    scores, y = SCORES[kind](rng, rows), (rng.uniform(size=rows) < 0.1).astype(int)
    weights = rng.integers(0, 3, rows) / 2 if weighted else None
    for drop in (True, False):
        options = {"sample_weight": weights, "drop_intermediate": drop}
        theirs = sklearn_metrics.roc_curve(y, scores, **options)
        assert_array_equal(roc_curve(y, scores, **options), theirs)
    for max_fpr in (None, 0.37):
        options = {"sample_weight": weights, "max_fpr": max_fpr}
        theirs = sklearn_metrics.roc_auc_score(y, scores, **options)
        assert_allclose(roc_auc_score(y, scores, **options), theirs, rtol=1e-13)


score = st.sampled_from([-math.inf, -1, -0.0, 0.0, 5e-324, 1, math.inf]) | st.floats(
    allow_nan=False
)
rows = st.lists(st.tuples(st.booleans(), score, st.integers(0, 3)), max_size=60)


@given(rows, score, score)
def test_area_equals_the_count_of_pairs(rows, low, high):
    rows = [(False, low, 1), *rows, (True, high, 2)]
    pairs = [(s * t, (a > b) + (a == b) / 2) for p, a, s in rows for q, b, t in rows if p and not q]
    y, scores, weights = map(np.array, zip(*rows, strict=True))
    expected = sum(mass * won for mass, won in pairs) / sum(mass for mass, _ in pairs)
    assert roc_auc_score(y, scores, sample_weight=weights) == expected
    assert roc_auc_score(y.repeat(weights), scores.repeat(weights)) == expected
    assert_allclose(auc(*roc_curve(y, scores, sample_weight=weights)[:2]), expected, atol=1e-15)


@given(st.lists(st.tuples(st.booleans(), st.integers(-4, 4)), max_size=12), st.floats(0.01, 1))
def test_small_curves_are_scikit_learns(rows, max_fpr):
    y, scores = zip((False, 1), (True, -1), *rows, strict=True)
    assert_array_equal(roc_curve(y, scores), sklearn_metrics.roc_curve(y, scores))
    expected = sklearn_metrics.roc_auc_score(y, scores, max_fpr=max_fpr)
    assert_allclose(roc_auc_score(y, scores, max_fpr=max_fpr), expected, atol=1e-13)


def test_asah_areas(reference):
    table = pd.read_csv(reference / "asah.csv")
    expected = json.loads((reference / "expected.json").read_text())["asah"]["recomputed"]
    for marker in ("s100b", "ndka", "wfns"):
        assert_allclose(roc_auc_score(table.outcome, table[marker]), expected[marker]["auc"], 1e-15)


@pytest.mark.parametrize(
    ("y", "scores", "expected"),
    [
        ([0, 0, 1, 1], [-np.inf, np.inf, 1, np.inf], 0.625),
        ([0, 1], [-0.0, 0.0], 0.5),
        ([0, 1], [2**53, 2**53 + 1], 1),
        ([0, 1], pd.Series([2**53, 2**53 + 1], dtype="Int64"), 1),
        ([0, 1], [-(2**63), 2**63 - 1], 1),
        ([2**53, 2**53 + 1], [0.1, 0.2], 1),
        ([-0.0, 0.0, 1.0], [[0.1], [0.3], [0.2]], 0.5),
    ],
)
def test_edge_values(y, scores, expected):
    assert roc_auc_score(y, scores) == expected


@pytest.mark.parametrize("max_fpr", [None, 0.3])
def test_constant_and_perfect_scores_are_exact(rng, max_fpr):
    y, weights = rng.integers(0, 2, 30_000), rng.uniform(size=30_000)
    for options in ({"max_fpr": max_fpr}, {"max_fpr": max_fpr, "sample_weight": weights}):
        assert roc_auc_score(y, np.full(len(y), 0.1), **options) == 0.5
        assert roc_auc_score(y, y + weights, **options) == 1


@pytest.mark.parametrize("wrap", [list, np.array, pd.Series, pd.Categorical, pl.Series])
def test_text_labels(wrap):
    y, scores = wrap(["bad", "good", "bad", "good", "good"]), [0.9, 0.1, 0.4, 0.5, 0.2]
    assert roc_auc_score(y, scores, pos_label="bad") == 5 / 6
    assert roc_auc_score(y, scores) == 1 / 6
    assert_allclose(auc(*roc_curve(y, scores, pos_label="bad")[:2]), 5 / 6)


def test_a_curve_for_one_class_of_many(rng):
    y, scores = rng.integers(0, 40, 2000), rng.normal(size=2000)
    assert_array_equal(roc_curve(y, scores, pos_label=7), roc_curve(y == 7, scores))


@pytest.mark.parametrize("function", [roc_auc_score, roc_curve])
@pytest.mark.parametrize("row", [0, 199_999])
def test_a_nan_score_is_refused_with_its_row(function, row):
    scores = np.arange(200_000.0)
    scores[row] = -np.nan
    with pytest.raises(ValueError, match=f"y_score contains NaN.* row {row}"):
        function(np.arange(200_000) % 2, scores)


@pytest.mark.parametrize(
    ("function", "y", "options", "message"),
    [
        (roc_auc_score, [0, 1, 2], {}, "multiclass"),
        (roc_curve, [0, 1, 2], {}, "multiclass"),
        (roc_curve, [1, 2, 2], {}, "pos_label is not specified"),
        (roc_auc_score, [0, 1, 1], {"pos_label": "1"}, "pos_label='1' is not a label"),
        (roc_auc_score, [0, 0.5, 0], {}, "continuous.* row 1"),
        (roc_auc_score, [0, 1, np.nan], {}, "y_true contains NaN.* row 2"),
        (roc_auc_score, ["a", None, "b"], {}, "missing label.* row 1"),
        (roc_auc_score, [0, 1], {}, "y_true has 2 rows but y_score has 3"),
        (roc_auc_score, [], {}, "y_true is empty"),
        (roc_auc_score, [0, 1, 1], {"max_fpr": 0}, "max_fpr"),
        (roc_auc_score, [0, 1, 1], {"sample_weight": [1, -1, 1]}, "sample_weight.* row 1"),
    ],
)
def test_refusals(function, y, options, message):
    with pytest.raises(ValueError, match=message):
        function(y, [0.1, 0.2, 0.3], **options)


@pytest.mark.parametrize("max_fpr", [None, 0.5])
def test_one_class_has_no_area(max_fpr):
    for y, weights in [([1, 1], None), ([0, 0], None), ([0, 1], [0, 1]), ([0, 1], [1, 0])]:
        with pytest.warns(UndefinedMetricWarning, match="Only one class"):
            assert math.isnan(roc_auc_score(y, [1, 2], sample_weight=weights, max_fpr=max_fpr))
    with pytest.warns(UndefinedMetricWarning, match="No positive"):
        fpr, tpr, _ = roc_curve([0, 0], [1, 2])
    assert fpr.tolist() == [0, 0.5, 1]
    assert np.isnan(tpr).all()


def test_trapezoids(rng):
    x, y = np.sort(rng.normal(size=200_000)), rng.uniform(size=200_000)
    assert_allclose([auc(x, y), auc(x[::-1], y[::-1])], sklearn_metrics.auc(x, y), rtol=1e-13)
    with pytest.raises(ValueError, match="neither increasing nor decreasing"):
        auc([0, 2, 1], [1, 1, 1])
    with pytest.raises(ValueError, match="At least 2 points"):
        auc([0], [1])
