"""The one shape that audio has in Sidechain."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Samples = NDArray[np.float32]
"""Channels by frames, each channel contiguous; full scale is 1."""


@dataclass(frozen=True)
class Audio:
    """Audio short enough to hold whole. Long audio streams as blocks of `Samples`."""

    samples: Samples
    sample_rate: int

    @property
    def channels(self) -> int:
        return int(self.samples.shape[0])

    @property
    def frames(self) -> int:
        return int(self.samples.shape[1])

    @property
    def duration_s(self) -> float:
        return self.frames / self.sample_rate
