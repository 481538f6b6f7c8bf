import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import threadpoolctl
from conftest import HOST_SETS
from numpy.testing import assert_array_equal
from scipy import sparse
from support import output_of, run_python

import fastfit
from fastfit._common.cpu_quota import cpu_quota

THREADS = "import fastfit; print(fastfit.get_num_threads())"
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's process interfaces")


def results(seed=0):
    """One of each threaded computation."""
    rng = np.random.default_rng(seed)
    X, y, weights = rng.normal(size=(40_000, 20)), rng.normal(size=40_000), rng.uniform(size=40_000)
    broad = rng.normal(size=(1500, 300))
    scores, labels = rng.normal(size=400_000).round(4), rng.integers(0, 2, 400_000)
    model = fastfit.Ridge().fit(X, y, weights)
    found = [
        model.coef_,
        model.predict(X),
        fastfit.LinearRegression().fit(broad, y[:1500]).coef_,
        fastfit.LinearRegression().fit(X[:, :1] + 1e-7 * X, y).coef_,
        fastfit.LogisticRegression().fit(X, np.digitize(y, [0, 1])).predict_proba(X).ravel(),
        fastfit.LogisticRegression().fit(sparse.csr_array(X * (X > 1)), y > 0).coef_[0],
        fastfit.HuberRegressor().fit(X, y).coef_,
        fastfit.LADRegressor().fit(X, y).coef_,
        fastfit.metrics.r2_score(labels, scores),
        fastfit.metrics.roc_auc_score(labels, scores, sample_weight=np.tile(weights, 10)),
        *fastfit.metrics.roc_curve(labels, scores),
        fastfit.fit_path(rng.normal(size=(100, 3000)), rng.normal(size=100), eps=0.1).coefs.ravel(),
    ]
    return np.hstack(found)


@pytest.mark.usefixtures("simd")
def test_the_same_bits_at_any_thread_count():
    fastfit.set_num_threads(1)
    serial = results()
    for count in (2, 7, 32):
        fastfit.set_num_threads(count)
        assert fastfit.get_num_threads() == count
        assert_array_equal(results(), serial)


def test_several_python_threads_at_once():
    fastfit.set_num_threads(3)
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(results, range(4)))
    assert_array_equal(np.hstack(together), np.hstack([results(seed) for seed in range(4)]))


@pytest.mark.parametrize("count", [0, -1, 1.5, "2", True, 10**9])
def test_a_bad_thread_count(count):
    with pytest.raises((ValueError, TypeError), match="n_threads"):
        fastfit.set_num_threads(count)


def test_threadpoolctl_limits_and_restores():
    fastfit.set_num_threads(5)
    with threadpoolctl.threadpool_limits(1):
        assert fastfit.get_num_threads() == 1
    ours = [pool for pool in threadpoolctl.threadpool_info() if pool["user_api"] == "fastfit"]
    assert [pool["num_threads"] for pool in ours] == [5]


def test_thread_counts_from_the_environment():
    assert output_of(THREADS, OMP_NUM_THREADS="3,1") == "3"
    assert output_of(THREADS, OMP_NUM_THREADS="3", FASTFIT_NUM_THREADS="5") == "5"
    assert "FASTFIT_NUM_THREADS must" in run_python(THREADS, FASTFIT_NUM_THREADS="many").stderr


@linux_only
def test_cpu_affinity():
    allowed = os.sched_getaffinity(0)
    assert output_of(THREADS) == str(min(len(allowed), cpu_quota() or len(allowed)))
    assert output_of(f"import os; os.sched_setaffinity(0, [{min(allowed)}]); {THREADS}") == "1"


def test_the_instruction_set_can_be_capped():
    show = "import fastfit; fastfit.show_config()"
    for name in HOST_SETS:
        assert f"instruction set: {name}\n" in output_of(show, FASTFIT_SIMD=name)
    assert "FASTFIT_SIMD must be one of" in run_python(show, FASTFIT_SIMD="sse9").stderr


