import numpy as np
from numpy.typing import NDArray

from sidechain.analysis.meter import Floats
from sidechain.audio.buffer import Samples

CELL_FRAMES: int
CREST_TAPS: int

def raise_peaks(x: Samples, out: Samples) -> None:
    """Raises each of `out` to the largest magnitude in its cell of `x`."""

def raise_powers(x: Samples, out: Samples) -> None:
    """Raises each of `out` to the mean square of its cell of `x`."""

def raise_crests(x: Samples, taps: Samples, bounds: Samples, floor: float, out: Samples) -> None:
    """As `raise_peaks`, for the wave between the samples, wherever it may be over `floor`.

    `x` has CREST_TAPS / 2 more frames at each end. Cells come in fours, and none is over its `bounds`.
    `taps` interpolate at 1/4, 1/2 and 3/4, and their last row gives a doubt that is added.
    """

def ramp(x: Samples, knots: Samples, out: Samples) -> None:
    """Fills `out` with `x` times a gain that runs straight from each cell's edge to the next."""

def follow(values: Samples, rise: float, fall: float, state: Floats) -> None:
    """Smooths `values` in place. `rise` and `fall` are the shares of the distance left after one step."""

def switch(levels: Samples, opens: float, closes: float, rise: float, hold: float, fall: float, state: Floats) -> None:
    """Replaces `levels` with the position, 0 to 1, of a switch that moves by `rise` and `fall` each step.

    It turns on over `opens`, and off once the level has been under `closes` for `hold` steps.
    """

def find_changes(levels: Samples, prices: Samples, farthest: float, out: NDArray[np.uint8]) -> None:
    """Flags the steps of the staircase that fits `levels`, 0 to 63, at the least cost (Viterbi's algorithm).

    Each level costs its distance from the staircase, up to `farthest`, and each step its price.
    """
