# ruff: noqa: E402
import gc
import os
import sys

# Idle BLAS threads spin on the cores that other tests need. It must be set before NumPy loads.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# Without bytecode, each of the tests' many processes would compile fastfit again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False
gc.set_threshold(50_000)  # The tests leave few cycles to collect.

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

import fastfit
from fastfit import _fastfit_core as core

os.environ["MPLBACKEND"] = "agg"  # No test opens a window.
os.environ["SOURCE_DATE_EPOCH"] = "1800000000"  # Equal fits give equal files.

settings.register_profile(
    "seeded",
    derandomize=True,
    max_examples=40 if "CI" in os.environ else 20,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")

HOST_SETS = ["baseline", "avx2", "avx512"][: core.best_instruction_set() + 1]


def pytest_collection_finish():
    gc.freeze()  # Each full collection would look through all the modules and tests again.


@pytest.fixture(params=HOST_SETS)
def simd(request):
    """Runs a test on each instruction set that the host has."""
    before = core.instruction_set()
    core.select_kernels(HOST_SETS.index(request.param))
    yield request.param
    core.select_kernels(before)


@pytest.fixture(autouse=True)
def _default_threads():
    yield
    fastfit.set_num_threads(None)


@pytest.fixture
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def rng():
    return np.random.default_rng(20)


@pytest.fixture(scope="session")
def reference(pytestconfig):
    folder = os.environ.get("FASTFIT_REFERENCE_DATA")
    if not folder:
        pytest.skip("FASTFIT_REFERENCE_DATA does not name the folder of reference data")
    return pytestconfig.invocation_params.dir / folder  # A test may have left that folder.


@pytest.fixture(scope="session")
def postgresql():
    from export_engines import postgresql_server

    with postgresql_server() as database:
        yield database