@linux_only
def test_instruction_sets_are_those_the_kernel_reports():
    flags = set(Path("/proc/cpuinfo").read_text().split())
    avx2 = {"avx2", "fma"} <= flags
    avx512 = avx2 and {"avx512f", "avx512dq", "avx512vl", "avx512bw"} <= flags
    assert len(HOST_SETS) == 1 + avx2 + avx512


def test_import_and_a_small_fit_load_nothing_heavy():
    code = """
        import sys, fastfit
        fastfit.Ridge().fit([[1], [2]], [1, 2]).score([[1], [2]], [1, 2])
        print(sorted({"scipy", "sklearn", "narwhals", "pandas", "polars"} & set(sys.modules)))
    """
    assert output_of(code) == "[]"


@linux_only
@pytest.mark.skipif("QEMU_CPU" in os.environ, reason="QEMU 7 aborts at a forked child's thread")
def test_a_forked_child_starts_its_own_pool():
    code = """
        import os, threading, numpy as np, fastfit
        X = np.random.default_rng(0).normal(size=(100_000, 9))
        fit = lambda: fastfit.Ridge().fit(X[:, 1:], X[:, 0]).coef_.tolist()
        expected = fit()
        threading.Thread(target=lambda: [fit() for _ in range(200)]).start()
        for _ in range(10):
            if os.fork() == 0:
                os._exit(fit() != expected or len(os.listdir("/proc/self/task")) != 2)
            print(os.wait()[1], end="")
    """
    assert output_of(code, FASTFIT_NUM_THREADS="2") == "0" * 10


def test_exit_while_a_daemon_thread_fits():
    code = """
        import threading, time, numpy as np, fastfit
        X = np.random.default_rng(0).normal(size=(20_000, 9))
        def work():
            while True:
                fastfit.Ridge().fit(X, X[:, 0])
        threading.Thread(target=work, daemon=True).start()
        time.sleep(0.1)
        print("done")
    """
    assert output_of(code) == "done"


# Overlapping windows make a table that would take minutes to fit out of a few megabytes.
ENDLESS = """
    import os, signal, threading, time, numpy as np, fastfit
    signal.signal(signal.SIGINT, signal.default_int_handler)
    series = np.random.default_rng(0).normal(size=3_000_000)
    X = np.lib.stride_tricks.sliding_window_view(series, {cols})[:{rows}]
    model = fastfit.{model}.fit(X[:50, :2], series[:50] > 0)
    before = model.coef_
    threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
    try:
        model.fit(X, series[:len(X)] > 0)
    except KeyboardInterrupt:
        print("stopped", model.coef_ is before)
"""


@linux_only
@pytest.mark.parametrize(
    ("model", "rows", "cols"),
    [
        ("Ridge()", 2_900_000, 4000),
        ("Ridge()", 4000, 1_000_000),
        ("LogisticRegression()", 2_900_000, 4000),
        ("LADRegressor()", 50_000, 1500),
        ("Lasso(1e-6)", 2_900_000, 4000),
    ],
)
def test_ctrl_c_stops_a_fit_and_other_threads_run_meanwhile(model, rows, cols):
    assert output_of(ENDLESS.format(model=model, rows=rows, cols=cols)) == "stopped True"


def test_work_beyond_memory_is_refused_with_its_size():
    X = np.broadcast_to(np.arange(1e6), (2_000_000, 1_000_000))
    with pytest.raises(MemoryError, match=r"\d+ GiB"):
        fastfit.Ridge().fit(X, np.ones(len(X)))


@pytest.mark.parametrize(
    "pretence",
    [
        """scipy.__config__.CONFIG["Build Dependencies"]["blas"]["cython blas ilp64"] = True""",
        """routines = cython_blas.__pyx_capi__; routines["dgemm"] = routines["ddot"]""",
    ],
    ids=["declared", "another signature"],
)
def test_a_blas_with_other_integers_is_refused(pretence):
    code = f"""
        import fastfit, scipy
        from scipy.linalg import cython_blas
        {pretence}
        try:
            fastfit.RidgeCV().fit([[0], [1], [2]], [0, 1, 3])
        except ImportError as error:
            print(error)
    """
    assert "Install a SciPy with 32-bit BLAS integers" in output_of(code)
