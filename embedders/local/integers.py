"""Rewrites a prepared graph so that each linear layer is one product of integer matrices.

The prepared graph has a scale for every 64 numbers. With one scale a row, the product is several
times as fast, but a few very large input channels would use up the whole range. So those channels
stay in floats, and the others are scaled to even out their activations and their weights.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray
from onnx import ModelProto, NodeProto, numpy_helper

from hipocampo.embedders.local.graph import LINEAR, RUNTIME_OPS, Nodes, read_linear
from hipocampo.embedders.local.weights import Array

_FLOAT_CHANNELS = 16
# AVX2 without VNNI adds two neighbouring products in 16 bits, and 255 * 128 still fits in those.
_LARGEST_PAIR = 127
# The byte that stands for zero. GELU's results are seldom far below it.
_ZERO, _ZERO_AFTER_GELU = 128, 64
_TINY = 1e-12


def linear_inputs(model: ModelProto) -> list[str]:
    """The names of the values that `with_integers` needs samples of."""
    return list(dict.fromkeys(node.input[0] for node in model.graph.node if node.op_type == LINEAR))


def with_integers(model: ModelProto, samples: Mapping[str, Array]) -> ModelProto:
    """The same function. The samples only guide the scales: no other input is clipped."""
    constants = {each.name: numpy_helper.to_array(each) for each in model.graph.initializer}
    after_gelu = {node.output[0] for node in model.graph.node if node.op_type == "Gelu"}
    graph, rewritten = Nodes("integer"), set()
    for node in model.graph.node:
        if node.op_type != LINEAR:
            graph.nodes.append(node)
        elif (state := node.input[0]) not in rewritten:
            rewritten.add(state)
            readers = [n for n in model.graph.node if n.op_type == LINEAR and n.input[0] == state]
            layers = [(each, *read_linear(each, constants)) for each in readers]
            zero = _ZERO_AFTER_GELU if state in after_gelu else _ZERO
            _add_layers(graph, state, layers, samples[state], zero)
    used = {name for node in graph.nodes for name in node.input}
    result = ModelProto()
    result.CopyFrom(model)
    del result.graph.node[:], result.graph.initializer[:]
    result.graph.node.extend(graph.nodes)
    result.graph.initializer.extend(
        each for each in [*model.graph.initializer, *graph.constants] if each.name in used
    )
    return result


def _add_layers(
    graph: Nodes,
    state: str,
    layers: Sequence[tuple[NodeProto, Array, Array]],
    samples: Array,
    zero: int,
) -> None:
    """Add the layers that read one value, which is rounded once for all of them."""
    factors, large = _balance(samples, np.concatenate([weight for _, weight, _ in layers]))
    balanced = graph.node("Mul", [state, graph.constant(factors)])
    # Each token has its own scale, so its vector does not depend on the rest of its batch.
    above, below = (graph.node(end, [balanced], axes=[-1]) for end in ("ReduceMax", "ReduceMin"))
    below = graph.node("Mul", [below, graph.number((zero - 255) / zero)])
    size = graph.node("Max", [above, below, graph.number(_TINY)])
    step, zero_point = 1 / (255 - zero), graph.constant(np.array(zero, np.uint8))
    scaled = graph.node("Div", [balanced, size])
    rounded = graph.node("QuantizeLinear", [scaled, graph.number(step), zero_point])
    # A last channel of ones adds the bias, which saves a pass over each result.
    floats = graph.node("Gather", [state, graph.constant(large)], axis=-1)
    padding = graph.constant(np.array([0, 0, 0, 0, 0, 1], np.int64))
    floats = graph.node("Pad", [floats, padding, graph.number(1)])

    for node, weight, bias in layers:
        rest = np.divide(weight * step, factors, out=np.zeros_like(weight), where=factors > 0)
        levels, scales = _round_weights(rest)
        operands = [rounded, graph.constant(levels), size, graph.constant(scales), zero_point]
        product = graph.node("MatMulIntegerToFloat", operands, RUNTIME_OPS)
        exact = graph.node("MatMul", [floats, graph.constant(np.vstack([weight.T[large], bias]))])
        graph.node("Add", [product, exact])
        graph.nodes[-1].output[0] = node.output[0]


def _balance(samples: Array, weight: Array) -> tuple[Array, NDArray[np.intp]]:
    """A factor for each input channel, and the channels that stay in floats, whose factor is 0."""
    activations = np.mean(samples.astype(np.float64) ** 4, axis=0) ** 0.25
    activations = np.maximum(activations, max(np.median(activations), _TINY))
    usual = np.sqrt(np.mean(weight**2, axis=1, keepdims=True)) + _TINY
    weights = np.maximum(np.abs(weight / usual).max(axis=0), 0.1)
    large = np.sort(np.argsort(-activations * weights)[: min(_FLOAT_CHANNELS, len(weights) // 4)])
    factors = (weights**0.5 / activations**0.3).astype(np.float32)
    factors[large] = 0
    return factors, large


def _round_weights(weight: Array) -> tuple[NDArray[np.int8], Array]:
    """Signed bytes, with a column and a scale for each output."""
    sizes = np.pad(np.abs(weight), [(0, 0), (0, weight.shape[1] % 2)])
    scales = np.maximum((sizes[:, ::2] + sizes[:, 1::2]).max(axis=1), _TINY) / _LARGEST_PAIR
    return np.rint(weight.T / scales).astype(np.int8), scales
