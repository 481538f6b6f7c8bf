"""The ways by which a pandas frame reaches a fit or a prediction. They write to the folder."""

import json
from pathlib import Path

import numpy as np
import pyarrow as pa
from frame_support import LIBRARIES
from numpy.testing import assert_allclose
from table_support import command, scored

from fastfit import LinearRegression, TableEncoder, fit_stream, load, save


def assert_predicts(model, X, expected, atol=1e-8):
    """By each library, as records, a row at a time, and from files by a stored copy."""
    save(model, "stored.json")
    X.assign(row=range(len(X))).to_csv("new.csv", index=False)
    X.to_parquet("new.parquet", index=False)
    records = pa.Table.from_pandas(X).to_pylist()
    found = {name: model.predict(convert(X)) for name, convert in LIBRARIES.items()}
    found["records"] = model.predict(records)
    found["single records"] = np.concatenate([model.predict([record]) for record in records])
    for name in ("new.csv", "new.parquet"):
        found[name] = scored(name, load("stored.json"))["prediction"]
    for route, values in found.items():
        assert_allclose(values, expected, atol=atol, rtol=0, err_msg=route)


def assert_all_predict(models, X, expected, atol=1e-8):
    """Of models that store the same encoder, one takes every route and the others only one."""
    seen = []
    for model in models:
        save(model, "stored.json")
        encoder = json.loads(Path("stored.json").read_bytes())["fitted"]["encoder_"]["dict"][
            "_spec"
        ]
        if encoder in seen:
            assert_allclose(model.predict(X), expected, atol=atol, rtol=0)
        else:
            assert_predicts(model, X, expected, atol)
            seen.append(encoder)


def fits(X, y, flags="", formats=("csv", "parquet"), **options):
    """Least squares by each library, on a stream of pairs of rows, and by the command."""

    def new():
        return LinearRegression(encoder=TableEncoder(**options))

    y = np.asarray(y, float)
    for convert in LIBRARIES.values():
        yield new().fit(convert(X), y)
    yield fit_stream(new(), lambda: [(X[k : k + 2], y[k : k + 2]) for k in range(0, len(y), 2)])
    for suffix in formats:
        getattr(X.assign(y=y), f"to_{suffix}")(f"train.{suffix}", index=False)
        command(f"fit train.{suffix} --target y --model ols --out m.json {flags}")
        yield load("m.json")
