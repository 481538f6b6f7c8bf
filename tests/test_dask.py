"""Dask, on a cluster of worker processes and on the local scheduler."""

import os

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import psutil
import pytest
from distributed import Client, LocalCluster, wait
from frame_support import make_table
from numpy.testing import assert_allclose, assert_array_equal
from objectives import draw_problem
from sklearn import metrics as theirs
from sklearn.base import clone
from support import output_of

import fastfit
from fastfit import HuberRegressor, Lasso, LinearRegression, LogisticRegression
from fastfit.terms.spec import ModelSpec

CHUNKS = (1, 0, 140, 59, 100)


@pytest.fixture(scope="module")
def client():
    # By default, every process of a cluster takes its own pulse 50 to 100 times a second.
    quiet = {"distributed.worker.profile.enabled": False, "distributed.admin.tick.interval": "1s"}
    with dask.config.set(quiet):
        cluster = LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            silence_logs=50,
        )
    with cluster, Client(cluster, set_as_default=False) as client:
        yield client


@pytest.fixture(params=["cluster", "threads"])
def _scheduler(request):
    where = (
        request.getfixturevalue("client").as_current()
        if request.param == "cluster"
        else dask.config.set(scheduler="threads")
    )
    with where:
        yield


def uneven(array):
    return da.from_array(array, (CHUNKS, 2)[: array.ndim])


@pytest.mark.usefixtures("_scheduler")
@pytest.mark.parametrize(
    ("model", "loss"),
    [
        (LinearRegression(), "squared"),
        (Lasso(0.05), "squared"),
        (LogisticRegression(), "multinomial"),
        (LogisticRegression(C=0.1, l1_ratio=1), "logistic"),
        (HuberRegressor(), "huber"),
    ],
    ids=repr,
)
def test_fit_and_predict_are_those_in_memory(rng, model, loss):
    X, y = draw_problem(rng, loss)
    X, y, weights = X[np.argsort(y)], np.sort(y), rng.uniform(size=300)
    found = fastfit.dask.fit(clone(model), uneven(X), da.from_array(y, 77), weights)
    assert_allclose(found.coef_, model.fit(X, y, weights).coef_, atol=1e-6)
    assert_allclose(fastfit.dask.predict(found, uneven(X)).compute(), found.predict(X))


@pytest.mark.usefixtures("_scheduler")
def test_the_levels_of_a_frame_are_sent_once(rng, monkeypatch):
    X, y = make_table(rng)
    table = dd.from_pandas(X.assign(y=y > 0).sort_values("town", ignore_index=True), 4)
    table["size"] = table["size"].astype(str).astype("category")
    assert not table["size"].cat.known
    sent, pickled = [], ModelSpec.__reduce__
    monkeypatch.setattr(ModelSpec, "__reduce__", lambda spec: sent.append(1) or pickled(spec))
    counts = []
    for tol in (1e-1, 1e-8):
        sent.clear()
        found = fastfit.dask.fit(LogisticRegression(tol=tol), table[list(X)], table.y)
        counts.append((sum(sent), found.n_iter_[0]))
    assert counts[0][0] == counts[1][0]
    assert counts[0][0] or dask.config.get("scheduler", None) == "threads"
    assert counts[0][1] < counts[1][1]
    expected = LogisticRegression().fit(X, y > 0)
    assert_array_equal(found.feature_names_in_, expected.feature_names_in_)
    assert_allclose(found.coef_, expected.coef_, atol=1e-6)
    assert_array_equal(fastfit.dask.predict(found, table).compute(), found.predict(table.compute()))


