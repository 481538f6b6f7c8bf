"""Seeded problems with what blinds a stopping test: far rows, wild scales and near dependence."""

from objectives import LOSSES


def far_cell(size):
    def plant(rng, X):
        X[rng.integers(len(X)), rng.integers(3)] = size * rng.choice([-1, 1])

    return plant


def placeholders(size):
    """A few cells of two columns, as where a code stands for "unknown"."""

    def plant(rng, X):
        for column in (0, 1):
            X[rng.choice(len(X), rng.integers(1, 4), replace=False), column] = size

    return plant


def far_row(size):
    def plant(rng, X):
        X[rng.integers(len(X))] = size

    return plant


def wild_scales(rng, X):
    X[:, -1] += 1e6
    X *= 10.0 ** rng.integers(-8, 9, X.shape[1])


def nearly_dependent(share):
    """The signal of the second column survives only in its difference from the last."""

    def plant(rng, X):
        X[:, 1] = X[:, 1] + X[:, -1] / share
        X[:, -1] /= share

    return plant


def all_at_once(rng, X):
    nearly_dependent(1e-6)(rng, X)
    X[rng.integers(len(X)), 0] = 1e10
    X *= 10.0 ** rng.integers(-3, 4, X.shape[1])


HAZARDS = {
    "cell of 1e10": far_cell(1e10),
    "cell of 2^31": far_cell(2.0**31),
    "cell of 1e15": far_cell(1e15),
    "placeholders of 2^31": placeholders(2.0**31 - 1),
    "row of 1e10": far_row(1e10),
    "wild scales": wild_scales,
    "dependent to 1e-6": nearly_dependent(1e-6),
    "dependent to 1e-9": nearly_dependent(1e-9),
    "all at once": all_at_once,
}


def draw_hazardous(rng, loss, plant, rows=150, cols=4):
    X = rng.normal(size=(rows, cols))
    y = LOSSES[loss].draw(rng, X[:, :3] @ [1, -1, 0.5] + 0.3)
    plant(rng, X)
    return X, y
