"""The score by which cross-validation chose a penalty."""

from typing import Any

import numpy as np

from fastfit._typing import Array

_NAMES = {"r2": "R²", "rmse": "RMSE", "log_loss": "log loss"}


def held_out_score(model: Any, y: Array, weights: Array | None) -> tuple[dict[str, float], str]:
    """Return the best candidate's scores over the folds, for --json and for people."""
    if hasattr(model, "scores_"):
        scores = {"log_loss": -np.nanmean(model.scores_, axis=0).max()}
    elif hasattr(model, "best_score_"):
        scores = {"r2": model.best_score_}
    else:
        error = np.nanmean(model.mse_path_, axis=-1).min()
        variance = np.average((y - np.average(y, weights=weights)) ** 2, weights=weights)
        scores = {"r2": 1 - error / variance if variance else np.nan, "rmse": np.sqrt(error)}
    listed = ", ".join(f"{_NAMES[name]} {value:.6g}" for name, value in scores.items())
    return scores, f"Held-out score: {listed}"
