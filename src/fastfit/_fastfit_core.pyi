from collections.abc import Callable
from typing import Any, ClassVar

from fastfit._typing import Array, ArrayLike, Coding, Design, Floats
from fastfit.optimize._problem import Penalty
from fastfit.optimize._settings import Settings

compiler: str

class NonFiniteError(ValueError): ...
class TooLargeError(MemoryError): ...

class ErrorKind:
    absolute: ClassVar[ErrorKind]
    squared: ClassVar[ErrorKind]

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
    folds: FoldMoments | None,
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
def check_compressed(starts: Array, indices: Array, cols: int, /) -> bool: ...
def predict_probabilities(
    x: Design, coef: ArrayLike, intercept: ArrayLike, logarithms: bool, /
) -> Floats: ...
def predict_classes(x: Design, coef: ArrayLike, intercept: ArrayLike, /) -> Array: ...
def predict(x: Design, coef: ArrayLike, intercept: ArrayLike, /) -> Floats: ...
def singular_values(matrix: Floats, /) -> Floats: ...
def sum_errors(
    kind: ErrorKind, truth: Array, prediction: Array, weights: Array | None, with_spread: bool, /
) -> tuple[Floats, Floats, float]: ...
def distinct_rows(labels: Array, most: int, /) -> list[int]: ...
def encode_labels(labels: Coding, /) -> Array: ...
def count_agreement(
    truth: Coding, prediction: Coding, weights: Array | None, /
) -> tuple[float, float]: ...
def sum_log_loss(
    truth: Coding, probabilities: Array, weights: Array | None, eps: float, /
) -> tuple[float, float, bool, bool]: ...
def roc_area(
    labels: Array, positive_row: int, scores: Array, weights: Array | None, max_fpr: float, /
) -> float: ...
def roc_curve(
    labels: Array,
    positive_row: int,
    scores: Array,
    weights: Array | None,
    drop_intermediate: bool,
    /,
) -> tuple[Floats, Floats, Floats]: ...
def sum_trapezoids(x: Array, y: Array, /) -> tuple[float, bool, bool]: ...
