"""A BERT-style encoder's weights, as plain arrays."""

import re
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from sentence_transformers import SentenceTransformer

Floats = NDArray[np.floating[Any]]

_FAMILIES = ("bert", "roberta", "xlm-roberta", "camembert")
_MODULES = re.compile("Transformer Pooling( Dense)*( Normalize)?")


@dataclass(frozen=True)
class Affine:
    """A matrix product (inputs by outputs) or a layer norm's scales, and then a bias."""

    weight: Floats
    bias: Floats


@dataclass(frozen=True)
class Layer:
    query: Affine
    key: Affine
    value: Affine
    attention_output: Affine
    attention_norm: Affine
    expand: Affine
    contract: Affine
    output_norm: Affine


@dataclass(frozen=True)
class Dense:
    """A layer that follows the pooling."""

    affine: Affine
    ends_in_tanh: bool


@dataclass(frozen=True)
class Weights:
    words: Floats
    positions: Floats
    input_norm: Affine
    layers: list[Layer]
    heads: int
    norm_epsilon: float
    pooling: Literal["mean", "cls"]
    dense: list[Dense]


def why_unsupported(model: SentenceTransformer) -> str | None:
    modules = [type(module).__name__ for module in model]
    if not _MODULES.fullmatch(" ".join(modules)):
        return f"its modules are {', '.join(modules)}"
    if unknown := set(map(_activation, _dense_modules(model))) - {"Identity", "Tanh"}:
        return f"its dense layer ends in {min(unknown)}"
    transformer: Any = model[0]
    config = transformer.auto_model.config
    if config.model_type not in _FAMILIES or config.hidden_act != "gelu":
        return f"its architecture is {config.model_type}, not BERT or RoBERTa with GELU"
    if model[1].pooling_mode not in ("mean", "cls"):
        return f"its pooling is {model[1].pooling_mode}"
    if model.default_prompt_name and not model[1].include_prompt:
        return "its pooling leaves out its prompt"
    if model.truncate_dim:
        return "it shortens its vectors"
    if not model.tokenizer.is_fast or model.tokenizer.truncation_side != "right":
        return "its tokenizer has no fast form that keeps the start of a text"
    return None


def read_weights(model: SentenceTransformer) -> Weights:
    transformer: Any = model[0]
    pooling: Any = model[1]
    network = transformer.auto_model
    embeddings = network.embeddings
    # RoBERTa numbers its positions from after the padding token's id.
    first_position = 0 if network.config.model_type == "bert" else embeddings.padding_idx + 1
    positions = _array(embeddings.position_embeddings.weight)[first_position:]
    return Weights(
        words=_array(embeddings.word_embeddings.weight),
        positions=positions + _array(embeddings.token_type_embeddings.weight)[0],
        input_norm=_affine(embeddings.LayerNorm),
        layers=[_read_layer(layer) for layer in network.encoder.layer],
        heads=network.config.num_attention_heads,
        norm_epsilon=network.config.layer_norm_eps,
        pooling=pooling.pooling_mode,
        dense=[
            Dense(_affine(module.linear), ends_in_tanh=_activation(module) == "Tanh")
            for module in _dense_modules(model)
        ],
    )


def _dense_modules(model: SentenceTransformer) -> list[Any]:
    return [module for module in model if type(module).__name__ == "Dense"]


def _activation(dense: Any) -> str:
    return type(dense.activation_function).__name__


def _read_layer(layer: Any) -> Layer:
    attention = layer.attention.self
    return Layer(
        query=_affine(attention.query),
        key=_affine(attention.key),
        value=_affine(attention.value),
        attention_output=_affine(layer.attention.output.dense),
        attention_norm=_affine(layer.attention.output.LayerNorm),
        expand=_affine(layer.intermediate.dense),
        contract=_affine(layer.output.dense),
        output_norm=_affine(layer.output.LayerNorm),
    )


def _affine(module: Any) -> Affine:
    weight = _array(module.weight.t())
    return Affine(weight, np.zeros(weight.shape[1]) if module.bias is None else _array(module.bias))


def _array(parameter: Any) -> Floats:
    return np.asarray(parameter.detach().numpy())
