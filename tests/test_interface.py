"""What programs and stored models rely on."""

import doctest
import inspect
import pickle
import runpy
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import ESTIMATORS

import fastfit

ROOT = Path(__file__).parent.parent
FIXTURES = ROOT / "tests/fixtures"

# The table that the stored models were fitted to.
_i = np.arange(24)
X = pd.DataFrame({"a": _i, "b": _i * 7 % 5, "c": np.sin(_i)})
y = (_i * 5 % 7 + _i // 8 > 3).astype(int)


def signature(function):
    parameters = inspect.signature(function).parameters.values()
    return str(inspect.Signature([p.replace(annotation=p.empty) for p in parameters]))


def public_objects():
    for module in (
        fastfit,
        fastfit.linear_model,
        fastfit.metrics,
        fastfit.optimize,
        fastfit.exceptions,
        fastfit.inference,
        fastfit.plot,
        fastfit.io,
        fastfit.dask,
        fastfit.export,
        fastfit.terms,
    ):
        for name in module.__all__:
            yield f"{module.__name__}.{name}", getattr(module, name)


def public_interface():
    for name, value in public_objects():
        if not callable(value) or name.startswith("fastfit.exceptions."):
            yield name
        elif name.startswith("fastfit.linear_model."):
            assert value is getattr(fastfit, value.__name__)
            yield name
        else:
            yield name + signature(value)
            for method, function in inspect.getmembers(value, inspect.isfunction):
                if not method.startswith("_"):
                    yield f"{name}.{method}{signature(function)}"


def test_public_names_and_signatures_are_pinned():
    assert list(public_interface()) == (FIXTURES / "interface.txt").read_text().splitlines()


def test_docstring_examples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runner = doctest.DocTestRunner()
    public = dict(inspect.getmembers(fastfit) + inspect.getmembers(fastfit.metrics))
    for name, value in public_objects():
        if callable(value):
            assert value.__doc__, name
            scope = public | {value.__name__: value}
            methods = [f for f in vars(value).values() if inspect.isfunction(f) and f.__doc__]
            for owner in (value, *methods):
                runner.run(doctest.DocTestParser().get_doctest(owner.__doc__, scope, name, None, 0))
    plt.close("all")
    assert runner.tries > 0
    assert runner.failures == 0


@pytest.mark.parametrize("suffix", ["pickle", "json"])
@pytest.mark.parametrize("name", ESTIMATORS)
def test_stored_models_open_whole(name, suffix):
    path = FIXTURES / f"format1/{name}.{suffix}"
    assert b"fastfit.linear_model._" not in path.read_bytes()
    model = fastfit.load(path) if suffix == "json" else pickle.loads(path.read_bytes())
    fresh = getattr(fastfit, name)().fit(X, y)
    assert model.get_params() == fresh.get_params()
    assert_array_equal(model.feature_names_in_, ["a", "b", "c"])
    for attribute in ("coef_", "intercept_", "rank_", "singular_", "classes_", "scale_"):
        if hasattr(fresh, attribute):
            assert_allclose(getattr(model, attribute), getattr(fresh, attribute), atol=1e-7)
    assert_allclose(model.predict(X[["c", "a", "b"]]), fresh.predict(X), atol=1e-7)


def test_state_from_a_newer_release_is_refused():
    with pytest.raises(ValueError, match="format 4"):
        fastfit.Ridge().__setstate__({"format": 4})


@pytest.mark.parametrize("name", ["convergence", "outliers"])
def test_examples_run(name, capsys):
    runpy.run_path(str(ROOT / f"examples/{name}.py"))
    assert len(capsys.readouterr().out.splitlines()) > 3


def test_the_example_of_chance():
    distances = runpy.run_path(str(ROOT / "examples/chance.py"))["distances"]
    assert (
        0 == distances["constant"] < distances["uniform random"] < 0.02 < distances["informative"]
    )


def test_the_example_of_overfitting():
    errors = runpy.run_path(str(ROOT / "examples/overfitting.py"))["errors"]
    for name in ("RidgeCV", "LassoCV"):
        assert errors[name][0] > errors["LinearRegression"][0]
        assert errors[name][1] < errors["LinearRegression"][1] / 5


def test_the_benchmark_of_growth_has_every_public_function_and_estimator(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    from growth import FEATURES

    timed = {feature.name.split(",")[0] for feature in FEATURES}
    take_no_table = {"get_num_threads", "set_num_threads", "show_config"}
    take_no_table |= {"plot.convergence", "plot.cv_curve", "plot.losses"}
    for name, value in public_objects():
        if inspect.isfunction(value) or hasattr(value, "fit") or hasattr(value, "update"):
            is_in_fastfit = getattr(fastfit, value.__name__, None) is value
            short = value.__name__ if is_in_fastfit else name.removeprefix("fastfit.")
            assert inspect.ismodule(value) or short in timed | take_no_table
