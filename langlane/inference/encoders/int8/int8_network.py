"""The encoder's layers as ONNX nodes, with every matrix product in eight bits.

No scale depends on more than one token, so a text's vector does not depend on its batch.
"""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from langlane.inference.encoders.int8.calibration import LayerStatistics
from langlane.inference.encoders.int8.graph import EncoderGraph
from langlane.inference.encoders.int8.rounding import (
    TOP_LEVEL,
    Grid,
    Int8Affine,
    fit_grid,
    round_affine,
)
from langlane.inference.encoders.int8.weights import Affine, Layer, Weights

# Room beyond the range seen in calibration. Attention's output has far longer tails than a norm's.
_NORM_MARGIN = 1.2
_CONTEXT_MARGIN = 1.8
_GELU_MINIMUM = -0.17
_GELU_ZERO_LEVEL = 16


def save_int8(weights: Weights, statistics: Iterable[LayerStatistics], path: Path) -> None:
    graph = EncoderGraph(weights)
    # A block starts with the norm before it, so that the norm can write levels on the block's grid.
    tokens, norm = graph.embedded(), weights.input_norm
    for layer, inputs in zip(weights.layers, statistics, strict=True):
        tokens = _attention(graph, tokens, norm, layer, inputs)
        tokens, norm = _feed_forward(graph, tokens, layer, inputs), layer.output_norm
    graph.save(graph.norm(tokens, norm), path)


def _attention(
    graph: EncoderGraph, tokens: str, norm: Affine, layer: Layer, inputs: LayerStatistics
) -> str:
    consumers = np.hstack([layer.query.weight, layer.key.weight, layer.value.weight])
    grid = fit_grid(inputs.query_key_value, consumers, _NORM_MARGIN)
    levels = graph.norm(tokens, grid.levels_of(norm))
    as_bytes = _to_bytes(graph, levels)

    context_grid = fit_grid(inputs.attention_output, layer.attention_output.weight, _CONTEXT_MARGIN)
    # Attention takes weighted means, so values in levels give a context in levels.
    parts = (layer.query, layer.key, context_grid.levels_of(layer.value))
    query, key, value = (round_affine(part, inputs.query_key_value, grid) for part in parts)
    context = graph.attend(
        _product(graph, graph.outputs_of(layer, as_bytes), query),
        _product(graph, as_bytes, key),
        _product(graph, as_bytes, value),
    )

    # The residual is origin + levels * step, and the origin rides in this bias.
    output = Affine(layer.attention_output.weight, layer.attention_output.bias + grid.origin)
    rounded_output = round_affine(output, inputs.attention_output, context_grid)
    update = _product(graph, _to_bytes(graph, context), rounded_output)
    return graph.add("Add", update, graph.add("Mul", graph.outputs_of(layer, levels), grid.step))


def _feed_forward(graph: EncoderGraph, tokens: str, layer: Layer, inputs: LayerStatistics) -> str:
    grid = fit_grid(inputs.expand, layer.expand.weight, _NORM_MARGIN)
    levels = graph.norm(tokens, grid.levels_of(layer.attention_norm))
    expand = round_affine(layer.expand, inputs.expand, grid)
    hidden = graph.add("FastGelu", _product(graph, _to_bytes(graph, levels), expand))

    width = len(expand.bias)
    contract = round_affine(layer.contract, inputs.contract, Grid(np.zeros(width), np.ones(width)))
    update = _product_with_token_steps(graph, hidden, contract)
    residual = graph.add("Add", graph.add("Mul", levels, grid.step), grid.origin + contract.bias)
    return graph.add("Add", update, residual)


def _to_bytes(graph: EncoderGraph, levels: str) -> str:
    return graph.add("QuantizeLinear", levels, 1.0, np.uint8(0))


def _product(graph: EncoderGraph, as_bytes: str, affine: Int8Affine) -> str:
    no_zero_points = ("", "")
    return graph.add(
        "MatMulIntegerToFloat",
        as_bytes,
        affine.weight,
        1.0,
        affine.scale,
        *no_zero_points,
        affine.bias,
    )


def _product_with_token_steps(graph: EncoderGraph, hidden: str, affine: Int8Affine) -> str:
    """Leaves out the bias. After GELU a few tokens peak far above the rest, so each has a step."""
    peaks = graph.add("ReduceMax", hidden, [1], keepdims=0)
    to_reach_peak = graph.add("Div", peaks, float(TOP_LEVEL - _GELU_ZERO_LEVEL))
    steps = graph.add("Max", to_reach_peak, -_GELU_MINIMUM / _GELU_ZERO_LEVEL)
    zero = np.uint8(_GELU_ZERO_LEVEL)
    zeros = graph.add("Expand", zero, graph.add("Shape", steps))
    as_bytes = graph.add("QuantizeLinear", hidden, steps, zeros, axis=0)
    in_steps = graph.add("MatMulIntegerToFloat", as_bytes, affine.weight, 1.0, affine.scale, zero)
    return graph.add("Mul", in_steps, graph.add("Unsqueeze", steps, [1]))
