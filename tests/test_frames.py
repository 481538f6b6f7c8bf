"""Fits of frames with text and categorical columns, against fits of their one-hot columns."""

import math
import pickle

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
from frame_support import LIBRARIES, level_names, make_table, one_hot
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import linear_model as sk
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from support import ESTIMATORS, pairwise

import fastfit
from fastfit import TableEncoder

TIGHT = {"tol": 1e-12, "max_iter": 100_000}
NEWTON = {"solver": "newton-cholesky", "tol": 1e-12}
GRID = {"alphas": [0.1, 0.02, 0.004], "cv": 3}
# Ours, scikit-learn's, and whether every level is kept.
PAIRS = {
    "LinearRegression": (fastfit.LinearRegression(), sk.LinearRegression(), False),
    "Ridge": (fastfit.Ridge(3), sk.Ridge(3), True),
    "Ridge-0": (fastfit.Ridge(0), sk.LinearRegression(), False),
    "RidgeCV": (fastfit.RidgeCV(), sk.RidgeCV(), True),
    "RidgeCV-folds": (fastfit.RidgeCV(cv=3), sk.RidgeCV(cv=3), True),
    "Lasso": (fastfit.Lasso(0.02, tol=1e-12), sk.Lasso(0.02, **TIGHT), True),
    "Lasso-0": (fastfit.Lasso(0), sk.LinearRegression(), False),
    "ElasticNet": (fastfit.ElasticNet(0.02, tol=1e-12), sk.ElasticNet(0.02, **TIGHT), True),
    "LassoCV": (fastfit.LassoCV(**GRID, tol=1e-12), sk.LassoCV(**GRID, **TIGHT), True),
    "ElasticNetCV": (
        fastfit.ElasticNetCV(**GRID, tol=1e-12),
        sk.ElasticNetCV(**GRID, **TIGHT),
        True,
    ),
    "LogisticRegression": (fastfit.LogisticRegression(), sk.LogisticRegression(**NEWTON), True),
    "LogisticRegression-inf": (
        fastfit.LogisticRegression(C=math.inf),
        sk.LogisticRegression(C=1e300, **NEWTON),
        False,
    ),
    "LogisticRegression-None": (
        fastfit.LogisticRegression(None),
        sk.LogisticRegression(C=1e300, **NEWTON),
        False,
    ),
    "LogisticRegressionCV": (
        fastfit.LogisticRegressionCV(Cs=[0.01, 1, 100], cv=3),
        sk.LogisticRegressionCV(
            Cs=[0.01, 1, 100],
            cv=3,
            l1_ratios=(0,),
            scoring="neg_log_loss",
            use_legacy_attributes=False,
            **NEWTON,
        ),
        True,
    ),
}


def targets_for(model, y):
    return y > np.median(y) if hasattr(model, "predict_proba") else y


def scores(model, X):
    return getattr(model, "decision_function", model.predict)(X)


def check_levels(model, X, keeps_all):
    """An unpenalized fit loses a level of each category, less one that stands for the intercept."""
    names = set(model.feature_names_in_)
    dropped = (level_names(X, "town") | level_names(X, "size")) - names
    assert len(dropped) == (0 if keeps_all else 1 + model.fit_intercept)
    assert {"age", "visits"} <= names
    assert len(names) == model.n_features_in_ == model.coef_.shape[-1]


@pairwise(setting=["plain", "weights", "no intercept"], library=LIBRARIES, name=PAIRS)
def test_a_fit_is_scikit_learns_on_one_hot_columns(rng, name, library, setting):
    ours, theirs, keeps_all = PAIRS[name]
    X, y = make_table(rng)
    y, frame = targets_for(ours, y), LIBRARIES[library](X)
    weights = rng.uniform(0.5, 2, len(y)) if setting == "weights" else None
    options = {"fit_intercept": setting != "no intercept"}
    ours = clone(ours).set_params(**options).fit(frame, y, weights)
    check_levels(ours, X, keeps_all)
    dense = one_hot(X, ours.feature_names_in_)
    theirs = clone(theirs).set_params(**options).fit(dense, y, weights)
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-6)
    assert_allclose(scores(ours, frame), scores(theirs, dense), atol=1e-6)
    assert_allclose(scores(ours, dense), scores(ours, frame), atol=1e-12)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize(("alpha", "keeps_all"), [(1e-4, False), (0, False), (5, True)])
