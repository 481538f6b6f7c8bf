"""``fastfit fit --formula``."""

import argparse
import dataclasses
import re
from typing import Any

import numpy as np

import fastfit
from fastfit._cli import columns
from fastfit._cli.report import Outcome
from fastfit._common.output_files import check_destination
from fastfit._common.text_table import printable
from fastfit._model.fitted import fitted_model
from fastfit._store.table_model import with_table
from fastfit._table.cells import Cells
from fastfit._table.class_labels import class_position
from fastfit._table.files.table import Table
from fastfit._table.files.totals_row import TotalsRowCheck
from fastfit._table.polars import pl
from fastfit.inference.formula.design import Design, Request
from fastfit.inference.formula.fitting import Options, fit_formula
from fastfit.inference.formula.syntax import FormulaError
from fastfit.terms.batches import spec_of_batches
from fastfit.terms.columns import Column, LevelColumn
from fastfit.terms.encoder import encoder_of
from fastfit.terms.rules import Rules
from fastfit.terms.spec import ModelSpec

_FAMILIES = {"ols": "gaussian", "logistic": "binomial", "negative-binomial": "negative_binomial"}
_FAMILIES |= {name: name for name in ("binomial", "poisson", "gamma", "tweedie", "quantile")}
_NOT_TAKEN = """target stream by features drop text max_levels min_frequency terms interactions
reference family pairs monotone alpha C cv l1_ratio standardize theta strict""".split()  # noqa: SIM905
_MICROSECONDS_A_DAY = 86_400e6


def run(arguments: argparse.Namespace) -> Outcome:
    try:
        return _run(arguments)
    except FormulaError as error:
        raise ValueError(error.on_one_line) from None


def _run(arguments: argparse.Namespace) -> Outcome:
    options = _options(arguments)
    words = [own.strip("`") for own in re.findall(r"`[^`]*`|[\w.]+", arguments.formula)]
    table = columns.open_table(arguments, words)
    if arguments.out:
        check_destination(arguments.out, table.paths)
    options = options._replace(**_named_columns(table, arguments))
    request = Request(arguments.formula, table.columns, table.indexes, options.roles(), None)
    frame, read = _read(table, request)
    response = frame[request.response[0].columns[0]]
    if arguments.model == "logistic" and response.drop_nulls().n_unique() > 2:
        options = options._replace(family="multinomial")
    design = Design(request, frame.with_columns(_as_response(response, arguments.positive)))
    summary = fit_formula(design, options)
    facts: dict[str, Any] = {"method": summary.method, "statistics": summary.statistics}
    facts |= {
        name: getattr(summary, name)
        for name in ("names", "coef", "stderr", "pvalue", "low", "high")
    }
    lines = [repr(summary)]
    if arguments.out:
        model = with_table(summary.model, threshold=arguments.threshold)
        model.encoder_ = encoder_of(_reading_as(fitted_model(model).spec, read))
        fastfit.save(model, arguments.out, notes=arguments.notes)
        lines.append(f"Saved {printable(arguments.out)}")
    return facts, lines


def _options(arguments: argparse.Namespace) -> Options:
    given = vars(arguments)
    if flags := [
        name for name in _NOT_TAKEN if given[name] not in (None, []) and given[name] is not False
    ]:
        raise ValueError(f"--formula cannot be used with --{flags[0].replace('_', '-')}.")
    if (family := _FAMILIES.get(arguments.model or "ols")) is None:
        raise ValueError(f"--formula is for the models {', '.join(_FAMILIES)}.")
    if arguments.quantile is not None and family != "quantile":
        raise ValueError("--quantile needs --model quantile.")
    if arguments.positive is not None and family != "binomial":
        raise ValueError("--positive needs --model logistic.")
    quantile = 0.5 if arguments.quantile is None and family == "quantile" else arguments.quantile
    return Options(
        family,
        cov_type=arguments.cov_type or "auto",
        firth=arguments.firth,
        quantile=quantile,
        link=arguments.link,
        power=arguments.power,
    )


def _named_columns(table: Table, arguments: argparse.Namespace) -> dict[str, Any]:
    """Find the flags' columns as the other commands do, and spell them as the table does."""
    single = {
        "weights": arguments.weight,
        "exposure": arguments.exposure,
        "offset": arguments.offset,
    }
    found: dict[str, Any] = {key: table.resolve([name])[0] for key, name in single.items() if name}
    return found | {"clusters": columns.named_columns(table, arguments.clusters) or None}


def _read(table: Table, request: Request) -> tuple[pl.DataFrame, ModelSpec]:
    """Return the typed columns, and how their cells were read."""
    names, response = request.columns, request.response[0].columns[0]
    text = [*request.categories, *sorted(request.cluster_ids)]
    totals, batches = TotalsRowCheck(table, [n for n in names if n not in text], text, response), []
    with totals.refusing():
        for batch in table.batches(names, text):
            totals.add(batch)
            batches.append(batch)
    if not batches:
        raise ValueError(f"{table.source} has no rows.")
    spec = spec_of_batches(Rules(text=text), lambda _: batches, names)
    if empty := [name for name in names if name not in spec.inputs]:
        raise ValueError(f"Column {empty[0]!r} has no values.")
    frames = (
        pl.DataFrame([_typed(own, cells) for own in spec.columns]) for cells in map(Cells, batches)
    )
    return pl.concat(frames), spec


def _typed(column: Column, cells: Cells) -> pl.Series:
    if isinstance(column, LevelColumn):
        return pl.Series(column.name, column.levels, pl.String).gather(column.read(cells))
    values = cells.numbers(column.name, column.kind, column.style)[0]
    numbers = pl.Series(column.name, values, pl.Float64, nan_to_null=True)
    if column.kind == "number":
        return numbers
    ticks = (numbers * _MICROSECONDS_A_DAY).round().cast(pl.Int64)
    return ticks.cast(pl.Datetime("us") if column.kind == "date" else pl.Duration("us"))


def _as_response(values: pl.Series, positive: str | None) -> pl.Series:
    """Cast a 0/1 response to integers, and order any positive class last."""
    if values.dtype == pl.Float64 and values.drop_nulls().is_in([0.0, 1.0]).all():
        values = values.cast(pl.Int64)
    if positive is None:
        return values
    classes = np.array(values.drop_nulls().unique().sort().to_list(), object)
    last = str(classes[class_position(classes, positive)])
    order = sorted(map(str, classes), key=last.__eq__)
    return values.cast(pl.String).cast(pl.Enum(order))


def _reading_as(spec: ModelSpec, read: ModelSpec) -> ModelSpec:
    """Let the model read later files as this one was read."""
    by_name: dict[str, Any] = {column.name: column for column in read.columns}

    def changed(column: Column) -> Column:
        own = by_name[column.name]
        if isinstance(column, LevelColumn):
            return dataclasses.replace(column, ignores_case=getattr(own, "ignores_case", False))
        return dataclasses.replace(column, **getattr(own, "style", {}))

    return ModelSpec(list(map(changed, spec.columns)), spec.rules, spec.pairs)
