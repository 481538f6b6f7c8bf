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
    """Return a Polars expression that scores a table as the model does.

    Parameters
    ----------
    model : a fitted fastfit estimator, or the result of `fit_groups`
        The columns of one that was fitted to an array are named ``x0``, ``x1`` and so on.

    Returns
    -------
    polars.Expr, or a dict of them
        The prediction, or with two classes the positive one's probability. More classes give a
        dict by class, and several targets a dict by position. A ridge classifier gives the class.
        Each is named as by `score_file`.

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
    """Return a SQL expression that scores a table's rows as the model does.

    Parameters
    ----------
    model : a fitted fastfit estimator, or the result of `fit_groups`
        The columns of one that was fitted to an array are named ``x0``, ``x1`` and so on.
    dialect : {"duckdb", "sqlite", "postgresql", "spark"}
        A name, a level or a size that this engine cannot take raises ValueError.

    Returns
    -------
    str, or a dict of them
        The prediction, or with two classes the positive one's probability. More classes give a
        dict by class, and several targets a dict by position. A ridge classifier gives the class.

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
    """Return an ONNX graph that scores as the model does, in float64. It needs the extra ``onnx``.

    Parameters
    ----------
    model : a fitted fastfit estimator, or the result of `fit_groups`

    Returns
    -------
    onnx.ModelProto
        A model of numbers has one input, the matrix ``X``. One with an encoder has a vector for
        each column: doubles with NaN for the missing, dates as days since 1970, or strings with
        "" for the missing. The one output is ``prediction``, or ``probability``: that of the
        positive class of two. With more classes or several targets it has a column for each.
        A saved exposure or offset column is one more vector of doubles, and a key of groups one of
        strings. A ridge classifier's ``prediction`` is the class, as a double or a string.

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
