import numpy as np

from langlane.inference.encoders.pooling import encode_windows
from langlane.policies.models import Preparation
from langlane.text.windows import windows

SENTENCES = [f"This is sentence number {n} of a rather long ticket." for n in range(12)]


class AxisEncoder:
    """Each text that it has not seen gets an axis of its own."""

    def __init__(self):
        self.read = []

    def encode(self, texts):
        self.read += texts
        return np.eye(32, dtype=np.float32)[[self.read.index(text) for text in texts]]


def test_each_sentence_of_a_long_text_is_encoded_once_for_all_its_windows():
    found = windows(" ".join(SENTENCES), Preparation()).windows
    encoder = AxisEncoder()

    vectors = encode_windows(encoder, found)

    assert encoder.read == SENTENCES
    assert len(vectors) == 1 + 12 + 11
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-6)


def test_a_piece_counts_by_its_size():
    [vector] = encode_windows(AxisEncoder(), [("a" * 30, "b" * 40)])

    np.testing.assert_allclose(vector[:2], [0.6, 0.8], atol=1e-6)
