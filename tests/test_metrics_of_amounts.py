"""The Lorenz curve, Gini, and actual against expected: against pandas and sums over pairs."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from fastfit import metrics


@pytest.fixture
def rows(rng):
    rate, exposure = rng.integers(1, 30, 300) / 8, 2.0 ** rng.integers(-2, 2, 300)
    table = pd.DataFrame({"rate": rate, "exposure": exposure, "expected": rate * exposure})
    return table.assign(actual=rng.poisson(table.expected), town=rng.choice(["Ely", "Rye"], 300))


def test_the_curve_adds_up_rows_by_rising_rate(rows):
    sums = rows.groupby("rate")[["exposure", "actual"]].sum().cumsum()
    found = metrics.lorenz_curve(rows.actual, rows.expected, exposure=rows.exposure)
    assert_allclose(np.array(found[:2]).T, [[0, 0], *(sums / sums.iloc[-1]).to_numpy()], atol=1e-14)


def test_gini_is_a_sum_over_pairs(rows):
    signs = np.sign(np.subtract.outer(*[rows.rate.to_numpy()] * 2))
    expected = rows.actual @ signs @ rows.exposure / rows.actual.sum() / rows.exposure.sum()
    assert_allclose(
        metrics.lorenz_gini_score(rows.actual, rows.expected, exposure=rows.exposure), expected
    )


def test_a_weight_repeats_its_row(rows, rng):
    counts = rng.integers(0, 3, len(rows))
    long = rows.loc[rows.index.repeat(counts)]
    assert_allclose(
        metrics.lorenz_gini_score(
            rows.actual, rows.expected, exposure=rows.exposure, sample_weight=counts
        ),
        metrics.lorenz_gini_score(long.actual, long.expected, exposure=long.exposure),
    )


def test_totals_by_level_and_by_bin(rows):
    found = metrics.actual_vs_expected(
        rows.actual, rows.expected, by=rows.town, exposure=rows.exposure
    )
    sums = rows.groupby("town").sum()
    assert found.group == ["Ely", "Rye"]
    assert_allclose(found.ratio, sums.actual / sums.expected)
    assert_allclose(
        found.lift, sums.actual / sums.exposure / (rows.actual.sum() / rows.exposure.sum())
    )
    for by in (None, rows.rate):
        found = metrics.actual_vs_expected(
            rows.actual, rows.expected, by=by, n_bins=4, exposure=rows.exposure
        )
        assert_allclose(found.actual.sum(), rows.actual.sum())
        assert_allclose(found.exposure, rows.exposure.sum() / 4, rtol=0.25)
        assert (np.diff(found.expected / found.exposure) > 0).all()


def test_a_negative_amount_has_no_curve():
    with pytest.raises(ValueError, match="at least 0"):
        metrics.lorenz_curve([1, -1], [1, 2])


def test_a_common_value_shares_its_group_with_no_other():
    by = np.append(np.zeros(920), np.arange(1, 81))
    table = metrics.actual_vs_expected(by > 0, np.ones(1000), by=by)
    assert (table.group, table.actual.tolist()) == ([0, 1], [0, 80])
