from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Literal

from fastfit._common.types import Array, ArrayLike, Coding, CompressedRows, Design, Digest, Floats
from fastfit.metrics.scored import Scored

compiler: str
most_kept_features: int
most_rolling_features: int
largest_rolling_value: float
unfitted_window: int

class NonFiniteError(ValueError): ...
class TooLargeError(MemoryError): ...

class ErrorKind:
    absolute: ClassVar[ErrorKind]
    squared: ClassVar[ErrorKind]
    pinball: ClassVar[ErrorKind]
    huber: ClassVar[ErrorKind]
    relative: ClassVar[ErrorKind]
    squared_log: ClassVar[ErrorKind]

class CurveKind:
    roc: ClassVar[CurveKind]
    precision_recall: ClassVar[CurveKind]
    counts: ClassVar[CurveKind]

class Family:
    name: str
    parameters: dict[str, float]
    outputs: int
    is_quadratic: bool
    has_curvature: bool
    is_smooth: bool
    takes_zero_or_one: bool
    least_target: float
    excludes_least: bool
    most_target: float
    def __init__(self, name: str, parameters: dict[str, float], /) -> None: ...
    @staticmethod
    def of_function(loss: Callable[[Floats, Floats], Floats], has_curvature: bool, /) -> Family: ...
    # z has a row for each output. The result has padded rows of values, gradients and curvatures.
    def evaluate(self, y: Array, z: Floats, /) -> Floats: ...
    def score_of(self, mean: float, /) -> float: ...
    # Here z has a column for each output of each model.
    def total_deviances(self, y: Array, z: Floats, weights: Array, /) -> Floats: ...

class Axis:
    @staticmethod
    def of_levels(factor: Any, /) -> Axis: ...
    @staticmethod
    def of_knots(curve: Any, places: Floats, /) -> Axis: ...

# A term is (outer axis or None, inner axis, line, outer sign, inner sign).
class TermRows:
    def __init__(
        self, family: Family, y: Array, weights: Array | None, offset: Array | None, /
    ) -> None: ...
    # The loss, its gradient and its Hessian's diagonal.
    def sum_terms(
        self, terms: list[tuple[Any, ...]], heights: Floats, /
    ) -> tuple[float, Floats, Floats]: ...

class AdditiveFit:
    dispersion: float
    size: int
    dense_size: int
    def __init__(self, rows: TermRows, intercepts: Floats, has_dispersion: bool, /) -> None: ...
    def set_terms(self, terms: list[tuple[Any, ...]], /) -> None: ...
    def choose_strengths(
        self, tolerance: float, most_steps: int, pooling: float, is_exact: bool, /
    ) -> int: ...
    def settle(self, whole_pass: Callable[[Floats], Any] | None, scale: float, /) -> int: ...
    def pair_gains(self, axes: list[Axis], are_counts: bool, /) -> Floats: ...
    def error_roots(self, draws: int, /) -> Floats: ...
    def expected_loss(self) -> float: ...
    def heights(self) -> Floats: ...
    def strengths(self) -> list[list[float]]: ...
    def degrees_of_freedom(self) -> Floats: ...

class PenaltyForm:
    @staticmethod
    def elastic_net(
        factors: Floats,
        lower: Floats,
        upper: Floats,
        groups: Array,
        blocks: Sequence[tuple[int, Floats]],
        concavity: tuple[float, float] | None,
        /,
    ) -> PenaltyForm: ...

class Source:
    @staticmethod
    def of_rows(
        x: Design, y: Array, weights: Array | None, fit_intercept: bool, offset: Array | None, /
    ) -> Source: ...
    @staticmethod
    def of_digest(digest: Digest, /) -> Source: ...
    @staticmethod
    def of_parts(
        digest: Digest,
        factors: list[tuple[int, int, bool]],
        run_pass: Callable[[PassRequest], PassSums],
        constants: ArrayLike,
        y_shift: float,
        z_scale: float,
        curvature: float | None,
        /,
    ) -> Source: ...

class PassRequest: ...

class PassSums:
    def merged(self, other: PassSums, /) -> PassSums: ...

class Moments:
    def __init__(self, digest: Digest, /) -> None: ...

