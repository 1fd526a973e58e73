import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float32]

def power_spectra(
    x: _Floats,
    window: _Floats,
    hop: int,
    frames_per_row: int,
    turns: _Floats,
    order: NDArray[np.int32],
    out: _Floats,
    bass_bins: int,
) -> tuple[float, float]:
    """Fills each row of `out` with the first bins' power, summed over `frames_per_row` frames and all channels.

    Gives the energy of the first two channels, and the sum of their product, in the bins from 2 to `bass_bins`.
    `frames.py` makes `turns` and `order`.
    """
