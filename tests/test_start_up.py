"""A program or a command loads only the modules that it uses, and every name works all the same."""

import json
import subprocess
import sys
import textwrap

import numpy as np
import polars as pl
import pytest

import fastfit

PACKAGES = [
    fastfit,
    *(fastfit.linear_model, fastfit.metrics, fastfit.inference, fastfit.io, fastfit.export),
]
NEVER_FOR_SCORING = {
    *("scipy", "sklearn", "pandas", "narwhals", "numpy.random", "pyarrow.compute"),
    *("fastfit.export", "fastfit.inference", "fastfit.plot", "fastfit._many.rolling"),
    *("fastfit._cli.fit", "fastfit.linear_model._ridge", "fastfit.metrics._bootstrap"),
}


def modules_after(code, *arguments):
    """Run it in a new process, which fails the test if it fails."""
    code = f"{textwrap.dedent(code)}\nimport json, sys\nprint(json.dumps(list(sys.modules)))"
    command = [sys.executable, "-c", code, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return set(json.loads(done.stdout.splitlines()[-1]))


def test_the_import_loads_no_feature():
    ours = {name.split(".")[1] for name in modules_after("import fastfit") if "fastfit." in name}
    assert ours == {"_common", "_fastfit_core", "_version", "terms", "_encoding"}


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_scoring_loads_no_other_feature(tmp_path, suffix):
    table = pl.DataFrame({"x": np.arange(9.0), "town": list("abcabcabc")})
    fastfit.save(fastfit.LogisticRegression().fit(table, table["x"] > 3), tmp_path / "model.json")
    getattr(table, f"write_{suffix}")(data := tmp_path / f"data.{suffix}")
    code = "import sys, fastfit._cli; assert fastfit._cli.main(sys.argv[1:]) == 0"
    out = tmp_path / f"out.{suffix}"
    loaded = modules_after(code, "score", tmp_path / "model.json", data, "--out", out)
    assert not loaded & NEVER_FOR_SCORING


def test_threads_may_be_the_first_to_use_every_name_at_once():
    code = """
        from concurrent.futures import ThreadPoolExecutor
        import fastfit
        names = [(p, n) for p in (fastfit, fastfit.metrics) for n in p.__all__]
        assert all(name in dir(package) for package, name in names)
        list(ThreadPoolExecutor(16).map(lambda pair: getattr(*pair), names))
        from fastfit import *
        assert Ridge is fastfit.linear_model.Ridge
    """
    assert "dask" not in modules_after(code)


def test_a_class_has_its_public_module_however_it_is_reached():
    code = """
        from fastfit.linear_model._ridge import Ridge
        from fastfit.metrics._lift import LiftTable
        assert Ridge.__module__ == "fastfit.linear_model"
        assert LiftTable.__module__ == "fastfit.metrics"
    """
    modules_after(code)
    for package in (fastfit.linear_model, fastfit.metrics):
        classes = [getattr(package, name) for name in package.__all__ if name[0].isupper()]
        assert {cls.__module__ for cls in classes} == {package.__name__}
    assert type("Ridge", (fastfit.Ridge,), {"__module__": "mine"}).__module__ == "mine"


@pytest.mark.parametrize("package", PACKAGES, ids=lambda package: package.__name__)
def test_only_listed_names_are_found(package):
    assert all(getattr(package, name) is not None for name in package.__all__)
    with pytest.raises(AttributeError, match=f"'{package.__name__}' has no attribute 'Rigde'"):
        package.Rigde  # noqa: B018