class FoldMoments:
    def without(self, group: int, /) -> Moments | None: ...
    def mean_squared_errors(self, group: int, coefs: Floats, intercepts: Floats, /) -> Floats: ...

class Options:
    def __init__(
        self,
        tol: float,
        max_iter: int,
        learning_rate: float | None,
        decay: float,
        momentum: float,
        batch_size: int,
        seed: int,
        accelerate: bool,
        looks_for_separation: bool,
        /,
    ) -> None: ...

class Request:
    def __init__(
        self,
        solver: str,
        options: Options,
        l1: float,
        l2: float,
        standardize: bool,
        start: tuple[Floats, ArrayLike] | None,
        callback: Callable[[Fit], Any] | None,
        categories: Sequence[tuple[int, int, bool]],
        /,
    ) -> None: ...

class Grid:
    def __init__(self, alphas: Floats, count: int, eps: float, /) -> None: ...

class Outcome:
    objective: float
    optimality: float
    n_iter: int
    history: Floats
    stop: Literal[
        "running", "converged", "max_iter", "callback", "stalled", "diverged", "nearly_dependent"
    ]
    separated: bool
    unproven: list[int]

class Fit:
    coef: Floats  # Outputs × features.
    intercept: Floats
    outcome: Outcome
    scale: float

class Path:
    alphas: Floats
    coefs: Floats  # Alphas × outputs × features.
    intercepts: Floats
    deviations: Floats
    outcomes: list[Outcome]

class KeptRowKernel: ...

class LeastSquares:
    coef: Floats  # Targets × features.
    intercept: Floats
    passes: list[int]
    shortfall: float
    error_bound: float
    rank: int
    dependent: list[int]
    root: Floats
    digest: Digest | None

def thread_count() -> int: ...
def set_thread_count(count: int, /) -> None: ...
def run_tasks(count: int, task: Callable[[int], None], /) -> None: ...
def start_task_log() -> None: ...
def take_task_log() -> list[tuple[str, int, float]]: ...
def work_alone(alone: bool, /) -> bool: ...
def best_instruction_set() -> int: ...
def instruction_set() -> int: ...
def select_kernels(cap: int, /) -> None: ...
def theta_derivatives(
    y: Floats, means: Floats, weights: Floats, values: Floats, totals: Floats, theta: float, /
) -> tuple[float, float]: ...
def family_parameters() -> dict[str, list[str]]: ...
def least_squares(
    source: Source,
    alphas: ArrayLike,
    cutoff: float | None,
    keep_root: bool,
    tol: float | None,
    max_iter: int | None,
    kept: KeptRowKernel | None,
    /,
) -> LeastSquares: ...
def fit_path(
    source: Source,
    family: Family,
    penalty: PenaltyForm,
    request: Request,
    grid: Grid,
    moments: Moments | None,
    /,
) -> Path: ...
def find_alphas(
    source: Source,
    family: Family,
    penalty: PenaltyForm,
    request: Request,
    grid: Grid,
    moments: Moments | None,
    /,
) -> Floats: ...
def fit_joint_huber(
    source: Source,
    penalty: PenaltyForm,
    epsilon: float,
    alpha: float,
    scale: float,
    request: Request,
    /,
) -> Fit: ...
def fold_moments(
    source: Source, family: Family, groups: list[Array], strengths: int, /
) -> FoldMoments | None: ...
def leave_one_out(
    source: Source, alphas: Floats, keep_residuals: bool, kept: KeptRowKernel, /
) -> tuple[Floats, Floats]: ...
def digest_rows(source: Source, with_cross: bool, /) -> Digest: ...
def merge_digests(first: Digest, second: Digest, /) -> Digest: ...
def locate_targets(source: Source, digest: Digest, /) -> tuple[float, float]: ...
def sum_part(part: Source, weight: float, request: PassRequest, /) -> PassSums: ...
def transpose_compressed(x: CompressedRows, /) -> tuple[Array, Array, Floats]: ...
def all_finite(values: Array, /) -> bool: ...
def check_compressed(starts: Array, indices: Array, cols: int, /) -> bool: ...