@pytest.mark.usefixtures("_scheduler")
def test_frames_text_labels_and_unknown_chunk_sizes(rng):
    X, y = draw_problem(rng, "logistic")
    frame = pd.DataFrame(X, columns=list("abcde")).assign(y=np.array(["no", "yes"])[y.astype(int)])
    parts = dd.from_pandas(frame.assign(k=range(300)), npartitions=6)
    parts, frame = parts[parts.k >= 60], frame[60:]
    whole = LogisticRegression().fit(frame[list("abcde")], frame.y)
    model = fastfit.dask.fit(LogisticRegression(), parts[list("abcde")], parts.y)
    assert_allclose(model.coef_, whole.coef_)
    predicted = fastfit.dask.predict(model, parts[list("edcbay")])
    assert predicted.compute().to_dict() == dict(
        zip(frame.index, whole.predict(frame), strict=True)
    )
    p = fastfit.dask.predict_proba(model, parts)
    assert_allclose(
        fastfit.dask.log_loss(parts.y, p), theirs.log_loss(frame.y, whole.predict_proba(frame))
    )
    assert_allclose(
        fastfit.dask.roc_auc_score(parts.y, p["no"], pos_label="no"),
        theirs.roc_auc_score(frame.y, whole.decision_function(frame)),
    )
    assert_array_equal(
        fastfit.dask.confusion_matrix(parts.y, predicted),
        theirs.confusion_matrix(frame.y, whole.predict(frame)),
    )
    unknown = parts[list("abcde")].to_dask_array()
    assert_allclose(fastfit.dask.fit(LogisticRegression(), unknown, parts.y).coef_, whole.coef_)
    assert_allclose(
        fastfit.dask.predict_proba(model, unknown).compute(), whole.predict_proba(frame)
    )


@pytest.mark.usefixtures("_scheduler")
@pytest.mark.parametrize("kind", ["distinct", "tied", "constant", "infinite", "large integers"])
def test_auc_is_exact(rng, kind):
    y, noise = np.sort(rng.integers(2, size=300)), rng.normal(size=300)
    ranks = {"distinct": y + noise, "constant": 0 * y}.get(kind, (y + noise).round().clip(-1, 2))
    scores = {
        "infinite": np.array([-np.inf, -0.0, 1, np.inf])[ranks.astype(int).clip(-1, 2) + 1],
        "large integers": ranks.astype(int) + 2**60,
    }.get(kind, ranks)
    weights = rng.uniform(size=300) if kind in ("distinct", "tied") else None
    found = fastfit.dask.roc_auc_score(uneven(y), uneven(scores), sample_weight=weights)
    assert_allclose(found, theirs.roc_auc_score(y, ranks, sample_weight=weights), rtol=1e-13)


def test_columns_of_one_parquet_data_set_stay_aligned(rng, tmp_path):
    frame = pd.DataFrame(rng.normal(size=(600, 9)), columns=list("abcdefghy"))
    dd.from_pandas(frame, npartitions=12).to_parquet(tmp_path)
    table, names = dd.read_parquet(tmp_path), list("abcdefgh")
    model = fastfit.dask.fit(LinearRegression(), table[names], table.y)
    assert_allclose(model.coef_, LinearRegression().fit(frame[names], frame.y).coef_)
    assert_allclose(
        fastfit.dask.r2_score(table.y, fastfit.dask.predict(model, table)),
        model.score(frame, frame.y),
    )


def test_regression_metrics(rng):
    y, predicted = rng.normal(size=(2, 300))
    for name in (
        "mean_absolute_error",
        "mean_squared_error",
        "root_mean_squared_error",
        "r2_score",
    ):
        assert_allclose(
            getattr(fastfit.dask, name)(uneven(y), predicted), getattr(theirs, name)(y, predicted)
        )


