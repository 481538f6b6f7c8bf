"""The least objective of a small problem, by a slow method that shares nothing with the core.

It is Newton's method with steps from NumPy's least squares. Every kink is rounded off, less at each
stage. Columns are centred on their medians, and no stage ends while any prediction still moves.
"""

import numpy as np
from objectives import LOSSES, normal_hazard
from scipy.special import expit, softmax


def _from_each_class(z):
    """For each row, the identity less its probabilities."""
    others = softmax(z, axis=1)[:, None, :] * (1 - np.eye(3))
    return np.eye(3) * others.sum(axis=2, keepdims=True) - others


class Problem:
    def __init__(
        self,
        X,
        y,
        loss,
        *,
        alpha=0,
        l1_ratio=0,
        sample_weight=None,
        positive=False,
        fit_intercept=True,
    ):
        weights = np.ones(len(y)) if sample_weight is None else sample_weight
        X, y, weights = X[weights > 0], y[weights > 0], weights[weights > 0]
        self.X, self.y, self.loss, self.positive = X, y, loss, positive
        self.shares = weights / weights.sum()
        self.l1, self.l2 = alpha * l1_ratio, alpha * (1 - l1_ratio)
        self.outputs = 3 if loss == "multinomial" else 1
        self.design = np.c_[X - np.median(X, axis=0), np.ones(len(y))] if fit_intercept else X
        self.small_units = np.tile(np.minimum(X.std(axis=0), 1), self.outputs)
        self.is_slope = np.tile(np.arange(self.design.shape[1]) < X.shape[1], self.outputs)

    def objective(self, coef, intercept):
        z = self.X.astype(np.longdouble) @ np.transpose(coef) + intercept
        return self._exact(z.astype(float), coef)

    def least_objective(self):
        spreads = np.tile(abs(self.design).max(axis=0), self.outputs)
        x = np.where(self.is_slope & self.positive, 1e-3 / np.maximum(spreads, 1e-300), 0.0)
        is_smooth = LOSSES[self.loss].smooth and self.loss not in ("huber", "log-cosh")
        stages = [0] if is_smooth and not (self.l1 or self.positive) else range(13)
        for stage in stages:
            size = abs(self._exact(self._predict(x), x[self.is_slope]))
            x = self._descend(x, 0.1**stage, size)
        return self._exact(self._predict(x), x[self.is_slope])

    def _exact(self, z, coef):
        penalty = self.l1 * abs(coef).sum() + self.l2 * np.sum(coef**2) / 2
        return self.shares @ LOSSES[self.loss].value(self.y, z) + penalty

    def _predict(self, x):
        z = self.design @ x.reshape(self.outputs, -1).T
        return z if self.outputs > 1 else z[:, 0]

    def _rounded_loss(self, z, width):
        """Each row's value and slope."""
        case = LOSSES[self.loss]
        # 1 − p would round to zero in a far row, whose slope still matters.
        if self.loss == "multinomial":
            return case.value(self.y, z), -_from_each_class(z)[np.arange(len(z)), self.y]
        if self.loss == "logistic":
            return case.value(self.y, z), np.where(self.y, -expit(-z), expit(z))
        if case.smooth:
            return case.value(self.y, z), case.slope(self.y, z)
        over, under = case.slope(0.0, 1.0), case.slope(1.0, 0.0)
        tilt, height, length = (over + under) / 2, (over - under) / 2, np.hypot(z - self.y, width)
        return tilt * (z - self.y) + height * length, tilt + height * (z - self.y) / length

    def _curvature_root(self, z, width, share):
        if self.loss == "multinomial":
            p = softmax(z, axis=1)
            roots = np.sqrt(self.shares[:, None] * p)[:, :, None] * _from_each_class(z)
            return (roots[..., None] * self.design[:, None, None]).reshape(3 * len(z), -1)
        r, against = z - self.y, (1 - 2 * self.y) * z
        slope = LOSSES[self.loss].slope(self.y, z)
        curvature = {
            "squared": lambda: np.ones(len(z)),
            "logistic": lambda: expit(z) * expit(-z),
            "probit": lambda: normal_hazard(against) * (normal_hazard(against) - against),
            "cloglog": lambda: np.where(
                self.y, abs(slope * (slope - np.expm1(z.clip(max=9)))), slope
            ),
            "poisson": lambda: np.exp(z),
            "compiled poisson": lambda: np.exp(z),
            "log-cosh": lambda: 4 * expit(2 * r) * expit(-2 * r) + share / (1 + abs(r)),
            "huber": lambda: np.where(abs(r) < 0.7, 1, share * 0.7 / np.maximum(abs(r), 0.7)),
            "absolute": lambda: width**2 / np.hypot(r, width) ** 3,
            "quantile": lambda: width**2 / np.hypot(r, width) ** 3 / 2,
        }[self.loss]()
        return np.sqrt(self.shares * curvature)[:, None] * self.design

    def _rounded_penalty(self, x, width):
        """The value, and each variable's slope and curvature."""
        w = x[self.is_slope]
        if self.positive:
            # The barrier rises again, or the classes' coefficients could all grow together.
            l1 = self.l1 + width * self.small_units
            parts = l1 * w - width * np.log(w), l1 - width / w, width / w**2
        else:
            length = np.hypot(self.l1 * w, width)
            parts = length, self.l1**2 * w / length, (self.l1 * width) ** 2 / length**3
        slope, curvature = np.zeros((2, len(x)))
        slope[self.is_slope], curvature[self.is_slope] = parts[1] + self.l2 * w, parts[2] + self.l2
        return np.sum(parts[0] + self.l2 * w**2 / 2), slope, curvature

    @np.errstate(all="ignore")
    def _descend(self, x, share, size):
        width = share * size + 1e-100

        def value(x):
            losses = self._rounded_loss(self._predict(x), width)[0]
            return self.shares @ losses + self._rounded_penalty(x, width)[0]

        for _ in range(150):
            z = self._predict(x)
            _, pull, stiffness = self._rounded_penalty(x, width)
            gradient = (
                self._rounded_loss(z, width)[1].T * self.shares @ self.design
            ).ravel() + pull
            root = np.vstack([self._curvature_root(z, width, share), np.diag(np.sqrt(stiffness))])
            lengths = np.linalg.norm(root, axis=0) + 1e-150
            inverse = np.linalg.pinv(np.linalg.qr(root / lengths, mode="r"), rcond=1e-14)
            step = -(inverse @ (inverse.T @ (gradient / lengths))) / lengths
            before = value(x)
            halvings = (k for k in range(60) if value(x + step / 2**k) <= before + 1e-14 * size)
            moved = x + step / 2 ** next(halvings, np.inf)
            has_rested = np.allclose(self._predict(moved), z, rtol=1e-9, atol=1e-7)
            x = moved
            if has_rested and before - value(x) <= 1e-12 * size:
                break
        return x
