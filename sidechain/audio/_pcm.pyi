import numpy as np
from numpy.typing import NDArray

def decode(raw: NDArray[np.uint8], width: int, is_float: bool, out: NDArray[np.float32]) -> None:
    """Fills `out`, channels by frames, from interleaved samples of `width` bytes."""

def interleave(block: NDArray[np.float32], out: NDArray[np.float32]) -> None:
    """Copies `block`, channels by frames, to `out`, frames by channels."""
