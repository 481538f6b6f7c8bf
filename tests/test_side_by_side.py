"""Folds that run at once give what folds in turn would: results, warnings, errors and calls."""

import os
import sys
import threading
import warnings

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from support import output_of

import fastfit
from fastfit import _fastfit_core as core
from fastfit._common.side_by_side import side_by_side
from fastfit._common.signals import warn
from fastfit.linear_model import cross_validation

RNG = np.random.default_rng(0)
X = RNG.normal(size=(6000, 25))
y = X[:, 0] - X[:, 1] + RNG.normal(size=len(X))
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's process interfaces")


@pytest.fixture(autouse=True)
def rounds(monkeypatch):
    """Lets small folds run side by side, and lists how many did in each round."""
    sizes, run_tasks = [], core.run_tasks
    monkeypatch.setattr(cross_validation, "_LEAST_WORK", 0)
    monkeypatch.setattr(core, "run_tasks", lambda n, task: (sizes.append(n), run_tasks(n, task)))
    fastfit.set_num_threads(7)
    yield sizes
    fastfit.set_num_threads(None)


def searches():
    thin = sparse.csr_array(X * (X > 1))
    lasso = fastfit.ElasticNetCV(l1_ratio=[0.5, 1], alphas=8).fit(X, y)
    wide = fastfit.LassoCV(alphas=5, eps=0.1).fit(X.reshape(100, -1), y[:100])
    logistic = fastfit.LogisticRegressionCV(Cs=3).fit(X, np.digitize(y, [0, 1]))
    scored = fastfit.LogisticRegressionCV(Cs=3, scoring="roc_auc").fit(thin, y > 0)
    ridge = fastfit.RidgeCV(cv=4).fit(X, y)
    found = [lasso.mse_path_, wide.mse_path_, logistic.scores_, logistic.coefs_paths_]
    found += [scored.scores_, ridge.best_score_, ridge.coef_]
    return np.hstack([np.ravel(values) for values in found])


def test_the_same_bits_at_any_thread_count(rounds):
    fastfit.set_num_threads(1)
    in_turn = searches()
    assert rounds == []
    for count in (2, 7, 32):
        fastfit.set_num_threads(count)
        assert_array_equal(searches(), in_turn)
    assert rounds[-5:] == [10, 5, 5, 5, 4]


@pytest.mark.parametrize(
    ("threads", "n_jobs", "expected"),
    [(7, None, [6]), (7, 1, []), (7, 2, [2, 2, 2]), (7, -1, [6]), (4, -2, [3, 3]), (3, 9, [3, 3])],
)
def test_n_jobs_and_the_threads_limit_a_round(threads, n_jobs, expected, rounds):
    fastfit.set_num_threads(threads)
    fastfit.LassoCV(cv=6, alphas=3, n_jobs=n_jobs).fit(X, y)
    assert rounds == expected


def test_memory_limits_a_round(rounds, monkeypatch):
    monkeypatch.setattr(cross_validation, "_BYTES_A_THREAD", X.nbytes)
    fastfit.LassoCV(cv=6, alphas=3).fit(X, y)
    assert rounds == [2, 2, 2]


def test_warnings_name_their_folds_in_order_and_the_callers_line():
    def warned(n_jobs):
        with warnings.catch_warnings(record=True, action="always") as caught:
            fastfit.LogisticRegressionCV(Cs=2, max_iter=1, n_jobs=n_jobs).fit(X, y > 0)
        return [(str(w.message), w.category, w.filename) for w in caught]

    together = warned(None)
    assert together == warned(1)
    assert {file for *_, file in together} == {__file__}
    assert all(f"in fold {k} of cv" in together[k][0] for k in range(5))


def test_a_scorer_is_called_in_order_on_the_callers_thread(rounds):
    calls = []

    def scorer(model, X_test, y_test):
        calls.append((threading.get_ident(), y_test[0]))
        if len(calls) == 4:
            raise ValueError("no score")
        return 0.0

    with pytest.raises(ValueError, match="In fold 3 of cv: no score"):
        fastfit.RidgeCV([1.0], cv=5, scoring=scorer).fit(X, y)
    assert rounds == [5]
    assert calls == [(threading.get_ident(), y[1200 * k]) for k in range(4)]


@pytest.mark.parametrize("first_to_fail", [0, 1])
def test_the_first_error_in_order_wins_after_the_warnings_before_it(first_to_fail):
    done = [threading.Event() for _ in range(4)]
    done[3].set()

    def call(k):  # They end in reverse order, which they can only side by side.
        assert done[k + 1].wait(60)
        warn(f"from {k}", UserWarning)
        done[k].set()
        if k >= first_to_fail:
            raise KeyError(k)

    caught = warnings.catch_warnings(record=True, action="always")
    with caught as said, pytest.raises(KeyError, match=str(first_to_fail)):
        list(side_by_side([lambda k=k: call(k) for k in range(3)], 3))
    assert [str(w.message) for w in said] == [f"from {k}" for k in range(first_to_fail + 1)]


@linux_only
def test_ctrl_c_stops_all_folds():
    code = """
        import os, signal, threading, numpy as np, fastfit
        from fastfit.linear_model import cross_validation
        signal.signal(signal.SIGINT, signal.default_int_handler)
        cross_validation._BYTES_A_THREAD = 2**60
        series = np.random.default_rng(0).normal(size=1_000_000)
        X = np.lib.stride_tricks.sliding_window_view(series, 2000)
        threading.Timer(0.7, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            fastfit.RidgeCV(cv=3).fit(X, series[:len(X)] ** 2)
        except KeyboardInterrupt:
            print("stopped", fastfit.RidgeCV([1], cv=3).fit(X[:500, :9], series[:500]).alpha_)
    """
    assert output_of(code, FASTFIT_NUM_THREADS="4") == "stopped 1.0"


@linux_only
@pytest.mark.skipif("LD_PRELOAD" in os.environ, reason="a sanitizer's malloc can hang after fork")
@pytest.mark.skipif("QEMU_CPU" in os.environ, reason="QEMU 7 aborts at a forked child's thread")
def test_fork_and_exit_while_folds_run():
    code = """
        import os, threading, numpy as np, fastfit
        from fastfit.linear_model import cross_validation
        cross_validation._LEAST_WORK = 0
        X = np.random.default_rng(0).normal(size=(3000, 9))
        fit = lambda: fastfit.LassoCV(alphas=5).fit(X[:, 1:], X[:, 0]).mse_path_.tolist()
        expected = fit()
        def work():
            while True:
                fit()
        threading.Thread(target=work, daemon=True).start()
        for _ in range(100):
            if os.fork() == 0:
                os._exit(fit() != expected)
            print(os.wait()[1], end="")
    """
    assert output_of(code, FASTFIT_NUM_THREADS="3") == "0" * 100
