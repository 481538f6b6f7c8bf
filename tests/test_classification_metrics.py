import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn import metrics as sklearn_metrics

from fastfit import metrics
from fastfit.exceptions import UndefinedMetricWarning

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


def assert_same(name, *arguments, **options):
    with warnings.catch_warnings(action="ignore"):
        ours, theirs = (getattr(m, name)(*arguments, **options) for m in (metrics, sklearn_metrics))
    if isinstance(theirs, dict):
        assert list(ours) == list(theirs)
        ours, theirs = ([pd.DataFrame(report).to_numpy()] for report in (ours, theirs))
    for a, b in (
        zip(ours, theirs, strict=True) if isinstance(theirs, tuple | list) else [(ours, theirs)]
    ):
        assert np.shape(a) == np.shape(b), name
        assert a is b is None or np.allclose(a, b, 1e-11, 1e-13, equal_nan=True), (name, a, b)


def draw_labels(draw, weighted):
    seed, rows, classes, name = draw
    rng = np.random.default_rng(seed)
    y = rng.integers(0, classes, rows)
    predicted = np.where(rng.uniform(size=rows) < 0.5, y, rng.integers(0, classes, rows))
    weights = [None, rng.uniform(size=rows), 1 + rng.integers(0, 3, rows)][weighted]
    some = name(np.r_[y[0], np.setdiff1d([classes + 1, 1, 0], y[:1])])
    return name(y), name(predicted), weights, some


@given(draws, st.integers(0, 2), st.booleans())
def test_agreement_is_scikit_learns(draw, weighted, subset):
    y, predicted, weights, some = draw_labels(draw, weighted)
    for name in ("zero_one_loss", "balanced_accuracy_score", "matthews_corrcoef"):
        assert_same(name, y, predicted, sample_weight=weights)
    if len(set(y)) > 1:
        assert_same("balanced_accuracy_score", y, predicted, sample_weight=weights, adjusted=True)
    options = {"sample_weight": weights, "labels": some if subset else None}
    for normalize in (None, "true", "pred", "all"):
        assert_same("confusion_matrix", y, predicted, normalize=normalize, **options)
    for distance in (None, "linear", "quadratic"):
        assert_same("cohen_kappa_score", y, predicted, weights=distance, **options)


@given(
    draws,
    st.integers(0, 2),
    st.booleans(),
    st.sampled_from(["binary", "micro", "macro", "weighted", None]),
    st.sampled_from(["warn", 1.0, np.nan]),
    st.sampled_from([0, 0.5, 3, np.inf]),
)
def test_class_ratios_are_scikit_learns(draw, weighted, subset, average, zero_division, beta):
    y, predicted, weights, some = draw_labels(draw, weighted)
    options = {
        "sample_weight": weights,
        "labels": some if subset else None,
        "zero_division": zero_division,
    }
    assert_same("classification_report", y, predicted, output_dict=True, **options)
    options |= {
        "average": None if average == "binary" and draw[2] > 2 else average,
        "pos_label": y[:1].tolist()[0],
    }
    for name in ("precision_score", "recall_score", "f1_score"):
        assert_same(name, y, predicted, **options)
    for name in ("fbeta_score", "precision_recall_fscore_support"):
        assert_same(name, y, predicted, beta=beta, **options)
    if draw[1] > 100 and not subset:
        tn, fp = sklearn_metrics.multilabel_confusion_matrix(y, predicted, sample_weight=weights)[
            :, 0
        ].T
        assert_allclose(
            metrics.specificity_score(y, predicted, average=None, sample_weight=weights),
            tn / (tn + fp),
        )


@pytest.mark.parametrize(
    "options",
    [{}, {"labels": [2, 0], "digits": 4}, {"target_names": ["a long name indeed", "b", "c"]}],
)
def test_the_report_reads_like_scikit_learns(rng, options):
    y, predicted = rng.integers(0, 3, (2, 101))
    assert metrics.classification_report(
        y, predicted, **options
    ) == sklearn_metrics.classification_report(y, predicted, **options)


