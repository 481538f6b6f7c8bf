"""A row's features, target, weight and prediction stay together, however Dask orders the rows."""

import ast
import re
from itertools import product
from pathlib import Path

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import linear_model
from sklearn import metrics as theirs
from test_dask import client  # noqa: F401

import fastfit.dask as lazy
from fastfit import LinearRegression, LogisticRegression, metrics

K = np.arange(80)
NOISE = np.random.default_rng(0).normal(size=80)
ROWS = pd.DataFrame({"k": K, "g": K % 5, "x": K / 8, "y": 1 + K / 4 + 3 * NOISE, "w": 1.0 + K % 3})
MODEL = LinearRegression().fit(ROWS[["x"]], ROWS.y)


def table():
    return dd.from_pandas(ROWS, npartitions=4)


def merged():
    return table()[["k", "g", "x"]].merge(table()[["k", "y", "w"]], on="k")


def in_any_order(rows):
    # Unseeded on purpose: no two runs agree, and no index shows it. Results do not depend on it.
    return rows.sample(frac=1, random_state=np.random.default_rng()).reset_index(drop=True)


def read_in_any_order(number, columns=None):
    return in_any_order(ROWS[20 * number : 20 * number + 20])[columns or list(ROWS)]


SHUFFLED = {
    "merge": merged,
    "sort with ties": lambda: table().sort_values("g"),
    "shuffle": lambda: table().shuffle("g", ignore_index=True),
    "index with ties": lambda: table().set_index("g"),
    "merge, sample": lambda: merged().sample(frac=1, random_state=0),
    "merge, repartition": lambda: merged().repartition(npartitions=2),
    "groupby": lambda: table().groupby("k").mean(split_out=3),
    "merge, drop_duplicates": lambda: merged().drop_duplicates("k"),
}
UNSTABLE = {
    "map_partitions": lambda: table().map_partitions(in_any_order),
    "from_map": lambda: dd.from_map(lambda number: read_in_any_order(number), range(4)),
    "from_delayed": lambda: dd.from_delayed(
        [dask.delayed(read_in_any_order)(number) for number in range(4)], meta=ROWS[:0]
    ),
}
BY_EVERY_METHOD = ["merge", "sort with ties", "shuffle"]
TABLES = SHUFFLED | UNSTABLE | {"by column": lambda: dd.from_map(read_in_any_order, range(4))}


@pytest.fixture(params=["disk", pytest.param("p2p", marks=pytest.mark.extra)])
def _shuffle(request):
    where = (
        request.getfixturevalue("client").as_current()
        if request.param == "p2p"
        else dask.config.set(scheduler="threads")
    )
    with where, dask.config.set({"dataframe.shuffle.method": request.param}):
        yield


def assert_fits(X, y, weights=None):
    found = lazy.fit(LinearRegression(), X, y, weights)
    right = linear_model.LinearRegression().fit(
        ROWS[["x"]], ROWS.y, None if weights is None else ROWS.w
    )
    assert_allclose([found.intercept_, *found.coef_], [right.intercept_, *right.coef_])


@pytest.mark.parametrize(
    ("_shuffle", "name"),
    [
        *product(["disk"], TABLES),
        *product(["tasks"], BY_EVERY_METHOD),
        *(pytest.param("p2p", name, marks=pytest.mark.extra) for name in BY_EVERY_METHOD),
    ],
    indirect=["_shuffle"],
)
@pytest.mark.usefixtures("_shuffle")
def test_columns_of_one_frame(name):
    t = TABLES[name]()
    assert_fits(t[["x"]], t.y, t.w)
    assert_allclose(lazy.r2_score(t.y, lazy.predict(MODEL, t)), MODEL.score(ROWS, ROWS.y))


@pytest.mark.usefixtures("_shuffle")
@pytest.mark.parametrize("name", ["merge", "index with ties"])
def test_arrays_made_from_one_frame(name):
    t = SHUFFLED[name]()
    assert_fits(t[["x"]].values, t.y.values, t.w)
    assert_fits(t[["x"]].to_dask_array(lengths=True).rechunk(30), t.y.to_dask_array(lengths=True))
    assert_allclose(
        lazy.r2_score(t.y, lazy.predict(MODEL, t[["x"]].values)), MODEL.score(ROWS, ROWS.y)
    )


