"""Plain numeric columns are handled together, and give what they would one at a time."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastfit
from fastfit import Ridge, TableEncoder
from fastfit._table.frame import Frame
from fastfit.terms.columns import NumberColumn
from fastfit.terms.encoder import spec_of

ROWS, EACH = 40, 15
LIBRARIES = {
    "pandas": lambda table: table.to_pandas(),
    "polars": pl.from_arrow,
    "arrow": lambda table: table,
    "arrow batch": lambda table: table.to_batches()[0],
    "arrow chunks": lambda table: pa.concat_tables([table[:7], table[7:]]),
}
in_each_library = pytest.mark.parametrize("convert", LIBRARIES.values(), ids=LIBRARIES)


def wide_table(rng, gaps=()):
    """Types take turns, and a column of text parts the runs."""
    columns = {}
    for j in range(EACH):
        for dtype in ("float64", "float32", "int64", "uint8"):
            mask = (np.arange(ROWS) == 3) & ((name := f"{dtype} {j}") in gaps)
            columns[name] = pa.array((rng.random(ROWS) * 99).astype(dtype), mask=mask)
        if j == 5:
            columns["town"] = pa.array(["Ely", "Rye", "Ely", "Ely"] * (ROWS // 4))
    return pa.table(columns)


def by_hand(table):
    """Return the features' names, their values, and the numbers' means."""
    features, means = {}, {}
    for name in table.column_names:
        if name == "town":
            features |= {f"town={t}": np.array(table[name]) == t for t in ("Ely", "Rye")}
        else:
            values = np.array(table[name].to_pylist(), float)
            means[name] = np.nanmean(values)
            features[name] = np.nan_to_num(values, nan=means[name])
    return list(features), np.column_stack(list(features.values())), means


@in_each_library
@pytest.mark.parametrize("gaps", [(), ("float64 2", "float32 9", "int64 14")])
def test_a_fit_is_that_of_the_matrix(rng, convert, gaps):
    table, y = wide_table(rng, gaps), rng.normal(size=ROWS)
    names, matrix, means = by_hand(table)
    model = Ridge(encoder=TableEncoder()).fit(convert(table), y)
    expected = Ridge().fit(matrix, y).predict(matrix)
    assert model.feature_names_in_.tolist() == names
    fills = {own["name"]: own["fill"] for own in model.encoder_.columns_ if "fill" in own}
    assert fills == pytest.approx(means, rel=1e-14)
    for X in (table, table.select(table.column_names[::-1])):
        assert_allclose(model.predict(convert(X)), expected, atol=1e-9)


@in_each_library
def test_columns_keep_their_types_beside_one_with_a_null(rng, convert):
    table = wide_table(rng, ["int64 1"])
    frame = Frame(convert(table), table.column_names)
    for name in set(table.column_names) - {"town", "int64 1"}:
        assert_array_equal(frame.array(name), table[name].to_numpy(), strict=True)


def test_means_are_the_same_to_the_bit_as_those_of_single_columns(rng, monkeypatch):
    X = pd.DataFrame(rng.normal(1e6, 1, (300, 140))).assign(constant=0.1, flag=True)
    together = TableEncoder().fit(X).columns_
    monkeypatch.setattr("fastfit.terms.tally.FEW_ROWS", 0)
    assert together == TableEncoder().fit(X).columns_


@in_each_library
@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (np.inf, "infinity")])
def test_a_bad_cell_is_named(rng, convert, value, word):
    table, y = wide_table(rng), rng.normal(size=ROWS)
    spoilt = pa.array(np.where(np.arange(ROWS) == 9, value, 1.0))
    bad = table.set_column(table.column_names.index("float64 7"), "float64 7", spoilt)
    for kept in (table.column_names, [name for name in table.column_names if name != "town"]):
        model = Ridge().fit(convert(table.select(kept)), y)
        for call in (model.predict, lambda X: Ridge().fit(X, y)):
            with pytest.raises(ValueError, match=f"{word}.* row 9, column 'float64 7'"):
                call(convert(bad.select(kept)))


@in_each_library
@pytest.mark.parametrize("encoder", [None, TableEncoder()])
def test_no_object_is_made_for_each_column(rng, convert, encoder, monkeypatch):
    monkeypatch.setattr(NumberColumn, "__init__", None)
    monkeypatch.setattr("fastfit.terms.row_sample._MOST_COLUMNS", EACH)  # It counts as wide.
    X = convert(wide_table(rng))
    model = Ridge(encoder=encoder).fit(X, rng.normal(size=ROWS))
    assert len(model.feature_names_in_) == 4 * EACH + 2
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), model.predict(X))


@pytest.mark.parametrize("change", [{"fill": "1"}, {"fill": np.inf}, {"name": 1}, {"size": 2}])
def test_a_damaged_column_within_a_run_is_refused(rng, change):
    encoder = TableEncoder().fit(wide_table(rng))
    first, second, *others = encoder.columns_
    with pytest.raises(ValueError, match=r"fill|name|field"):
        encoder.columns_ = [first, second | change, *others]


def test_a_model_file_keeps_the_runs(rng, tmp_path):
    X = wide_table(rng, ["float64 2"])
    encoder = TableEncoder(interactions=[("float64 3", "town")])
    model = Ridge(encoder=encoder).fit(X, rng.normal(size=ROWS))
    fastfit.save(model, tmp_path / "model.json")
    loaded = fastfit.load(tmp_path / "model.json")
    assert loaded.encoder_.columns_ == model.encoder_.columns_
    assert_array_equal(loaded.predict(X), model.predict(X))


def test_pandas_is_read_without_its_private_method_too(rng, monkeypatch):
    X, y = wide_table(rng).to_pandas(), rng.normal(size=ROWS)
    expected = Ridge().fit(X, y).predict(X)
    monkeypatch.delattr(pd.DataFrame, "_iter_column_arrays", raising=False)
    assert_array_equal(Ridge().fit(X, y).predict(X), expected)


def test_values_that_are_known_are_not_read_again(rng):
    X = wide_table(rng, ["float64 2"])
    spec = spec_of(TableEncoder().fit(X))
    known = spec.read(spec.cells(X))
    again = spec.read(spec.cells(X), known)
    assert all(again[name] is known[name] for name in known)
