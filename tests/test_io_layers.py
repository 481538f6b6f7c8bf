"""The parts of `fastfit.io` import one another in one direction."""

import ast
from pathlib import Path

import pytest

import fastfit

IO = Path(fastfit.io.__file__).parent
MAY_IMPORT = {
    "_output": set(),
    "_polars": set(),
    "_columns": {"_polars"},
    "_reading": {"_polars", "_output", "_columns"},
    "_encoding": {"_polars", "_columns"},
    "_model_file": {"_output"},
    "_scoring": {"_polars", "_output", "_columns", "_reading", "_encoding"},
    "_score_file": {"_output", "_columns", "_reading", "_model_file", "_scoring"},
    "__init__": {"_model_file", "_score_file"},
}


def imported_names(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, "a relative import would escape this test"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("path", sorted(IO.rglob("*.py")), ids=lambda p: str(p.relative_to(IO)))
def test_a_part_imports_only_those_below_it(path):
    part = path.relative_to(IO).parts[0].removesuffix(".py")
    names = [name for name in imported_names(path) if name.startswith("fastfit.io.")]
    assert {name.split(".")[2] for name in names} <= MAY_IMPORT[part] | {part}


def test_pickles_name_the_released_modules():
    assert fastfit.TableEncoder.__module__ == "fastfit.io"
    assert fastfit.io.ScoreReport.__module__ == "fastfit.io._score_file"
