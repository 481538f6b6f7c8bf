"""The folders of the C++ core include one another in one direction."""

import re
from pathlib import Path

import pytest

CORE = Path(__file__).parent.parent / "csrc"
# Each includes only those before it. A folder that is not listed counts as its parent.
ORDER = [
    *("runtime", "simd", "text", "linalg"),
    *("design/columns", "design/compressed", "design", "design/passes"),
    *("design/dense", "design/stacked", "design/sparse"),
    "moments",
    *("model", "model/families", "model/penalties", "model/curvature", "model/hessian_free"),
    *("model/objectives", "model/sources", "model/prediction"),
    "solvers",
    *("metrics/labels", "metrics/sort", "metrics/ranking", "metrics/classification"),
    *("metrics/regression", "metrics/many"),
    "bindings",
]
AGAINST_THE_ORDER = {
    # A storage that has no Gram pass of its own inherits the general one.
    ("design/design.cpp", "design/passes"),
    # It reads its lists as the rows of a sparse matrix.
    ("design/passes/sparse_gram.cpp", "design/sparse"),
}
FILES = sorted(path.relative_to(CORE).as_posix() for path in CORE.rglob("*pp"))


def folder_of(file):
    folder = file.rpartition("/")[0]
    return folder if folder in ORDER else folder.partition("/")[0]


def text_of(file):
    return (CORE / file).read_text(encoding="utf-8")


def test_a_folder_includes_only_those_before_it():
    backwards = {
        (file, folder)
        for file in FILES
        for folder in map(folder_of, re.findall(r'#include "(.+)"', text_of(file)))
        if ORDER.index(folder) > ORDER.index(folder_of(file))
    }
    assert backwards == AGAINST_THE_ORDER


@pytest.mark.parametrize(
    ("name", "folders"),
    [
        ("<pybind11", {"bindings"}),
        # The bindings make each storage, and nothing else may know of one.
        ("SparseDesign", {"design", "bindings"}),
    ],
)
def test_a_name_stays_in_its_folders(name, folders):
    assert {file.partition("/")[0] for file in FILES if name in text_of(file)} == folders
