"""The Python packages import one another in one direction, and only by public names."""

import ast
import re
from pathlib import Path

import pytest

import fastfit

SOURCE = Path(fastfit.__file__).parent
# Each imports only those before it.
ORDER = [
    *("_version", "exceptions", "_common", "_fastfit_core", "_dask_graph", "_validation"),
    *("_table", "terms", "optimize", "metrics", "_parts", "_model", "_additive", "linear_model"),
    *("_many", "_store", "inference", "export", "_scoring", "plot", "io", "_cli", "dask"),
]
PACKAGES = [name for name in ORDER if (SOURCE / name).is_dir()]
# Named tuples', Python's, and what Dask, pandas and scikit-learn give no public name.
OTHER_LIBRARIES = {"_replace", "_asdict", "_fields", "_make", "_exit", "_getframe"}
OTHER_LIBRARIES |= {"_shuffle_group", "_kwargs", "_response_method", "_iter_column_arrays"}
MODULES = sorted(path for path in SOURCE.rglob("*.py") if path.parent != SOURCE)


def imported_names(path):
    """Give each as its parts after fastfit, such as ["terms", "spec", "ModelSpec"]."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            assert node.level == 0, "a relative import would escape this test"
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            names = (f"{prefix}{alias.name}".split(".") for alias in node.names)
            yield from (name[1:] for name in names if name[0] == "fastfit" and name[1:])


@pytest.mark.parametrize("path", MODULES, ids=lambda path: str(path.relative_to(SOURCE)))
def test_a_package_imports_only_public_names_of_those_before_it(path):
    own = path.relative_to(SOURCE).parts[0]
    for package, *inner in imported_names(path):
        if package not in (own, "_fastfit_core"):
            assert ORDER.index(package) < ORDER.index(own), package
            assert not [name for name in inner if name[0] == "_" != name[1]], package


def package_nodes(package):
    paths = (path for path in MODULES if path.relative_to(SOURCE).parts[0] == package)
    return [node for path in paths for node in ast.walk(ast.parse(path.read_text("utf-8")))]


def is_own(attribute):
    return ast.unparse(attribute.value) in ("self", "cls", "super()")


@pytest.mark.parametrize("package", PACKAGES)
def test_a_package_uses_only_the_private_attributes_that_it_defines(package):
    nodes = package_nodes(package)
    attributes = [node for node in nodes if isinstance(node, ast.Attribute)]
    defined = {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
    defined |= {node.id for node in nodes if isinstance(node, ast.Name)}
    defined |= {node.attr for node in attributes if is_own(node)}
    private = {node.attr for node in attributes if re.match("_[a-z]", node.attr)}
    assert private <= defined | OTHER_LIBRARIES


@pytest.mark.parametrize("package", PACKAGES[PACKAGES.index("linear_model") + 1 :])
def test_no_package_switches_on_an_estimators_class(package):
    estimators = {name for name in fastfit.linear_model.__all__ if name[0].isupper()}
    for node in package_nodes(package):
        if isinstance(node, ast.Call) and ast.unparse(node.func) in ("isinstance", "issubclass"):
            assert not estimators.intersection(re.findall(r"\w+", ast.unparse(node.args[1])))


def test_few_modules_are_in_no_package():
    loose = {path.stem for path in SOURCE.glob("*.py")}
    assert loose == {"__init__", "__main__", "_version", "exceptions"}


def test_pickles_name_the_released_modules():
    assert fastfit.TableEncoder.__module__ == "fastfit.io"
    assert fastfit.io.ScoreReport.__module__ == "fastfit.io._score_file"
