"""What an export of a model gives, and under which names."""

from typing import Any, TypeVar

from fastfit._many.group_fits import shared_model
from fastfit._model.fitted import FittedModel, fitted_model
from fastfit._store.table_model import with_table
from fastfit._validation.labels import listed_classes

E = TypeVar("E")


def exported_model(model: Any) -> FittedModel:
    """Return the model of an estimator or a pipeline, or what the fits of groups share."""
    return fitted_model(with_table(shared_model(model)))


def predicted_classes(model: FittedModel) -> list[Any]:
    """Return the classes if the export gives one of them, for want of probabilities."""
    return [] if model.classes is None or model.has_probabilities else listed_classes(model.classes)


def quantity(model: FittedModel) -> str:
    return "probability" if model.has_probabilities else "prediction"


def output_labels(model: FittedModel) -> list[Any]:
    """Return each output's class, or its target's position."""
    if model.classes is None:
        return list(range(model.outputs))
    return listed_classes(model.classes) if model.has_probabilities and model.outputs > 1 else [0]


def output_names(model: FittedModel) -> list[str]:
    name, labels = quantity(model), output_labels(model)
    return [name] if len(labels) == 1 else [f"{name}_{label}" for label in labels]


def by_output(model: FittedModel, values: list[E]) -> E | dict[Any, E]:
    return values[0] if len(values) == 1 else dict(zip(output_labels(model), values, strict=True))
