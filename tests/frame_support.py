"""A seeded table of numbers and categories, and its one-hot columns made without fastfit."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

LIBRARIES = {
    "pandas": lambda table: table,
    "polars": lambda table: pl.DataFrame(pa.Table.from_pandas(table, preserve_index=False)),
    "arrow": lambda table: pa.Table.from_pandas(table, preserve_index=False),
}


def make_table(rng, rows=400, towns=7):
    """X with two numbers, a text column and a categorical one, and a y that depends on all."""
    town, size = rng.integers(towns, size=rows), rng.choice(3, rows, p=[0.2, 0.5, 0.3])
    X = pd.DataFrame(
        {
            "age": rng.normal(40, 10, rows),
            "town": [f"t{code}" for code in town],
            "visits": rng.poisson(3, rows),
            "size": pd.Categorical.from_codes(size, ["small", "medium", "large"]),
        }
    )
    effects = rng.normal(size=towns)[town] + np.array([-1, 0, 0.5])[size]
    y = 0.05 * (X.age - 40) + 0.2 * (X.visits - 3) + effects + rng.normal(size=rows)
    return X, y.to_numpy()


def one_hot(X, names):
    """The dense columns that names such as `age`, `town=t1` and `age:town=t1` stand for."""
    columns = []
    for name in names:
        column = np.ones(len(X))
        for factor in name.split(":"):
            label, is_level, level = factor.partition("=")
            cells = X[label]
            if not is_level:
                column = column * cells.to_numpy(float)
            else:
                found = cells.isna() if level == "(missing)" else cells.astype(str) == level
                column = column * found.to_numpy(bool)
        columns.append(column)
    return np.column_stack(columns)


def level_names(X, label):
    return {f"{label}={level}" for level in X[label].unique()}
