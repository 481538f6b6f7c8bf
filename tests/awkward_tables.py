"""Seeded draws of a model, and of an awkward table for it to score."""

import dataclasses
import datetime as dt
import decimal
import math
import uuid
from typing import Any, NamedTuple

import numpy as np
import polars as pl

import fastfit
from fastfit import terms

FITTED_ROWS, NEW_ROWS = 120, 40
DAY, NOON = dt.date(2024, 1, 11), dt.datetime(2024, 1, 11, 12)


class Kind(NamedTuple):
    dtype: Any
    seen: list  # Values for the fit, the commonest first.
    new: list  # Values that only the scored table has.
    role: str = "levels"  # Or "number"; "filled" needs an encoder, and "listed" its `text`.
    has_gaps: bool = True


def days(*counts):
    return [DAY + dt.timedelta(count) for count in counts]


def moments(*seconds, zone=None):
    return [NOON.replace(tzinfo=zone) + dt.timedelta(seconds=count) for count in seconds]


def decimals(*texts):
    return list(map(decimal.Decimal, texts))


KINDS = {
    "float": Kind(pl.Float64, [0.1, -2.5, 1e-5, 3.0, 1.234], [-0.0, 7.25, math.nan], "number"),
    "short float": Kind(pl.Float32, [0.5, -2.25, 3.0, 0.125], [1.75], "number"),
    "integer": Kind(pl.Int64, [0, 1, -3, 12], [5], "number"),
    "logged": Kind(pl.Float64, [2.5, 0.01, 1.0, 400.0], [1e-5, 7e3], "number"),
    "byte": Kind(pl.UInt8, [2, 0, 9], [4], "number"),
    "boolean": Kind(pl.Boolean, [True, False], [], "number"),
    "decimal": Kind(pl.Decimal(8, 2), decimals("1.10", "-0.25", "3"), decimals("2.5"), "number"),
    "unix time": Kind(pl.Int64, [1704974400 + k for k in (0, 1, 5, 9)], [1704974403], "number"),
    "date": Kind(pl.Date, days(0, 3, -20, 45), days(1), "filled"),
    "moment": Kind(pl.Datetime("us"), moments(0, 9e4, -3e5, 0.5), moments(4e4), "filled"),
    "zoned": Kind(
        pl.Datetime("ns", "Europe/Paris"),
        moments(0, 9e4, -3e5, zone=dt.UTC),
        moments(4e4, zone=dt.UTC),
        "filled",
    ),
    "duration": Kind(
        pl.Duration("us"), [dt.timedelta(d) for d in (1, 0.25, -2, 3)], [dt.timedelta(0)], "filled"
    ),
    "price": Kind(pl.String, ["$1.50", "$0.25", "$3.00"], ["$2.00"], "filled"),
    "town": Kind(
        pl.String,
        ["Ely", "Rye", "São Tomé", 'O\'Neil, "x"', "a b", "=1+1", "NA"],
        ["Wick", " Ely ", "ELY", "Sa\u0303o Tome\u0301", "SÃO TOMÉ", "a\xa0b"],
    ),
    "sex": Kind(pl.String, ["Female", "Male", "female", "MALE"], ["FEMALE", "male", "other"]),
    "member": Kind(pl.String, ["Yes", "No"], ["YES", "no"]),
    "truth": Kind(pl.String, ["true", "false"], ["True", "FALSE"]),
    "genotype": Kind(pl.String, ["AA", "Aa", "aa"], ["aA"]),
    "blank": Kind(pl.String, ["x", "", "y"], ["z"], has_gaps=False),
    "grade": Kind(pl.String, ["1", "2", "3", "10"], ["4", "2.0"]),
    "postcode": Kind(pl.String, ["00501", "02134", "10001"], ["501", "99999"]),
    "id": Kind(
        pl.String, [str(uuid.UUID(int=k << 99)) for k in (11, 27, 45)], [str(uuid.UUID(int=1))]
    ),
    "category": Kind(pl.Categorical, ["north", "south", "east", "west"], ["North", "inner"]),
    "enum": Kind(pl.Enum(["low", "mid", "high", "top"]), ["mid", "low", "high"], ["top"]),
    "code": Kind(pl.Int32, [7, -1, 300, 0], [8], "listed"),
    "dose": Kind(pl.Float64, [0.5, 1e-5, 0.0, 2.0, 1e20], [-0.0, 0.75, math.nan], "listed"),
    "flag": Kind(pl.Boolean, [True, False], [], "listed"),
    "day": Kind(pl.Date, days(0, 1, 40), days(2), "listed"),
    "hour": Kind(pl.Datetime("us"), moments(0, 43200, 1.5), moments(7), "listed"),
}
FAMILIES = {
    "least squares": fastfit.LinearRegression(),
    "ridge": fastfit.Ridge(standardize=True),
    "lasso": fastfit.Lasso(0.01, standardize=True),
    "huber": fastfit.HuberRegressor(alpha=1, standardize=True),
    "two classes": fastfit.LogisticRegression(standardize=True),
    "three classes": fastfit.LogisticRegression(standardize=True),
    "poisson": fastfit.PoissonRegressor(alpha=0.1, standardize=True),
    "gamma": fastfit.GammaRegressor(alpha=0.1, standardize=True),
    "tweedie": fastfit.TweedieRegressor(power=1.5, alpha=0.1, standardize=True),
    "negative binomial": fastfit.NegativeBinomialRegressor(theta=3, alpha=0.1, standardize=True),
    "probit of two classes": fastfit.LogisticRegression(link="probit", standardize=True),
    "proportions": fastfit.BinomialRegressor(link="cloglog", alpha=0.1, standardize=True),
}


