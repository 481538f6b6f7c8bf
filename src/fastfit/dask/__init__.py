"""Fits, predictions and metrics on Dask arrays and data frames. It needs the ``dask`` extra."""

from fastfit._common.optional import needs_extra

with needs_extra("dask"):
    from fastfit.dask._auc import roc_auc_score
    from fastfit.dask._deviance import (
        d2_tweedie_score,
        mean_gamma_deviance,
        mean_poisson_deviance,
        mean_tweedie_deviance,
    )
    from fastfit.dask._fit import fit
    from fastfit.dask._metrics import (
        confusion_matrix,
        log_loss,
        mean_absolute_error,
        mean_squared_error,
        r2_score,
        root_mean_squared_error,
    )
    from fastfit.dask._predict import predict, predict_proba

__all__ = [
    "confusion_matrix",
    "d2_tweedie_score",
    "fit",
    "log_loss",
    "mean_absolute_error",
    "mean_gamma_deviance",
    "mean_poisson_deviance",
    "mean_squared_error",
    "mean_tweedie_deviance",
    "predict",
    "predict_proba",
    "r2_score",
    "roc_auc_score",
    "root_mean_squared_error",
]
