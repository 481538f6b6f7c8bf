"""Each way of ranking scores (by sort, by tally, or in place) under every ranking metric."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from scipy.stats import rankdata
from sklearn import metrics as sklearn_metrics

from fastfit import metrics

ROWS = 150_000


def rising_but_for_one(z):
    scores = np.sort(z)
    scores[len(z) // 2 + 1] = -9
    return scores


SCORES = {
    "distinct": lambda z: z,
    "rising": np.sort,
    "falling": lambda z: -np.sort(z),
    "rising with ties": lambda z: np.sort(z.round(4)),
    "rising but for one": rising_but_for_one,
    "few float32": lambda z: z.round(2).astype(np.float32),
    "some ties": lambda z: z.round(4),
    "few, then distinct": lambda z: np.r_[z[:-4000].round(1), z[-4000:]],
    "mostly zero": lambda z: np.where(z < 1.5, 0, z),
    "saturated": lambda z: expit(40 * z),
    "all exponents": lambda z: np.sign(z) * 10 ** (60 * z).clip(-320, 300),
    "neighbours": lambda z: 1 + np.spacing(1.0) * (1e4 * abs(z)).round(),
    "integers": lambda z: (z * 1e6).astype(np.int64),
}


@pytest.fixture(params=SCORES)
def scored(request, rng):
    scores = SCORES[request.param](rng.normal(size=ROWS))
    return rng.uniform(size=ROWS) < 0.1 + 0.5 * rankdata(scores) / ROWS, scores


@pytest.mark.parametrize("weighted", [False, True])
def test_curves_and_areas_are_scikit_learns(scored, rng, weighted):
    options = {"sample_weight": rng.integers(0, 4, ROWS) if weighted else None}
    fpr, tpr, thresholds = sklearn_metrics.roc_curve(*scored, drop_intermediate=False, **options)
    found = metrics.roc_curve(*scored, drop_intermediate=False, **options)
    assert_allclose(found[:2], [fpr, tpr], rtol=1e-12)
    assert_array_equal(found[2], thresholds)
    assert_allclose(
        metrics.roc_auc_score(*scored, **options), sklearn_metrics.auc(fpr, tpr), rtol=1e-12
    )
    assert_allclose(metrics.ks_score(*scored, **options), abs(tpr - fpr).max(), rtol=1e-12)
    for name, own in (("average_precision_score", {}), ("roc_auc_score", {"max_fpr": 0.3})):
        ours, theirs = (
            getattr(m, name)(*scored, **own, **options) for m in (metrics, sklearn_metrics)
        )
        assert_allclose(ours, theirs, rtol=1e-11)


def test_delongs_test_equals_its_form_in_midranks(scored, rng):
    y, scores = scored
    other = rng.normal(y, 2)

    def placements(values, members):
        return (rankdata(values)[members] - rankdata(values[members])) / (~members).sum()

    gaps = [placements(scores, members) - placements(other, members) for members in (y, ~y)]
    variance = sum(gap.var(ddof=1) / len(gap) for gap in gaps)
    found = metrics.roc_auc_test(y, scores, other)
    assert_allclose(found.statistic, gaps[0].mean() / variance**0.5, rtol=1e-9)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_many_buckets_crowded_against_certainty(rng, sign, dtype):
    z = rng.normal(size=10**6)
    y, scores = z + rng.normal(size=len(z)) > 0, sign * expit(30 * z).astype(dtype)
    positives = y.sum()
    right = (rankdata(scores.astype(float))[y].mean() - (positives + 1) / 2) / (len(y) - positives)
    assert metrics.roc_auc_score(y, scores) == pytest.approx(right, abs=1e-14)
