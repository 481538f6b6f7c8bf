import pickle
import re
import warnings

import numpy as np
import pytest
import sklearn.linear_model
from numpy.testing import assert_allclose
from sklearn import exceptions as sklearn_exceptions
from sklearn.base import clone
from sklearn.datasets import load_diabetes
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator
from support import ESTIMATORS

import fastfit


@pytest.mark.parametrize("name", [*ESTIMATORS, "AdditiveRegressor", "AdditiveClassifier"])
def test_check_estimator(name, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")  # Without it, one check skips itself.
    with warnings.catch_warnings(action="ignore"):
        results = check_estimator(getattr(fastfit, name)(), on_fail=None)
    assert len(results) > 50
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] != "passed"] == []


def test_a_grid_search_over_a_pipeline_agrees():
    X, y = load_diabetes(return_X_y=True, as_frame=True)
    scores = [
        GridSearchCV(make_pipeline(StandardScaler(), model), {"ridge__alpha": [0.1, 10, 1000]})
        .fit(X, y)
        .cv_results_["mean_test_score"]
        for model in (fastfit.Ridge(), sklearn.linear_model.Ridge())
    ]
    assert_allclose(*scores, rtol=1e-10)


def test_weights_are_routed(rng):
    X, y, weights = rng.normal(size=(30, 2)), rng.normal(size=30), rng.uniform(size=30)
    with sklearn.config_context(enable_metadata_routing=True):
        model = fastfit.Ridge().set_fit_request(sample_weight=True)
        pipeline = clone(make_pipeline(model)).fit(X, y, sample_weight=weights)
    assert_allclose(pipeline[-1].coef_, fastfit.Ridge().fit(X, y, weights).coef_)


def request_setters(model):
    return [getattr(model, name) for name in dir(model) if re.fullmatch(r"set_\w+_request", name)]


@pytest.mark.parametrize("name", ["Ridge", "LassoCV", "LogisticRegression", "PoissonRegressorCV"])
def test_a_request_with_no_argument_changes_nothing(name):
    with sklearn.config_context(enable_metadata_routing=True):
        model = getattr(fastfit, name)().set_fit_request(sample_weight="size")
        before = str(model.get_metadata_routing())
        assert all(setter() is model for setter in request_setters(model))
        assert str(model.get_metadata_routing()) == before
        assert model.get_metadata_routing().fit.requests["sample_weight"] == "size"


@pytest.mark.parametrize("library", [fastfit, sklearn.linear_model], ids=["ours", "theirs"])
def test_a_request_needs_routing_and_a_valid_alias(library):
    for setter in request_setters(library.Ridge()) + request_setters(library.PoissonRegressor()):
        with pytest.raises(RuntimeError, match="only available when metadata routing is enabled"):
            setter()
    with (
        sklearn.config_context(enable_metadata_routing=True),
        pytest.raises(ValueError, match="valid identifier"),
    ):
        library.Ridge().set_fit_request(sample_weight="two words")


def test_either_librarys_error_class_catches_ours():
    with pytest.raises(sklearn_exceptions.NotFittedError) as caught:
        fastfit.Ridge().predict(np.ones((1, 1)))
    restored = pickle.loads(pickle.dumps(caught.value))
    assert isinstance(restored, fastfit.exceptions.NotFittedError)
    assert isinstance(restored, sklearn_exceptions.NotFittedError)


def test_repr_shows_what_was_changed():
    assert repr(fastfit.Ridge(2, fit_intercept=False)) == "Ridge(alpha=2, fit_intercept=False)"
    with pytest.raises(ValueError, match="Invalid parameter 'beta'"):
        fastfit.Ridge().set_params(beta=1)
