"""Clicks and glitches: a bend in the waveform far sharper than any in the 30 ms on either side.

A drum's attack goes on ringing and a sawtooth's edge comes round again, so neither counts.
"""

import numpy as np

from sidechain.analysis import _kernels, frames
from sidechain.analysis.meter import Floats, Meter, Readings, Rig, Track
from sidechain.audio.buffer import Samples

_CELL_S = 0.001
_OWN_CELLS, _NEAR_CELLS = 2, 32
_SHARPER = 3.5
_FAINTEST = 0.04
_BATCH_CELLS = 8192


class Clicks(Meter):
    def __init__(self, rig: Rig) -> None:
        super().__init__(rig)
        self._cell = round(_CELL_S * self.sample_rate)
        self._framer = frames.Framer(self.channels, self._cell + 2, self._cell)
        # The stream's own ends are no clicks, so it is taken to be surrounded by sharp bends.
        self._fence = np.full(_NEAR_CELLS + _OWN_CELLS, np.inf, np.float32)
        self._waiting: list[Floats] = [self._fence]
        self._judged = 0
        self._times = Track(np.float64)

    def feed(self, block: Samples) -> None:
        joined = self._framer.push(block)
        bends = np.zeros(max(0, joined.shape[1] - 2) // self._cell, np.float32)
        for channel in joined:
            _kernels.sharpest_bends(channel, self._cell, bends)
        self._waiting.append(bends)
        if sum(map(len, self._waiting)) >= _BATCH_CELLS:
            self._judge()

    def flush(self) -> None:
        self._waiting.append(self._fence)
        self._judge()

    def _judge(self) -> None:
        bends, reach = np.concatenate(self._waiting), len(self._fence)
        count = len(bends) - 2 * reach
        if count <= 0:
            return
        sharpest, span = bends, 1
        while span < _NEAR_CELLS:
            sharpest, span = np.maximum(sharpest[:-span], sharpest[span:]), 2 * span
        before, after = sharpest[:count], sharpest[reach + _OWN_CELLS + 1 :][:count]
        own = bends[reach:-reach]
        cells = np.flatnonzero((own > _SHARPER * np.maximum(before, after)) & (own > _FAINTEST))
        cells = cells[after[cells] < 3 * before[cells] + 0.07 * own[cells]]  # else a sound begins here
        nearest = bends[reach + cells[:, None] + np.arange(-_OWN_CELLS, _OWN_CELLS + 1)]
        cells = cells[nearest.argmax(axis=1) == _OWN_CELLS]
        self._times.extend((self._judged + cells + 0.5) * self._cell / self.sample_rate)
        self._judged += count
        self._waiting = [bends[count:]]

    @property
    def times_s(self) -> Floats:
        return self._times.values

    def read(self) -> Readings:
        return {"click_count": len(self.times_s)}
