from collections.abc import Callable
from typing import Any, ClassVar

from fastfit._typing import Array, ArrayLike, Coding, Design, Digest, Floats
from fastfit.metrics._scored import Scored
from fastfit.optimize._problem import Penalty
from fastfit.optimize._settings import Settings

compiler: str
most_kept_features: int

class NonFiniteError(ValueError): ...
class TooLargeError(MemoryError): ...

class ErrorKind:
    absolute: ClassVar[ErrorKind]
    squared: ClassVar[ErrorKind]
    pinball: ClassVar[ErrorKind]
    huber: ClassVar[ErrorKind]

class CurveKind:
    roc: ClassVar[CurveKind]
    precision_recall: ClassVar[CurveKind]
    counts: ClassVar[CurveKind]

class FoldMoments: ...

class Loss:
    @staticmethod
    def huber(delta: float, /) -> Loss: ...
    @staticmethod
    def pinball(above: float, below: float, /) -> Loss: ...
    @staticmethod
    def logistic() -> Loss: ...
    @staticmethod
    def multinomial(classes: int, /) -> Loss: ...
    @staticmethod
    def python(function: Callable[[Floats, Floats], Floats], has_curvature: bool, /) -> Loss: ...
    def evaluate(self, y: Floats, z: Floats, /) -> Floats: ...

def thread_count() -> int: ...
def set_thread_count(count: int, /) -> None: ...
def work_alone(alone: bool, /) -> bool: ...
def best_instruction_set() -> int: ...
def instruction_set() -> int: ...
def select_kernels(cap: int, /) -> None: ...
def least_squares(
    x: Design,
    y: Array,
    weights: Array | None,
    fit_intercept: bool,
    alphas: ArrayLike,
    cutoff: float | None,
    keep_root: bool,
    tol: float | None,
    max_iter: int | None,
    /,
) -> dict[str, Any]: ...
def minimize(
    x: Design,
    y: Array,
    weights: Array | None,
    fit_intercept: bool,
    offset: Array | None,
    loss: Loss,
    penalty: Penalty,
    settings: Settings,
    callback: Callable[[dict[str, Any]], Any] | None,
    /,
) -> dict[str, Any]: ...
def joint_huber(
    x: Design,
    y: Array,
    weights: Array | None,
    fit_intercept: bool,
    epsilon: float,
    alpha: float,
    scale: float,
    settings: Settings,
    /,
) -> dict[str, Any]: ...
def path(
    x: Design,
    y: Array,
    weights: Array | None,
    fit_intercept: bool,
    offset: Array | None,
    loss: Loss,
    penalty: Penalty,
    grid: tuple[Floats, int, float, bool],
    settings: Settings,
    callback: Callable[[dict[str, Any]], Any] | None,
    moments: FoldMoments | Digest | None,
    group: int,
    /,
) -> dict[str, Any] | None: ...
def fold_moments(
    x: Design,
    y: Array,
    weights: Array | None,
    fit_intercept: bool,
    groups: list[Array],
    alphas: int,
    /,
) -> FoldMoments | None: ...
def leave_one_out(
    x: Design,
    y: Array,
    weights: Array | None,
    fit_intercept: bool,
    alphas: Floats,
    keep_residuals: bool,
    /,
) -> tuple[Floats, Floats]: ...
def digest_rows(
    x: Design, y: Array, weights: Array | None, centre: bool, with_cross: bool, /
) -> Digest: ...
def merge_digests(first: Digest, second: Digest, /) -> Digest: ...
def locate_targets(
    x: Design, y: Array, weights: Array | None, centre: bool, digest: Digest, /
) -> tuple[float, float]: ...
def answer(
    x: Design,
    y: Array,
    weights: Array | None,
    centre: bool,
    weight: float,
    digest: Digest,
    question: Any,
    /,
) -> tuple[Floats, Floats, Floats]: ...
def merge_roots(first: Floats, second: Floats, /) -> Floats: ...
def transpose_compressed(x: Design, /) -> tuple[Array, Array, Floats]: ...
def check_compressed(starts: Array, indices: Array, cols: int, /) -> bool: ...
def predict_probabilities(
    x: Design, coef: ArrayLike, intercept: ArrayLike, logarithms: bool, /
) -> Floats: ...
def predict_classes(x: Design, coef: ArrayLike, intercept: ArrayLike, /) -> Array: ...
def predict(x: Design, coef: ArrayLike, intercept: ArrayLike, /) -> Floats: ...
def singular_values(matrix: Floats, /) -> Floats: ...
def sum_errors(
    kind: ErrorKind,
    parameter: float,
    truth: Array,
    prediction: Array,
    weights: Array | None,
    with_spread: bool,
    /,
) -> tuple[Floats, Floats, float, Floats, Floats]: ...
def distinct_rows(labels: Array, most: int, /) -> list[int]: ...
def encode_labels(labels: Coding, /) -> Array: ...
def number_values(array: Array, /) -> tuple[Array, list[int]]: ...
def decode_one_hot(table: Array, /) -> Array: ...
def count_label_pairs(
    truth: Array, prediction: Array, weights: Array | None, /
) -> tuple[Array, Floats]: ...
def median_absolute_error(truth: Array, prediction: Array, weights: Array | None, /) -> float: ...
def sum_probability_loss(
    truth: Coding, probabilities: Array, weights: Array | None, eps: float, squared: bool, /
) -> tuple[float, float, bool, bool, bool]: ...
def roc_area(scored: Scored, max_fpr: float, /) -> float: ...
def average_precision(scored: Scored, /) -> float: ...
def trace_curve(
    scored: Scored, kind: CurveKind, drop_intermediate: bool, /
) -> tuple[Floats, Floats, Floats]: ...
def estimate_area(scored: Scored, /) -> tuple[float, float]: ...
def compare_areas(scored: Scored, other_scores: Array, /) -> tuple[float, float, float]: ...
def covariance(
    x: Design,
    curvatures: Array | None,
    fit_intercept: bool,
    scores: Array | None,
    leverage_power: int,
    /,
) -> tuple[Floats, Floats, list[int]]: ...
def sum_trapezoids(x: Array, y: Array, /) -> tuple[float, bool, bool]: ...
