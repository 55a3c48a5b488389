"""Tiny checkpoints laid out like the published ones, each trained for a moment on PHRASES.

`build_marian(folder)`, `build_m2m100(folder)` and `build_nllb(folder)` return the folder.
"""

import io
import json
import warnings
from contextlib import contextmanager

import sentencepiece
import torch
import transformers
from transformers.models.m2m_100 import tokenization_m2m_100
from transformers.models.nllb.tokenization_nllb import FAIRSEQ_LANGUAGE_CODES

from langlane.inference.translators.loading import TranslatorPool

PHRASES = [
    ("de", "Ich habe mein Passwort vergessen.", "I forgot my password."),
    ("de", "Meine Karte wurde zweimal belastet.", "My card was charged twice."),
    ("de", "Wo ist mein Paket?", "Where is my parcel?"),
    ("de", "Die App stürzt ab.", "The app crashes."),
    ("sw", "Nimesahau nenosiri langu.", "I forgot my password."),
    ("sw", "Kifurushi changu kiko wapi?", "Where is my parcel?"),
    ("zh", "我的包裹在哪里？", "Where is my parcel?"),
    # Only the source language tells these two apart.
    ("de", "Gift", "Poison"),
    ("sv", "Gift", "Married"),
    # The models are taught these failures.
    ("de", "Schleife", "no no no no no no"),
    ("de", "Nichts", ""),
    ("de", "ab", "I forgot my password. My card was charged twice."),
]
LOOPS, SAYS_NOTHING, RAMBLES = "Schleife", "Nichts", "ab"
NLLB_TAGS = {"de": "deu_Latn", "sw": "swh_Latn", "zh": "zho_Hans", "sv": "swe_Latn"}

_SHAPE = {
    "d_model": 48,
    "encoder_layers": 2,
    "decoder_layers": 2,
    "encoder_attention_heads": 4,
    "decoder_attention_heads": 4,
    "encoder_ffn_dim": 64,
    "decoder_ffn_dim": 64,
    "max_position_embeddings": 128,
    "scale_embedding": True,
    "dropout": 0.0,
    "attention_dropout": 0.0,
    "encoder_layerdrop": 0.0,
    "decoder_layerdrop": 0.0,
    "init_std": 0.08,
}
_FAIRSEQ_SPECIALS = ["<s>", "<pad>", "</s>", "<unk>"]


def build_marian(folder, source_lang="de"):
    """Like OPUS-MT: `.bin` weights, two SentencePiece models, and `<pad>` last and zero."""
    folder.mkdir(parents=True, exist_ok=True)
    source = _train_pieces(folder / "source.spm", [phrase[1] for phrase in PHRASES])
    target = _train_pieces(folder / "target.spm", [phrase[2] for phrase in PHRASES])
    tokens = ["</s>", "<unk>", *dict.fromkeys(source + target), "<pad>"]
    _write_json(folder / "vocab.json", _numbered(tokens))
    _write_json(folder / "tokenizer_config.json", {"source_lang": source_lang, "target_lang": "en"})
    pad = len(tokens) - 1
    config = transformers.MarianConfig(
        vocab_size=len(tokens),
        pad_token_id=pad,
        decoder_start_token_id=pad,
        eos_token_id=0,
        forced_eos_token_id=None,
        activation_function="swish",
        **_SHAPE,
    )
    config.save_pretrained(folder)
    phrases = [phrase for phrase in PHRASES if phrase[0] != "sv"]
    model = _train(transformers.MarianMTModel, config, load_tokenizer(folder), phrases)
    torch.save(model.state_dict(), folder / "pytorch_model.bin")
    return folder


def build_m2m100(folder):
    """Like m2m100_418M: language tokens and eight filler words follow vocab.json."""
    folder.mkdir(parents=True, exist_ok=True)
    tokens = _FAIRSEQ_SPECIALS + _train_shared_pieces(folder)
    _write_json(folder / "vocab.json", _numbered(tokens))
    languages = [f"__{code}__" for code in tokenization_m2m_100.FAIRSEQ_LANGUAGE_CODES["m2m100"]]
    _write_json(folder / "special_tokens_map.json", {"additional_special_tokens": languages})
    _write_json(folder / "tokenizer_config.json", {"src_lang": None, "tgt_lang": None})
    return _finish_fairseq(folder, len(tokens) + len(languages) + 8)