def test_huber_reaches_scikit_learns_objective(rng, alpha, keeps_all, library, weighted):
    X, y = make_table(rng)
    X["age"] = (X.age - 40) / 10  # For the sake of scikit-learn's solver.
    weights = rng.uniform(0.5, 2, len(y)) if weighted else np.ones(len(y))
    ours = fastfit.HuberRegressor(alpha=alpha).fit(LIBRARIES[library](X), y, weights)
    check_levels(ours, X, keeps_all)
    dense = one_hot(X, ours.feature_names_in_)
    theirs = sk.HuberRegressor(alpha=alpha, tol=1e-10, max_iter=5000).fit(dense, y, weights)

    def objective(model):
        z = abs(y - model.predict(dense)) / model.scale_
        loss = np.where(z < 1.35, z * z, 2.7 * z - 1.35**2)
        return model.scale_ * weights @ (1 + loss) + alpha * model.coef_ @ model.coef_

    assert objective(ours) <= objective(theirs) * (1 + 1e-12)
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-3)  # Its solver stops early.


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize(("quantile", "alpha"), [(0.3, 0.01), (0.8, 0), (0.5, None)])
def test_quantile_fits_reach_scikit_learns_objective(rng, quantile, alpha, library, fit_intercept):
    X, y = make_table(rng)
    weights, options = rng.uniform(0.5, 2, len(y)), {"fit_intercept": fit_intercept}
    ours = fastfit.LADRegressor(**options)
    if alpha is not None:
        ours = fastfit.QuantileRegressor(quantile=quantile, alpha=alpha, **options)
    ours.fit(LIBRARIES[library](X), y, weights)
    check_levels(ours, X, bool(alpha))
    dense = one_hot(X, ours.feature_names_in_)
    theirs = sk.QuantileRegressor(quantile=quantile, alpha=alpha or 0, **options)

    def objective(model):
        r = y - model.predict(dense)
        loss = np.average(np.maximum(quantile * r, (quantile - 1) * r), weights=weights)
        return loss + (alpha or 0) * abs(model.coef_).sum()

    assert_allclose(objective(ours), objective(theirs.fit(dense, y, weights)), rtol=1e-9)


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize("name", ["Ridge", "ElasticNet", "LogisticRegression", "RidgeCV"])
def test_interactions(rng, name, library):
    ours, theirs, _ = PAIRS[name]
    X, y = make_table(rng)
    y, frame = targets_for(ours, y), LIBRARIES[library](X)
    pairs = [("town", "size"), ("visits", "town"), ("age", "visits")]
    ours = clone(ours).set_params(encoder=TableEncoder(interactions=pairs)).fit(frame, y)
    assert ours.n_features_in_ == 2 + 7 + 3 + 21 + 7 + 1
    dense = one_hot(X, ours.feature_names_in_)
    assert_allclose(scores(ours, frame), scores(clone(theirs).fit(dense, y), dense), atol=1e-6)


@pytest.mark.parametrize("name", ["LinearRegression", "Ridge", "RidgeCV", "Lasso", "ElasticNet"])
def test_several_targets(rng, name):
    ours, theirs, _ = PAIRS[name]
    X, y = make_table(rng)
    Y = np.c_[y, y * y]
    ours = clone(ours).fit(X, Y)
    theirs = clone(theirs).fit(one_hot(X, ours.feature_names_in_), Y)
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-6)


