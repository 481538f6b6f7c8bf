"""Addresses of SciPy's BLAS and LAPACK routines, which the core loads at first need."""

from scipy.linalg.cython_blas cimport dgemm, dsyrk, dtrsm
from scipy.linalg.cython_lapack cimport dgesdd, dpotrf, dsyevd

addresses = {
    "dgemm": <size_t><void*>dgemm,
    "dgesdd": <size_t><void*>dgesdd,
    "dpotrf": <size_t><void*>dpotrf,
    "dsyevd": <size_t><void*>dsyevd,
    "dsyrk": <size_t><void*>dsyrk,
    "dtrsm": <size_t><void*>dtrsm,
}
