"""Model files and pickles of format 3 open whole, and give what `expected.json` records."""

import json
import pickle
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import fastfit

FOLDER = Path(__file__).parent / "fixtures/format3"
EXPECTED = json.loads((FOLDER / "expected.json").read_bytes())
TABLE = pl.read_parquet(FOLDER / "table.parquet")

pytestmark = pytest.mark.filterwarnings("ignore:Levels not seen")


def stored(name, suffix):
    path = FOLDER / f"{name}.{suffix}"
    return fastfit.load(path) if suffix == "json" else pickle.loads(path.read_bytes())


def scores(model):
    if isinstance(model, fastfit.GroupFits):
        return model.predict(TABLE, TABLE["shop"])
    return getattr(model, "predict_proba", model.predict)(TABLE)


def leaves(value, path=()):
    if not isinstance(value, dict):
        return {path: value}
    return {k: v for key, own in value.items() for k, v in leaves(own, (*path, key)).items()}


@pytest.mark.parametrize("suffix", ["json", "pickle"])
@pytest.mark.parametrize("name", EXPECTED["scores"])
def test_a_model_predicts_as_it_did_and_loses_nothing(name, suffix, tmp_path):
    model = stored(name, suffix)
    assert_allclose(scores(model)[:12], EXPECTED["scores"][name], rtol=1e-12)
    fastfit.save(model, tmp_path / "again.json")
    before, after = (
        leaves(json.loads(path.read_bytes()))
        for path in (FOLDER / f"{name}.json", tmp_path / "again.json")
    )
    for key in before.keys() - {("fastfit",)}:
        if key[1:2] == ("_singular",) and key[-1] == "values":  # A pickle leaves them to be found.
            assert_allclose(after[key], before[key], rtol=1e-12)
        else:
            assert after[key] == before[key], key


@pytest.mark.parametrize("name", ["terms", "additive", "counts"])
def test_a_stored_profile_finds_no_drift_in_its_own_rows(name):
    assert_allclose(fastfit.drift(stored(name, "json"), TABLE).psi, 0, atol=1e-9)


def test_pickled_results_show_the_same_figures():
    results = stored("results", "pickle")
    assert list(results) == list(EXPECTED["results"])
    for name, result in results.items():
        frame = result.to_frame("polars")
        for column, values in EXPECTED["results"][name].items():
            assert_allclose(frame[column], np.array(values, float), rtol=1e-12, err_msg=name)
    assert_allclose(results["summary"].predict(TABLE)[:12], EXPECTED["scores"]["formula"])
