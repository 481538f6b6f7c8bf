"""Threads and the instruction set: chosen at import, and open to control afterwards."""

import contextlib
import importlib
import os
import platform
import sys
from collections.abc import Iterator, Mapping
from typing import Any

import threadpoolctl

from fastfit import _fastfit_core as core
from fastfit._common.cpu_quota import cpu_quota
from fastfit._common.parameters import check_integer
from fastfit._version import __version__

_INSTRUCTION_SETS = ("baseline", "avx2", "avx512")
_MOST_THREADS = 4096


def set_num_threads(n_threads: int | None) -> None:
    """Set how many threads fastfit's kernels use, for the whole process.

    Parameters
    ----------
    n_threads : int or None
        ``None`` restores the default. That is ``FASTFIT_NUM_THREADS`` if it is set, then
        ``OMP_NUM_THREADS``, and otherwise the number of CPUs available to the process, limited by
        its cgroup's CPU quota.

    Examples
    --------
    >>> set_num_threads(1)
    >>> set_num_threads(None)
    """
    if n_threads is None:
        core.set_thread_count(_threads_from_environment() or _threads_from_quota())
    else:
        core.set_thread_count(check_integer(n_threads, "n_threads", 1, _MOST_THREADS))


def get_num_threads() -> int:
    """Return how many threads fastfit's kernels use.

    Returns
    -------
    int

    Examples
    --------
    >>> set_num_threads(3)
    >>> get_num_threads()
    3
    >>> set_num_threads(None)
    """
    return core.thread_count()


@contextlib.contextmanager
def on_this_thread() -> Iterator[None]:
    """Keep the caller's work off the pool, where another library runs a thread on each core."""
    before = core.work_alone(True)
    try:
        yield
    finally:
        core.work_alone(before)


def show_config() -> None:
    """Print the version, the SIMD instruction set and threads in use, and SciPy's BLAS library.

    Examples
    --------
    >>> show_config()  # doctest: +ELLIPSIS
    fastfit ... on Python ...
    instruction set: ...
    """
    import scipy

    blas = _scipy_blas()
    available = _INSTRUCTION_SETS[: core.best_instruction_set() + 1]
    print(f"fastfit {__version__} on Python {platform.python_version()}, {platform.machine()}")
    print(f"instruction set: {_INSTRUCTION_SETS[core.instruction_set()]}")
    print(f"available sets: {', '.join(available)}")
    print(f"threads: {get_num_threads()}")
    print(f"compiler: {core.compiler}")
    print(f"BLAS and LAPACK: {blas['name']} {blas['version']}, from SciPy {scipy.__version__}")


def blas_addresses() -> dict[str, int]:
    """Return SciPy's BLAS and LAPACK routines by name. The core calls this at first need."""
    if _scipy_blas().get("cython blas ilp64"):
        raise ImportError(
            "This SciPy was built with 64-bit BLAS integers (ILP64), and fastfit passes 32-bit "
            "ones. Install a SciPy with 32-bit BLAS integers, such as the wheels on PyPI."
        )
    try:
        return dict(importlib.import_module("fastfit._blas").addresses)
    except TypeError as error:  # Cython compares each routine's signature with the one it knew.
        raise ImportError(
            "This SciPy's BLAS differs from the one that fastfit was built against, as one with "
            "64-bit integers (ILP64) would. Install a SciPy with 32-bit BLAS integers, and build "
            f"fastfit again. {error}"
        ) from None


def _scipy_blas() -> Mapping[str, Any]:
    import scipy

    return scipy.show_config(mode="dicts")["Build Dependencies"]["blas"]


def _threads_from_quota() -> int:
    """Return the limit that a CPU quota sets, or 0 if the CPUs themselves are the limit."""
    if sys.platform != "linux":
        return 0
    quota = cpu_quota()
    return quota if quota is not None and quota < len(os.sched_getaffinity(0)) else 0


def _threads_from_environment() -> int:
    """Return the limit that the environment sets, or 0 for none."""
    if ours := os.environ.get("FASTFIT_NUM_THREADS", "").strip():
        if not ours.isdecimal() or int(ours) == 0:
            raise ValueError(f"FASTFIT_NUM_THREADS must be a positive integer; got {ours!r}.")
        return min(int(ours), _MOST_THREADS)
    # OpenMP's variable may list a count for each level of nesting, and is not ours to reject.
    outermost = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return min(int(outermost), _MOST_THREADS) if outermost.isdecimal() else 0


def _instruction_set_cap() -> int:
    name = os.environ.get("FASTFIT_SIMD", "").strip().lower() or _INSTRUCTION_SETS[-1]
    if name not in _INSTRUCTION_SETS:
        raise ValueError(f"FASTFIT_SIMD must be one of {_INSTRUCTION_SETS}; got {name!r}.")
    return _INSTRUCTION_SETS.index(name)


class _Controller(threadpoolctl.LibController):  # type: ignore[misc]
    user_api = "fastfit"
    internal_api = "fastfit"
    filename_prefixes = ("_fastfit_core",)
    check_symbols = ("fastfit_get_num_threads",)

    def get_num_threads(self) -> int:
        return core.thread_count()

    def set_num_threads(self, num_threads: int) -> None:
        core.set_thread_count(num_threads)

    def get_version(self) -> str:
        return __version__


core.select_kernels(_instruction_set_cap())
set_num_threads(None)
threadpoolctl.register(_Controller)
