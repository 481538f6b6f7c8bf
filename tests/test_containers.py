"""Every container gives the values that it holds, and shows the cells that it lacks."""

import decimal

import dask.array as da
import dask.dataframe as dd
import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest
import scipy.io
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal

import fastfit
import fastfit.dask
from fastfit import LinearRegression, LogisticRegression, Ridge, fit_stream, metrics

WHOLE, GAPPED = [1, 0, 0, 1, 1], [1, 0, None, 1, 1]
X = np.array([[1.0], [2], [4], [3], [7]])


def arrow(cells, dtype="float64"):
    return pa.array(cells, pa.int64()).cast(dtype)


def decimals(cells):
    return pa.array([c if c is None else decimal.Decimal(c) for c in cells], pa.decimal256(50, 0))


def in_pandas(column):
    return pd.Series(pd.arrays.ArrowExtensionArray(column))


def chunked(cells):
    return pa.chunked_array([arrow(part).dictionary_encode() for part in (cells[:2], cells[2:])])


def masked(cells):
    return np.ma.array([cell or 0 for cell in cells], mask=[cell is None for cell in cells])


COLUMNS = {
    "arrow": arrow,
    "arrow bool": lambda c: arrow(c, "bool"),
    "arrow float16": lambda c: arrow(c).cast("float16"),
    "arrow decimal256": decimals,
    "arrow slice": lambda c: arrow([None, *c, None], "int8")[1:-1],
    "arrow dictionary": lambda c: arrow(c, "int64").dictionary_encode(),
    "arrow dictionary slice": lambda c: arrow([None, *c]).dictionary_encode()[1:],
    "arrow null level": lambda c: arrow([None, *c]).dictionary_encode("encode")[1:],
    "arrow chunked dictionary": chunked,
    "arrow run-end": lambda c: pc.run_end_encode(arrow([None, *c], "int64"))[1:],
    "pandas Int64": lambda c: pd.Series(c, dtype="Int64"),
    "pandas Float64": lambda c: pd.Series(c, dtype="Float64"),
    "pandas boolean": lambda c: pd.Series(c, dtype="boolean"),
    "pandas category": lambda c: pd.Series(c, dtype="category"),
    "pandas sparse": lambda c: pd.Series(c, dtype=float).astype(pd.SparseDtype(float, 0)),
    "pandas sparse NaN": lambda c: pd.Series(c, dtype=float).astype("Sparse[float]"),
    "pandas float16": lambda c: pd.Series(c, dtype="float16"),
    "pandas arrow": lambda c: in_pandas(arrow(c, "int32")),
    "pandas arrow dictionary": lambda c: in_pandas(chunked(c)),
    "pandas arrow decimal256": lambda c: in_pandas(decimals(c)),
    "polars": pl.Series,
    "polars Boolean": lambda c: pl.Series(c).cast(pl.Boolean),
    "polars Float16": lambda c: pl.Series(c).cast(pl.Float16),
    "polars Int128": lambda c: pl.Series(c, dtype=pl.Int128),
    "polars Decimal": lambda c: pl.Series(c).cast(pl.Decimal(30, 2)),
    "narwhals": lambda c: nw.from_native(chunked(c), series_only=True),
    "masked": masked,
    "dask masked": lambda c: da.from_array(masked(c), 2),
}
MISSING = r"(missing|NaN|masked).* row 2|row 2 is NaN"


def frame_of(column):
    if isinstance(column, pd.Series | pl.Series | nw.Series):
        return column.rename("a").to_frame()
    if isinstance(column, pa.Array | pa.ChunkedArray):
        return pa.table({"a": column})
    return column[:, None]


USES = {
    "X": lambda c: LinearRegression().fit(frame_of(c), X[:, 0]).coef_,
    "predict": lambda c: Ridge().fit(X, X[:, 0]).predict(frame_of(c)),
    "y": lambda c: LinearRegression().fit(X, c).coef_,
    "table y": lambda c: LinearRegression().fit(X, frame_of(c)).coef_,
    "weights": lambda c: Ridge().fit(X, X[:, 0], c).coef_,
    "labels": lambda c: LogisticRegression().fit(X, c).coef_,
    "stream": lambda c: fit_stream(Ridge(), lambda: [(frame_of(c), c, c), (X, WHOLE)]).coef_,
    "accumulator": lambda c: metrics.ConfusionAccumulator().update(c, WHOLE).result(),
    "true labels": lambda c: metrics.roc_auc_score(c, X[:, 0]),
    "predicted labels": lambda c: metrics.accuracy_score([1, 1, 0, 0, 1], c),
    "scores": lambda c: metrics.roc_auc_score([1, 1, 0, 0, 1], c),
    "summary": lambda c: fastfit.summarize(LinearRegression().fit(X, WHOLE), X, c).stderr,
}


