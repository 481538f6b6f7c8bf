"""``fastfit fit``."""

import argparse
import contextlib
from collections.abc import Callable, Iterable, Iterator
from typing import Any, cast

import fastfit
from fastfit._cli import additive, columns
from fastfit._cli.classes import find_classes
from fastfit._cli.keys import Keys
from fastfit._cli.labelled import LabelledTable, Rows
from fastfit._cli.models import GENERALIZED, LEAST_SQUARES, default_penalty, estimator, has_classes
from fastfit._cli.penalties import DefaultPenalty, Search, TargetMoments
from fastfit._cli.report import Outcome, count_lines
from fastfit._cli.roles import Roles, find_roles
from fastfit._cli.sample import Sample
from fastfit._cli.scales import Scales
from fastfit._cli.show import describe
from fastfit._cli.spool import Spool
from fastfit._cli.terms import named_interactions, named_terms
from fastfit._common.messages import list_some
from fastfit._common.text_table import printable
from fastfit._common.types import Array
from fastfit._many.group_fits import shared_model
from fastfit._many.inputs import Inputs
from fastfit._model.fitted import fitted_model
from fastfit._parts.estimator import FitsInParts
from fastfit._parts.passes import MOST_CROSSED_LEVELS
from fastfit._store.table_model import any_with_table, check_two_classes
from fastfit._table.cells import Cells
from fastfit._table.class_labels import class_position
from fastfit._table.columns.batch import Batch
from fastfit._validation.parts import joined
from fastfit.linear_model.base import LinearModel
from fastfit.linear_model.stored_state import with_sample
from fastfit.linear_model.targets import first_family
from fastfit.terms.batches import spec_of_batches, warn_of_indexes
from fastfit.terms.encoder import rules_of
from fastfit.terms.messages import count_levels
from fastfit.terms.row_sample import Reservoir
from fastfit.terms.rules import Rules
from fastfit.terms.spec import ModelSpec

_SCORE_NAMES = {"r2": "R²", "rmse": "RMSE", "log_loss": "log loss", "deviance": "mean deviance"}


def run(arguments: argparse.Namespace) -> Outcome:
    if arguments.formula is not None:
        from fastfit._cli import formula

        return formula.run(arguments)
    model = estimator(arguments)
    roles = find_roles(arguments)
    if arguments.model == "additive":
        arguments.family = arguments.family or additive.family_of_target(arguments, roles)
        model = estimator(arguments).set_params(**additive.named_choices(arguments, roles))
    if roles.offset:
        model.set_params(**{roles.offset.kind: roles.offset.name})
    penalty = default_penalty(arguments, model)
    encoding = model.__fastfit_encoding__()
    is_penalized, is_automatic = encoding.is_penalized(), encoding.is_automatic
    encoder = _encoder(arguments, roles, is_penalized)
    rules = rules_of(encoder)._replace(is_automatic=is_automatic)
    if is_automatic:  # It must know which terms the user chose.
        model.set_params(encoder=encoder)
    has_domain = arguments.model in GENERALIZED or arguments.family in GENERALIZED
    family = first_family(model) if has_domain else None
    parts = LabelledTable(roles, arguments.strict, has_classes(arguments), family)
    if not arguments.stream:
        parts.hold()
    classes = _classes(arguments, roles, parts)
    spec, by_batch = _learn_spec(rules, penalty, arguments, roles, parts)
    is_free_of_units = penalty or arguments.standardize or is_automatic
    scales = Scales(spec, wanted=is_penalized and not is_free_of_units)

    reservoir = Reservoir(spec)

    def cells(rows: Rows) -> Cells:
        return Cells(rows.batch, parts.counts, arguments.strict)

    def batches() -> Iterator[Sample]:
        is_first = reservoir.sample is None
        for rows in parts:
            own = cells(rows)
            features = spec.encode(own, values := spec.read(own))
            sample = rows.sample(classes, features)
            if is_first:
                reservoir.add(values, own, sample.X.offset)
            if scales.wanted:
                scales.add(features, rows.weights)
            yield sample
        scales.wanted = False  # One pass is enough.

    fitted: LinearModel | fastfit.GroupFits = model
    search = Search(model, 0, {})
    if arguments.stream:
        if penalty and by_batch:
            penalty.set_light(TargetMoments.pooled(by_batch))
        _fit_stream(model, arguments.model, spec, batches)
    elif roles.by:
        for rows in parts if scales.wanted else ():
            scales.add(spec.encode(Cells(rows.batch)), rows.weights)
        inputs = Inputs.read(spec, map(cells, parts))
        fitted = _fit_groups(model, penalty, roles, list(parts), inputs, classes)
    elif penalty:
        search = penalty.fit_best(arguments.cv, Sample.of(batches()))
        fitted = search.estimator
    else:
        model.fit(*Sample.of(batches()))
    fitted = any_with_table(fitted, None, roles.target, arguments.positive, arguments.threshold)
    if isinstance(fitted, LinearModel):
        with_sample(fitted, reservoir.sample, parts.counts.rows)
    fastfit.save(fitted, arguments.out, notes=arguments.notes)

    facts, lines = _describe_fit(fitted, arguments, roles, search if penalty else None)
    facts |= parts.facts()
    lines += count_lines(facts)
    if unequal := scales.unequal():
        facts["unequal_scales"], note = unequal
        lines.append(note)
    size = fitted_model(shared_model(fitted)).spec.size
    done = f"Fitted {size:,} features on {facts['rows']:,} rows"
    return facts, [*lines, f"{done}, and saved {printable(arguments.out)}"]


