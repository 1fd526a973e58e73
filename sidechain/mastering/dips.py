"""Brief dips in gain where an encoder adds a lone peak, which spare all the rest a lower ceiling."""

from pathlib import Path

import numpy as np

from sidechain.analysis.meter import Floats
from sidechain.audio.buffer import Samples
from sidechain.audio.reader import open_audio
from sidechain.effects import Signal, cells

_STEP = 1024  # about one frame of a codec
_MOST_SHARE = 0.02
_SPARE_DB = 0.4


def peaks_db_of(file: Path) -> Samples:
    """The sample peak of each step of the decoded file."""
    with open_audio(file) as source:
        peaks = [
            np.maximum.reduceat(np.abs(each).max(axis=0), range(0, each.shape[1], _STEP)) for each in source.blocks()
        ]
    return cells.decibels(np.concatenate(peaks))


class Dips:
    def __init__(self, frames: int) -> None:
        self._depths_db = np.zeros(frames // _STEP + 1)

    def deepen(self, peaks_db: Samples, ceiling_db: float) -> bool:
        """Adds a dip for each peak over the ceiling, unless there are none, or too many to be lone ones."""
        overs_db = peaks_db[: len(self._depths_db)] - (ceiling_db - _SPARE_DB / 2)
        places = np.flatnonzero(overs_db > 0)
        if not 0 < len(places) <= _MOST_SHARE * len(overs_db):
            return False
        self._depths_db[places] += overs_db[places] + _SPARE_DB
        return True

    def applied(self, signal: Signal) -> Signal:
        if not self._depths_db.any():
            return signal
        gains_db = -cells.sliding_max(np.pad(self._depths_db, 1), 3)

        def gains_at(edges: Floats) -> Samples:
            steps = edges / _STEP - 0.5
            first = min(max(0, int(steps[0])), len(gains_db) - 1)
            near = gains_db[first : int(steps[-1]) + 2]
            return cells.amplitudes(np.interp(steps - first, np.arange(len(near)), near))

        return cells.enveloped(signal, gains_at)
