import numpy as np
from numpy.typing import NDArray

from sidechain.analysis.meter import Floats
from sidechain.audio.buffer import Samples

NETWORK_LINES: int

def comb(
    x: Samples, ring: Samples, position: int, feedback: float, direct: float, delayed: float, out: Samples
) -> None:
    """A delay as long as `ring`, with feedback. `position` counts the frames so far. `out` may be `x`."""

def circulate(
    x: Samples,
    rings: Samples,
    lengths: NDArray[np.int64],
    position: int,
    gains: Samples,
    poles: Samples,
    feeds: Samples,
    state: Samples,
    out: Samples,
) -> None:
    """A feedback delay network. Each line ends in a one-pole filter and a Hadamard matrix, whose gain is 4.

    `feeds` is channels by lines. Each channel of `out` is a different line after the matrix.
    """

def add_moved(x: Samples, knots: Samples, gain: float, out: Samples) -> None:
    """Adds `x[i + offset]` to each `out[i]`, for an offset that is given at each cell's edge and changes slowly."""

def add_edges(cycles: Floats, steps: Floats, shape: Samples, jump: float, reach: float, out: Samples) -> None:
    """Wherever `cycles` is whole, adds `shape` and takes away a sharp step of `jump`.

    `shape` spans `reach` frames each way, and has one spare value.
    """
