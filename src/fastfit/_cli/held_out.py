"""The scores by which cross-validation chose a penalty."""

from typing import Any

import numpy as np

from fastfit._typing import Array

_NAMES = {"r2": "R²", "rmse": "RMSE", "log_loss": "log loss", "deviance": "mean deviance"}
_LAST_GAIN = 1e-3  # Of the error, from one alpha to the next.
_LEAST_EPS = 1e-10


def has_short_grid(model: Any) -> bool:
    """Tell whether an elastic net's error was still falling at its weakest penalty.

    Its L2 term grows with the target's units, so for prices the usual grid ends far too soon.
    """
    if not hasattr(model, "mse_path_") or model.l1_ratio == 1 or model.eps < _LEAST_EPS:
        return False
    errors = np.nanmean(model.mse_path_, axis=-1)
    return bool(errors[-1] < (1 - _LAST_GAIN) * errors[:-1].min())


def held_out_score(model: Any, y: Array, weights: Array | None) -> dict[str, float]:
    """Return the best candidate's scores over the folds."""
    if hasattr(model, "scores_"):
        scores = {"log_loss": -np.nanmean(model.scores_, axis=0).max()}
    elif hasattr(model, "best_score_"):
        scores = {"r2": model.best_score_}
    else:
        error = np.nanmean(model.mse_path_, axis=-1).min()
        variance = np.average((y - np.average(y, weights=weights)) ** 2, weights=weights)
        scores = {"r2": 1 - error / variance if variance else np.nan, "rmse": np.sqrt(error)}
    return scores


def held_out_line(scores: dict[str, float]) -> str:
    listed = ", ".join(f"{_NAMES[name]} {value:.6g}" for name, value in scores.items())
    return f"Held-out score: {listed}"
