from sidechain.analysis.meter import Floats
from sidechain.audio.buffer import Samples

CELL_FRAMES: int
CREST_TAPS: int

def raise_peaks(x: Samples, out: Samples) -> None:
    """Raises each of `out` to the largest magnitude in its cell of `x`."""

def raise_powers(x: Samples, out: Samples) -> None:
    """Raises each of `out` to the mean square of its cell of `x`."""

def raise_crests(x: Samples, taps: Samples, near: Samples, floor: float, out: Samples) -> None:
    """As `raise_peaks`, for the wave between the samples, and only in cells where `near` is over `floor`.

    `x` has CREST_TAPS / 2 more frames at each end. `taps` interpolate at 1/4, 1/2 and 3/4. Cells come in fours.
    """

def ramp(x: Samples, knots: Samples, out: Samples) -> None:
    """Fills `out` with `x` times a gain that runs straight from each cell's edge to the next."""

def follow(values: Samples, rise: float, fall: float, state: Floats) -> None:
    """Smooths `values` in place. `rise` and `fall` are the shares of the distance left after one step."""

def switch(levels: Samples, opens: float, closes: float, rise: float, hold: float, fall: float, state: Floats) -> None:
    """Replaces `levels` with the position, 0 to 1, of a switch that moves by `rise` and `fall` each step.

    It turns on over `opens`, and off once the level has been under `closes` for `hold` steps.
    """