def test_every_pass_sees_the_same_side_of_a_split():
    # A split chooses by position. The shuffle by tasks has a fixed order, and so shows the rows.
    def train():
        return merged().random_split([0.5, 0.5], random_state=0)[0]

    with dask.config.set({"dataframe.shuffle.method": "tasks"}):
        rows = train().compute()
    t = train()
    found = lazy.fit(LogisticRegression(), t[["x"]], t.y > 10)
    assert_allclose(found.coef_, LogisticRegression().fit(rows[["x"]], rows.y > 10).coef_, 1e-6)


@pytest.mark.usefixtures("_shuffle")
def test_every_pass_and_every_metric():
    t, X, labels = merged(), ROWS[["x"]], ROWS.y > 10
    model = lazy.fit(LogisticRegression(), t[["x"]], t.y > 10, t.w)
    assert_allclose(model.coef_, LogisticRegression().fit(X, labels, ROWS.w).coef_, rtol=1e-6)
    p, lazy_p = model.predict_proba(X)[:, 1], lazy.predict_proba(model, t[["x"]])[True]
    for name in ("roc_auc_score", "log_loss"):
        assert_allclose(
            getattr(lazy, name)(t.y > 10, lazy_p, sample_weight=t.w),
            getattr(theirs, name)(labels, p, sample_weight=ROWS.w),
        )
    assert_array_equal(
        lazy.confusion_matrix(t.y > 10, lazy.predict(model, t)),
        theirs.confusion_matrix(labels, p > 0.5),
    )


@pytest.mark.parametrize("name", ["merge", "index with ties", "by column"])
def test_steps_between_the_frame_and_the_call(name):
    t = TABLES[name]()
    assert_fits(t.map_partitions(lambda rows: rows[["x"]]), t.y * 1)
    both = t[["x", "y"]].to_dask_array()
    assert_fits(both[:, :1], both[:, 1])
    assert_fits(*dask.persist(t[["x"]], t.y))
    stored = t.persist()
    assert_fits(stored[["x"]].to_dask_array(lengths=True), stored.y.persist(), stored.w.values)
    assert_allclose(
        lazy.r2_score(stored.y, lazy.predict(MODEL, stored).persist()), MODEL.score(ROWS, ROWS.y)
    )


@pytest.mark.parametrize("columns", [["x"], ["x", "g", "w", "y"]])
@pytest.mark.parametrize("named", [True, False])
def test_an_assigned_prediction_is_its_rows(columns, named):
    t, model = merged(), MODEL
    if not named:
        model = LinearRegression().fit(ROWS[columns].to_numpy(), ROWS.y)
    found = t.assign(p=lazy.predict(model, t[columns]))[["k", "p"]].compute().sort_values("k")
    assert_allclose(found.p, model.predict(ROWS[columns]))


def test_predictions_in_arithmetic_and_in_one_compute():
    t = merged()
    errors = np.sort(ROWS.y - MODEL.predict(ROWS))
    assert_allclose(np.sort((t.y - lazy.predict(MODEL, t)).compute()), errors)
    assert_allclose(np.sort(np.subtract(*dask.compute(t.y, lazy.predict(MODEL, t[["x"]])))), errors)


def test_predictions_in_no_known_order_say_so():
    with pytest.warns(UserWarning, match="cannot be paired with the frame's rows"):
        lazy.predict(MODEL, merged()[["x"]].values).compute()
    stored = merged().persist()
    assert_allclose(
        lazy.predict(MODEL, stored[["x"]].values).compute(), MODEL.predict(stored.compute())
    )


APART = {
    "X persisted": lambda t: (t[["x"]].persist(), t.y),
    "y persisted": lambda t: (t[["x"]], t.y.persist()),
    "each persisted": lambda t: (t[["x"]].persist(), t.y.persist()),
    "y in memory": lambda t: (t[["x"]].to_dask_array(lengths=True), t.y.compute().to_numpy()),
}


@pytest.mark.parametrize(
    ("name", "form"),
    [
        pytest.param(name, form, marks=() if k in (0, j) else pytest.mark.extra)
        for k, name in enumerate(
            ["merge", "index with ties", "merge, repartition", "merge, drop_duplicates"]
        )
        for j, form in enumerate(APART)
    ],
)
def test_stored_runs_of_a_disk_shuffle_are_refused(name, form):
    X, y = APART[form](SHUFFLED[name]())
    with pytest.raises(ValueError, match=r"X and y cannot be paired.*t\.persist\(\)"):
        lazy.fit(LinearRegression(), X, y)


@pytest.mark.extra
@pytest.mark.parametrize("form", APART)
def test_stored_runs_on_a_cluster_agree(client, form):  # noqa: F811
    with client.as_current():
        assert_fits(*APART[form](merged()))


