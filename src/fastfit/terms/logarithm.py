"""The logarithm of a column."""

from fastfit.terms.functions import Arithmetic, E, Function


class Log(Function):
    domain = "positive"

    def of(self, x: E, arithmetic: Arithmetic[E]) -> E:
        return arithmetic.log(x)


def log(column: str) -> Function:
    """Take the natural logarithm of a numeric column, in place of the column itself.

    A value that is not positive is an error that names its row, and gives null in an export. A
    missing value becomes the column's training mean first.

    Parameters
    ----------
    column : str

    Returns
    -------
    term
        For the `terms` of a `TableEncoder`.

    Examples
    --------
    >>> import polars as pl
    >>> encoder = TableEncoder(terms=[log("area")])
    >>> encoder.fit_transform(pl.DataFrame({"area": [1]})).to_dicts()
    [{'log(area)': 0.0}]
    """
    return Log(column)
