import copy
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import ARRAY_LAYOUTS, FRAMES, coefficients, named_columns

from fastfit import LinearRegression, Ridge, metrics


@pytest.mark.usefixtures("simd")
@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int32])
@pytest.mark.parametrize("shape", [(700, 11), (6, 19)])
@pytest.mark.parametrize("layout", ARRAY_LAYOUTS)
def test_every_layout_gives_the_same_result(rng, layout, shape, dtype):
    plain = [rng.integers(1, 99, size).astype(dtype) for size in (shape, shape[0], shape[0])]
    given = [ARRAY_LAYOUTS[layout](array) for array in plain]
    before = copy.deepcopy(given)
    model, expected = Ridge().fit(*given), Ridge().fit(*(a.astype(float) for a in plain))
    assert_allclose(coefficients(model), coefficients(expected), rtol=1e-11)
    assert_allclose(model.predict(given[0]), plain[0] @ model.coef_ + model.intercept_, rtol=1e-12)
    assert metrics.r2_score(*given[1:]) == metrics.r2_score(*plain[1:])
    labels = np.arange(shape[0]) % 2
    assert metrics.roc_auc_score(ARRAY_LAYOUTS[layout](labels), given[1]) == metrics.roc_auc_score(
        labels, plain[1]
    )
    for array, original in zip(given, before, strict=True):
        assert_array_equal(array, original)


@pytest.mark.parametrize("code", "?bBhHiIlLefdg")
def test_every_real_dtype(rng, code):
    low = -100 if np.dtype(code).kind in "if" else 0
    X = rng.integers(low, 2 if code == "?" else 100, (30, 4)).astype(code)
    expected = LinearRegression().fit(X[:, 1:].astype(float), X[:, 0].astype(float))
    assert_array_equal(LinearRegression().fit(X[:, 1:], X[:, 0]).coef_, expected.coef_)


def test_a_memory_map(rng, tmp_path):
    X, y = rng.normal(size=(99, 3)), rng.normal(size=99)
    np.save(tmp_path / "X.npy", X)
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    assert_array_equal(Ridge().fit(mapped, y).predict(mapped), Ridge().fit(X, y).predict(X))


@pytest.mark.parametrize("rows", [30, 3000])
@pytest.mark.parametrize("kind", FRAMES)
def test_frames_are_matched_by_name(rng, kind, rows):
    X, y = rng.normal(size=(rows, 3)), rng.normal(size=rows)
    columns = dict(zip(["*", "^a$", "b"], X.T.copy(), strict=True))
    model = LinearRegression().fit(FRAMES[kind](columns), FRAMES[kind]({"y": y})["y"])
    assert model.feature_names_in_.tolist() == ["*", "^a$", "b"]
    expected = LinearRegression().fit(X, y).predict(X)
    shuffled = dict(reversed(columns.items()))
    for frame in FRAMES.values():
        assert_allclose(model.predict(frame(shuffled)), expected, atol=1e-14)
        assert_allclose(model.predict(frame({"id": ["k"] * rows} | shuffled)), expected, atol=1e-14)
    assert_allclose(model.predict(X), expected, atol=1e-14)
    with pytest.raises(ValueError, match=r"lacks 1 of the columns seen in fit: '\*'"):
        model.predict(FRAMES[kind]({"^a$": y, "b": y, "c": y}))
    assert not hasattr(model.fit(X, y), "feature_names_in_")


def test_numbered_columns_are_matched_too(rng):
    X = pd.DataFrame(rng.normal(size=(9, 3)), columns=[2020, 2021, 2022])
    model = LinearRegression().fit(X, rng.normal(size=9))
    assert not hasattr(model, "feature_names_in_")
    assert_allclose(model.predict(X[[2022, 2020, 2021]]), model.predict(X.to_numpy()))


def test_frames_of_mixed_types():
    columns = {
        "count": [1, 5, 2, 8, 3],
        "flag": [True, False, False, True, True],
        "price": [Decimal(text) for text in ("1.5", "2.5", "0.5", "4.0", "9.5")],
    }
    y = [1, 4, 2, 2, 7]
    expected = Ridge().fit(np.array(list(columns.values()), dtype=float).T, y).coef_
    frames = [make(columns) for make in FRAMES.values()] + [pd.DataFrame(columns).convert_dtypes()]
    for frame in frames:
        assert_allclose(Ridge().fit(frame, y).coef_, expected, rtol=1e-13)