class RecordReader:
    def __init__(self, features: int, /) -> None: ...
    def add_field(
        self,
        key: object,
        positions: dict[str, int] | None,
        last_level: int,
        missing: float,
        function: Callable[[Floats], Array] | None,
        /,
    ) -> None: ...
    def add_term(
        self,
        first: int,
        size: int,
        numbers: list[int],
        levels: list[int],
        dropped: int,
        cells: Array,
        cell_columns: Array,
        origins: Sequence[float],
        /,
    ) -> None: ...

def predict_means(
    x: Design | tuple[RecordReader, list[object]],
    coef: ArrayLike,
    intercept: ArrayLike,
    family: Family,
    offset: Array | None,
    logarithms: bool,
    /,
) -> Floats: ...
def predict_classes(
    x: Design, coef: ArrayLike, intercept: ArrayLike, family: Family, offset: Array | None, /
) -> Array: ...
def find_positions(values: Array, knots: ArrayLike, whole: bool, /) -> Floats: ...
def count_values(
    values: Array, counts: Array | None, dropped_bits: int, /
) -> tuple[Floats, Floats, int, float]: ...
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
def number_values(array: Array, /) -> tuple[Array, Array]: ...
def any_leading_zero(column: object, /) -> bool: ...
def any_field_leads_with_zero(lines: bytes | memoryview, separator: str, /) -> bool: ...
def are_quotes_delimiters(lines: bytes | memoryview, separator: str, /) -> bool: ...
def number_arrow_texts(column: object, /) -> tuple[Array, list[str]]: ...

class LevelTable:
    def __init__(self, levels: object, /) -> None: ...
    def find_texts(self, column: object, for_null: int, /) -> Array: ...
    def find_integers(self, values: Array, /) -> Array: ...

def spell_integers(values: Array, /) -> list[str | None]: ...
def commonest_first(levels: list[str | None], counts: ArrayLike, /) -> Array: ...
def table_of_list(levels: list[str | None], /) -> LevelTable: ...
def find_listed(table: LevelTable, texts: list[str | None], /) -> Array: ...
def count_codes(codes: Array, size: int, /) -> Array: ...
def map_codes(codes: Array, table: Array, out: Array, /) -> None: ...
def decode_one_hot(table: Array, /) -> Array: ...
def count_label_pairs(
    truth: Array, prediction: Array, weights: Array | None, /
) -> tuple[Array, Floats]: ...
def sum_deviances(
    power: float, truth: Array, prediction: Array, weights: Array | None, /
) -> tuple[float, float]: ...
def median_absolute_error(truth: Array, prediction: Array, weights: Array | None, /) -> float: ...
def largest_error(truth: Array, prediction: Array, weights: Array | None, /) -> float: ...
def residual_squares(truth: Array, prediction: Array, weights: Array | None, /) -> float: ...
def sum_margins(
    codes: Array, scores: list[Array], weights: Array | None, top: int, /
) -> tuple[float, float, float]: ...
def count_indicators(
    truth: Array, prediction: Array, weights: Array | None, /
) -> tuple[Floats, Floats]: ...
def sum_probability_loss(
    truth: Coding, probabilities: Array, weights: Array | None, eps: float, squared: bool, /
) -> tuple[float, float, bool, bool, bool]: ...
def roc_area(scored: Scored, max_fpr: float, /) -> float: ...
def average_precision(scored: Scored, /) -> float: ...
def ks_distance(scored: Scored, /) -> float: ...
def scores_at_depths(scored: Scored, depths: Array, /) -> Floats: ...
def sum_bins(scored: Scored, edges: Array, /) -> tuple[Floats, Floats, Floats]: ...
def contributions(terms: list[Any], rows: int, columns: int, coef: Array, /) -> Floats: ...
def strongest_contributions(
    terms: list[Any], columns: int, coef: Array, row_outputs: Array, count: int, sign: int, /
) -> tuple[Array, Floats]: ...
def trace_curve(
    scored: Scored, kind: CurveKind, drop_intermediate: bool, /
) -> tuple[Floats, Floats, Floats]: ...
def estimate_area(scored: Scored, /) -> tuple[float, float]: ...
def compare_areas(scored: Scored, other_scores: Array, /) -> tuple[float, float, float]: ...

absorbed_error: float

