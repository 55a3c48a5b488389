"""Encoders with random weights, small enough to build in each test."""

import string

import torch
import transformers
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import Dense, Pooling, Transformer

TEXTS = ["my parcel is late", "no", "the invoice is wrong " * 20]
SIZES = {
    "intermediate_size": 64,
    "hidden_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
}


def save_tiny_model(folder, family, pooling="mean", dense=None, prompt=None, **config):
    letters = string.ascii_lowercase
    pieces = ["[UNK]", "[PAD]", "[CLS]", "[SEP]", "[MASK]", *letters, *(f"##{c}" for c in letters)]
    vocabulary = {piece: index for index, piece in enumerate(pieces)}
    transformers.BertTokenizer(vocab=vocabulary).save_pretrained(folder / "parts")
    torch.manual_seed(0)
    sizes = SIZES | {"vocab_size": len(pieces), "pad_token_id": 1, "initializer_range": 0.1}
    network = transformers.AutoConfig.for_model(family, **sizes | config)
    transformers.AutoModel.from_config(network).save_pretrained(folder / "parts")
    modules = [Transformer(str(folder / "parts"), max_seq_length=48), Pooling(32, pooling)]
    if dense:
        modules.append(Dense(32, 24, activation_function=dense))
    prompts = {"prompts": {"query": prompt}, "default_prompt_name": "query"} if prompt else {}
    model = SentenceTransformer(modules=modules, device="cpu", **prompts)
    model.save(str(folder / "model"), create_model_card=False)
    (folder / "int8").mkdir()
    return model.encode(TEXTS, normalize_embeddings=True)
