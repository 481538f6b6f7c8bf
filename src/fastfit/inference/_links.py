"""A link and the derivative of its inverse, which the core does not provide."""

import math

import numpy as np

from fastfit._common.types import Floats


def slopes_of_means(link: str, scores: Floats) -> Floats:
    """Return the derivative of the mean by the score."""
    if link == "identity":
        return np.ones(len(scores))
    if link == "log":
        return np.exp(scores)
    z = scores.clip(-700, 700)
    if link == "logit":
        return np.asarray(1 / (2 + 2 * np.cosh(z)))
    if link == "probit":
        return np.asarray(np.exp(-z * z / 2) / math.sqrt(2 * math.pi))
    return np.asarray(np.exp(z - np.exp(z)))


def scores_of_means(link: str, means: Floats) -> Floats:
    """Apply the link. A mean at an end of its range is first moved just inside it."""
    from scipy import special

    if link == "identity":
        return means
    means = means.clip(1e-100, None if link == "log" else 1 - 2.0**-53)
    if link == "cloglog":
        return np.log(-np.log1p(-means))
    return np.asarray({"log": np.log, "logit": special.logit, "probit": special.ndtri}[link](means))
