"""Several labels a row, and the metrics of margins, against scikit-learn."""

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics as peer

from fastfit import metrics
from fastfit.exceptions import UndefinedMetricWarning

AVERAGES = [None, "micro", "macro", "weighted", "samples"]


@pytest.fixture(params=[False, True], ids=["plain", "weighted"])
def weighted(request, rng):
    return {"sample_weight": rng.integers(0, 4, 1003) / 2 if request.param else None}


@pytest.mark.parametrize("average", AVERAGES)
@pytest.mark.parametrize("zero_division", [0, 1, np.nan])
def test_ratios(simd, average, zero_division, weighted, rng):
    y, z = rng.random((2, 1003, 5)) < [0.5, 0.1, 0, 0.3, 0.02]
    for labels in (None, [4, 0, 2]):
        options = {"average": average, "zero_division": zero_division, "labels": labels, **weighted}
        found = metrics.precision_recall_fscore_support(y, z * 1.0, beta=2, **options)
        expected = peer.precision_recall_fscore_support(y, z, beta=2, **options)
        assert_allclose(found[:3], expected[:3], 1e-13)
        assert_array_equal(found[3], expected[3])


@pytest.mark.parametrize("store", [np.asfortranarray, scipy.sparse.csr_array])
def test_accuracy_matrices_and_the_report(store, weighted, rng):
    y, z = (rng.random((2, 1003, 3)) < 0.3).astype(int)
    for name, options in (
        ("accuracy_score", {}),
        ("zero_one_loss", {"normalize": False}),
        ("multilabel_confusion_matrix", {"labels": [2, 0]}),
        ("multilabel_confusion_matrix", {"samplewise": True}),
        ("classification_report", {"zero_division": 0}),
    ):
        found = getattr(metrics, name)(store(y), store(z), **options, **weighted)
        assert_array_equal(found, getattr(peer, name)(y, z, **options, **weighted), strict=True)
    classes = y.sum(axis=1), z.sum(axis=1)
    assert_array_equal(
        metrics.multilabel_confusion_matrix(*classes, **weighted),
        peer.multilabel_confusion_matrix(*classes, **weighted),
    )


@pytest.mark.parametrize("average", AVERAGES)
@pytest.mark.parametrize("name", ["roc_auc_score", "average_precision_score"])
def test_areas(name, average, rng):
    y = rng.permuted(np.tile([1, 1, 0, 0, 0], (60, 1)), axis=1)
    scores, weights = (y + rng.normal(size=y.shape)).round(1), rng.integers(0, 3, 60)
    found, expected = (
        getattr(source, name)(y, scores, average=average, sample_weight=weights)
        for source in (metrics, peer)
    )
    assert_allclose(found, expected, 1e-13)


def test_each_pair_of_classes_has_an_area(rng):
    y, scores = rng.integers(3, size=90), rng.dirichlet([1, 1, 1], 90)
    areas = metrics.roc_auc_score(y, scores, multi_class="ovo", average=None)
    assert areas.mean() == pytest.approx(peer.roc_auc_score(y, scores, multi_class="ovo"))
    last = [peer.roc_auc_score(y[y > 0] == k, scores[y > 0, k]) for k in (1, 2)]
    assert areas[2] == pytest.approx(np.mean(last))


def test_what_is_undefined_or_wrong_is_named():
    y, z = [[1, 0], [0, 0], [1, 0]], [[1, 0], [0, 0], [1, 1]]
    with pytest.warns(UndefinedMetricWarning, match="from row 1 on, with no predicted labels"):
        assert metrics.precision_score(y, z, average="samples") == 0.5
    with pytest.warns(UndefinedMetricWarning, match="columns of y_true 1"):
        assert_array_equal(metrics.roc_auc_score(y, z, average=None), [1, np.nan])
    for other, options, message in (
        ([[1, 0], [0, 2], [1, 1]], {"average": None}, "y_pred .* row 1, column 1 is 2"),
        ([1, 0, 1], {"average": None}, "shape"),
        (z, {}, "multilabel but average='binary'"),
        (z, {"average": None, "labels": [2]}, "from 0 to 1"),
    ):
        with pytest.raises(ValueError, match=message):
            metrics.f1_score(y, other, **options)


def test_whole_weights_do_not_wrap_around():
    for matrix in (metrics.confusion_matrix, metrics.multilabel_confusion_matrix):
        assert matrix([0, 1, 1], [0, 1, 1], sample_weight=[1, 2**62, 2**62]).max() == 2.0**63


@pytest.mark.parametrize("classes", [2, 3, 11])
def test_hinge_loss_and_top_k(simd, classes, weighted, rng):
    y = rng.choice(list("abcdefghijk"[:classes]), 1003)
    scores = rng.normal(size=(1003, classes) if classes > 2 else 1003).round(1)
    assert metrics.hinge_loss(y, scores, **weighted) == pytest.approx(
        peer.hinge_loss(y, scores, **weighted), 1e-13
    )
    for k in range(1, min(classes, 4)):
        for own in (scores, (scores > 0.4) * 0.5 + (scores > 1) * 0.25):
            found = metrics.top_k_accuracy_score(y, own, k=k, **weighted)
            assert found == pytest.approx(peer.top_k_accuracy_score(y, own, k=k, **weighted), 1e-13)
    scores[5] = np.nan
    with pytest.raises(ValueError, match="row 5"):
        metrics.hinge_loss(y, scores)
