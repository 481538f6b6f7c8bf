"""Predictions for a list of dicts are those for a frame, with the same checks."""

import collections
import datetime
import decimal
import math
import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from frame_support import make_table
from numpy.testing import assert_allclose, assert_array_equal

import fastfit
from fastfit import LinearRegression, LogisticRegression, Ridge, TableEncoder
from fastfit.exceptions import NotFittedError
from fastfit.terms.spec import ModelSpec

PAIRS = [("town", "size"), ("age", "size"), ("visits", "age")]
ENCODERS = [None, TableEncoder(), TableEncoder(interactions=PAIRS, min_frequency=40)]


def by_general_way(records):
    return tuple(map(collections.OrderedDict, records))


def assert_same(found, expected):
    """To the bit, but for a CPU without fused multiply-adds."""
    if expected.dtype.kind == "f":
        assert_allclose(found, expected, rtol=1e-13, atol=1e-14, strict=True)
    else:
        assert_array_equal(found, expected, strict=True)


@pytest.fixture
def table(rng):
    X, y = make_table(rng, 400, 9)
    X["month"] = pd.Categorical(rng.integers(1, 5, 400))
    X["flag"] = pd.Categorical(rng.random(400) < 0.4)
    X.loc[::9, "town"] = None
    return X, y


@pytest.mark.parametrize("encoder", ENCODERS, ids=["automatic", "given", "interactions"])
@pytest.mark.parametrize("kind", ["unpenalized", "two targets", "two classes", "three classes"])
def test_the_answers_are_a_frames(table, kind, encoder, monkeypatch):
    X, y = table
    if encoder is not None:
        X.loc[::7, "age"] = math.nan
    model, y = {
        "unpenalized": (LinearRegression(encoder=encoder), y),
        "two targets": (Ridge(encoder=encoder), np.c_[y, y * y]),
        "two classes": (LogisticRegression(encoder=encoder), np.where(y > y.mean(), "hi", "lo")),
        "three classes": (LogisticRegression(encoder=encoder), y.argsort().argsort() % 3),
    }[kind]
    model.fit(X, y)
    records = [dict(reversed(record.items()), other=[]) for record in X.to_dict("records")]
    for name in ("predict", "predict_proba", "predict_log_proba", "decision_function"):
        if predict := getattr(model, name, None):
            expected = predict(X)
            assert_array_equal(predict(by_general_way(records)), expected)
            with monkeypatch.context() as patch:  # Plain cells never come to Python's reader.
                patch.delattr(ModelSpec, "encode")
                assert_same(predict(records), expected)
                assert_same(np.concatenate([predict([r]) for r in records[:30]]), expected[:30])


def test_a_model_of_numbers_alone():
    model = LinearRegression().fit(pd.DataFrame({"a": [0, 1, 0], "b": [0, 0, 1]}), [1, 3, 11])
    cells = [2, 2.0, np.int8(2), np.float32(2), decimal.Decimal(2)]
    for cell in cells:
        assert_allclose(model.predict([{"b": True, "a": cell}]), [15])
    assert_allclose(model.predict([{" B": 1, "a": 2}]), [15])
    assert model.score([{"a": 0, "b": 0}, {"a": 1, "b": 1}], [1, 13]) == pytest.approx(1)
    by_position = LinearRegression().fit(pd.DataFrame([[0], [1]]), [1, 3])
    assert_allclose(by_position.predict([{0: 2}]), [5])


def test_new_coefficients_and_a_new_fit_are_seen(table):
    X, y = table
    model, record = Ridge().fit(X, y), X[:1].to_dict("records")
    stored = pickle.dumps(model)
    model.predict(record)
    assert pickle.dumps(model) == stored
    model.coef_ *= 2
    assert_same(model.predict(record), model.predict(X[:1]))
    model.fit(X[:100].drop(columns="age"), -y[:100])
    assert_same(model.predict(record), model.predict(X[:1]))


@pytest.mark.parametrize("encoder", ENCODERS, ids=["automatic", "given", "interactions"])
@pytest.mark.parametrize(
    "change",
    [
        {"town": "Ely"},
        {"town": " t1 "},
        {"town": "NA"},
        {"town": pd.NA},
        {"town": np.str_("t2")},
        {"size": None},
        {"month": 2.0},
        {"month": "3"},
        {"month": True},
        {"flag": 1},
        {"age": None},
        {"age": math.inf},
        {"age": "41.5"},
        {"age": "old"},
        {"age": 1.7e308, "visits": 1.7e308},
    ],
    ids=repr,
)
def test_an_unusual_cell_is_treated_as_in_a_frame(table, encoder, change):
    X, y = table
    model = Ridge(encoder=encoder).fit(X, y)
    records = [X[1:2].to_dict("records")[0] | change]

    def outcome(given):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            try:
                return model.predict(given).tolist(), [str(w.message) for w in caught]
            except ValueError as error:
                return str(error)

    assert outcome(records) == outcome(pd.DataFrame(records))


def test_dates():
    X = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=3)})
    model = LinearRegression(encoder=TableEncoder()).fit(X, [0, 1, 2])
    days = [
        datetime.date(2024, 1, 5),
        datetime.datetime(2024, 1, 5, 12),
        pd.Timestamp("2024-01-05 12:00+06:00"),
        np.datetime64("2024-01-06"),
        "2024-01-07",
        pd.NaT,
    ]
    assert_allclose(model.predict([{"day": day} for day in days]), [4, 4.5, 4.25, 5, 6, 1])


def test_errors_name_the_record_and_the_field(table):
    X, y = table
    model, good = Ridge().fit(X, y), X[1:2].to_dict("records")[0]
    without_town = {key: cell for key, cell in good.items() if key != "town"}
    with pytest.raises(ValueError, match=r"Row 1 of X has no column 'town'.*Give None"):
        model.predict([good, without_town])
    with pytest.raises(ValueError, match=r"NaN .* at row 2, column 'age'"):
        model.predict([good, good, good | {"age": math.nan}])
    with pytest.raises(TypeError, match=r"row 0, column 'age'"):
        model.predict([good | {"age": 10**400}])
    with pytest.raises(TypeError, match="Column 'town' of X cannot be read as levels"):
        model.predict([good | {"town": ["t1"]}])
    with pytest.raises(TypeError, match="row 1 is a list"):
        model.predict([good, [1, 2]])
    with pytest.raises(TypeError, match=r"Pass one record as \[record\]"):
        model.predict(good)
    with pytest.raises(TypeError, match="no names for its features"):
        fastfit.Ridge().fit([[0], [1]], [0, 1]).predict([good])
    with pytest.raises(NotFittedError):
        Ridge().predict([good])


@pytest.mark.parametrize(
    "fit",
    [
        Ridge().fit,
        LogisticRegression().fit,
        Ridge().partial_fit,
        fastfit.fit_path,
        lambda X, y: fastfit.fit_groups(Ridge(), X, y, [0, 0]),
        lambda X, y: fastfit.fit_rolling(X, y, window=2),
        lambda X, y: fastfit.fit_stream(Ridge(), lambda: [(X, y)]),
    ],
)
def test_a_fit_to_records_asks_for_a_frame(fit):
    with pytest.raises(TypeError, match=r"list of dicts.*Fit to a frame"):
        fit([{"a": 1.0}, {"a": 2.0}], [0, 1])


def test_a_column_of_dicts_is_not_taken_for_records():
    with pytest.raises(TypeError, match="row 0, column 'a' that is not a number"):
        Ridge().fit(pd.DataFrame({"a": [{"b": 1.0}, {"b": 2.0}]}), [0, 1])
