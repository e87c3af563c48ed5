"""A model as an ONNX graph from `rows` to `features` and `free_energy`."""

from __future__ import annotations

import json
import os
from typing import Any

import numpy as np

from .._extras import require
from .._files import replacing
from .._rbm import RBM
from .._types import Array
from ._spec import Kind, Spec, describe, state_of

OPSET, IR_VERSION = 17, 8  # of ONNX 1.12, which runtimes since 2022 take
MOST_BYTES = 2**31 - 2**24  # a protocol buffer's limit, less room for the graph


def to_onnx(rbm: RBM, path: str | os.PathLike[str]) -> None:
    """Write a graph from float32 `rows` (n, columns) to `features` (n, hidden) and `free_energy` (n).

    A row with a gap or an unknown label gives NaN. A column of text labels takes their positions, and the model's
    metadata lists them. Any file at the path is replaced in one step.
    """
    fitted = state_of(rbm)
    spec, schema = describe(fitted), fitted.schema
    if spec.hidden == Kind.DRELU:
        raise ValueError("ONNX cannot express hidden='drelu', for want of a scaled error function. Use to_c.")
    if spec.components.nbytes > MOST_BYTES:
        raise ValueError("An ONNX file cannot hold weights of 2 GB or more. Use to_c.")
    onnx = require("onnx")

    def tensor(name: str, *shape: int) -> Any:
        return onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["n", *shape])

    graph = Graph(onnx)
    _add_model(graph, spec)
    outputs = [tensor("features", len(spec.intercept_hidden)), tensor("free_energy")]
    model = onnx.helper.make_model(
        onnx.helper.make_graph(graph.nodes, "rbm", [tensor("rows", len(schema))], outputs, graph.constants),
        producer_name="crbm",
        ir_version=IR_VERSION,
        opset_imports=[onnx.helper.make_opsetid("", OPSET)],
    )
    columns = range(len(schema))
    metadata = {"columns": [schema.name(c) for c in columns], "labels": [schema.labels.get(c) for c in columns]}
    onnx.helper.set_model_props(model, {key: json.dumps(value) for key, value in metadata.items()})
    with replacing(path) as file:
        file.write(model.SerializeToString())


class Graph:
    """`graph("Add", a, b)` adds a node and returns its result's name. An input is such a name, or a constant."""

    def __init__(self, onnx: Any) -> None:
        self.onnx = onnx
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def __call__(self, operator: str, *inputs: str | Array | float, name: str = "", **attributes: int) -> str:
        name = name or f"{operator.lower()}_{len(self.nodes)}"
        self.nodes.append(self.onnx.helper.make_node(operator, list(map(self._name_of, inputs)), [name], **attributes))
        return name

    def _name_of(self, value: str | Array | float) -> str:
        if isinstance(value, str):
            return value
        array = value if isinstance(value, np.ndarray) else np.array(value, np.float32)
        self.constants.append(self.onnx.numpy_helper.from_array(array, f"constant_{len(self.constants)}"))
        return self.constants[-1].name

    def cast(self, value: str, dtype: type) -> str:
        return self("Cast", value, to=self.onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def row_sums(self, value: str, keepdims: int = 0) -> str:
        return self("ReduceSum", value, np.array([1], np.int64), keepdims=keepdims)


def _add_label_check(graph: Graph, spec: Spec, units: str) -> str:
    """Makes a row's units NaN unless every column that has labels holds one of them."""
    labelled = [(number, column) for number, column in enumerate(spec.columns) if column.n_labels]
    sources = np.repeat([number for number, _ in labelled], [column.n_labels for _, column in labelled])
    cells = [np.arange(c.n_labels, dtype=np.float32) if c.labels is None else c.labels for _, c in labelled]
    matches = graph("Equal", graph("Gather", "rows", sources.astype(np.int64), axis=1), np.concatenate(cells))
    n_matched = graph.row_sums(graph.cast(matches, np.float32), keepdims=1)
    return graph("Where", graph("Equal", n_matched, len(labelled)), units, np.nan)


def _add_units(graph: Graph, spec: Spec) -> str:
    """From cells to visible units. A unit is either its cell scaled, or a test of its cell against a label."""
    described = []  # for each unit: its column, the cell that turns it on (NaN if it is scaled), and its value if off
    for number, column in enumerate(spec.columns):
        cells = list(range(column.n_labels)) if column.labels is None else column.labels.tolist()
        tests = cells if column.kind == Kind.CATEGORICAL else cells[1:] or [np.nan]
        described += [(number, cell, -1 if column.kind == Kind.SPIN else 0) for cell in tests]
    sources, on_cells, off_values = map(np.array, zip(*described, strict=True))
    offsets, scales = np.array([(column.offset, column.scale) for column in spec.columns])[sources].T
    is_scaled = np.isnan(on_cells)

    spread = "rows" if len(sources) == len(spec.columns) else graph("Gather", "rows", sources.astype(np.int64), axis=1)
    units = spread
    if offsets.any() or (scales != 1).any():  # in float64, where a large offset costs no digits
        units = graph.cast(graph("Div", graph("Sub", graph.cast(spread, np.float64), offsets), scales), np.float32)
    if is_scaled.all():
        return units
    tested = graph("Where", graph("Equal", spread, on_cells.astype(np.float32)), 1, off_values.astype(np.float32))
    return _add_label_check(graph, spec, graph("Where", is_scaled, units, tested))


def _add_hidden(graph: Graph, spec: Spec, inputs: str) -> str:
    """Adds `features`, and returns each hidden unit's log-normaliser."""
    if spec.hidden == Kind.BINARY:
        graph("Sigmoid", inputs, name="features")
        return graph("Softplus", inputs)
    if spec.hidden == Kind.SPIN:
        graph("Tanh", inputs, name="features")
        return graph("Add", inputs, graph("Softplus", graph("Mul", inputs, -2)))
    (variances,) = spec.hidden_params
    squares = graph("Mul", graph("Mul", inputs, variances, name="features"), inputs)
    return graph("Mul", graph("Add", squares, np.log(2 * np.pi * variances)), 0.5)


def _add_model(graph: Graph, spec: Spec) -> None:
    units = _add_units(graph, spec)
    inputs = graph("Gemm", units, spec.components, spec.intercept_hidden, transB=1)
    energies = graph("MatMul", units, -spec.intercept_visible)
    curvatures = np.repeat(
        [0.5 / column.variance if column.kind == Kind.GAUSSIAN else 0 for column in spec.columns],
        [column.n_labels if column.kind == Kind.CATEGORICAL else 1 for column in spec.columns],
    )
    if curvatures.any():
        energies = graph("Add", energies, graph("MatMul", graph("Mul", units, units), curvatures.astype(np.float32)))
    graph("Sub", energies, graph.row_sums(_add_hidden(graph, spec, inputs)), name="free_energy")