def _encoder(
    arguments: argparse.Namespace, roles: Roles, is_penalized: bool
) -> fastfit.TableEncoder:
    not_encoded = [*roles.by, roles.target] if has_classes(arguments) else roles.by
    encoder = fastfit.TableEncoder(
        max_levels=arguments.max_levels,
        drop_reference=not is_penalized,
        text=[name for name in roles.text if name not in not_encoded],
        terms=named_terms(roles.table, arguments.terms) or (),
        interactions=named_interactions(roles.table, arguments.interactions, "--interactions")
        or (),
        min_frequency=arguments.min_frequency,
        reference=columns.named_values(roles.table, arguments.reference, "--reference", "LEVEL")
        or None,
    )
    rules = rules_of(encoder)
    rules.check_names(roles.features)
    if rules.reference and is_penalized:
        raise ValueError(
            "--reference is for a fit with no penalty. A regularized fit keeps every level."
        )
    return encoder


def _classes(arguments: argparse.Namespace, roles: Roles, parts: Iterable[Rows]) -> Array | None:
    if not has_classes(arguments):
        return None
    classes = find_classes(parts, roles.target, roles.target in roles.text)
    if (arguments.positive, arguments.threshold) != (None, None):
        check_two_classes(classes.tolist())
    if arguments.positive is not None:
        class_position(classes, arguments.positive)
    return classes


def _learn_spec(
    rules: Rules,
    penalty: DefaultPenalty[Any] | None,
    arguments: argparse.Namespace,
    roles: Roles,
    parts: LabelledTable,
) -> tuple[ModelSpec, list[TargetMoments]]:
    """Also return any moments of the batches that a stream's penalty needs, which saves a pass."""
    chosen = set(roles.features if arguments.features else roles.text)
    by_default = [name for name in roles.features if name not in chosen]
    by_batch: list[TargetMoments] = []

    def cells(not_numbers: list[str]) -> Iterator[Batch]:
        parts.keep_text(not_numbers)
        by_batch.clear()
        for rows in parts:
            warn_of_indexes(rows.batch, by_default)
            by_default.clear()  # One batch is enough.
            has_weight = rows.weights is None or rows.weights.any()
            if arguments.stream and penalty and has_weight:
                by_batch.append(penalty.moments(rows.sample(None)))
            yield rows.batch

    return spec_of_batches(rules, cells, roles.features), by_batch


def _fit_stream(
    model: LinearModel, name: str, spec: ModelSpec, batches: Callable[[], Iterable[Sample]]
) -> None:
    streamed = cast(FitsInParts, model)  # `estimator` refused any other.
    if name in LEAST_SQUARES and count_levels(spec) <= MOST_CROSSED_LEVELS:  # It takes one pass.
        fastfit.fit_stream(streamed, batches)
        return
    with contextlib.closing(Spool(batches, spec)) as spool:
        fastfit.fit_stream(streamed, spool.batches)


def _describe_fit(
    model: LinearModel | fastfit.GroupFits,
    arguments: argparse.Namespace,
    roles: Roles,
    search: Search | None,
) -> Outcome:
    facts, lines = describe(model, arguments.json)
    if search and search.folds:
        facts |= {"folds": search.folds, "held_out": search.held_out}
        lines[0] += f", by {search.folds}-fold cross-validation"
        scores = (f"{_SCORE_NAMES[name]} {value:.6g}" for name, value in search.held_out.items())
        lines.insert(1, f"Held-out score: {', '.join(scores)}")
    elif search:
        lines[0] += ", the default penalty without cross-validation"
    if roles.weight is not None:
        facts["weight"] = roles.weight
        lines.append(f"Weights: {printable(roles.weight)}")

    used = {roles.target, roles.weight, roles.offset and roles.offset.name, *roles.by}
    used.update(fitted_model(shared_model(model)).spec.inputs)
    facts["left_out"] = left_out = [name for name in roles.table.columns if name not in used]
    if left_out:
        indexes = [name for name in left_out if name in roles.table.indexes]
        why = f" (a saved index is not a feature: {list_some(indexes)})" if indexes else ""
        lines.append(f"Left out: {list_some(left_out)}{why}")
    return facts, lines


def _fit_groups(
    model: LinearModel,
    penalty: DefaultPenalty[Any] | None,
    roles: Roles,
    parts: list[Rows],
    inputs: Inputs,
    classes: Array | None,
) -> fastfit.GroupFits:
    keys = Keys(roles.by)
    for rows in parts:
        keys.add(rows.batch)
    groups = keys.grouping(roles.text, roles.text)
    sample = Sample.of(rows.sample(classes) for rows in parts)
    if penalty:
        penalty.set_light(penalty.moments(sample, groups.codes))
    values, y, weights = joined([rows.values for rows in parts]), sample.y, sample.weights
    return fastfit.fit_groups(
        model, inputs._replace(column=values), y, groups, sample_weight=weights
    )
