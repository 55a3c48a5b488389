"""Which model runs, and how. These values are part of a policy's hash."""

from enum import StrEnum
from typing import ClassVar, Literal

from pydantic import BaseModel, ConfigDict, Field, SerializerFunctionWrapHandler, model_serializer


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class PolicyPart(Frozen):
    """A policy, or a value in one. Its dump is what is hashed, stored and exported.

    A new field needs a default that means "as before". It is left out of the dump while it has
    that default, so stored policies keep their ids.
    """

    # Dumped whatever their value, because stored ids hash them. Never change these lists.
    format_1_fields: ClassVar[tuple[str, ...]] = ()

    # A return type would replace the fields in the API's schema.
    @model_serializer(mode="wrap")
    def _omit_added_defaults(self, dump: SerializerFunctionWrapHandler):  # type: ignore[no-untyped-def]
        content = dump(self)
        fields = type(self).model_fields
        for name in fields.keys() - self.format_1_fields:
            if getattr(self, name) == fields[name].get_default(call_default_factory=True):
                content.pop(name, None)
        return content


class ModelRef(PolicyPart):
    """A Hugging Face id or a folder. A folder's revision is a digest of its files."""

    format_1_fields: ClassVar[tuple[str, ...]] = ("model", "revision")

    model: str
    revision: str = "main"

    @property
    def pinned_name(self) -> str:
        return self.model if self.model.startswith("/") else f"{self.model}@{self.revision}"


class EncoderRuntime(StrEnum):
    ONNX_INT8 = "onnx-int8"
    TORCH_FP32 = "torch-fp32"
    CUDA_FP16 = "cuda-fp16"


class EncoderSpec(ModelRef):
    format_1_fields = (*ModelRef.format_1_fields, "runtime")

    runtime: EncoderRuntime
    # Put before every text, for a model that expects that and does not do it by itself.
    prompt: str = ""
    # The shipped matrix that carries its vectors over to another encoder's.
    bridge: Literal["labse-1"] | None = None


class TranslatorRuntime(StrEnum):
    CT2_INT8 = "ctranslate2-int8"
    CT2_FP32 = "ctranslate2-fp32"
    CT2_CUDA = "ctranslate2-cuda"
    # Existing translations, served from the cache alone.
    IMPORTED = "imported"


class TranslatorSpec(ModelRef):
    format_1_fields = (*ModelRef.format_1_fields, "runtime", "beam_size")

    runtime: TranslatorRuntime
    beam_size: int = 1


class LearnedSpec(PolicyPart):
    """A model in the database, by the hash of its bytes, and how it is used."""

    format_1_fields = (
        "model",
        "labels",
        "cascade",
        "target_precision",
        "review_below",
        "min_probability",
    )

    model: str
    # How many labelled texts it was trained on.
    labels: int
    cascade: bool = True
    target_precision: float | None = None
    review_below: float | None = None
    min_probability: float | None = None


class Detection(PolicyPart):
    """How the router finds a language that the caller did not give."""

    format_1_fields = ("detector", "min_confidence", "languages")

    detector: str = "py3langid-0.4"
    # The best language's share among some 130. Below this, most guesses are wrong.
    min_confidence: float = 0.15
    # The languages that the task expects. Empty means any; a clearly different one is `und`.
    languages: tuple[str, ...] = ()
    # A language that the direct encoder lacks may start a download, so it needs a clear lead.
    is_wary: bool = False


class Preparation(PolicyPart):
    """How a message becomes the text that the models read."""

    format_1_fields = ("enabled", "rules", "strip_mail", "strip_links", "max_windows")

    # Off, the models get the text as it came, and read as much of it as fits.
    enabled: bool = True
    # Part of stored policies' ids, and read by nothing: all policies are prepared by today's rules.
    rules: Literal[1] = 1
    # Quoted mail, forwarded headers, greetings, signatures and disclaimers.
    strip_mail: bool = True
    strip_links: bool = True
    # The most pieces that are encoded for one message.
    max_windows: int = Field(128, ge=2, le=10_000)


UNPREPARED = Preparation(enabled=False)

DIRECT_ENCODER = ModelRef(
    model="sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    revision="e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
)
# Policies that name no wide encoder mean this one, so it must never change.
WIDE_ENCODER = ModelRef(
    model="sentence-transformers/LaBSE", revision="836121a0533e5664b21c7aacc5d22951f2b8b25b"
)
ENGLISH_ENCODER = ModelRef(
    model="sentence-transformers/paraphrase-MiniLM-L6-v2",
    revision="c9a2bfebc254878aee8c3aca9e6844d5bbb102d1",
)


def networks_of(spec: EncoderSpec) -> list[EncoderSpec]:
    """What must be on a machine to run it. A bridge has the direct encoder read the labels."""
    direct = EncoderSpec(**DIRECT_ENCODER.model_dump(), runtime=spec.runtime)
    return [spec, direct] if spec.bridge else [spec]


def default_wide_encoder(runtime: EncoderRuntime) -> EncoderSpec:
    return EncoderSpec(**WIDE_ENCODER.model_dump(), runtime=runtime, bridge="labse-1")
