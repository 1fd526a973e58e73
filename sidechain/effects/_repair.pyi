import numpy as np
from numpy.typing import NDArray

from sidechain.audio.buffer import Samples

HIGHEST_ORDER: int

def add_surprises(x: Samples, order: int, hop: int, floor: float, out: Samples) -> None:
    """Adds to `out[i]` how far `x[i + hop // 2]` is from its prediction, by a model fitted anew every `hop` frames.

    `floor` is the share of the power that the model takes to be white noise.
    """

def fill(x: Samples, gaps: NDArray[np.int64], order: int, floor: float) -> None:
    """Fits a model to `x`, and gives the samples at `gaps`, in rising order, the values that suit it best."""