@dataclasses.dataclass
class Case:
    estimator: Any  # Not yet fitted.
    training: pl.DataFrame
    y: np.ndarray
    table: pl.DataFrame
    positive: str | None


def draw_case(seed):
    rng = np.random.default_rng(seed)
    family, has_encoder = list(FAMILIES)[seed % len(FAMILIES)], rng.random() < 0.75
    usable = [n for n, kind in KINDS.items() if has_encoder or kind.role in ("levels", "number")]
    names = rng.choice(usable, rng.integers(1, 5), replace=False).tolist()
    training, table = ({}, {})
    for name in names:
        kind = KINDS[name]
        takes_gaps = has_encoder or kind.role == "levels"
        new = [value for value in kind.new if takes_gaps or value == value]
        gap = [None] * (takes_gaps and kind.has_gaps)
        seen = kind.seen + gap * (rng.random() < 0.5)
        training[name] = _column(rng, kind, seen, FITTED_ROWS)
        table[name] = _column(rng, kind, kind.seen + new + gap, NEW_ROWS)

    estimator = type(FAMILIES[family])(**FAMILIES[family].get_params())
    if has_encoder:
        estimator.encoder = _encoder(rng, names)
    y, positive = 1 + rng.poisson(3, FITTED_ROWS), None
    if family.endswith("classes"):
        y = np.array(["bad", "good", "ugly"])[y % (3 if family == "three classes" else 2)]
    if family == "proportions":
        y = (y - 1) / (y.max() - 1)
    if family.endswith("two classes"):
        positive = rng.choice([None, "bad", "good"])
    roles = [role for role in ("exposure", "offset") if role in estimator.get_params()]
    if family != "three classes" and (role := rng.choice([None, *roles])):
        setattr(estimator, role, "years")
        training["years"] = rng.uniform(0.5, 2, FITTED_ROWS)
        table["years"] = rng.choice([0, 0.25, 1, 3], NEW_ROWS)
    return Case(estimator, pl.DataFrame(training), y, pl.DataFrame(table).reverse(), positive)


