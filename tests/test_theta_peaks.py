"""A fitted theta is at the highest peak of the likelihood."""

import numpy as np
import pytest
from scipy import stats

from fastfit import NegativeBinomialRegressor
from fastfit.linear_model import theta as _theta


def likelihood(model, X, y, weights=1.0, offset=None):
    """Return the penalized mean log likelihood, by SciPy's densities."""
    means, theta = model.predict(X, offset=offset), model.theta_
    if theta == np.inf:
        each = stats.poisson.logpmf(y, means)
    else:
        each = stats.nbinom.logpmf(y, theta, theta / (theta + means))
    mean = np.average(each, weights=np.broadcast_to(weights, len(y)))
    return mean - model.alpha / 2 * model.coef_ @ model.coef_


def test_the_poisson_limit_above_a_lower_peak():
    X, y = [[0]] * 6 + [[1]] * 5, [0, 0, 0, 0, 0, 9, 1000, 977, 1005, 995, 968]
    model = NegativeBinomialRegressor(alpha=0).fit(X, y)
    lower = NegativeBinomialRegressor(alpha=0, theta=1.3).fit(X, y)
    assert model.theta_ == np.inf
    assert 11 * (likelihood(model, X, y) - likelihood(lower, X, y)) == pytest.approx(9, abs=0.5)


def mixture(rng):
    """Draw tight counts beside spread ones, which often gives two peaks."""
    spread, tight = rng.integers(4, 60), rng.integers(3, 25)
    first = rng.poisson(rng.gamma(0.1, 10 ** rng.uniform(0, 2), spread))
    first[0] += 3
    size = 10 ** rng.uniform(1, 4)
    second = rng.poisson(rng.gamma(size, 10 ** rng.uniform(1, 4) / size, tight))
    return np.repeat([[0.0], [1.0]], [spread, tight], axis=0), np.append(first, second)


@pytest.mark.parametrize("seed", range(24))
def test_no_theta_of_a_grid_is_better(seed):
    rng = np.random.default_rng(seed)
    X, y = mixture(rng)
    weights = rng.uniform(0.1, 3, len(y)) if seed % 2 else np.ones(len(y))
    offset, alpha = rng.normal(0, 0.01, len(y)) if seed % 3 else None, 0.02 * (seed % 4 > 1)

    def best_at(theta):
        model = NegativeBinomialRegressor(theta=theta, alpha=alpha)
        return likelihood(model.fit(X, y, weights, offset=offset), X, y, weights, offset)

    assert best_at(None) > max(map(best_at, [*np.geomspace(1e-3, 1e6, 60), np.inf])) - 1e-8


def test_a_single_clear_peak_takes_few_fits(rng, monkeypatch):
    X = rng.normal(size=(20_000, 2))
    y, fits, run = rng.poisson(rng.gamma(2, np.exp(1 + X[:, 0] / 2) / 2)), [], _theta.run_path
    monkeypatch.setattr(_theta, "run_path", lambda *given: fits.append(1) or run(*given))
    assert NegativeBinomialRegressor(alpha=0).fit(X, y).theta_ == pytest.approx(2, rel=0.05)
    assert len(fits) <= 12