@pytest.mark.parametrize("kind", COLUMNS)
def test_values_are_read_and_missing_cells_refused(kind):
    for name, use in USES.items():
        if kind == "pandas category" and name in ("X", "stream"):  # A fit reads it as levels.
            continue
        assert_allclose(use(COLUMNS[kind](WHOLE)), use(np.array(WHOLE)))
        with pytest.raises(ValueError, match=MISSING):
            use(COLUMNS[kind](GAPPED))


@pytest.mark.parametrize(
    "make",
    [
        lambda c: [np.nan if cell is None else cell for cell in c],
        lambda c: [np.ma.masked if cell is None else cell for cell in c],
        lambda c: [[np.nan if cell is None else cell] for cell in c] if None in c else c,
        lambda c: pa.chunked_array([pa.array(c).dictionary_encode()]),
        lambda c: pc.run_end_encode(pa.array(c)),
        lambda c: pd.Series(c, dtype="category"),
        lambda c: pd.Series(c, dtype="string"),
        lambda c: in_pandas(pa.array(c).dictionary_encode()),
        lambda c: in_pandas(pa.array(c).dictionary_encode()).array,
        lambda c: pl.Series(c, dtype=pl.Categorical),
        lambda c: pl.Series(c, dtype=pl.Enum(["nan", "NA", "unused"])),
    ],
)
def test_text_labels(make):
    labels = ["NA", "nan", "nan", "NA", "nan"]
    assert LogisticRegression().fit(X, make(labels)).classes_.tolist() == ["NA", "nan"]
    with pytest.raises(ValueError, match=MISSING):
        metrics.accuracy_score(labels, make(["NA", "nan", None, "NA", "nan"]))


def test_a_missing_category_among_integer_targets():
    y = pd.DataFrame({"a": pd.Categorical(GAPPED), "b": WHOLE})
    with pytest.raises(ValueError, match=MISSING):
        LinearRegression().fit(X, y)


def test_a_list_of_masked_rows():
    with pytest.raises(ValueError, match=MISSING):
        Ridge().fit(list(masked(GAPPED)[:, None]), WHOLE)


def test_a_missing_time():
    times = pd.to_datetime(["2020", "2021", None, "2020", "2021"])
    for call in (
        lambda: LogisticRegression().fit(X, times),
        lambda: metrics.accuracy_score(pl.from_pandas(times.to_series()), times),
        lambda: Ridge().fit(X, [1, 2, pd.NaT, 3, 4]),
    ):
        with pytest.raises(ValueError, match=MISSING):
            call()


def test_columns_in_memory_beside_a_dask_array():
    labels, parts = pd.Series(list("abbab")), da.from_array(X, 3)
    found = fastfit.dask.fit(LogisticRegression(), parts, labels)
    assert_allclose(found.coef_, LogisticRegression().fit(X, labels).coef_, rtol=1e-6)
    for gapped in (GAPPED, chunked(GAPPED), masked(GAPPED)):
        with pytest.raises(ValueError, match=MISSING):
            fastfit.dask.fit(Ridge(), parts, gapped)


def test_integers_beyond_64_bits():
    wide = pl.Series("a", [2**100, 2**100 + 1, 0], pl.Int128)
    assert metrics.accuracy_score(wide, wide.gather([1, 0, 2])) == 1 / 3
    assert_allclose(LinearRegression().fit(wide.to_frame(), [1, 1, 0]).coef_, [2.0**-100])


def test_unused_columns_cannot_fail_a_prediction():
    model = LinearRegression().fit(pd.DataFrame({"a": [0, 1]}), [1, 3])
    odd = [
        pa.array([0, 1], pa.timestamp("s", "+05:30")),
        pa.array([(1, 2, 3), None], pa.month_day_nano_interval()),
        pa.UnionArray.from_sparse(pa.array([0, 0], pa.int8()), [pa.array([1, 2])]),
        pa.nulls(2),
    ]
    table = pa.table([*odd, pa.array([2, 3])], ["u", "u", "v", "w", "a"])
    periods = pd.period_range("2020", periods=2)
    for frame in (
        table,
        table.to_batches()[0],
        pa.concat_tables([table] * 20_000).combine_chunks(),
        pd.DataFrame(zip(periods, [{}, 1j], [2, 3], strict=True), columns=["u", "u", "a"]),
        pl.DataFrame({"u": pl.Series([object(), None], dtype=pl.Object), "a": [2, 3]}),
    ):
        assert_allclose(model.predict(frame)[:2], [5, 7])


