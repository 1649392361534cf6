"""Writes a BERT encoder as an ONNX graph, with 8-bit weights.

Its input is the word embeddings of a batch of texts that all have the same length. There is no
padding, so the graph needs no attention mask and wastes no time on padded positions.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper

from hipocampo.embedders.local.weights import RELATIVE_BIAS, Array, Weights

# Each block of weights and of activations has its own scale. A single scale for a whole tensor,
# as in dynamic quantisation, loses too much accuracy.
_BLOCK = 64
RUNTIME_OPS = "com.microsoft"
LINEAR = "MatMulNBits"


def encoder_graph(weights: Weights, config: dict[str, Any], first_only: bool) -> ModelProto:
    """With `first_only`, the last layer is computed for the first position alone."""
    graph = _Graph(weights, config.get("layer_norm_eps", 1e-12))
    layers = config.get("num_hidden_layers") or config["n_layers"]
    heads = config.get("num_attention_heads") or config["n_heads"]
    inputs = ["embedded", "attention_bias"] if RELATIVE_BIAS in weights else ["embedded"]

    state = graph.norm("embeddings.LayerNorm", "embedded")
    for number in range(layers):
        layer = f"encoder.layer.{number}"
        keys = graph.linear(f"{layer}.attention.self.key", state)
        values = graph.linear(f"{layer}.attention.self.value", state)
        biases = inputs[1:]
        if first_only and number == layers - 1:
            state = graph.first(state, axis=1)
            biases = [graph.first(bias, axis=2) for bias in biases]
        queries = graph.linear(f"{layer}.attention.self.query", state)
        operands = [queries, keys, values, *(["", "", *biases] if biases else [])]
        attended = graph.node("MultiHeadAttention", operands, RUNTIME_OPS, num_heads=heads)
        state = graph.residual(f"{layer}.attention.output", attended, state)
        widened = graph.linear(f"{layer}.intermediate.dense", state)
        activated = graph.node("Gelu", [widened], RUNTIME_OPS)
        state = graph.residual(f"{layer}.output", activated, state)

    def floats(name: str) -> Any:
        rank = 4 if name == "attention_bias" else 3
        return helper.make_tensor_value_info(name, TensorProto.FLOAT, [None] * rank)

    return helper.make_model(
        helper.make_graph(
            graph.nodes, "encoder", [*map(floats, inputs)], [floats(state)], graph.constants
        ),
        opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid(RUNTIME_OPS, 1)],
        ir_version=9,
    )


def read_linear(node: NodeProto, constants: Mapping[str, NDArray[Any]]) -> tuple[Array, Array]:
    """The weight and the bias of a linear layer that `encoder_graph` wrote."""
    levels, scales, bias = (constants[node.input[at]] for at in (1, 2, 5))
    weight = ((levels.astype(np.float32) - 128) * scales[..., None]).reshape(len(bias), -1)
    return weight[:, : helper.get_node_attr_value(node, "K")], bias


class Nodes:
    """Each method adds nodes and returns the name of their result, which starts with `prefix`."""

    def __init__(self, prefix: str = "") -> None:
        self._prefix = prefix
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def node(self, operator: str, inputs: list[str], domain: str = "", **attributes: Any) -> str:
        name = f"{self._prefix}{operator}{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [name], domain=domain, **attributes))
        return name

    def constant(self, array: NDArray[Any]) -> str:
        name = f"{self._prefix}constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(array, name))
        return name

    def number(self, value: float) -> str:
        return self.constant(np.array(value, np.float32))


class _Graph(Nodes):
    def __init__(self, weights: Weights, epsilon: float) -> None:
        super().__init__()
        self._weights = weights
        self._epsilon = epsilon

    def first(self, state: str, axis: int) -> str:
        return self.node("Gather", [state, self.constant(np.zeros(1, np.int64))], axis=axis)

    def norm(self, name: str, state: str) -> str:
        affine = [self.constant(self._weights[f"{name}.{part}"]) for part in ("weight", "bias")]
        return self.node("LayerNormalization", [state, *affine], epsilon=self._epsilon)

    def residual(self, name: str, update: str, state: str) -> str:
        added = self.node("Add", [self.linear(f"{name}.dense", update), state])
        return self.norm(f"{name}.LayerNorm", added)

    def linear(self, name: str, state: str) -> str:
        weight = self._weights[f"{name}.weight"]
        rows, columns = weight.shape
        blocks = np.pad(weight, [(0, 0), (0, -columns % _BLOCK)]).reshape(rows, -1, _BLOCK)
        scales = np.maximum(np.abs(blocks).max(axis=2), 1e-12) / 127
        levels = (np.rint(blocks / scales[..., None]) + 128).astype(np.uint8)
        bias = self.constant(self._weights[f"{name}.bias"])
        return self.node(
            LINEAR,
            [state, self.constant(levels), self.constant(scales), "", "", bias],
            RUNTIME_OPS,
            K=columns,
            N=rows,
            bits=8,
            block_size=_BLOCK,
            accuracy_level=4,
        )
