"""Independent answers, and the ways an array can lie in memory."""

import decimal
import itertools
import json
import os
import subprocess
import sys
import textwrap

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import fastfit


def exact_least_squares(X, y, weights=None, alpha=0.0, intercept=True):
    """[intercept, slopes...] of least norm, in 120 digits."""
    with decimal.localcontext(prec=120):
        exact = np.frompyfunc(lambda value: decimal.Decimal(float(value)), 1, 1)
        X, y = exact(np.asarray(X)), exact(np.asarray(y))
        s = exact(np.ones(len(y)) if weights is None else weights)
        x_mean, y_mean = (s @ X / s.sum() * intercept, s @ y / s.sum() * intercept)
        centred = X - x_mean
        system = (centred.T * s) @ np.column_stack([centred, y - y_mean])
        # The limit of ridge as alpha falls is the solution of least norm.
        system[np.diag_indices(len(system))] += exact(alpha) + decimal.Decimal("1e-60")
        for k in range(len(system)):  # It is positive definite, and so needs no pivoting.
            row = system[k] / system[k, k]
            system -= np.outer(system[:, k], row)
            system[k] = row
        slopes = system[:, -1]
        return np.array([y_mean - x_mean @ slopes, *slopes], dtype=float)


def nist_set(reference, name):
    certified = json.loads((reference / "nist/certified.json").read_text())[name]
    table = np.loadtxt(reference / f"nist/{name}.csv", delimiter=",", skiprows=1)
    y, X = table[:, 0], table[:, 1:]
    if X.shape[1] == 1:
        X = np.column_stack([X[:, 0] ** k for k in range(1, certified["degree"] + 1)])
    return X, y, certified


def coefficients(model):
    return np.append(model.intercept_, model.coef_)


def unaligned(array):
    raw = np.zeros(array.nbytes + 1, np.uint8)[1:].view(array.dtype).reshape(array.shape)
    raw[...] = array
    return raw


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


def named_columns(X):
    return {f"x{j}": X[:, j].copy() for j in range(X.shape[1])}


ARRAY_LAYOUTS = {
    "C": np.ascontiguousarray,
    "F": np.asfortranarray,
    "reversed": lambda a: np.flip(np.flip(a).copy()),
    "row-strided": lambda a: np.repeat(a, 2, axis=0)[::2],
    "strided": lambda a: np.repeat(a, 2, axis=-1)[..., ::2],
    "unaligned": unaligned,
    "unaligned-F": lambda a: unaligned(a.T).T,
    "big-endian": lambda a: a.astype(a.dtype.newbyteorder(">")),
    "read-only": read_only,
    "list": lambda a: a.tolist(),
    "object": lambda a: a.astype(object),
}

FRAMES = {
    "pandas": pd.DataFrame,
    "polars": pl.DataFrame,
    "arrow": pa.table,
    "arrow-batch": pa.record_batch,
}


def covering(traits):
    """Return a few of the keys, whose sets between them hold all that any of the sets does."""
    chosen = []
    while any(traits.values()):
        chosen.append(max(traits, key=lambda key: len(traits[key])))
        traits = {key: own - traits[chosen[-1]] for key, own in traits.items()}
    return sorted(chosen)


def _combinations(choices, choose):
    """Parametrize by all combinations, and mark as extra those whose places are not chosen."""
    cases = list(itertools.product(*choices.values()))
    usual = choose(itertools.product(*(range(len(own)) for own in choices.values())))
    marks = [() if k in usual else pytest.mark.extra for k in range(len(cases))]
    return pytest.mark.parametrize(
        list(choices), [pytest.param(*c, marks=m) for c, m in zip(cases, marks, strict=True)]
    )


def pairwise(**choices):
    """Parametrize by three or more choices. By default, enough run to have every pair of values."""

    def choose(places):
        pairs = (set(itertools.combinations(enumerate(own), 2)) for own in places)
        return covering(dict(enumerate(pairs)))

    return _combinations(choices, choose)


def alternating(**choices):
    """Parametrize by two choices. By default half of the pairs run, as on a chessboard."""
    return _combinations(
        choices, lambda places: [k for k, p in enumerate(places) if sum(p) % 2 == 0]
    )


def slow_but_for(usual, count):
    """Return `count` seeds as parameters. All but the `usual` are slow; half of those are extra."""
    marks = dict(zip(usual, itertools.cycle([(), pytest.mark.extra])))
    return [pytest.param(k, marks=marks.get(k, pytest.mark.slow)) for k in range(count)]


def run_python(code, **environment):
    """Runs code in a new interpreter that inherits no limits, and returns the finished process."""
    ours = ("FASTFIT_NUM_THREADS", "OMP_NUM_THREADS", "FASTFIT_SIMD")
    inherited = {name: value for name, value in os.environ.items() if name not in ours}
    return subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code)],
        env=inherited | environment,
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
    )


def output_of(code, **environment):
    process = run_python(code, **environment)
    assert process.returncode == 0, process.stderr
    return process.stdout.strip()


# These have a domain for y, and are newer than format 1.
GENERALIZED = [
    "GammaRegressor",
    "NegativeBinomialRegressor",
    "PoissonRegressor",
    "TweedieRegressor",
]
# The names of the other estimators that are newer than format 1 have one of these.
_NEWER = (*GENERALIZED, "Binomial", "Classifier", "Additive")
ESTIMATORS = [
    name
    for name in fastfit.linear_model.__all__
    if name[0].isupper() and not any(part in name for part in _NEWER)
]

posix_only = pytest.mark.skipif(os.name != "posix", reason="uses POSIX's signals, limits or links")
