import numpy as np
from numpy.typing import NDArray

def quantize(
    samples: NDArray[np.float32], bits: int, dither: bool, position: int, width: int, out: NDArray[np.uint8]
) -> None:
    """Rounds `samples` (within ±1, the first being number `position` of its stream) to 16 or 24 bits, little-endian.

    A `width` of 4 holds 24 bits at the top. A sample that fits exactly gets no dither, so it stays bit for bit.
    """
