"""The encoder's layers as ONNX nodes, with nothing rounded."""

from pathlib import Path

from langlane.inference.encoders.int8.graph import EncoderGraph
from langlane.inference.encoders.int8.weights import Affine, Weights


def save_fp32(weights: Weights, path: Path) -> None:
    graph = EncoderGraph(weights)

    def product(tokens: str, affine: Affine) -> str:
        return graph.add("Gemm", tokens, affine.weight, affine.bias)

    tokens = graph.norm(graph.embedded(), weights.input_norm)
    for layer in weights.layers:
        key, value = product(tokens, layer.key), product(tokens, layer.value)
        tokens = graph.outputs_of(layer, tokens)
        context = graph.attend(product(tokens, layer.query), key, value)
        update = product(context, layer.attention_output)
        tokens = graph.norm(graph.add("Add", update, tokens), layer.attention_norm)
        update = product(graph.add("Gelu", product(tokens, layer.expand)), layer.contract)
        tokens = graph.norm(graph.add("Add", update, tokens), layer.output_norm)
    graph.save(tokens, path)