@given(draws, st.integers(0, 2), st.sampled_from(["auto", True, False]))
def test_brier_is_scikit_learns(draw, weighted, half):
    y, _, weights, _ = draw_labels(draw, weighted)
    p = np.random.default_rng(draw[0]).dirichlet(np.ones(draw[2]), len(y))
    options = {"sample_weight": weights, "scale_by_half": half}
    assert_same("brier_score_loss", y, p, labels=np.sort(draw[3](np.arange(draw[2]))), **options)
    if draw[2] == 2:
        assert_same("brier_score_loss", y, p[:, 0], pos_label=y[0], **options)
        assert_same("brier_score_loss", y == y[0], p[:, 0], **options)


def test_one_hot_targets(rng):
    y, predicted = np.eye(4)[rng.integers(0, 3, (2, 1000))]
    assert_same("zero_one_loss", y, predicted, normalize=False)
    assert_same("log_loss", y, rng.dirichlet(np.ones(4), 1000))
    y[700, 3] = 1
    with pytest.raises(ValueError, match="row 700 is not a single 1"):
        metrics.log_loss(y, predicted)


@pytest.mark.parametrize("name", NAMINGS)
def test_labels_that_first_appear_late(rng, name):
    y, predicted = rng.integers(0, 2, (2, 400_000))
    y[333_333], predicted[-1] = 2, 3
    expected = np.bincount(4 * y + predicted, minlength=16).reshape(4, 4)
    assert_allclose(
        metrics.confusion_matrix(name(y), name(predicted), labels=name(np.arange(4))), expected
    )
    with pytest.raises(ValueError, match="is for 2 classes"):
        metrics.log_loss(name(y), np.full(len(y), 0.5))


@pytest.mark.parametrize(
    ("value", "message"), [(np.nan, "NaN"), (0.5, "continuous"), (np.inf, "infinity")]
)
def test_a_late_bad_label_is_named(value, message):
    y = np.arange(400_000) % 2.0
    y[345_678] = value
    for function in (metrics.f1_score, metrics.log_loss):
        with pytest.raises(ValueError, match=f"{message}.* row 345678"):
            function(y, np.ones(len(y)))


def test_too_many_labels_for_a_matrix():
    y = np.arange(200_000)
    assert metrics.f1_score(y, y, average="macro") == 1
    with pytest.raises(MemoryError, match="298 GiB"):
        metrics.confusion_matrix(y, y)


def test_a_rare_class_keeps_its_digits():
    options = {"sample_weight": [1e20, 1, 1, 1]}
    assert_allclose(metrics.matthews_corrcoef([0, 0, 1, 1], [0, 1, 0, 1], **options), 0.5)
    assert_allclose(metrics.cohen_kappa_score([0, 0, 1, 1], [0, 1, 0, 1], **options), 0.5)
    assert metrics.specificity_score([0, 0, 1, 1], [0, 1, 0, 1], pos_label=0, **options) == 0.5


@pytest.mark.parametrize(
    ("name", "y", "message"),
    [
        ("precision_score", [0, 1], "no predicted"),
        ("recall_score", [0, 0], "no true"),
        ("matthews_corrcoef", [0, 1], "one class"),
        ("cohen_kappa_score", [0, 0], "one label"),
    ],
)
def test_undefined_metrics_say_why(name, y, message):
    with pytest.warns(UndefinedMetricWarning, match=message):
        getattr(metrics, name)(y, [0, 0])


def test_large_integer_labels_stay_distinct():
    y = pd.Series([2**53, 2**53 + 1], dtype="Int64")
    assert metrics.accuracy_score(y, y[::-1].reset_index(drop=True)) == 0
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


@pytest.mark.parametrize("copies", [1, 20, 500])
def test_equal_texts_are_one_class_in_however_many_objects(rng, copies):
    names = np.array([f"class {k % 3}" for k in range(3 * copies)], object)
    truth, said = rng.integers(len(names), size=(2, 50_000))
    found = metrics.confusion_matrix(names[truth][::-1], names[said][::-1])
    assert found.tolist() == sklearn_metrics.confusion_matrix(truth % 3, said % 3).tolist()
