"""No fold of any cross-validated estimator has a group on both sides."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    LeaveOneGroupOut,
    PredefinedSplit,
    cross_validate,
)
from sklearn.pipeline import make_pipeline

from fastfit import ElasticNetCV, LassoCV, LogisticRegressionCV, Ridge, RidgeCV, load, save

MODELS = [LassoCV(alphas=5), ElasticNetCV(alphas=5), RidgeCV(), LogisticRegressionCV(Cs=3)]
each_model = pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)


def with_cv(model, cv):
    return clone(model).set_params(cv=cv)


def scores_of(model):
    return next(vars(model)[n] for n in ("mse_path_", "scores_", "best_score_") if n in vars(model))


@pytest.fixture
def table(rng):
    groups = rng.permutation(np.repeat(np.arange(12), np.arange(3, 15)))
    X = rng.normal(size=(len(groups), 3))
    return X, (X[:, 0] + rng.normal(size=len(X)) > 0).astype(int), groups


@pytest.mark.parametrize("model", MODELS[:3], ids=lambda model: type(model).__name__)
@pytest.mark.parametrize(
    "spell",
    [
        np.asarray,
        lambda g: g / 4,
        lambda g: g.astype(np.uint64),
        lambda g: [f"site {k}" for k in g],
        lambda g: pd.Series(g.astype(str), dtype="category"),
        lambda g: pl.Series(g.astype("datetime64[D]")),
    ],
    ids=["integers", "fractions", "unsigned", "text", "category", "dates"],
)
def test_a_number_of_folds_is_group_k_fold(model, spell, table):
    X, y, groups = table
    expected = with_cv(model, list(GroupKFold(5).split(X, y, groups))).fit(X, y)
    found = with_cv(model, 5).fit(X, y, groups=spell(groups))
    assert_array_equal(scores_of(found), scores_of(expected))


@pytest.mark.parametrize("cv", [None, 5])
def test_folds_of_groups_are_stratified(cv, rng):
    groups = rng.permutation(np.repeat(np.arange(30), rng.integers(2, 9, 30)))
    y, tests = np.digitize(groups, [5, 15]), []

    def record(model, rows, _):
        tests.append(np.unique(rows[:, 0]))
        return 0

    LogisticRegressionCV(Cs=1, cv=cv, scoring=record).fit(groups[:, None], y, groups=groups)
    assert_array_equal(np.sort(np.concatenate(tests)), np.arange(30))
    assert [np.unique(np.digitize(test, [5, 15])).tolist() for test in tests] == [[0, 1, 2]] * 5


@each_model
@pytest.mark.filterwarnings("ignore:The groups parameter is ignored")
def test_given_folds_that_split_a_group_are_named(model, table):
    X, y, groups = table
    for cv in (KFold(3), list(KFold(3).split(X))):
        with pytest.warns(UserWarning, match=r"group 'g\d+' of groups on both sides of fold 0"):
            with_cv(model, cv).fit(X, y, groups=[f"g{k}" for k in groups])
    apart = with_cv(model, PredefinedSplit(groups % 3))
    assert_array_equal(scores_of(apart.fit(X, y, groups=groups)), scores_of(apart.fit(X, y)))


@pytest.mark.parametrize(("count", "splitter"), [(12, LeaveOneGroupOut()), (250, GroupKFold(200))])
def test_leave_one_out_leaves_out_groups(rng, count, splitter):
    groups = rng.permutation(np.arange(2 * count + 5) % count)
    X, y = rng.normal(size=(2, len(groups), 2))
    weights = rng.uniform(size=len(y)) * (groups > 0)
    expected = np.empty_like(y)
    for a, b in splitter.split(X, y, groups):
        expected[b] = Ridge(3).fit(X[a], y[a], weights[a]).predict(X[b])
    model = RidgeCV([3], scoring="r2", store_cv_results=True).fit(X, y, weights, groups=groups)
    assert_allclose(model.cv_results_[..., 0], expected)
    score = RidgeCV([3]).fit(X, y, weights, groups=groups).best_score_
    assert_allclose(-score, (weights[:, None] * (y - expected) ** 2).mean())


def test_leave_one_out_with_groups_of_one_row_or_of_all(rng):
    X, y = rng.normal(size=(300, 2)), rng.normal(size=300)
    assert RidgeCV().fit(X, y, groups=np.arange(300)).best_score_ == RidgeCV().fit(X, y).best_score_
    with pytest.raises(ValueError, match="needs 2 groups with positive weight"):
        RidgeCV().fit(X, y, np.arange(300) < 100, groups=np.arange(300) // 100)


@each_model
@pytest.mark.parametrize(
    ("groups", "message"),
    [
        ([0, 1] * 3, "cv=3 needs as many groups, but groups has 2"),
        ([0, 1, 2], "X has 6 rows but groups has 3"),
        ([0, 1, 2, 3, np.nan, 5], "groups has a missing label .* row 4"),
        (["a", "b", None, "c", "d", "e"], "groups has a missing label .* row 2"),
    ],
)
def test_bad_groups(model, groups, message):
    with pytest.raises(ValueError, match=message):
        with_cv(model, 3).fit(np.arange(6)[:, None], [0, 1] * 3, groups=groups)


@each_model
@pytest.mark.parametrize("cv", [None, 3, GroupKFold(3)], ids=["default", "number", "splitter"])
def test_groups_are_routed(model, cv, table, tmp_path):
    X, y, groups = table
    expected = scores_of(with_cv(model, cv).fit(X, y, groups=groups))
    with sklearn.config_context(enable_metadata_routing=True):
        found = make_pipeline(with_cv(model, cv)).fit(X, y, groups=groups)
        assert_array_equal(scores_of(found[-1]), expected)
        renamed = with_cv(model, cv).set_fit_request(groups="site")
        renamed = pickle.loads(pickle.dumps(clone(renamed.set_fit_request(sample_weight=True))))
        found = make_pipeline(renamed).fit(X, y, site=groups, sample_weight=np.ones(len(y)))
        assert_allclose(scores_of(found[-1]), expected, rtol=1e-6)
    save(found[-1].set_params(cv=3), tmp_path / "m.json")
    requests = load(tmp_path / "m.json").get_metadata_routing().fit.requests
    assert requests == {"sample_weight": True, "groups": "site"}


def test_outer_groups_do_not_reach_a_splitter_that_cannot_use_them(table):
    (X, y, groups), inner = table, LassoCV(alphas=3, cv=KFold(3))
    expected = cross_validate(inner, X, y, cv=GroupKFold(2), groups=groups)
    with sklearn.config_context(enable_metadata_routing=True):
        found = cross_validate(inner, X, y, cv=GroupKFold(2), params={"groups": groups})
    assert_array_equal(found["test_score"], expected["test_score"])


@pytest.mark.parametrize("model", [MODELS[0], MODELS[3]], ids=["lasso", "logistic"])
def test_by_default_few_groups_get_a_fold_each(model, rng):
    X = rng.normal(size=(60, 2))
    y, groups = (X[:, 0] + rng.normal(size=60) > 0) * 1, np.arange(60) % 4
    with sklearn.config_context(enable_metadata_routing=True):
        found, expected = (
            cross_validate(m, X, y, cv=LeaveOneGroupOut(), params={"groups": groups})["test_score"]
            for m in (model, with_cv(model, LeaveOneGroupOut()))
        )
    assert_allclose(found, expected)


def test_groups_that_are_fractions_in_an_object_column(rng):
    X, y, groups = rng.normal(size=(30, 2)), rng.normal(size=30), np.arange(30) % 6
    found = LassoCV(alphas=3).fit(X, y, groups=(groups + 0.5).astype(object))
    assert_array_equal(found.mse_path_, LassoCV(alphas=3).fit(X, y, groups=groups).mse_path_)
