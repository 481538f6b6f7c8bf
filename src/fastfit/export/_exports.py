"""The public functions. Each imports its engine's package only when it is called."""

from typing import TYPE_CHECKING, Any

from fastfit._common.parameters import check_choice
from fastfit._model.fitted import FittedModel
from fastfit.export._coefficients import coefficients_of
from fastfit.export._expression import expressions
from fastfit.export.dialects import DIALECTS

if TYPE_CHECKING:
    import onnx


def to_polars(model: Any) -> Any:
    """Export a model as a Polars expression that computes its predictions from raw columns.

    Parameters
    ----------
    model : fitted fastfit estimator, or GroupFits
        If it was fitted to an array, its columns are named ``x0``, ``x1`` and so on.

    Returns
    -------
    polars.Expr, or dict of polars.Expr
        The prediction or, for two classes, the probability of the positive class. More classes give
        a dict keyed by class, and several targets a dict keyed by position. A ridge classifier
        gives the predicted class. Each expression is named like its column in `score_file`.

    Examples
    --------
    >>> import polars as pl
    >>> table = pl.DataFrame({"town": ["Ely", "Rye", "Ely"]})
    >>> model = LinearRegression().fit(table, [1, 5, 3])
    >>> table.select(to_polars(model).round(6))["prediction"].to_list()
    [2.0, 5.0, 2.0]
    """
    from fastfit.export._polars import Polars

    coefficients = coefficients_of(model)
    found = zip(expressions(coefficients, Polars()), coefficients.model.output_names, strict=True)
    return _by_output(coefficients.model, [expression.alias(name) for expression, name in found])


def to_sql(model: Any, dialect: str = "duckdb") -> Any:
    """Export a model as a SQL expression that computes its predictions from raw columns.

    Parameters
    ----------
    model : fitted fastfit estimator, or GroupFits
        If it was fitted to an array, its columns are named ``x0``, ``x1`` and so on.
    dialect : {"duckdb", "sqlite", "postgresql", "spark"}
        The database engine. ValueError is raised if it cannot handle a column's name, a level or
        the model's size.

    Returns
    -------
    str, or dict of str
        The prediction or, for two classes, the probability of the positive class. More classes give
        a dict keyed by class, and several targets a dict keyed by position. A ridge classifier
        gives the predicted class.

    Examples
    --------
    >>> import sqlite3
    >>> score = to_sql(LinearRegression().fit([[0], [1]], [1, 3]), dialect="sqlite")
    >>> database = sqlite3.connect(":memory:")
    >>> database.execute(f"SELECT round({score}, 6) FROM (SELECT 10 AS x0)").fetchall()
    [(21.0,)]
    >>> database.close()
    """
    engine = DIALECTS[check_choice(dialect, "dialect", tuple(DIALECTS))]
    coefficients = coefficients_of(model)
    return _by_output(coefficients.model, expressions(coefficients, engine))


def to_onnx(model: Any) -> "onnx.ModelProto":
    """Export a model as an ONNX graph that computes its predictions in float64.

    This needs the ``onnx`` extra.

    A model without an encoder has one input, the matrix ``X``. A model with an encoder has one
    input vector per column: doubles for a numeric column, with NaN for missing values; days since
    1970 for dates; and strings for a categorical column, with ``""`` for missing values. An
    exposure or offset column adds a vector of doubles, and each group key a vector of strings.

    The one output is ``prediction`` or, for a classifier, ``probability``. With two classes it is
    the positive class's probability, and with more classes or several targets it has a column for
    each. A ridge classifier's ``prediction`` is the class, as a double or a string.

    Parameters
    ----------
    model : fitted fastfit estimator, or GroupFits

    Returns
    -------
    onnx.ModelProto

    Examples
    --------
    >>> exported = to_onnx(Ridge().fit([[0, 1], [1, 0], [2, 2]], [1, 3, 5]))
    >>> exported.graph.input[0].name, exported.graph.output[0].name
    ('X', 'prediction')
    """
    from fastfit.export._onnx import onnx_model

    return onnx_model(coefficients_of(model))


def _by_output(model: FittedModel, values: list[Any]) -> Any:
    return values[0] if len(values) == 1 else dict(zip(model.output_labels, values, strict=True))