def covariance(
    x: Design, curvatures: Array | None, fit_intercept: bool, column_error: float, /
) -> tuple[Floats, Floats, Floats, list[int], float]: ...
def net_covariance(
    x: Design, curvatures: Array | None, absorbed: int, /
) -> tuple[Floats, Floats, Floats, list[int], float] | None: ...
def whitened_squares(x: Design, shift: Floats, root: Floats, /) -> Floats: ...
def column_products(x: Design, d: Array, /) -> Floats: ...
def score_products(
    x: Design,
    shift: Floats,
    root: Floats | None,
    scores: Array,
    clusters: Array | None,
    count: int,
    /,
) -> Floats: ...
def absorb(
    factors: Design, columns: list[Array], weights: Array | None, /
) -> tuple[Floats, bool]: ...
def drop_uninformative_rows(
    factors: Design, is_positive: Array | None, kept: Array, /
) -> list[int]: ...
def nested_factors(factors: Design, clusters: Array, kept: Array, /) -> list[bool]: ...
def sum_trapezoids(x: Array, y: Array, /) -> tuple[float, bool, bool]: ...

# The squared loss with an output for each target. Only a penalty with groups takes it.
def several_targets(count: int, /) -> Family: ...

class Groups:
    starts: Array  # Group k has rows[starts[k] : starts[k + 1]], ascending.
    rows: Array
    def __init__(self, codes: Array, count: int, /) -> None: ...

# These two return flat coefficients, intercepts and standard errors, and each group's status. A
# group has the first `sizes[group, k]` of the features from `starts[k]` on.
def fit_groups(
    source: Source,
    groups: Groups,
    starts: Array,
    sizes: Array,
    family: Family,
    penalties: list[PenaltyForm],
    request: Request,
    alphas: Floats,
    /,
) -> tuple[Floats, Floats, Floats, Array]: ...
def group_least_squares(
    source: Source,
    groups: Groups,
    starts: Array,
    sizes: Array,
    alphas: Floats,
    with_errors: bool,
    /,
) -> tuple[Floats, Floats, Floats, Array]: ...
def fit_rolling(
    source: Source,
    series: Groups | None,
    window: int,
    min_rows: int,
    alpha: float,
    decay: float,
    filled: list[tuple[int, Floats]],
    /,
) -> tuple[Floats, Floats, Array, Array]: ...

# These are described in solvers/many/group_codings.hpp.
def group_counts(groups: Array, size: int, slots: Array, slot_count: int, /) -> Array: ...
def group_means(groups: Array, size: int, values: Array, gaps: Array | None, /) -> Floats: ...
def level_ranks(counts: Array, by_text: Array, least: Array, first_is_chosen: bool, /) -> Array: ...
def look_up(table: Array, groups: Array, slots: Array, /) -> Array: ...
def take_along(values: Floats, positions: Array, absent: float, /) -> Floats: ...
def window_levels(lengths: Array, slots: Array, slot_count: int, with_fewest: bool, /) -> Array: ...
def window_counts(lengths: Array, slots: Array, slot_count: int, ends: Array, /) -> Array: ...
def window_means(lengths: Array, values: Array, gaps: Array | None, /) -> Floats: ...
def predict_each(
    x: Design,
    coef: Floats,
    intercept: Floats,
    chosen: Array,
    family: Family,
    offset: Array | None,
    /,
) -> tuple[Floats, bool]: ...

class Resampler:
    def __init__(
        self, units: int, clusters: Array | None, strata: Groups | None, seed: int, /
    ) -> None: ...
    def counts(self, resample: int, /) -> Floats: ...

class Metric:
    @staticmethod
    def of_ranking(name: str, max_fpr: float, /) -> Metric: ...
    @staticmethod
    def of_errors(kind: ErrorKind, parameter: float, normalize: bool, /) -> Metric: ...
    @staticmethod
    def of_regression(name: str, parameter: float, /) -> Metric: ...
    @staticmethod
    def of_probabilities(eps: float, squared: bool, normalize: bool, /) -> Metric: ...
    @staticmethod
    def of_classes(
        name: str, average: str, labels: list[int], share: float, zero_division: float | None, /
    ) -> Metric: ...
    def by_group(
        self, truth: Array, predicted: Array, weights: Array | None, groups: Groups, /
    ) -> Floats: ...
    def by_resample(
        self,
        truth: Array,
        predicted: Array,
        weights: Array | None,
        resampler: Resampler,
        count: int,
        /,
    ) -> Floats: ...