def test_an_unused_column_is_not_computed_by_dask():
    table = dd.from_dict({"a": [2, 3], "note": ["1", "late"]}, npartitions=2)
    table = table.assign(number=table.note.astype(int))
    with pytest.raises(ValueError, match="late"):
        table.compute()
    model = LinearRegression().fit(pd.DataFrame({"a": [0, 1]}), [1, 3])
    assert_allclose(fastfit.dask.predict(model, table).compute(), [5, 7])


@pytest.fixture
def filtered(rng):
    rows = pd.DataFrame(rng.normal(size=(30, 2)), columns=["a", "b"])
    return rows[rows.a > -0.5]


@pytest.mark.parametrize(
    ("save", "name"),
    [
        (pa.Table.from_pandas, "__index_level_0__"),
        (lambda rows: pl.from_arrow(pa.Table.from_pandas(rows)), "__index_level_0__"),
        (lambda rows: pa.Table.from_pandas(rows.rename_axis("id")), "id"),
        (lambda rows: rows.reset_index(names="Unnamed: 0"), "Unnamed: 0"),
        (lambda rows: pl.read_csv(rows.to_csv().encode()), ""),
    ],
)
def test_a_saved_index_is_no_feature(filtered, save, name):
    y, saved = filtered.index.to_numpy(), save(filtered)
    for fit in (
        lambda: Ridge().fit(saved, y),
        lambda: Ridge().partial_fit(saved[:9], y[:9]).partial_fit(saved[9:], y[9:]),
        lambda: fit_stream(Ridge(), lambda: [(saved[:9], y[:9]), (saved[9:], y[9:])]),
    ):
        with pytest.warns(UserWarning, match=f"saved index, which is left out: '{name}'") as said:
            model = fit()
        assert len(said) == 1
        assert model.feature_names_in_.tolist() == ["a", "b"]
        assert_allclose(model.predict(saved), Ridge().fit(filtered, y).predict(filtered))


def test_a_saved_index_in_dask(filtered):
    t = dd.from_pandas(filtered.reset_index(names="Unnamed: 0"), npartitions=2)
    with pytest.warns(UserWarning, match="saved index"):
        assert fastfit.dask.fit(Ridge(), t, t.a).feature_names_in_.tolist() == ["a", "b"]


def test_a_model_that_has_a_saved_index_still_uses_it(filtered):
    plain, saved = filtered.assign(k=filtered.index), pa.Table.from_pandas(filtered)
    model = Ridge().fit(plain, plain.k)
    expected = model.predict(plain)
    model.feature_names_in_[2] = "__index_level_0__"
    assert_allclose(model.predict(saved), expected)
    assert model.partial_fit(saved, plain.k).n_features_in_ == 3


def test_a_model_without_names_says_what_it_does_with_a_saved_index(filtered):
    saved = filtered.reset_index(names="Unnamed: 0")
    model = Ridge().fit(filtered.to_numpy(), filtered.index)
    with pytest.warns(UserWarning, match="left out: 'Unnamed: 0'"):
        assert_allclose(model.predict(saved), model.predict(filtered.to_numpy()))
    with pytest.raises(ValueError, match="would read a saved index as one: 'Unnamed: 0'"):
        model.predict(saved.iloc[:, :-1])


@pytest.mark.parametrize("dtype", ["f8", "f4", "i8", "i4", "i2", "u8", "u2", "u1"])
def test_arrays_from_matlab(rng, tmp_path, dtype):
    dense = rng.integers(3, size=(40, 3))
    saved = {"X": dense, "y": rng.integers(2, size=(40, 1)), "w": 1 + dense[:, :1]}
    saved = {name: array.astype(dtype) for name, array in saved.items()}
    saved["S"] = scipy.sparse.csc_array(dense.astype(float))
    scipy.io.savemat(tmp_path / "data.mat", saved)
    loaded = scipy.io.loadmat(tmp_path / "data.mat", spmatrix=False)

    def results(X, S, y, w, **_):
        y, w = y[:, 0], w[:, 0]
        models = (LinearRegression, LogisticRegression, fastfit.HuberRegressor, fastfit.RidgeCV)
        return np.hstack(
            [
                *(kind().fit(A, y, w).predict(A) for kind in models for A in (X, S)),
                LinearRegression().fit(pd.DataFrame(X, copy=False), y).coef_,
                metrics.roc_auc_score(y, X[:, 0], sample_weight=w),
                metrics.f1_score(y, y[::-1], sample_weight=w),
                metrics.r2_score(X, X[::-1]),
                metrics.log_loss(y, y[::-1]),
            ]
        )

    assert_allclose(results(**loaded), results(**saved), atol=1e-12)


