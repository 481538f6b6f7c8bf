"""``fastfit fit``."""

import argparse
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

import fastfit
from fastfit._cli import columns
from fastfit._cli.held_out import has_short_grid, held_out_line, held_out_score
from fastfit._cli.keys import Keys
from fastfit._cli.labelled import LabelledTable, Rows, find_classes, joined
from fastfit._cli.models import estimator
from fastfit._cli.penalty_search import fit_best_alpha
from fastfit._cli.report import Outcome, count_lines
from fastfit._cli.scales import Scales
from fastfit._cli.show import describe
from fastfit._encoding.options import check_options
from fastfit._text_table import printable
from fastfit._typing import Array, Factor
from fastfit._validation.features import Features, list_some
from fastfit.io._columns.batch import Batch
from fastfit.io._encoding.batch_cells import BatchCells
from fastfit.io._encoding.passes import fit_batches, warn_of_indexes
from fastfit.io._model_file.table_model import any_with_table, check_two_classes, positive_position
from fastfit.io._output import check_destination
from fastfit.io._reading.table import Table
from fastfit.linear_model._generalized import GeneralizedRegressor


def run(arguments: argparse.Namespace) -> Outcome:
    model = estimator(arguments)
    listed = arguments.features + arguments.drop + arguments.text + arguments.by
    listed += columns.split_at_commas(listed)
    expected = [
        arguments.target,
        *filter(None, [arguments.weight, arguments.exposure, arguments.offset]),
        *listed,
    ]
    table = columns.open_table(arguments, expected)
    check_destination(arguments.out, table.paths)
    target, weight = columns.target_and_weight(table, arguments.target, arguments.weight)
    offset = columns.named_offset(table, arguments)
    offset_name = offset.name if offset else None
    if offset and offset.name == target:
        raise ValueError(f"The target {target!r} cannot also be the {offset.kind}.")
    by = list(dict.fromkeys(columns.named_columns(table, arguments.by)))
    names = _features(table, arguments, target, weight, offset_name, by)
    text = columns.named_columns(table, arguments.text)
    classifies = arguments.model == "logistic"
    encoder = fastfit.TableEncoder(
        max_levels=arguments.max_levels,
        drop_reference=not model._is_penalised(),
        text=[name for name in text if name not in by and (name != target or not classifies)],
        interactions=columns.named_pairs(table, arguments.interactions) or (),
        min_frequency=arguments.min_frequency,
        reference=columns.named_levels(table, arguments.reference) or None,
    )
    check_options(encoder).check_names(names)
    if encoder.reference and not encoder.drop_reference:
        raise ValueError("--reference is for a fit with no penalty; this one keeps every level.")
    family = model._first_family() if isinstance(model, GeneralizedRegressor) else None
    labelled = LabelledTable(
        table,
        names + by,
        text + by,
        target,
        weight,
        classifies,
        arguments.strict,
        None,
        offset,
        family,
    )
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

    def batches() -> Iterator[tuple[Features, Any, Any, Any]]:
        for rows in parts:
            features = layout.encode(BatchCells(rows.batch, labelled.counts, arguments.strict))
            if classes is None:
                y = rows.targets.to_numpy()
            else:
                y = classes[rows.class_positions(classes)]
            yield features._replace(encoder=encoder), y, rows.weights, rows.offsets

    scales = Scales(layout, wanted=model._is_penalised() and not arguments.standardize)
    if arguments.stream:
        fastfit.fit_stream(model, lambda: scales.measuring(batches()))
    elif by:
        keys = Keys(by)
        for rows in parts:
            keys.add(rows.batch)
        X, y, weights, offsets = _one_batch(list(scales.measuring(batches())))
        model = fastfit.fit_groups(
            model, X, y, keys.grouping(text), sample_weight=weights, offset=offsets
        )
    else:
        held_out = _fit_in_memory(
            model, arguments.cv, *_one_batch(list(scales.measuring(batches())))
        )
    stored = {offset.kind: offset.name} if offset else {}
    model = any_with_table(
        model, encoder, target, arguments.positive, arguments.threshold, **stored
    )
    fastfit.save(model, arguments.out)

    facts, lines = describe(model, arguments.json)
    used = {target, weight, offset_name, *by, *(column["name"] for column in encoder.columns_)}
    facts |= labelled.facts() | {"left_out": [name for name in table.columns if name not in used]}
    has_strength = "alpha" in facts["penalty"] or "C" in facts["penalty"]
    if has_strength and arguments.alpha is None and arguments.C is None:
        folds = arguments.cv
        lines[0] += f", by {folds}-fold cross-validation" if folds else ", the default penalty"
    if arguments.cv:
        facts["held_out"] = held_out
        lines.insert(1, held_out_line(held_out))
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


def _fit_in_memory(
    model: Any, folds: int | None, X: Features, y: Array, weights: Any, offsets: Any
) -> dict[str, float]:
    """Fit, and return the held-out scores of any cross-validation."""
    if folds is not None and isinstance(model, GeneralizedRegressor):
        return {"deviance": fit_best_alpha(model, folds, X, y, weights, offsets)}
    model.fit(X, y, weights, **({} if offsets is None else {"offset": offsets}))
    while has_short_grid(model):
        model.set_params(eps=model.eps / 1000).fit(X, y, weights)
    return held_out_score(model, y, weights) if folds else {}


def _features(
    table: Table,
    arguments: argparse.Namespace,
    target: str,
    weight: str | None,
    offset: str | None,
    by: list[str],
) -> list[str]:
    chosen = columns.named_columns(table, arguments.features)
    if target in (*chosen, weight):
        raise ValueError(f"The target {target!r} cannot also be a feature or the weight.")
    if both := [name for name in by if name in (target, weight, offset, *chosen)]:
        raise ValueError(f"{both[0]!r} makes the groups of --by, and cannot have another role.")
    dropped = columns.dropped_columns(table, arguments.drop)
    if not chosen:
        others = [name for name in table.columns if name not in (target, weight, offset, *by)]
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


def _one_batch(parts: list[tuple[Features, Any, Any, Any]]) -> tuple[Features, Any, Any, Any]:
    features, targets, weights, offsets = zip(*parts, strict=True)
    data = list(map(_joined_part, zip(*(part.data for part in features), strict=True)))
    X = features[0]._replace(data=data, rows=sum(part.rows for part in features))
    return X, joined(targets), joined(weights), joined(offsets)


def _joined_part(pieces: Sequence[Any]) -> Array | Factor:
    if not isinstance(pieces[0], Factor):
        return np.concatenate(pieces)
    codes, _, values = zip(*pieces, strict=True)
    return Factor(joined(codes), pieces[0].levels, joined(values))