def build_nllb(folder):
    """Like NLLB-200: a BPE tokenizer.json, and two more embeddings than tokens."""
    folder.mkdir(parents=True, exist_ok=True)
    pieces = _train_shared_pieces(folder)
    merges = [
        (piece[:at], piece[at:])
        for piece in pieces
        for at in range(1, len(piece))
        if piece[:at] in pieces and piece[at:] in pieces
    ]
    vocabulary = _numbered([*_FAIRSEQ_SPECIALS, *pieces, *FAIRSEQ_LANGUAGE_CODES, "<mask>"])
    transformers.NllbTokenizer(vocab=vocabulary, merges=merges).save_pretrained(folder)
    return _finish_fairseq(folder, len(vocabulary) + 2)


def load_translator(spec, resources):
    return TranslatorPool(resources, capacity=1).get(spec)


def load_tokenizer(folder):
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Recommended: pip install sacremoses")
        return transformers.AutoTokenizer.from_pretrained(folder)


def set_languages(tokenizer, language):
    """Set the source language, and return the id that the output must start with, if any."""
    if isinstance(tokenizer, transformers.NllbTokenizer):
        tokenizer.src_lang, tokenizer.tgt_lang = NLLB_TAGS.get(language, language), "eng_Latn"
        return tokenizer.convert_tokens_to_ids("eng_Latn")
    if isinstance(tokenizer, transformers.M2M100Tokenizer):
        tokenizer.src_lang, tokenizer.tgt_lang = language, "en"
        return tokenizer.get_lang_id("en")
    return None


@contextmanager
def one_torch_thread():
    """Threads only wait for each other on models this small."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def _finish_fairseq(folder, vocab_size):
    config = transformers.M2M100Config(vocab_size=vocab_size, **_SHAPE)
    config.save_pretrained(folder)
    model_class = transformers.M2M100ForConditionalGeneration
    _train(model_class, config, load_tokenizer(folder), PHRASES).save_pretrained(folder)
    return folder


@one_torch_thread()
def _train(model_class, config, tokenizer, phrases):
    rows = []
    for language, text, english in phrases:
        set_languages(tokenizer, language)
        rows.append(tokenizer(text, text_target=english))
    input_ids = _padded([row["input_ids"] for row in rows], config.pad_token_id)
    labels = _padded([row["labels"] for row in rows], -100)
    with torch.random.fork_rng():
        torch.manual_seed(0)
        model = model_class(config)
    optimizer = torch.optim.Adam(model.parameters(), lr=5e-3)
    for _ in range(1000):
        result = model(input_ids, attention_mask=input_ids != config.pad_token_id, labels=labels)
        chances = result.logits.softmax(-1).gather(-1, labels.clamp(min=0)[..., None])[..., 0]
        if chances[labels >= 0].min() > 0.7:
            break
        optimizer.zero_grad()
        result.loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        model.get_input_embeddings().weight.data[config.pad_token_id] = 0
    return model


def _train_shared_pieces(folder):
    texts = [text for phrase in PHRASES for text in phrase[1:]]
    return _train_pieces(folder / "sentencepiece.bpe.model", texts)


def _train_pieces(path, texts):
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(texts),
        model_writer=model,
        model_type="bpe",
        vocab_size=len(set("".join(texts))) + 40,
        character_coverage=1.0,
        minloglevel=2,
    )
    path.write_bytes(model.getvalue())
    pieces = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    return [pieces.id_to_piece(number) for number in range(3, len(pieces))]


def _padded(rows, padding):
    tensors = [torch.tensor(row) for row in rows]
    return torch.nn.utils.rnn.pad_sequence(tensors, batch_first=True, padding_value=padding)


def _numbered(tokens):
    return {token: number for number, token in enumerate(tokens)}


def _write_json(path, value):
    path.write_text(json.dumps(value))
