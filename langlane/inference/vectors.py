"""How near the encoder's vectors are to one another."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]


def products(these: Floats, those: Floats) -> Floats:
    """Each row of `these` times each row of `those`: for unit vectors, their cosines."""
    # BLAS adds in an order that depends on the batch, and its idle threads spin. einsum does
    # neither.
    table: Floats = np.einsum("td,kd->tk", these, those)
    return table


def unit(vectors: Floats) -> Floats:
    scaled: Floats = vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
    return scaled


def rbf_kernel(cosines: Floats, sharpness: float) -> Floats:
    return np.asarray(np.exp(sharpness * (cosines - 1)), np.float32)