@pytest.mark.usefixtures("simd")
@pytest.mark.parametrize("shape", [(9, 4), (60_000, 4), (3, 40), (900, 300)])
@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (-np.inf, "infinity")])
def test_a_non_finite_value_is_located(rng, shape, value, word):
    X, y = rng.normal(size=shape), rng.normal(size=shape[0])
    model = Ridge().fit(X, y)
    model.coef_[2] = 0
    for row in (0, len(X) - 1):
        bad_X, bad_y, weights = X.copy(), y.copy(), np.ones(len(X))
        bad_X[row, 2], bad_y[row], weights[row] = value, value, 0
        for given, column in [(bad_X, "2"), (pl.DataFrame(named_columns(bad_X)), "'x2'")]:
            message = f"X contains {word}.* row {row}, column {column}"
            with pytest.raises(ValueError, match=message):
                Ridge().fit(given, y, weights)
            with pytest.raises(ValueError, match=message):
                model.predict(given)
        with pytest.raises(ValueError, match=f"y contains {word}.* row {row}"):
            Ridge().fit(X, bad_y)


GOOD = {"X": [[1.0, 2.0], [2.0, 1.0], [4.0, 4.0]], "y": [1.0, 2.0, 3.0]}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"X": [1, 2, 3]}, "X must be a 2D array"),
        ({"X": np.empty((0, 2))}, "X is empty"),
        ({"X": np.empty((3, 0))}, "X is empty"),
        ({"X": [[1, 2], [3], [4, 5]]}, "X is not a rectangular"),
        ({"X": [[1, 2], [3, "4"], [5, 6]]}, "text at row 1, column 1: '4'"),
        ({"X": [[1, 2], [3, 4], [None, 6]]}, "NaN.* row 2, column 0"),
        ({"X": np.ones((3, 2), complex)}, "Complex data not supported: X"),
        ({"X": np.ones((3, 2), "datetime64[s]")}, "X must hold real numbers"),
        ({"X": np.ma.masked_equal(GOOD["X"], 4)}, "masked value at row 2, column 0"),
        ({"X": pd.DataFrame({"a": [1, np.inf, 3], "b": list("xyz")})}, "row 1, column 'a'"),
        ({"X": pd.DataFrame({"a": pd.array([1, None, 3], "Int64")})}, "NaN.* row 1, column 'a'"),
        ({"X": pd.DataFrame({"a": pd.array([1, None, 0], "boolean")})}, "NaN.* row 1, column 'a'"),
        ({"X": pl.DataFrame({"a": [1, 2, None]})}, "NaN.* row 2, column 'a'"),
        ({"X": pd.DataFrame(GOOD["X"], columns=["a", "a"])}, "'a'"),
        ({"X": pl.LazyFrame({"a": [1, 2, 3]})}, "lazy frame"),
        ({"y": [1, 2]}, "X has 3 rows but y has 2"),
        ({"y": None}, "y is None"),
        ({"y": ["a", "b", "c"]}, "y must hold real numbers.* row 0"),
        ({"y": np.ones((3, 1, 1))}, "y must have shape"),
        ({"sample_weight": [1, 2]}, "X has 3 rows but sample_weight has 2"),
        ({"sample_weight": [1, 1, -1]}, "sample_weight.* row 2 is -1"),
        ({"sample_weight": [1, np.nan, 1]}, "sample_weight.* row 1 is NaN"),
        ({"sample_weight": [0, 0, 0]}, "sample_weight is all zero"),
        ({"sample_weight": [1e200, 1, 1]}, "Rescale"),
    ],
)
def test_a_failed_fit_says_why_and_changes_nothing(change, message):
    model = Ridge().fit(pd.DataFrame({"only": [1, 2]}), [3, 4])
    before = dict(vars(model))
    with pytest.raises((ValueError, TypeError), match=message):
        model.fit(**GOOD | change)
    assert vars(model).keys() == before.keys()
    assert all(vars(model)[name] is value for name, value in before.items())


@pytest.mark.parametrize(
    "model",
    [
        Ridge(alpha=-1),
        Ridge(alpha=np.nan),
        Ridge(alpha="1"),
        Ridge(alpha=[1, 2]),
        Ridge(solver="magic"),
        Ridge(max_iter=0),
        Ridge(fit_intercept="no"),
        LinearRegression(tol=-1),
        LinearRegression(n_jobs=1.5),
    ],
    ids=repr,
)
def test_a_bad_parameter_is_named(model):
    with pytest.raises((ValueError, TypeError), match=repr(model).split("(")[1].split("=")[0]):
        model.fit(**GOOD)