@pytest.mark.parametrize("C", [1, math.inf])
def test_three_classes(rng, C):
    X, y = make_table(rng, 1500)
    labels = np.array(["low", "mid", "top"])[np.digitize(y + rng.normal(0, 2, len(y)), [-1, 1])]
    ours = fastfit.LogisticRegression(C=C).fit(X, labels)
    dense = one_hot(X, ours.feature_names_in_)
    theirs = sk.LogisticRegression(C=min(C, 1e300), solver="newton-cg", tol=1e-10, max_iter=1000)
    expected = theirs.fit(dense, labels).predict_proba(dense)
    assert_allclose(ours.predict_proba(X), expected, atol=1e-6)


def test_a_sign_limit_keeps_every_level(rng):
    X, y = make_table(rng)
    model = fastfit.LinearRegression(positive=True).fit(X, y)
    check_levels(model, X, True)
    assert_allclose(model.predict(X), fastfit.LinearRegression().fit(X, y).predict(X), atol=1e-6)


@pytest.mark.parametrize("name", ESTIMATORS)
def test_only_a_frame_with_levels_or_an_encoder_leaves_an_encoder(rng, name):
    X, y = make_table(rng)
    model = getattr(fastfit, name)()
    y, numbers = targets_for(model, y), X[["age", "visits"]]
    assert isinstance(model.fit(X, y).encoder_, TableEncoder)
    assert "size=small" in model.feature_names_in_
    assert not hasattr(model.fit(numbers, y), "encoder_")
    assert model.feature_names_in_.tolist() == ["age", "visits"]
    assert not hasattr(model.fit(X, y).fit(numbers.to_numpy(), y), "feature_names_in_")

    given = TableEncoder()
    assert model.set_params(encoder=given).fit(numbers, y).encoder_ is not given
    assert not hasattr(given, "columns_")
    with pytest.raises(TypeError, match="encoder needs X to be a pandas, Polars or Arrow frame"):
        model.fit(numbers.to_numpy(), y)
    with pytest.raises(TypeError, match="encoder must be a TableEncoder or None; got 'onehot'"):
        model.set_params(encoder="onehot").fit(X, y)


@pytest.mark.parametrize("name", ESTIMATORS)
def test_a_stored_model_predicts_as_it_did(rng, name, tmp_path):
    X, y = make_table(rng)
    for encoder in (None, TableEncoder(interactions=[("age", "size")])):
        model = getattr(fastfit, name)(encoder=encoder)
        model.fit(X, targets_for(model, y))
        fastfit.save(model, tmp_path / "model.json")
        for copy in (pickle.loads(pickle.dumps(model)), fastfit.load(tmp_path / "model.json")):
            assert_array_equal(scores(copy, X), scores(model, X))
            assert_array_equal(copy.feature_names_in_, model.feature_names_in_)
            assert repr(copy) == repr(model)


def test_names_are_not_kept_in_a_pickle(rng):
    model = fastfit.Ridge().fit(*make_table(rng))
    before = pickle.dumps(model)
    assert model.feature_names_in_ is model.feature_names_in_
    assert pickle.dumps(model) == before


def test_a_category_of_integers_is_levels_unless_the_model_read_it_as_a_number(rng):
    plain = pd.DataFrame({"zip": rng.choice([10, 20, 70], 60)})
    coded, y = plain.astype("category"), rng.normal(size=60)
    means = pd.Series(y).groupby(plain.zip).transform("mean")
    assert_allclose(fastfit.LinearRegression().fit(coded, y).predict(plain), means)
    line = fastfit.LinearRegression().fit(plain, y)
    assert_array_equal(line.predict(coded), line.predict(plain))


def test_columns_go_by_name_and_levels_by_value(rng):
    X, y = make_table(rng)
    model = fastfit.Ridge().fit(X, y)
    other = X[X.town != "t0"].iloc[::-1, ::-1].assign(note="unused")
    other["size"] = other["size"].cat.reorder_categories(["large", "small", "medium"])
    expected = one_hot(other, model.feature_names_in_) @ model.coef_ + model.intercept_
    for convert in LIBRARIES.values():
        assert_allclose(model.predict(convert(other)), expected)
    with pytest.raises(ValueError, match="X is empty"):
        model.predict(X[:0])


