import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn import metrics as sklearn_metrics

from fastfit import metrics

pytestmark = pytest.mark.usefixtures("simd")

NAMINGS = [
    lambda y: y,
    lambda y: 7.0 - 3 * y,
    lambda y: y.astype(str),
    lambda y: y.astype(str).astype(object),
]
draws = st.tuples(
    st.integers(0, 2**32),
    st.sampled_from([3, 40, 1500]),
    st.sampled_from([2, 3, 20]),
    st.sampled_from(NAMINGS),
)


@given(draws, st.booleans(), st.booleans())
def test_accuracy_and_log_loss_are_scikit_learns(draw, weighted, normalize):
    seed, rows, classes, name = draw
    rng = np.random.default_rng(seed)
    y, predicted = name(rng.integers(0, classes, (2, rows)))
    options = {
        "sample_weight": rng.uniform(size=rows) if weighted else None,
        "normalize": normalize,
    }
    expected = sklearn_metrics.accuracy_score(y, predicted, **options)
    assert_allclose(metrics.accuracy_score(y, predicted, **options), expected, rtol=1e-13)
    probabilities = rng.dirichlet(np.full(classes, 0.1), rows)
    probabilities = probabilities[:, 1] if classes == 2 and seed % 2 else probabilities
    options["labels"] = np.sort(name(np.arange(classes)))
    expected = sklearn_metrics.log_loss(y, probabilities, **options)
    assert_allclose(metrics.log_loss(y, probabilities, **options), expected, rtol=1e-13)


def test_large_integer_labels_stay_distinct():
    y = pd.Series([2**53, 2**53 + 1], dtype="Int64")
    assert metrics.accuracy_score(y, y[::-1]) == 0
    assert metrics.accuracy_score(y, [2.0**53] * 2) == 0.5


def test_thousands_of_classes():
    y = np.arange(300_000) % 5000
    assert metrics.accuracy_score(y, np.where(y < 1000, y, -1.0)) == 0.2


@pytest.mark.parametrize(
    ("function", "y", "given", "message"),
    [
        (metrics.accuracy_score, [0, 1], ["0", "1"], "mix types"),
        (metrics.accuracy_score, [0, 1], [0.2, 0.9], "continuous. y_pred"),
        (metrics.accuracy_score, [0, 1], [0], "y_true has 2 rows but y_pred has 1"),
        (metrics.log_loss, [0, 1], [0.5, 1.5], r"1\.5 at row 1"),
        (metrics.log_loss, [0, 1], [[0.5, 0.5], [np.nan, 1]], "NaN at row 1, column 0"),
        (metrics.log_loss, [1, 1], [0.5, 0.5], "List all the classes"),
    ],
)
def test_refusals(function, y, given, message):
    with pytest.raises(ValueError, match=message):
        function(y, given)


def test_probabilities_that_do_not_sum_to_one():
    with pytest.warns(UserWarning, match="do not sum to one"):
        assert_allclose(metrics.log_loss([0, 1], [[0.5, 0.1], [0.1, 0.5]]), np.log(2))
