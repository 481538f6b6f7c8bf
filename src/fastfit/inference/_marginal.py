"""Average marginal effects, with their gradients by the coefficients."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from fastfit._common.types import Array, Floats
from fastfit._table.frame import Frame
from fastfit._validation.frames import with_columns
from fastfit.inference._coefficients import feature_names, listed_coefficients
from fastfit.inference._covariance import Dependency, combine, products
from fastfit.inference._intervals import through_link
from fastfit.inference._links import slopes_of_means
from fastfit.inference._problem import Problem
from fastfit.terms.columns import LevelColumn

# In standard deviations of the column. A central difference is then accurate to about 1e-10.
_STEP = 1e-5
_JUMP = 100 * _STEP  # In standard deviations of the means.


class _Change(NamedTuple):
    name: str
    column: str | int  # A position if the features are the columns themselves.
    before: Array
    after: Array
    span: Any = 1.0  # What each row's change is divided by.


def marginal_effects(
    problem: Problem, dependencies: Sequence[Dependency], aliased: Array
) -> tuple[list[str], Floats, Floats, Array]:
    """Return the names, the effects, their gradients, and a mask of the undetermined ones."""
    model, absorbed = problem.model, problem.absorbed
    if model.outputs > 1 or (absorbed and model.link != "identity"):
        what = "more than two classes" if model.outputs > 1 else "absorbed effects in a GLM"
        raise ValueError(f"Marginal effects are not supported with {what}.")
    rows = _Rows(problem)
    listed = listed_coefficients(model, problem.data, absorbed.listed if absorbed else None)
    columns = absorbed.listed if absorbed else listed.columns
    names, effects, gradients, unknown = [], [], [], []
    for change in rows.changes():
        weights = rows.shares / change.span
        (low, below), (high, above) = (
            rows.moved(change.column, values, weights) for values in change[2:4]
        )
        # What does not move is left with the rounding of its two sums.
        gradient = np.where(abs(above - below) > 1e-13 * abs(above), above - below, 0.0)
        if not gradient.any():  # As for a number that is only binned.
            continue
        names.append(change.name)
        effects.append(float(np.einsum("i,i", high - low, weights)))
        gradients.append(gradient[columns])
        is_open = [abs(gradient @ c) > 1e-6 * abs(gradient) @ abs(c) for c, _ in dependencies]
        unknown.append(bool(gradient[columns][aliased].any() and (absorbed or any(is_open))))
    if not names:
        raise ValueError("The model has no column with a marginal effect.")
    return names, np.array(effects), np.array(gradients), np.array(unknown)


class _Rows:
    """The rows of the fit, with one column changed at a time."""

    def __init__(self, problem: Problem) -> None:
        self._problem, self._spec, data = problem, problem.model.spec, problem.data
        self.shares = problem.weighted(np.ones(data.features.rows)) / data.total_weight()
        self._table, computed = problem.table, self._spec.rules.computed
        self._expression_labels = tuple(computed.labels) if computed else ()
        if self._spec.is_encoded:
            if not self._spec.reads(self._table):
                raise ValueError("Marginal effects need X as a frame, not as encoded features.")
            self._values = self._spec.read(self._spec.cells(self._table))

    def changes(self) -> Iterator[_Change]:
        data, spec, computed = self._problem.data, self._spec, self._spec.rules.computed
        if not spec.is_encoded:
            for j, name in enumerate(feature_names(spec, data, [*range(spec.size)])):
                yield self._of_number(name, j, self._feature(j))
            return
        absorbed = self._problem.absorbed.names if self._problem.absorbed else ()
        hidden = {
            name for term in spec.terms if term.name in absorbed for name in term.name.split(":")
        }
        for column in spec.columns:
            is_categorical = isinstance(column, LevelColumn)
            if isinstance(column, LevelColumn) and column.name not in hidden:
                first = np.zeros(data.features.rows, np.int32)
                for k, name in enumerate(column.level_names()[1:], 1):
                    yield _Change(name, column.name, first, first + np.int32(k))
            elif not (is_categorical or column.name.startswith(self._expression_labels)):
                yield self._avoiding_jumps(column.name, self._values[column.name])
        others = [name for name in computed.inputs if name not in spec.inputs] if computed else []
        for name, values in Frame(self._table, others).numbers.items() if others else ():
            yield self._avoiding_jumps(name, values)

    def _avoiding_jumps(self, name: str, values: Array) -> _Change:
        """Take one side's slope where an expression jumps or ends at a row's value."""
        change, computed = self._of_number(name, name, values), self._spec.rules.computed
        if not computed or name not in computed.inputs or np.ndim(change.span) == 0:
            return change
        if any(e.is_lag and name in e.columns.values() for e in computed.expressions):
            raise ValueError("Marginal effects need a lag as a column of the table.")
        x, before, after = np.asarray(values, np.float64), change.before, change.after

        def means(at: Array) -> Floats:
            return self.moved(name, at, self.shares)[0]

        try:
            low, high = means(before), means(after)
        except ValueError:  # A spline ends at its outer knots.
            before, after = before.clip(x.min()), after.clip(None, x.max())
            low, high = means(before), means(after)
        middle = means(x)
        left, right = abs(middle - low), abs(high - middle)
        # A row at an end has one side only. If that jumps, the step is taken beyond the jump.
        jump = _JUMP * (middle.std() or 1)
        cases = [(before == x) & (right > jump), (after == x) & (left > jump)]
        cases += [(left > 10 * right) & (after > x), (right > 10 * left) & (before < x)]
        before, after = (
            np.select(cases, [after, 2 * before - x, x, before], before),
            np.select(cases, [2 * after - x, before, after, x], after),
        )
        return _Change(name, name, before, after, after - before)

    def moved(self, column: str | int, values: Array, weights: Floats) -> tuple[Floats, Floats]:
        """Return the rows' means, and the gradient of their weighted sum."""
        problem = self._problem
        model, design = problem.model, problem.data.features.data
        if isinstance(column, int):
            step = values - self._feature(column)
            scores = problem.scores + model.coef.ravel()[column] * step
        else:
            design, offset = self._encoded(column, values), problem.data.offset
            scores = model.scores(design, offset).ravel()
        slopes = weights * slopes_of_means(model.link, scores)
        gradient = products(design, slopes)
        if isinstance(column, int):
            gradient[column] += np.einsum("i,i", slopes, step)
        return through_link(model, scores), gradient

    def _encoded(self, name: str, values: Array) -> Any:
        spec, table, computed = self._spec, self._table, self._spec.rules.computed
        if computed and name in computed.inputs:
            levels = [c.levels for c in spec.categories if c.name == name]
            cells = np.array(levels[0], object)[values] if levels else values
            table = with_columns(table, {name: cells})
        # An expression's own levels are compared as those of any category, and so stay as they are.
        kept = (
            c.name
            for c in spec.columns
            if isinstance(c, LevelColumn) or not c.name.startswith(self._expression_labels)
        )
        known = {key: self._values[key] for key in kept} | {name: values}
        return spec.encode(spec.cells(table), known).data

    def _feature(self, j: int) -> Floats:
        return combine(self._problem.data.features.data, np.eye(1, self._spec.size + 1, j)[0])

    @staticmethod
    def _of_number(name: str, column: str | int, values: Array) -> _Change:
        x = np.asarray(values, np.float64)
        if ((x == 0) | (x == 1)).all():
            return _Change(name, column, 0 * x, 0 * x + 1)
        # The step stays on its value's side of zero, where a logarithm is defined.
        step = _STEP * np.minimum(x.std() or np.inf, np.where(x, abs(x), np.inf))
        step = np.maximum(step, max(1e-9 * x.std(), 0) * (x.min() <= 0) + 4 * abs(np.spacing(x)))
        before, after = x - step * ((x != 0) | (x.min() < 0)), x + step
        return _Change(name, column, before, after, after - before)