def draw_additive_case(seed):
    """The targets depend on the rows, so that the terms and the pairs are not smoothed away."""
    case, rng = draw_case(seed), np.random.default_rng(seed)
    names = [name for name in case.training.columns if name != "years"]
    cells = np.unique(list(map(str, case.training.select(names).rows())), return_inverse=True)[1]
    y = rng.integers(1, 7, FITTED_ROWS)[cells] + (rng.random(FITTED_ROWS) < 0.2)
    listed = [name for name in names if KINDS[name].role == "listed"]
    options = {"pairs": 3, "encoder": fastfit.TableEncoder(text=listed)}
    training = case.training
    if seed % 4 < 2:
        family = ("gaussian", "poisson")[seed % 4]
        role = {("offset", "exposure")[seed % 4]: "years"} if "years" in training.columns else {}
        estimator = fastfit.AdditiveRegressor(family=family, **role, **options)
        return Case(estimator, training, y, case.table, None)
    y = np.array(["bad", "good", "ugly"])[(y + np.arange(FITTED_ROWS) // 110) % (seed % 4)]
    tables = (own.select(names) for own in (training, case.table))
    return Case(fastfit.AdditiveClassifier(**options), next(tables), y, next(tables), None)


def traits(case):
    """Return what tells a case from others, so that a few can be chosen to stand for many."""
    model, encoder = case.estimator, case.estimator.encoder
    options = model.get_params(deep=False)
    classes = len(set(case.y)) if case.y.dtype.kind == "U" else 0
    family = type(model).__name__, options.get("link"), options.get("family"), classes
    names = [name for name in case.table.columns if name in KINDS]
    found = {("column", name, encoder is None) for name in names}
    found |= {("gaps", KINDS[name].role, case.training[name].has_nulls()) for name in names}
    found |= {(family, options.get("exposure"), options.get("offset")), (family, case.positive)}
    if encoder is not None:
        found |= {("pooling", encoder.min_frequency, encoder.drop_reference)}
        functions = [term for term in encoder.terms or () if not isinstance(term, str)]
        found |= {("term", type(term), KINDS[term.column].role) for term in functions}
        for crossed in encoder.interactions:
            roles = sorted(KINDS[name].role for name in crossed)
            found |= {("product", *roles) if len(set(crossed)) == 2 else ("product", len(crossed))}
            found |= {("crossed", type(term)) for term in functions if term.column in crossed}
    return found


def _column(rng, kind, values, rows):
    """Every value is there, and the later ones are rare."""
    shares = 0.5 ** np.arange(len(values))
    drawn = rng.choice(len(values), rows - len(values), p=shares / shares.sum())
    order = rng.permutation(np.append(np.arange(len(values)), drawn))
    return pl.Series([values[k] for k in order], dtype=kind.dtype)


def _encoder(rng, names):
    pairs = [(a, b) for k, a in enumerate(names) for b in names[k + 1 :]]
    pairs += [(name, name) for name in names if KINDS[name].role in ("number", "filled")]
    encoder = fastfit.TableEncoder(
        text=[name for name in names if KINDS[name].role == "listed"],
        interactions=[pair for pair in pairs if rng.random() < 0.3],
        min_frequency=[None, 8, 0.1][rng.integers(3)],
        drop_reference=bool(rng.random() < 0.2),
    )
    own = rng.spawn(1)[0]
    encoder.terms = [term for name in names for term in _terms(own, name, encoder.interactions)]
    encoder.interactions += [names[:3]] * (len(names) > 2 and own.random() < 0.3)
    return encoder


def _terms(rng, name, interactions):
    if KINDS[name].role not in ("number", "filled"):
        return []
    choices = [[terms.log(name)]] if name == "logged" else [[], [terms.missing(name)]]
    if name in ("float", "integer", "decimal"):
        choices += [[terms.clip(name, -1, 2)]]
    if (name, name) not in interactions and name != "boolean":
        choices += [[terms.curve(name, 4)], [terms.bins(name, 3), name], [terms.poly(name, 2)]]
        choices += [[terms.date_part(name, "day")]] * 2 * (name in ("date", "moment", "zoned"))
    return choices[rng.integers(len(choices))]
