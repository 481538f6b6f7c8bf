"""Results that were pickled in format 2 open whole."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import fastfit

# The table that they were fitted to.
_i = np.arange(40)
X = pd.DataFrame({"x": np.sin(_i), "a": list("pq") * 20, "b": np.array(list("rst"))[_i % 3]})
Y = np.cos(_i * 3) + _i % 2
ENCODER = fastfit.TableEncoder(interactions=[("x", "a"), ("a", "b"), ("x", "x")])


@pytest.fixture(scope="module")
def stored():
    return pickle.loads((Path(__file__).parent / "fixtures/format2/results.pickle").read_bytes())


def test_every_result_prints_and_can_be_stored_again(stored):
    again = pickle.loads(pickle.dumps(stored))
    for name in stored.keys() - {name for name in stored if name.endswith("Accumulator")}:
        assert repr(again[name]) == repr(stored[name])


def test_fits_keep_their_names_and_encoders(stored):
    for name, fresh in (
        ("minimize", fastfit.minimize(X, Y, encoder=ENCODER)),
        ("path", fastfit.fit_path(X, Y, alphas=3, encoder=ENCODER)),
    ):
        assert stored[name].feature_names == list(fresh.feature_names)
        assert stored[name].encoder.transform(X).equals(fresh.encoder.transform(X))
    assert_allclose(stored["path"].predict(X), fresh.predict(X), atol=1e-6)


def test_a_summary_still_gives_tests_and_intervals(stored):
    summary = stored["summary"]
    assert repr(summary.wald_test("b")) == repr(stored["wald"])
    assert repr(summary.intervals(X[:2])) == repr(stored["intervals"])


def test_an_accumulator_goes_on(stored):
    errors = pickle.loads(pickle.dumps(stored["RegressionAccumulator"]))
    errors.update(Y, Y)
    halved = np.abs(Y - np.sin(_i * _i)).mean() / 2
    assert errors.result()["mean_absolute_error"] == pytest.approx(halved)