@pytest.mark.usefixtures("_scheduler")
def test_bad_input_names_its_partition(rng):
    X, y = draw_problem(rng, "logistic")
    model, X[145, 3] = LinearRegression().fit(X, y), np.nan
    for call in (
        lambda: fastfit.dask.fit(LogisticRegression(), uneven(X), y),
        lambda: fastfit.dask.predict(model, uneven(X)).compute(),
        lambda: fastfit.dask.roc_auc_score(uneven(y), X[:, 3]),
    ):
        with pytest.raises(ValueError, match=r"partition 3: .*NaN.*row 4"):
            call()
    with pytest.raises(TypeError, match="cannot be fitted in parts"):
        fastfit.dask.fit(fastfit.LassoCV(), uneven(X), y)
    with pytest.raises(TypeError, match="Dask array or data frame"):
        fastfit.dask.fit(model, X, y)
    with pytest.raises(TypeError, match="LinearRegression has no predict_proba"):
        fastfit.dask.predict_proba(model, uneven(X))
    with pytest.raises(TypeError, match="LinearRegression takes no offset"):
        fastfit.dask.predict(model, uneven(X), offset=uneven(y))


def test_a_killed_workers_partitions_are_computed_again(client, tmp_path, monkeypatch):
    def make(k):
        with open(tmp_path / "made", "a") as log:
            log.write(f"{k}\n")
        return np.random.default_rng(k).normal(size=(500, 4))

    def times_made():
        return np.bincount(np.loadtxt(tmp_path / "made", int))

    passes, reduce = [], fastfit.dask._partitions.Partitions.reduce

    def kill_before_the_third_pass(*arguments):
        passes.append(1)
        if len(passes) == 3:
            holder = max(client.has_what().items(), key=lambda item: len(item[1]))[0]
            psutil.Process(client.run(os.getpid, workers=[holder])[holder]).kill()
        return reduce(*arguments)

    monkeypatch.setattr(fastfit.dask._partitions.Partitions, "reduce", kill_before_the_third_pass)
    with client.as_current():
        table = da.concatenate(
            [da.from_delayed(dask.delayed(make)(k), (500, 4), float) for k in range(6)]
        ).persist()
        wait(table)
        assert times_made().tolist() == [1] * 6
        model = fastfit.dask.fit(LogisticRegression(), table[:, :3], table[:, 0] > table[:, 3])
    assert len(passes) > 3
    assert times_made().max() == 2
    whole = np.concatenate([make(k) for k in range(6)])
    assert_allclose(
        model.coef_, LogisticRegression().fit(whole[:, :3], whole[:, 0] > whole[:, 3]).coef_
    )
    client.wait_for_workers(2)


@pytest.mark.skipif(not os.path.isdir("/proc"), reason="counts threads in /proc")
def test_tasks_use_no_threads_of_ours():
    code = """
        import os, dask, dask.array as da, numpy as np, fastfit
        import fastfit.dask
        X = da.from_array(np.random.default_rng(0).normal(size=(400_000, 10)), (200_000, 10))
        before = len(os.listdir("/proc/self/task"))
        with dask.config.set(scheduler="synchronous"):
            fastfit.dask.fit(fastfit.Ridge(), X, X[:, 0])
        print(len(os.listdir("/proc/self/task")) - before)"""
    assert output_of(code, FASTFIT_NUM_THREADS="4") == "0"


def test_partitions_columns_are_matched_by_name(rng):
    table = pd.DataFrame(rng.normal(size=(40, 2)), columns=["a", "b"])
    X = dd.from_map(
        lambda k: table[20 * k : 20 * k + 20].iloc[:, :: 1 - 2 * k], [0, 1], enforce_metadata=False
    )
    y = dd.from_pandas(table.a + 5 * table.b, 2)
    assert_allclose(fastfit.dask.fit(fastfit.LinearRegression(), X, y).coef_, [1, 5])


def test_each_regression_metric_stands_alone(rng):
    y, z = rng.normal(size=(2, 20, 2)) * [1, 9]
    lazy, how = [da.from_array(a, (7, 2)) for a in (y, z)], {"multioutput": "variance_weighted"}
    assert_allclose(fastfit.dask.r2_score(*lazy, **how), fastfit.metrics.r2_score(y, z, **how))
    assert fastfit.dask.mean_squared_error(da.ones(1), da.zeros(1)) == 1
