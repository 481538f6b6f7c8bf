"""A formula as an ONNX graph, in which all outputs' scores are the columns of one matrix."""

import itertools
import json
from collections.abc import Collection
from typing import Any

import numpy as np

from fastfit._optional import needs_extra
from fastfit._typing import ArrayLike
from fastfit._version import __version__
from fastfit.export._formula import Category, Formula, Number, Offset, Term

with needs_extra("onnx"):
    import onnx
    from onnx import TensorProto, helper, numpy_helper

# Old versions, which have all that is needed, so that old runtimes can read the graph.
_IR_VERSION, _OPSETS = 8, {"": 17, "ai.onnx.ml": 2}


class _Graph:
    """Each method returns the name of a new value, which is that of no input."""

    def __init__(self, inputs: Collection[str]) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []
        self._names = (name for k in itertools.count() if (name := f"v{k}") not in inputs)

    def constant(self, values: ArrayLike) -> str:
        name = next(self._names)
        self.constants.append(numpy_helper.from_array(np.asarray(values), name))
        return name

    def node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        name = next(self._names)
        self.nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        return name

    def look_up(self, keys: str, values: list[int], **known: Any) -> str:
        """Give zero for a key that is not known."""
        return self.node(
            "LabelEncoder",
            keys,
            domain="ai.onnx.ml",
            values_int64s=values,
            default_int64=0,
            **known,
        )


def onnx_model(formula: Formula) -> onnx.ModelProto:
    outputs, features = formula.coef.shape
    if formula.has_encoder:
        inputs = {column.name: _input(column) for column in formula.columns}
        graph = _Graph(formula.input_names)
        values = {column.name: _read(graph, column) for column in formula.columns}
        terms = [_term(graph, formula, term, values) for term in formula.terms]
    else:
        inputs = {"X": helper.make_tensor_value_info("X", TensorProto.DOUBLE, ["rows", features])}
        graph = _Graph([*inputs, *([formula.offset.column.name] if formula.offset else [])])
        terms = [graph.node("MatMul", "X", graph.constant(formula.coef.T))]
    if formula.offset:
        column = formula.offset.column
        if inputs.setdefault(column.name, _input(column)) != _input(column):
            raise ValueError(
                f"ONNX cannot have {column.name!r} both as the offset's input and as another. "
                "Rename the column."
            )
        terms.append(_offset(graph, formula.offset))
    scores = graph.node("Add", graph.node("Sum", *terms), graph.constant(formula.intercepts))
    means = _means(graph, formula, scores)
    if outputs == 1:
        means = graph.node("Squeeze", means, graph.constant([1]))

    name = formula.quantity
    while name in inputs:
        name += "_"
    graph.nodes.append(helper.make_node("Identity", [means], [name]))
    shape: list[str | int] = ["rows"] if outputs == 1 else ["rows", outputs]
    output = helper.make_tensor_value_info(name, TensorProto.DOUBLE, shape)
    used = {node.domain for node in graph.nodes}
    model = helper.make_model(
        helper.make_graph(graph.nodes, "fastfit", list(inputs.values()), [output], graph.constants),
        ir_version=_IR_VERSION,
        opset_imports=[
            helper.make_opsetid(*opset) for opset in _OPSETS.items() if opset[0] in used
        ],
        producer_name="fastfit",
        producer_version=__version__,
    )
    names = {
        "columns": [column.name for column in formula.columns],
        "outputs": formula.output_names,
    }
    helper.set_model_props(model, {key: json.dumps(value) for key, value in names.items()})
    return model


def _input(column: Number | Category) -> onnx.ValueInfoProto:
    if not column.name or "\0" in column.name:
        raise ValueError(f"ONNX cannot have an input named {column.name!r}. Rename the column.")
    kind = TensorProto.DOUBLE if isinstance(column, Number) else TensorProto.STRING
    return helper.make_tensor_value_info(column.name, kind, ["rows"])


def _read(graph: _Graph, column: Number | Category) -> str:
    """Return the positions of a category as a vector, or numbers as a matrix of one column."""
    if isinstance(column, Category):
        # A tensor of strings has no null, so the empty one stands for it.
        positions = {text or "": k for text, k in column.positions.items()}
        if any(positions[text or ""] != k for text, k in column.positions.items()):
            raise ValueError(
                f"Column {column.name!r} has both empty and missing cells as levels, which ONNX "
                "cannot tell apart. Fit with `encoder=TableEncoder()`, which makes them one."
            )
        return graph.look_up(column.name, list(positions.values()), keys_strings=list(positions))
    values = column.name
    if column.fill is not None:
        is_missing = graph.node("IsNaN", values)
        values = graph.node("Where", is_missing, graph.constant(column.fill), values)
    return graph.node("Unsqueeze", values, graph.constant([1]))


def _term(graph: _Graph, formula: Formula, term: Term, values: dict[str, str]) -> str:
    weights = formula.coef[:, term.features].T
    positions = [values[column.name] for column in term.categories]
    if positions:
        key = positions[0]
        if len(positions) == 2:
            key = graph.node("Mul", key, graph.constant(term.stride))
            key = graph.node("Add", key, positions[1])
        rows = graph.look_up(key, list(range(1, len(weights) + 1)), keys_int64s=term.keys.tolist())
        product = graph.node("Gather", graph.constant(np.pad(weights, [(1, 0), (0, 0)])), rows)
    else:
        product = graph.constant(weights)
    for column in term.numbers:
        product = graph.node("Mul", values[column.name], product)
    return product


def _offset(graph: _Graph, offset: Offset) -> str:
    """Return its term, which is not finite for an exposure that is not positive."""
    values = _read(graph, offset.column)
    if offset.is_exposure:
        return graph.node("Log", values)
    return graph.node("Mul", values, graph.constant(offset.sign))


def _means(graph: _Graph, formula: Formula, scores: str) -> str:
    if formula.link == "identity":
        return scores
    # Zero times infinity is NaN. The link would make a likely number of such a score.
    zeros = graph.node("Mul", scores, graph.constant(0.0))
    if formula.link == "log":
        means = graph.node("Exp", scores)
    elif formula.link == "softmax":
        means = graph.node("Softmax", scores, axis=1)
    else:
        odds_against = graph.node("Exp", graph.node("Neg", scores))
        means = graph.node("Reciprocal", graph.node("Add", odds_against, graph.constant(1.0)))
    return graph.node("Add", means, zeros)
