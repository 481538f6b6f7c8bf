"""A model's profile of its training rows, and the drift from it."""

import json
import pickle
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from table_support import command

import fastfit

pytestmark = [
    pytest.mark.usefixtures("_in_a_folder"),
    pytest.mark.filterwarnings("ignore::UserWarning"),
]


def table_of(rng, rows, shares=(0.5, 0.3, 0.2), shift=0.0):
    towns = rng.permutation(
        np.repeat(["Ely", "Rye", "Hay"], np.rint(rows * np.array(shares)).astype(int))
    )
    table = pl.DataFrame({"x": rng.normal(shift, 1, rows), "town": towns})
    return table.with_columns(y=2 * pl.col("x") + 10 * (pl.col("town") == "Rye"))


def fitted(table, estimator=fastfit.LinearRegression):
    return estimator(encoder=fastfit.TableEncoder()).fit(table.drop("y"), table["y"])


def test_psi_and_shifts_are_those_of_their_formulas(rng):
    old, new = table_of(rng, 1000), table_of(rng, 1000, (0.2, 0.6, 0.2), 0.5)
    found = fastfit.drift(fitted(old), new)
    assert found.names == ["x", "town", "(score)"]
    assert_allclose(found.psi[1], -0.3 * np.log(0.2 / 0.5) + 0.3 * np.log(0.6 / 0.3))
    assert 0.15 < found.psi[0] < 0.35  # Of normals it is the square of the shift.
    moved = 2 * (new["x"].mean() - old["x"].mean())
    assert_allclose(found.score_shift, [moved, 3, moved + 3])
    assert_allclose(fastfit.drift(fitted(old), old).psi, 0, atol=1e-12)


def test_missing_unseen_and_far_cells_are_counted(rng):
    new = pl.DataFrame({"x": [None, 0.0, 50, -50], "town": ["Ely", "Ayr", "Ayr", "Ayr"]})
    found = fastfit.drift(fitted(table_of(rng, 1000)), new)
    assert (found.missing[0], found.beyond[0], found.unseen[1]) == (0.25, 0.5, 0.75)


@pytest.mark.parametrize("estimator", [fastfit.Ridge, fastfit.LassoCV, fastfit.AdditiveRegressor])
def test_every_route_finds_the_same_drift(rng, estimator):
    model, new = fitted(table_of(rng, 500), estimator), table_of(rng, 500, shift=1)
    new.write_csv("new.csv")
    fastfit.save(model, "m.json")
    expected = fastfit.drift(model, new).psi
    for own in (fastfit.load("m.json"), pickle.loads(pickle.dumps(model))):
        for table in (new.to_pandas(), new.to_dicts(), "new.csv", ["new.csv"]):
            assert_allclose(fastfit.drift(own, table).psi, expected)
    assert_allclose(fastfit.score_file(model, "new.csv", "o.csv", drift=True).drift.psi, expected)


def test_a_sorted_table_is_sampled_throughout(rng):
    model = fitted(table_of(rng, 200_000).sort("x"))
    table_of(rng, 200_000).sort("town").write_parquet("new.parquet")
    assert fastfit.score_file(model, "new.parquet", "o.parquet", drift=True).drift.psi.max() < 0.02


def test_nothing_stored_holds_a_rows_value(rng):
    table = table_of(rng, 300)
    table[0, "x"] = 987654.25
    model = fitted(table)
    fastfit.save(model, "m.json")
    numbers = []
    json.loads(Path("m.json").read_text(), parse_float=lambda text: numbers.append(float(text)))
    assert not set(numbers) & set(table["x"])
    stored = pickle.dumps(model)
    assert not any(value.tobytes() in stored for value in table["x"].to_numpy())


def test_a_model_without_a_profile_says_so_and_can_be_given_one(rng):
    table = table_of(rng, 100)
    parts = [(table.drop("y"), table["y"])]
    model = fastfit.fit_stream(fastfit.Ridge(), parts.copy)
    for own in (model, fastfit.Ridge().fit(np.eye(3), [1, 2, 3])):
        with pytest.raises(ValueError, match="no profile"):
            fastfit.drift(own, table)
    fastfit.save(model, "m.json", profile=table)
    assert_allclose(fastfit.drift(fastfit.load("m.json"), table).psi, 0, atol=1e-12)


def test_a_second_fit_replaces_the_profile(rng):
    old, new = table_of(rng, 100), table_of(rng, 200, shift=3)
    fastfit.drift(model := fitted(old), new)
    model.fit(new.drop("y"), new["y"])
    assert model.n_rows_ == 200
    assert_allclose(fastfit.drift(model, new).psi, 0, atol=1e-12)


def test_the_command_has_its_own_status_for_drift(rng):
    table_of(rng, 1000).write_csv("old.csv")
    table_of(rng, 1000).with_columns(pl.col("x") * 100).write_csv("cents.csv")
    command("fit old.csv --target y --model ridge --out m.json")
    assert command("score m.json old.csv --out o.csv --max-psi 0.25")[0]["drifted"] == []
    facts, _ = command("score m.json cents.csv --out o.csv --max-psi 0.25", 3)
    assert facts["drifted"] == ["x", "(score)"]


def test_a_value_that_equals_the_fill_is_not_missing(tmp_path):
    old, new = (pl.DataFrame({"x": [1.0] * k + [None] * (1000 - k)}) for k in (500, 20))
    model = fastfit.Ridge(encoder=fastfit.TableEncoder()).fit(old, np.arange(1000))
    new.with_columns(id=0).write_csv("new.csv")
    for table in (new, "new.csv"):
        found = fastfit.drift(model, table)
        assert (found.missing_in_fit[0], found.missing[0]) == (0.5, 0.98)
        assert_allclose(found.psi[0], 0.48 * np.log(0.98 / 0.02))


@pytest.mark.parametrize("sign", [1, -1])
def test_no_edge_depends_on_a_lone_value(sign):
    def edges(lone):
        table = pl.DataFrame({"x": [0.0] * 999 + [sign * lone]})
        profile = (
            fastfit.Ridge().fit(table, np.arange(1000)).__getstate__()["attributes"]["_profile"]
        )
        return profile["columns"][0]["edges"].tolist()

    assert edges(987654.32) == edges(5.0)


def test_an_exposure_in_other_units_is_drift(rng):
    table = pl.DataFrame({"x": rng.normal(size=900), "years": rng.uniform(0.5, 1, 900)})
    table.with_columns(y=rng.poisson(1, 900)).write_csv("old.csv")
    months = table.with_columns(pl.col("years") * 12)
    months.write_csv("new.csv")
    command("fit old.csv --target y --model poisson --exposure years --out m.json")
    model = fastfit.PoissonRegressor(exposure="years").fit(table, rng.poisson(1, 900))
    fastfit.save(model, "again.json", profile=table)
    for own in (model, fastfit.load("m.json"), fastfit.load("again.json")):
        scored = fastfit.score_file(own, "new.csv", "out.csv", drift=True)
        for found in (fastfit.drift(own, months), fastfit.drift(own, "new.csv"), scored.drift):
            assert found.names == ["x", "years", "(score)"]
            assert_allclose(found.score_shift, [0, np.log(12), 0], atol=1e-12)
            assert found.beyond[1] == 1
