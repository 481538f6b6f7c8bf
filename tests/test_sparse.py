import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from support import coefficients, exact_least_squares

from fastfit import Lasso, LinearRegression, LogisticRegression, Ridge, set_num_threads
from fastfit.exceptions import ConvergenceWarning, RankWarning


def random_sparse(rng, rows, cols, per_row):
    places = (np.arange(rows).repeat(per_row), rng.integers(0, cols, rows * per_row))
    return sparse.coo_array((rng.uniform(1, 2, rows * per_row), places), (rows, cols)).tocsr()


def test_columns_of_very_different_scale():
    i = np.arange(30)
    X = np.c_[1e5 * (i % 7), i % 2, 0.01 * (i % 3 == 0)]
    model = LinearRegression().fit(sparse.csr_matrix(X), 2 + X @ [0.01, 1, 100])
    assert_allclose(coefficients(model), [2, 0.01, 1, 100], rtol=1e-12)


@pytest.mark.usefixtures("simd")
@pytest.mark.parametrize("shape", [(3000, 60), (15, 40)])
@pytest.mark.parametrize("alpha", [0, 0.5])
@pytest.mark.parametrize("missing", [None, 0, 1])
def test_a_stored_timestamp_is_centred(rng, shape, alpha, missing):
    X = random_sparse(rng, *shape, per_row=3).toarray()
    X[:, 7] = 1.7e9 + rng.normal(size=len(X))
    y, weights = rng.normal(size=(len(X), 2)), rng.uniform(size=len(X))
    if missing is not None:
        X[3, 7], weights[3] = 0, missing
    dense, model = (
        Ridge(alpha).fit(X, y, weights),
        Ridge(alpha).fit(sparse.csr_array(X), y, weights),
    )
    assert_allclose(coefficients(model), coefficients(dense), rtol=1e-9, atol=1e-13)
    assert_allclose(model.predict(sparse.csc_array(X)), model.predict(X), rtol=1e-12, atol=1e-5)


def test_dependent_sparse_columns_are_named(rng):
    X, y = np.eye(4)[np.arange(40) % 4], rng.normal(size=40)
    with pytest.warns(RankWarning, match="0, 1, 2, 3"):
        model = LinearRegression().fit(sparse.csr_array(X), y)
    assert_allclose(coefficients(model), exact_least_squares(X, y), rtol=1e-10)


@pytest.mark.parametrize("shape", [(9000, 2100), (300, 200_000)])
@pytest.mark.parametrize(("alpha", "spread"), [(0, 0), (0.3, 0), (0.3, 2)])
def test_broad_problems_are_solved_iteratively(rng, shape, alpha, spread):
    X = random_sparse(rng, *shape, per_row=12) * 10 ** rng.uniform(-spread, spread, shape[1])
    y, weights = 50 + rng.normal(size=shape[0]), rng.uniform(0.5, 1, shape[0])
    model = Ridge(alpha, tol=1e-13 if alpha else None).fit(X, y, weights)
    residuals = weights * (y - model.predict(X))
    assert model.n_iter_[0] > 5
    assert_allclose(X.T @ residuals, alpha * model.coef_, atol=1e-9 * 10**spread)
    assert abs(residuals.sum()) < 1e-9
    with pytest.warns(ConvergenceWarning, match="optimality"):
        Ridge(alpha, max_iter=2).fit(X, y)


def test_large_least_squares_has_least_norm(rng):
    groups = rng.integers(0, 3000, 20_000)
    X = sparse.csr_array((np.ones(20_000), (np.arange(20_000), groups)), (20_000, 3000))
    y = rng.normal(size=20_000)
    counts = np.bincount(groups, minlength=3000)
    means = np.bincount(groups, y)[counts > 0] / counts[counts > 0]
    with pytest.warns(RankWarning, match=f"rank {len(means) - 1} with 3000 columns"):
        model = LinearRegression().fit(X, y)
    assert_allclose(model.coef_[counts > 0], means - means.mean(), atol=1e-9)
    # With each column twice, X is no longer one-hot, and conjugate gradients solve it.
    model.fit(sparse.kron(X, np.ones((1, 2)), "csr"), y)
    assert_allclose(2 * model.coef_[::2][counts > 0], means - means.mean(), atol=1e-9)
    assert not hasattr(model, "rank_")
    assert not hasattr(model, "singular_")


