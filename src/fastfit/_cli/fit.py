"""``fastfit fit``."""

import argparse
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

import fastfit
from fastfit._cli import columns
from fastfit._cli.held_out import has_short_grid, held_out_score
from fastfit._cli.labelled import LabelledTable, Rows, find_classes, joined
from fastfit._cli.report import Outcome, count_lines
from fastfit._cli.scales import Scales
from fastfit._cli.show import describe
from fastfit._encoding.options import check_options
from fastfit._text_table import printable
from fastfit._typing import Array, Factor
from fastfit._validation.features import Features, list_some
from fastfit._validation.parameters import check_real
from fastfit.io._columns.batch import Batch
from fastfit.io._encoding.batch_cells import BatchCells
from fastfit.io._encoding.passes import fit_batches, warn_of_indexes
from fastfit.io._model_file.table_model import check_two_classes, positive_position, with_table
from fastfit.io._output import check_destination
from fastfit.io._reading.table import Table

# Each model's estimator, its cross-validated form, and the flags that it takes.
_MODELS: dict[str, tuple[Any, Any, tuple[str, ...]]] = {
    "ols": (fastfit.LinearRegression, None, ()),
    "ridge": (fastfit.Ridge, fastfit.RidgeCV, ("alpha", "standardize", "cv")),
    "lasso": (fastfit.Lasso, fastfit.LassoCV, ("alpha", "standardize", "cv")),
    "elasticnet": (
        fastfit.ElasticNet,
        fastfit.ElasticNetCV,
        ("alpha", "standardize", "cv", "l1_ratio"),
    ),
    "logistic": (
        fastfit.LogisticRegression,
        fastfit.LogisticRegressionCV,
        ("C", "standardize", "cv", "l1_ratio", "positive", "threshold"),
    ),
    "huber": (fastfit.HuberRegressor, None, ("alpha", "standardize")),
    "quantile": (fastfit.QuantileRegressor, None, ("alpha", "standardize", "quantile")),
}
_FLAGS = ("alpha", "C", "standardize", "cv", "l1_ratio", "quantile", "positive", "threshold")


def run(arguments: argparse.Namespace) -> Outcome:
    model = _estimator(arguments)
    listed = arguments.features + arguments.drop + arguments.text
    listed += columns.split_at_commas(listed)
    expected = [arguments.target, *filter(None, [arguments.weight]), *listed]
    table = columns.open_table(arguments, expected)
    check_destination(arguments.out, table.paths)
    target, weight = columns.target_and_weight(table, arguments.target, arguments.weight)
    names = _features(table, arguments, target, weight)
    text = columns.named_columns(table, arguments.text)
    classifies = arguments.model == "logistic"
    encoder = fastfit.TableEncoder(
        max_levels=arguments.max_levels,
        drop_reference=not model._is_penalised(),
        text=[name for name in text if name != target or not classifies],
        interactions=columns.named_pairs(table, arguments.interactions) or (),
        min_frequency=arguments.min_frequency,
        reference=columns.named_levels(table, arguments.reference) or None,
    )
    check_options(encoder).check_names(names)
    if encoder.reference and not encoder.drop_reference:
        raise ValueError("--reference is for a fit with no penalty; this one keeps every level.")
    labelled = LabelledTable(table, names, text, target, weight, classifies, arguments.strict)
    parts: Iterable[Rows] = labelled if arguments.stream else list(labelled)
    classes = find_classes(parts, target, target in text) if classifies else None
    if classes is not None and (arguments.positive, arguments.threshold) != (None, None):
        check_two_classes(classes.tolist())
        if arguments.positive is not None:
            positive_position(classes, arguments.positive)

    default_features = [] if arguments.features else [name for name in names if name not in text]

    def cells() -> Iterator[Batch]:
        for rows in parts:
            warn_of_indexes(rows.batch, default_features)
            default_features.clear()  # One batch is enough.
            yield rows.batch

    fit_batches(encoder, cells, names)
    layout = encoder._layout()

    def batches() -> Iterator[tuple[Features, Any, Any]]:
        for rows in parts:
            features = layout.encode(BatchCells(rows.batch, labelled.counts, arguments.strict))
            if classes is None:
                y = rows.targets.to_numpy()
            else:
                y = classes[rows.class_positions(classes)]
            yield features._replace(encoder=encoder), y, rows.weights

    scales = Scales(layout, wanted=model._is_penalised() and not arguments.standardize)
    if arguments.stream:
        fastfit.fit_stream(model, lambda: scales.measuring(batches()))
    else:
        X, y, weights = _one_batch(list(scales.measuring(batches())))
        model.fit(X, y, weights)
        while has_short_grid(model):
            model.set_params(eps=model.eps / 1000).fit(X, y, weights)
    model = with_table(model, encoder, target, arguments.positive, arguments.threshold)
    fastfit.save(model, arguments.out)

    facts, lines = describe(model, arguments.json)
    used = {target, weight, *(column["name"] for column in encoder.columns_)}
    facts |= labelled.facts() | {"left_out": [name for name in table.columns if name not in used]}
    has_strength = "alpha" in facts["penalty"] or "C" in facts["penalty"]
    if has_strength and arguments.alpha is None and arguments.C is None:
        folds = arguments.cv
        lines[0] += f", by {folds}-fold cross-validation" if folds else ", the default penalty"
    if arguments.cv:
        facts["held_out"], line = held_out_score(model, y, weights)
        lines.insert(1, line)
    if weight is not None:
        facts["weight"] = weight
        lines.append(f"Weights: {printable(weight)}")
    if facts["left_out"]:
        indexes = [name for name in facts["left_out"] if name in table.indexes]
        why = f" (a saved index is no feature: {list_some(indexes)})" if indexes else ""
        lines.append(f"Left out: {list_some(facts['left_out'])}{why}")
    done = f"Fitted {layout.size:,} features on {facts['rows']:,} rows"
    lines += count_lines(facts)
    if unequal := scales.unequal():
        facts["unequal_scales"], note = unequal
        lines.append(note)
    return facts, [*lines, f"{done}, and saved {printable(arguments.out)}"]


