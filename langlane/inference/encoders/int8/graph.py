"""An ONNX graph under construction, with the parts that both precisions share."""

import shutil
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from langlane.inference.encoders.int8.weights import Affine, Layer, Weights

_INLINE_BYTES = 65_536
_CONTRIB_DOMAIN = "com.microsoft"
_CONTRIB_OPERATORS = {"FastGelu", "Gelu", "MatMulIntegerToFloat", "MultiHeadAttention"}


class EncoderGraph:
    """From the word vectors of texts of one length to one vector for each text.

    Between the two, a value has one row for each token.
    """

    def __init__(self, weights: Weights) -> None:
        self._weights = weights
        self._width = weights.words.shape[1]
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []
        self._length = self.add("Shape", "words", start=1, end=2)
        texts = self.add("Shape", "words", end=1)
        self._shape = self.add("Concat", texts, [-1, self._width], axis=0)

    def add(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """Append a node. An input is a value's name, or else a constant."""
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        output = f"{operator}_{len(self._nodes)}"
        domain = _CONTRIB_DOMAIN if operator in _CONTRIB_OPERATORS else ""
        self._nodes.append(helper.make_node(operator, names, [output], domain=domain, **attributes))
        return output

    def embedded(self) -> str:
        positions = self.add("Slice", self._weights.positions, [0], self._length)
        words = self.add("Cast", "words", to=TensorProto.FLOAT)
        return self.by_token(self.add("Add", words, positions))

    def by_text(self, tokens: str) -> str:
        return self.add("Reshape", tokens, self._shape)

    def by_token(self, texts: str) -> str:
        return self.add("Flatten", texts, axis=2)

    def norm(self, tokens: str, norm: Affine) -> str:
        epsilon = self._weights.norm_epsilon
        return self.add("LayerNormalization", tokens, norm.weight, norm.bias, epsilon=epsilon)

    def outputs_of(self, layer: Layer, tokens: str) -> str:
        """The rows that `layer` has to work out. CLS pooling reads one of each text at the end."""
        if self._weights.pooling == "cls" and layer is self._weights.layers[-1]:
            return self.add("Gather", self.by_text(tokens), 0, axis=1)
        return tokens

    def attend(self, query: str, key: str, value: str) -> str:
        inputs = map(self.by_text, (query, key, value))
        return self.by_token(self.add("MultiHeadAttention", *inputs, num_heads=self._weights.heads))

    def _pooled(self, last_tokens: str) -> str:
        if self._weights.pooling == "cls":
            return last_tokens
        # A running sum adds in one order whatever the batch, which ReduceMean does not.
        total = self.add("Gather", self.add("CumSum", self.by_text(last_tokens), 1), -1, axis=1)
        if not self._weights.dense:
            # The vectors are normalised later, so the sum serves as the mean.
            return total
        return self.add("Div", total, self.add("Cast", self._length, to=TensorProto.FLOAT))

    def save(self, last_tokens: str, path: Path) -> None:
        vectors, width = self._pooled(last_tokens), self._width
        for dense in self._weights.dense:
            vectors = self.add("Gemm", vectors, dense.affine.weight, dense.affine.bias)
            vectors = self.add("Tanh", vectors) if dense.ends_in_tanh else vectors
            width = len(dense.affine.bias)
        graph = helper.make_graph(
            self._nodes,
            path.stem,
            [
                helper.make_tensor_value_info(
                    "words", TensorProto.FLOAT16, ["texts", "length", self._width]
                )
            ],
            [helper.make_tensor_value_info(vectors, TensorProto.FLOAT, ["texts", width])],
            self._constants,
        )
        opsets = [helper.make_opsetid("", 19), helper.make_opsetid(_CONTRIB_DOMAIN, 1)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=9)
        # Weights in a file of their own are mapped into memory, not parsed and copied.
        stored = path.with_suffix(".weights")
        onnx.save(
            model,
            path,
            save_as_external_data=True,
            location=stored.name,
            size_threshold=_INLINE_BYTES,
        )
        if stored.exists():
            # onnx lets only the owner read it, and workers may share a cache under other users.
            shutil.copymode(path, stored)

    def _constant(self, value: Any) -> str:
        array = np.asarray(value)
        if array.dtype == np.float64:
            array = array.astype(np.float32)
        name = f"constant_{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(array, name))
        return name