@pytest.mark.parametrize("model", [Ridge(), LogisticRegression()], ids=repr)
@pytest.mark.parametrize("integer", [np.int32, np.int64])
@pytest.mark.parametrize("kind", [sparse.csr_array, sparse.csc_matrix])
def test_unsorted_and_repeated_entries(rng, kind, integer, model):
    X = kind((20, 20))
    X.data, X.indices = rng.normal(size=160), rng.integers(0, 20, 160).astype(integer)
    X.indptr = np.arange(0, 161, 8, dtype=integer)
    before, y = [X.data.copy(), X.indices.copy()], np.arange(20) % 2
    found = coefficients(model.fit(X, y))
    assert_array_equal([X.data, X.indices], before)
    assert_allclose(found, coefficients(model.fit(X.toarray(), y)), atol=1e-10)


@pytest.mark.parametrize("dtype", [bool, np.int8, np.float32])
@pytest.mark.parametrize("form", ["csr", "csc", "coo", "lil", "dok", "bsr", "dia"])
def test_every_format_and_dtype(rng, form, dtype):
    X, y = rng.integers(0, 2, (12, 4)), rng.normal(size=12)
    stored = sparse.csr_array(X.astype(dtype)).asformat(form)
    assert_allclose(
        Ridge().fit(stored, y).predict(stored), Ridge().fit(X, y).predict(X), atol=1e-14
    )


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_columns_in_any_order_are_transposed_by_any_number_of_threads(rng, threads):
    X = rng.normal(size=(4000, 200)) * (rng.uniform(size=(4000, 200)) < np.linspace(0, 0.6, 200))
    X[-3:] = X[:, -2:] = 0
    stored, y = sparse.csc_array(X[::-1]), X[:, 100] + rng.normal(size=4000)
    stored = sparse.csc_array((stored.data, 3999 - stored.indices, stored.indptr), X.shape)
    set_num_threads(threads)
    model = Lasso(0.01, tol=1e-12).fit(stored, y)
    assert_allclose(model.coef_, Lasso(0.01, tol=1e-12).fit(X, y).coef_, atol=1e-9)
    assert_allclose(model.predict(stored), X @ model.coef_ + model.intercept_, atol=1e-13)


def test_no_entries_at_all():
    assert coefficients(Ridge().fit(sparse.csr_array((4, 2)), [1, 2, 3, 6])).tolist() == [3, 0, 0]


@pytest.mark.parametrize(
    ("form", "name", "values"),
    [
        (form, name, values)
        for form in ("csr", "csc")
        for name, values in [
            ("indices", [0, 1, 3]),
            ("indices", [0, -1, 2]),
            ("indices", [0, 1, 2**32 + 2]),
            ("indices", [0, 1]),
            ("indices", [0.0, 1.0, 2.0]),
            ("indptr", [0, 2, 1, 3]),
            ("indptr", [0, 1, 2, 9]),
            ("indptr", [-1, 1, 2, 3]),
            ("indptr", [0, 3]),
            ("data", [1.0]),
        ]
    ]
    + [("coo", "row", [0, 1, 3]), ("coo", "col", [-1, 1, 2]), ("coo", "col", [0])],
)
def test_malformed_indices_are_refused(form, name, values):
    X = sparse.eye_array(3, format=form)
    setattr(X, name, np.array(values))
    for call in (
        lambda: Ridge().fit(X, [1, 2, 3]),
        lambda: Ridge().fit(np.eye(3), [1, 2, 3]).predict(X),
    ):
        with pytest.raises(ValueError, match="malformed sparse matrix"):
            call()


def test_a_stored_nan_is_located():
    with pytest.raises(ValueError, match=r"X contains NaN.* row 2, column 1"):
        LogisticRegression().fit(sparse.csc_array([[1, 0], [0, 0], [0, np.nan]]), [0, 1, 1])