def test_a_chunked_frame_warns_once_and_counts_rows_from_its_start(rng):
    X, y = make_table(rng)
    model = fastfit.Ridge().fit(X, y)
    chunk = LIBRARIES["polars"](X.sample(40_000, replace=True, random_state=0).assign(town="new"))
    with pytest.warns(UserWarning, match="'town'") as caught:
        found = model.predict(pl.concat([chunk] * 3, rechunk=False))
    assert len(caught) == 1
    dense = one_hot(chunk.to_pandas(), model.feature_names_in_)
    assert_allclose(found, np.tile(dense @ model.coef_ + model.intercept_, 3))

    chunk = chunk.with_columns(town=pl.lit("t1"))
    gap = chunk.with_columns(age=pl.when(pl.int_range(pl.len()) != 7).then("age"))
    with pytest.raises(ValueError, match=r"row 40007, column 'age'"):
        model.predict(pl.concat([chunk, gap], rechunk=False))


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize("columns", [["visits", "age"], ["town", "size", "age"]])
def test_a_missing_number_is_refused_with_advice_that_works(rng, columns, library):
    X, y = make_table(rng)
    X.loc[5, "age"] = np.nan
    frame, filled = LIBRARIES[library](X[columns]), X[columns].fillna({"age": X.age.mean()})
    with pytest.raises(ValueError, match=r"row 5, column 'age'.*encoder=TableEncoder\(\)"):
        fastfit.Ridge().fit(frame, y)
    found = fastfit.Ridge(encoder=TableEncoder()).fit(frame, y).predict(frame)
    assert_allclose(found, fastfit.Ridge().fit(filled, y).predict(filled))


@pytest.mark.parametrize("name", ["Lasso", "LogisticRegression", "HuberRegressor"])
def test_a_warm_start_is_only_from_the_same_features(rng, name):
    X, y = make_table(rng)
    model = getattr(fastfit, name)(warm_start=True, **({"alpha": 0.01} if name == "Lasso" else {}))
    y = targets_for(model, y)
    cold = np.max(model.fit(X, y).n_iter_)
    assert np.max(model.fit(X, y).n_iter_) <= min(cold, 2)
    renamed = X.assign(town=X.town.str.replace("t", "u"))
    assert_array_equal(model.fit(renamed, y).coef_, clone(model).fit(renamed, y).coef_)


def test_an_encoders_parameters_are_the_estimators(rng):
    X, y = make_table(rng)
    model = fastfit.Ridge(encoder=TableEncoder(min_frequency=2))
    assert clone(model).get_params()["encoder__min_frequency"] == 2
    assert "encoder__min_frequency" not in model.get_params(deep=False)
    assert repr(model) == "Ridge(encoder=TableEncoder(min_frequency=2))"
    search = GridSearchCV(model, {"encoder__min_frequency": [90, 1]}, cv=3).fit(X, y)
    assert search.best_params_ == {"encoder__min_frequency": 1}
    assert model.encoder.min_frequency == 2
    both = fastfit.Ridge().set_params(encoder__min_frequency=3, encoder=TableEncoder())
    assert both.encoder.min_frequency == 3
    with pytest.raises(ValueError, match=r"Pass encoder=TableEncoder\(\) first"):
        fastfit.Ridge().set_params(encoder__min_frequency=3)
    with pytest.raises(ValueError, match="Invalid parameter 'beta'"):
        model.set_params(encoder__beta=3)


def test_scikit_learn_cross_validates_a_pipeline(rng):
    X, y = make_table(rng)
    found = cross_val_score(make_pipeline(fastfit.Ridge()), X, y)
    assert_allclose(found, cross_val_score(sk.Ridge(), pd.get_dummies(X), y))


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize("name", ["RidgeCV", "LogisticRegressionCV"])
def test_a_scorer_and_a_splitter_get_the_frames_own_rows(rng, name, library):
    X, y = make_table(rng)
    frame, seen = LIBRARIES[library](X), set()

    def scorer(model, rows, targets):
        seen.add(type(rows))
        return -np.mean((scores(model, rows) - targets) ** 2)

    class Splitter(KFold):
        def split(self, rows, targets):
            seen.add(type(rows))
            return super().split(targets)

    model = getattr(fastfit, name)(cv=Splitter(3), scoring=scorer)
    y = targets_for(model, y)
    found = clone(model).fit(frame, y)
    assert seen == {type(frame)}
    expected = clone(model).fit(one_hot(X, found.feature_names_in_), y)
    for attribute in ("coef_", "best_score_" if name == "RidgeCV" else "scores_"):
        assert_allclose(getattr(found, attribute), getattr(expected, attribute), atol=1e-5)


