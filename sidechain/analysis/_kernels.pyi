import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.floating]

INTERPOLATION_TAPS: int

def moments(x: _Floats, y: _Floats) -> tuple[float, float, float]:
    """The largest magnitude in `x`, its sum, and the sum of `x * y`."""

def add_k_weighted_energy(
    left: _Floats,
    right: _Floats,
    left_weight: float,
    right_weight: float,
    coefficients: _Floats,
    state: _Floats,
    ends: NDArray[np.int64],
    energies: _Floats,
) -> None:
    """Filters two channels, and adds the weighted energy of the stretch before each of `ends` to `energies`.

    `coefficients` are b0 to b4 of both filters together, then a1 and a2 of each. `state` has 16 values.
    """

def peak_between(x: _Floats, taps: _Floats, reach: float, peak: float) -> float:
    """The larger of `peak` and the magnitudes at the quarter points between the samples that have all their taps.

    The rows of `taps` are the first halves of the midpoint's filter, and of the even and odd parts of the quarter
    point's. No output exceeds its largest input by more than the factor `reach`.
    """

def sharpest_bends(x: _Floats, cell: int, out: _Floats) -> None:
    """Raises each of `out` to the largest second difference in its `cell` samples of `x`."""

def flat_top_samples(x: _Floats, level: float, least_step: float) -> int:
    """Counts samples in flat runs of three or more at `level` or beyond, entered by at least `least_step`."""

def best_beat_chain(
    strength: _Floats, period: float, stiffness: float, score: _Floats, before: NDArray[np.int64]
) -> None:
    """For each frame, the score of the best chain of beats that ends there, and its previous beat or -1."""