def _estimator(arguments: argparse.Namespace) -> Any:
    plain, validated, accepted = _MODELS[arguments.model]
    given = {flag: vars(arguments)[flag] for flag in _FLAGS if vars(arguments)[flag] is not None}
    for flag in given:
        if flag not in accepted:
            models = ", ".join(name for name, (*_, flags) in _MODELS.items() if flag in flags)
            option = "--" + flag.replace("_", "-")
            raise ValueError(f"{option} is not for {arguments.model}, but for {models}.")
    given.pop("positive", None)
    check_real(given.pop("threshold", 0.5), "--threshold", 0, 1, "[]")
    if arguments.stream and ("cv" in given or arguments.model == "quantile"):
        raise ValueError(
            "--cv and the quantile model need the table in memory; leave out --stream."
        )
    if arguments.model == "quantile":
        given.setdefault("alpha", 0.0)
    if "cv" not in given:
        return plain(**given)
    if arguments.model == "ridge":
        given["alphas"] = np.logspace(-4, 6, 41)  # Its own three are too few.
    if arguments.model == "logistic" and "l1_ratio" in given:
        given["l1_ratios"] = [given.pop("l1_ratio")]
    return validated(**given)


def _features(
    table: Table, arguments: argparse.Namespace, target: str, weight: str | None
) -> list[str]:
    chosen = columns.named_columns(table, arguments.features)
    if target in (*chosen, weight):
        raise ValueError(f"The target {target!r} cannot also be a feature or the weight.")
    dropped = columns.dropped_columns(table, arguments.drop)
    if not chosen:
        others = [name for name in table.columns if name not in (target, weight)]
        indexes = set(table.indexes).difference(columns.named_columns(table, arguments.text))
        chosen = [name for name in others if name not in indexes]
    names = [name for name in dict.fromkeys(chosen) if name not in dropped]
    if later := [name for name in names if name in table.later_columns]:
        raise ValueError(
            f"{table.later_columns[later[0]]} has the column {later[0]!r}, which {table.paths[0]} "
            "lacks. Add it there, or leave it out with --drop."
        )
    if not names:
        raise ValueError(f"{table.paths[0]} has no column left to use as a feature.")
    return names


def _one_batch(parts: list[tuple[Features, Any, Any]]) -> tuple[Features, Any, Any]:
    features, targets, weights = zip(*parts, strict=True)
    data = list(map(_joined_part, zip(*(part.data for part in features), strict=True)))
    X = features[0]._replace(data=data, rows=sum(part.rows for part in features))
    return X, joined(targets), joined(weights)


def _joined_part(pieces: Sequence[Any]) -> Array | Factor:
    if not isinstance(pieces[0], Factor):
        return np.concatenate(pieces)
    codes, _, values = zip(*pieces, strict=True)
    return Factor(joined(codes), pieces[0].levels, joined(values))