@pytest.mark.parametrize("cv", [None, GroupKFold(3)])
@pytest.mark.parametrize("name", ["RidgeCV", "LassoCV", "ElasticNetCV", "LogisticRegressionCV"])
def test_levels_that_a_training_fold_lacks(rng, name, cv):
    X, y = make_table(rng)
    model = getattr(fastfit, name)(cv=cv, **({} if name == "RidgeCV" else {"tol": 1e-10}))
    y = targets_for(model, y)
    found = clone(model).fit(X, y, groups=X.town)
    dense = one_hot(X, found.feature_names_in_)
    expected = clone(model).fit(dense, y, groups=X.town)
    assert_allclose(scores(found, X), scores(expected, dense), atol=1e-6)


@pytest.mark.parametrize("library", LIBRARIES)
def test_a_path_names_its_features_and_predicts_on_frames(rng, library):
    X, y = make_table(rng)
    frame = LIBRARIES[library](X)
    path = fastfit.fit_path(frame, y, alphas=5, l1_ratio=0.5, tol=1e-12)
    assert list(path.feature_names) == path.encoder.get_feature_names_out()
    dense = one_hot(X, path.feature_names)
    assert dense.shape[1] == 12
    _, coefs, _ = sk.enet_path(dense - dense.mean(0), y - y.mean(), alphas=path.alphas, **TIGHT)
    assert_allclose(path.coefs, coefs.T, atol=1e-6)
    expected = dense @ path.coefs.T + path.intercepts
    assert_allclose(pickle.loads(pickle.dumps(path)).predict(frame), expected)
    legend = fastfit.plot.coefficient_path(path).get_legend().get_texts()
    plt.close("all")
    assert "size=small" in [text.get_text() for text in legend]

    for ours, theirs in ((fastfit.enet_path, sk.enet_path), (fastfit.lasso_path, sk.lasso_path)):
        alphas, coefs, _ = ours(frame, y, alphas=5, tol=1e-12)
        assert_allclose(coefs, theirs(dense, y, alphas=alphas, **TIGHT)[1], atol=1e-6)


def test_minimize_takes_factors_and_starts_by_feature(rng):
    X, y = make_table(rng)
    plain = fastfit.minimize(X, y)
    expected = sk.LinearRegression().fit(one_hot(X, plain.feature_names), y)
    assert_allclose(plain.coef, expected.coef_)
    assert len(plain.coef) == len(plain.encoder.get_feature_names_out()) == 10
    again = fastfit.minimize(
        X, y, solver="gd", coef_init=plain.coef, intercept_init=plain.intercept
    )
    assert again.n_iter == 0

    names = fastfit.minimize(X, y, weight_decay=1).feature_names
    factors = np.array(["=" in name for name in names], float)
    found = fastfit.minimize(X, y, alpha=0.1, penalty_factor=factors)
    A = np.c_[one_hot(X, names), np.ones(len(y))]
    expected = np.linalg.solve(A.T @ A + np.diag(np.append(factors, 0)) * 0.1 * len(y), A.T @ y)
    assert_allclose(found.coef, expected[:-1])
    with pytest.raises(ValueError, match=r"penalty_factor must have shape \(12,\)"):
        fastfit.minimize(X, y, alpha=0.1, penalty_factor=[1] * 4)
    with pytest.raises(TypeError, match="alpha must be a real number"):
        fastfit.minimize(X, y, alpha=np.ones(3))
    assert fastfit.minimize(X[["age"]], y).encoder is None