A, AB, AC = (pd.DataFrame(np.eye(3)[:, : len(c)], columns=list(c)) for c in ("a", "ab", "ac"))


@pytest.mark.parametrize(
    ("first", "later", "message"),
    [
        (A, AB, "earlier rows lack: 'b'"),
        (A, pl.from_pandas(AB), "earlier rows lack: 'b'"),
        (AB, A, "lacks 1 of the columns seen in fit: 'b'"),
        (AB, pa.table(AC), "lack: 'c', and lacks 1 .*: 'b'"),
        (A.to_numpy(), AB, "has 2 features|1, then 2|has the columns 'a', 'b'"),
        (pd.DataFrame(A.to_numpy()), pd.DataFrame(AB.to_numpy()), "earlier rows lack: 1"),
    ],
)
def test_a_later_part_must_have_the_same_columns(first, later, message):
    y = [0, 1, 1]
    model = Ridge().partial_fit(first, y)
    for call in (
        lambda: model.partial_fit(later, y),
        lambda: model.merge(Ridge().partial_fit(later, y)),
        lambda: fit_stream(LogisticRegression(), lambda: [(first, y), (later, y)]),
    ):
        with pytest.raises(ValueError, match=message):
            call()
    assert_array_equal(model.coef_, Ridge().partial_fit(first, y).coef_)


@pytest.mark.parametrize("unnamed", [AB.to_numpy(), pd.DataFrame(AB.to_numpy())])
def test_parts_without_names_go_by_position(unnamed):
    y = [0, 1, 3]
    whole = Ridge().fit(pd.concat([AB, AB]), y + y).coef_
    for first, later in ((unnamed, AB), (AB, unnamed)):
        assert_allclose(Ridge().partial_fit(first, y).partial_fit(later, y).coef_, whole)
        assert_allclose(fit_stream(Ridge(), [(first, y), (later, y)].__iter__).coef_, whole)


@pytest.mark.parametrize("unnamed", [AB.to_numpy(), pd.DataFrame(AB.to_numpy())])
@pytest.mark.parametrize("other", [AB[["b", "a"]], AC])
def test_frames_that_go_by_position_must_agree(unnamed, other, tmp_path):
    y, message = [0, 1, 3], "X has the columns '.', '.', but earlier rows had 'a', 'b'"
    parts = [(X, y) for X in (unnamed, AB, unnamed, AB, other)]
    with pytest.raises(ValueError, match=f"In batch 4: {message}"):
        fit_stream(Ridge(), lambda: parts)
    model = Ridge()
    for part in parts[:4]:
        model.partial_fit(*part)
    assert_allclose(model.coef_, Ridge().fit(pd.concat([AB] * 4), y * 4).coef_)
    fastfit.save(model, tmp_path / "model.json")
    for earlier in (model, fastfit.load(tmp_path / "model.json")):
        with pytest.raises(ValueError, match=message):
            earlier.partial_fit(other, y)
    with pytest.raises(ValueError, match=message):
        model.merge(Ridge().partial_fit(unnamed, y).partial_fit(other, y))


def test_a_later_partition_must_have_the_same_columns():
    parts = dd.from_map(lambda k: (A, AB)[k], [0, 1], enforce_metadata=False)
    with pytest.raises(ValueError, match=r"partition 1: .*earlier rows lack: 'b'"):
        fastfit.dask.fit(Ridge(), parts, parts.a)


def test_a_later_part_must_keep_the_order_of_the_targets(tmp_path):
    X = pd.DataFrame({"x": [0.0, 1, 2]})
    y = pd.DataFrame({"u": X.x, "v": -X.x})
    moved, message = y[["v", "u"]], "y has the columns 'v', 'u', but the earlier rows had 'u', 'v'"
    model = LinearRegression().partial_fit(X, y).partial_fit(X, y.to_numpy())
    assert_allclose(model.coef_, [[1], [-1]])
    fastfit.save(model, tmp_path / "model.json")
    with pytest.raises(ValueError, match=message):
        fastfit.load(tmp_path / "model.json").partial_fit(X, moved)
    with pytest.raises(ValueError, match=message):
        model.merge(LinearRegression().partial_fit(X, moved))
    with pytest.raises(ValueError, match=f"In batch 1: {message}"):
        fit_stream(LinearRegression(), lambda: [(X, y), (X, moved)])
    lazy_X = dd.from_map(lambda _: X, range(2))
    lazy_y = dd.from_map(lambda k: [y, moved][k], range(2), meta=y[:0], enforce_metadata=False)
    with pytest.raises(ValueError, match=f"In partition 1: {message}"):
        fastfit.dask.fit(LinearRegression(), lazy_X, lazy_y)