@pytest.mark.usefixtures("_shuffle")
def test_rows_from_before_and_after_a_shuffle_are_refused():
    t, before = table().sort_values("x", ascending=False), table()
    with pytest.raises(ValueError, match="y_true and y_pred cannot be paired"):
        lazy.r2_score(before.y, lazy.predict(MODEL, t))
    with pytest.raises(ValueError, match="X and sample_weight cannot be paired"):
        lazy.fit(LinearRegression(), t[["x"]], t.y, before.w.values)


def test_shuffles_into_other_numbers_of_partitions_are_refused():
    X, y = (table().shuffle("k", npartitions=n) for n in (2, 3))
    with pytest.raises(ValueError, match="X and y cannot be paired"):
        lazy.fit(
            LinearRegression(),
            X[["x"]].to_dask_array(lengths=True),
            y.y.to_dask_array(lengths=True),
        )


@pytest.mark.parametrize("form", ["X persisted", "y in memory"])
def test_a_sort_by_a_unique_key_pairs_separate_runs(form):
    assert_fits(*APART[form](merged().sort_values("k")))


@pytest.mark.parametrize("form", APART)
def test_a_unique_index_pairs_separate_runs(form):
    assert_fits(*APART[form](table().assign(k=lambda t: -t.k).set_index("k")))


@pytest.mark.parametrize("form", APART)
def test_rows_that_were_never_shuffled_pair_in_any_form(form, tmp_path):
    table().to_csv(tmp_path / "*.csv", index=False)
    read = dd.read_csv(tmp_path / "*.csv")
    cleaned = read.map_partitions(lambda rows: rows.dropna()).query("k >= 0")
    for t in (table(), read, cleaned, read.assign(x=read.x * (read.g.nunique() / 5))):
        assert_fits(*APART[form](t))


@pytest.mark.parametrize("name", UNSTABLE)
def test_a_source_that_differs_between_runs(name):
    t = UNSTABLE[name]()
    assert_fits(t[["x"]].values, t.y.values, t.w)


def test_an_array_that_differs_between_runs():
    both = da.from_array(ROWS[["x", "y"]].to_numpy(), (20, 2)).map_blocks(
        lambda block: np.random.default_rng().permutation(block)
    )
    assert_fits(both[:, :1] * 1, both[:, 1] + 0)
    assert_fits(dd.from_dask_array(both)[[0]], both[:, 1] + 0)


def test_labels_pair_by_position_unless_they_are_the_same_in_another_order():
    assert_fits(table()[["x"]], dd.from_pandas(ROWS.y.set_axis(K + 500), npartitions=4))
    with pytest.raises(ValueError, match=r"partition \d: .*not in the same order"):
        lazy.fit(LinearRegression(), table()[["x"]], table().y.map_partitions(lambda y: y[::-1]))


def test_each_partition_is_read_once_and_only_for_the_columns_in_use():
    asked = []

    def read(number, columns=None):
        asked.append(columns)
        return read_in_any_order(number, columns)

    t = dd.from_map(read, range(4), meta=ROWS[:0])
    lazy.mean_squared_error(t.y, lazy.predict(MODEL, t))
    assert asked == [["x", "y"]] * 4


def test_ordinary_functions_refuse_rows_whose_order_varies():
    t = merged()
    with dask.config.set({"dataframe.shuffle.method": "disk"}):
        with pytest.raises(ValueError, match="y_true comes from a merge, sort or shuffle"):
            metrics.r2_score(t.y, lazy.predict(MODEL, t))
        with pytest.raises(ValueError, match="X comes from a merge, sort or shuffle"):
            LinearRegression().fit(t[["x"]].values, t.y.values)
        with pytest.raises(ValueError, match="y comes from a merge, sort or shuffle"):
            LinearRegression().fit(t[["x"]].compute(), t.y)


@pytest.mark.parametrize("make", [table, lambda: table().sort_values("y"), merged().persist])
def test_ordinary_functions_take_rows_whose_order_is_fixed(make):
    t = make()
    assert_allclose(LinearRegression().fit(t[["x"]].values, t.y).coef_, MODEL.coef_)


def test_one_module_imports_what_is_private_to_dask():
    private = re.compile(r"dask(\.\w+)*\.(_|dask_expr|shuffle)")
    users = {
        path.name
        for path in Path(lazy.__file__).parents[1].rglob("*.py")
        if "dask" in (source := path.read_text(encoding="utf-8"))
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Import | ast.ImportFrom)
        for alias in node.names
        if private.match(f"{getattr(node, 'module', '')}.{alias.name}".lstrip("."))
    }
    assert users == {"internals.py"}
