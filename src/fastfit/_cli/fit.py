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
from fastfit._cli.roles import Roles, find_roles
from fastfit._cli.scales import Scales
from fastfit._cli.show import describe
from fastfit._encoding.options import check_options
from fastfit._messages import list_some
from fastfit._text_table import printable
from fastfit._typing import Array, Factor
from fastfit._validation.features import Features
from fastfit.io._columns.batch import Batch
from fastfit.io._encoding.batch_cells import BatchCells
from fastfit.io._encoding.passes import fit_batches, warn_of_indexes
from fastfit.io._model_file.table_model import any_with_table, check_two_classes, positive_position
from fastfit.linear_model._generalized import GeneralizedRegressor


def run(arguments: argparse.Namespace) -> Outcome:
    model = estimator(arguments)
    roles = find_roles(arguments)
    encoder = _new_encoder(arguments, roles, model._is_penalised())
    labelled = LabelledTable(
        roles.table,
        roles.features + roles.by,
        roles.text + roles.by,
        roles.target,
        roles.weight,
        arguments.model == "logistic",
        arguments.strict,
        offset=roles.offset,
        family=model._first_family() if isinstance(model, GeneralizedRegressor) else None,
    )
    parts: Iterable[Rows] = labelled if arguments.stream else list(labelled)
    classes = _classes(arguments, roles, parts)
    _learn_levels(encoder, arguments, roles, parts)
    layout = encoder._layout()
    scales = Scales(layout, wanted=model._is_penalised() and not arguments.standardize)

    def batches() -> Iterator[tuple[Features, Any, Any, Any]]:
        for rows in parts:
            features = layout.encode(BatchCells(rows.batch, labelled.counts, arguments.strict))
            if classes is None:
                y = rows.targets.to_numpy()
            else:
                y = classes[rows.class_positions(classes)]
            yield features._replace(encoder=encoder), y, rows.weights, rows.offsets

    held_out: dict[str, float] = {}
    if arguments.stream:
        fastfit.fit_stream(model, lambda: scales.measuring(batches()))
    elif roles.by:
        model = _fit_groups(model, roles, parts, *_one_batch(scales.measuring(batches())))
    else:
        held_out = _fit_in_memory(model, arguments.cv, *_one_batch(scales.measuring(batches())))
    stored = {roles.offset.kind: roles.offset.name} if roles.offset else {}
    model = any_with_table(
        model, encoder, roles.target, arguments.positive, arguments.threshold, **stored
    )
    fastfit.save(model, arguments.out)

    facts, lines = _describe_fit(model, arguments, roles, encoder, held_out)
    facts |= labelled.facts()
    lines += count_lines(facts)
    if unequal := scales.unequal():
        facts["unequal_scales"], note = unequal
        lines.append(note)
    done = f"Fitted {layout.size:,} features on {facts['rows']:,} rows"
    return facts, [*lines, f"{done}, and saved {printable(arguments.out)}"]


def _new_encoder(
    arguments: argparse.Namespace, roles: Roles, is_penalised: bool
) -> fastfit.TableEncoder:
    not_encoded = [*roles.by, roles.target] if arguments.model == "logistic" else roles.by
    encoder = fastfit.TableEncoder(
        max_levels=arguments.max_levels,
        drop_reference=not is_penalised,
        text=[name for name in roles.text if name not in not_encoded],
        interactions=columns.named_pairs(roles.table, arguments.interactions) or (),
        min_frequency=arguments.min_frequency,
        reference=columns.named_levels(roles.table, arguments.reference) or None,
    )
    check_options(encoder).check_names(roles.features)
    if encoder.reference and is_penalised:
        raise ValueError("--reference is for a fit with no penalty; this one keeps every level.")
    return encoder


def _classes(arguments: argparse.Namespace, roles: Roles, parts: Iterable[Rows]) -> Array | None:
    if arguments.model != "logistic":
        return None
    classes = find_classes(parts, roles.target, roles.target in roles.text)
    if (arguments.positive, arguments.threshold) != (None, None):
        check_two_classes(classes.tolist())
    if arguments.positive is not None:
        positive_position(classes, arguments.positive)
    return classes


def _learn_levels(
    encoder: fastfit.TableEncoder,
    arguments: argparse.Namespace,
    roles: Roles,
    parts: Iterable[Rows],
) -> None:
    chosen = set(roles.features if arguments.features else roles.text)
    by_default = [name for name in roles.features if name not in chosen]

    def cells() -> Iterator[Batch]:
        for rows in parts:
            warn_of_indexes(rows.batch, by_default)
            by_default.clear()  # One batch is enough.
            yield rows.batch

    fit_batches(encoder, cells, roles.features)


def _describe_fit(
    model: Any,
    arguments: argparse.Namespace,
    roles: Roles,
    encoder: fastfit.TableEncoder,
    held_out: dict[str, float],
) -> Outcome:
    facts, lines = describe(model, arguments.json)
    has_strength = "alpha" in facts["penalty"] or "C" in facts["penalty"]
    if has_strength and arguments.alpha is None and arguments.C is None:
        folds = arguments.cv
        lines[0] += f", by {folds}-fold cross-validation" if folds else ", the default penalty"
    if held_out:
        facts["held_out"] = held_out
        lines.insert(1, held_out_line(held_out))
    if roles.weight is not None:
        facts["weight"] = roles.weight
        lines.append(f"Weights: {printable(roles.weight)}")

    used = {roles.target, roles.weight, roles.offset and roles.offset.name, *roles.by}
    used.update(column["name"] for column in encoder.columns_)
    facts["left_out"] = left_out = [name for name in roles.table.columns if name not in used]
    if left_out:
        indexes = [name for name in left_out if name in roles.table.indexes]
        why = f" (a saved index is no feature: {list_some(indexes)})" if indexes else ""
        lines.append(f"Left out: {list_some(left_out)}{why}")
    return facts, lines


def _fit_groups(
    model: Any,
    roles: Roles,
    parts: Iterable[Rows],
    X: Features,
    y: Array,
    weights: Any,
    offsets: Any,
) -> fastfit.GroupFits:
    keys = Keys(roles.by)
    for rows in parts:
        keys.add(rows.batch)
    groups = keys.grouping(roles.text)
    return fastfit.fit_groups(model, X, y, groups, sample_weight=weights, offset=offsets)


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


def _one_batch(parts: Iterable[tuple[Features, Any, Any, Any]]) -> tuple[Features, Any, Any, Any]:
    features, targets, weights, offsets = zip(*parts, strict=True)
    data = list(map(_joined_part, zip(*(part.data for part in features), strict=True)))
    X = features[0]._replace(data=data, rows=sum(part.rows for part in features))
    return X, joined(targets), joined(weights), joined(offsets)


def _joined_part(pieces: Sequence[Any]) -> Array | Factor:
    if not isinstance(pieces[0], Factor):
        return np.concatenate(pieces)
    codes, _, values = zip(*pieces, strict=True)
    return Factor(joined(codes), pieces[0].levels, joined(values))
