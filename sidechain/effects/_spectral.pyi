"""Spectra are complex64 viewed as float32: frames by channels by twice the bins."""

import numpy as np
from numpy.typing import NDArray

from sidechain.analysis.meter import Floats
from sidechain.audio.buffer import Samples

def cut_at(x: Samples, starts: NDArray[np.int64], window: Samples, out: Samples) -> None:
    """Fills `out`, frames by channels by samples, with the windowed stretch of `x` at each of `starts`."""

def overlap_add(frames: Samples, window: Samples, hop: int, out: Samples) -> None:
    """Adds each frame, windowed, to `out`, `hop` later than the last."""

def scale(spectra: Samples, gains: Samples) -> None:
    """Multiplies every channel by `gains`, frames by bins."""

def rotate(spectra: Samples, cosines: Samples, sines: Samples) -> None:
    """Turns every channel's phases by the same angles."""

def add_powers(spectra: Samples, weights: Samples, out: Samples) -> None:
    """Adds each bin's power, summed over the channels and times its weight."""

def add_turns(spectra: Samples, last: Samples, real: Samples, imaginary: Samples) -> None:
    """Adds each bin times the conjugate of the frame before, summed over the channels. `last` precedes the first."""

def lock_phases(
    turns: Samples,
    powers: Samples,
    steps: NDArray[np.int64],
    hop: int,
    attacks: NDArray[np.uint8],
    last_powers: Samples,
    last_angles: Samples,
) -> None:
    """Replaces the angle that each bin turned through in its frame's step with the angle to rotate it by.

    All the bins of a peak get the same one. In frames flagged in `attacks`, peaks that grow keep their own phase.
    """

def align_splices(x: Samples, coarse: Samples, factor: int, starts: NDArray[np.int64], hop: int, reach: int) -> None:
    """Moves each of `starts` but the first by up to `reach`, to where `x` best continues the frame before.

    `coarse` is `x` at 1 / `factor` of its rate. Frames are two hops long, and a hop is a multiple of 32.
    """

def read_at(x: Samples, positions: Floats, taps: Samples, out: Samples) -> None:
    """Interpolates. The rows of `taps`, whose length is a multiple of 64, are for fractions from 0 to 1."""
