"""Take real data through the commands, then time a larger fit beside scikit-learn."""

import subprocess
import sys
import timeit
from pathlib import Path

import numpy as np
import polars as pl
from sklearn import datasets, linear_model

import fastfit

folder = Path("build/demo")
folder.mkdir(parents=True, exist_ok=True)
fastfit.show_config()

# Breast Cancer Wisconsin (Diagnostic), by Wolberg, Street and Mangasarian; scikit-learn ships it.
cancer = datasets.load_breast_cancer()
table = pl.DataFrame(cancer.data[:, :10], list(cancer.feature_names[:10])).with_columns(
    id=pl.int_range(pl.len()).cast(pl.String).str.zfill(5),
    diagnosis=pl.Series(cancer.target_names[cancer.target]),
)
held_out = np.arange(len(table)) % 4 == 0
table.filter(~held_out).write_csv(folder / "train.csv")
table.filter(held_out).write_csv(folder / "test.csv")

for line in (
    "fit train.csv --target diagnosis --model logistic --positive malignant --drop id "
    "--out model.json",
    "show model.json",
    "score model.json test.csv --keep id --reasons 2 --out scores.parquet",
    "evaluate model.json test.csv --plot checks.png",
    "export model.json --to sqlite --out score.sql",
):
    print(f"\n$ fastfit {line}", flush=True)
    subprocess.run([sys.executable, "-m", "fastfit", *line.split()], cwd=folder, check=True)
print(f"These files are in {folder}")

rng = np.random.default_rng(0)
X = rng.standard_normal((500_000, 50))
y = X @ rng.standard_normal(50) + rng.standard_normal(len(X))
ours, theirs = fastfit.LinearRegression(), linear_model.LinearRegression()
our_time = min(timeit.repeat(lambda: ours.fit(X, y), number=1, repeat=3))
their_time = min(timeit.repeat(lambda: theirs.fit(X, y), number=1, repeat=3))
print("\nLeast squares on 500,000 x 50, best of 3")
print(f"  fastfit      {1e3 * our_time:7.1f} ms")
print(f"  scikit-learn {1e3 * their_time:7.1f} ms ({their_time / our_time:.0f} times as long)")
print(f"  largest difference in a coefficient: {np.abs(ours.coef_ - theirs.coef_).max():.0e}")
