"""Second-order filter sections: their design by the bilinear transform, and running them."""

import math
from collections.abc import Sequence

import numpy as np

from sidechain.analysis.meter import Floats
from sidechain.audio.buffer import Samples
from sidechain.effects import _filters
from sidechain.effects.signal import Signal

Section = tuple[float, float, float, float, float]
"""b0, b1, b2, a1, a2."""
Polynomial = tuple[float, float, float]
"""The factors of s squared, s and 1, where s is j at the filter's frequency."""


def section(top: Polynomial, bottom: Polynomial, share_of_rate: float) -> Section:
    """The digital twin of an analogue filter, equal to it at its own frequency."""
    k = math.tan(math.pi * share_of_rate)
    if not top[0] and not bottom[0]:
        b, a = ((s + one * k, one * k - s, 0.0) for _, s, one in (top, bottom))
    else:
        b, a = (
            (ss + s * k + one * k * k, 2 * (one * k * k - ss), ss - s * k + one * k * k) for ss, s, one in (top, bottom)
        )
    return b[0] / a[0], b[1] / a[0], b[2] / a[0], a[1] / a[0], a[2] / a[0]


def butterworth(order: int, share_of_rate: float, *, high: bool, q: float | None = None) -> list[Section]:
    """`q` sets the resonance, as it would for two poles."""
    dampings = [2 * math.sin(math.pi * (2 * each + 1) / (2 * order)) for each in range(order // 2)]
    if dampings and q:
        dampings[0] /= q * math.sqrt(2)
    sections = [section((1, 0, 0) if high else (0, 0, 1), (1, each, 1), share_of_rate) for each in dampings]
    return sections + [section((0, 1, 0) if high else (0, 0, 1), (0, 1, 1), share_of_rate)] * (order % 2)


def band(kind: str, share_of_rate: float, gain_db: float, q: float) -> Section:
    """A shelf has half of its gain in dB at its frequency."""
    a = 10 ** (gain_db / 40)
    slope = math.sqrt(a) / q
    shapes: dict[str, tuple[Polynomial, Polynomial]] = {
        "bell": ((1, a / q, 1), (1, 1 / (a * q), 1)),
        "low_shelf": ((a, a * slope, a * a), (a, slope, 1)),
        "high_shelf": ((a * a, a * slope, a), (1, slope, a)),
        "notch": ((1, 0, 1), (1, 1 / q, 1)),
        "band_pass": ((0, 1 / q, 0), (1, 1 / q, 1)),
        "high_pass": ((1, 0, 0), (1, 1 / q, 1)),
        "low_pass": ((0, 0, 1), (1, 1 / q, 1)),
    }
    return section(*shapes[kind], share_of_rate)


def gains(sections: Sequence[Section], shares_of_rate: Floats) -> Floats:
    """The magnitude of the response."""
    z, total = np.exp(-2j * np.pi * shares_of_rate), np.ones(len(shares_of_rate))
    for b0, b1, b2, a1, a2 in sections:
        total *= np.abs((b0 + z * (b1 + z * b2)) / (1 + z * (a1 + z * a2)))
    return total


def _mixes(each: Section) -> Floats:
    """What two earlier inputs, a group of inputs and two earlier outputs each add to a group of outputs."""
    b0, b1, b2, a1, a2 = each
    group = _filters.GROUP_FRAMES
    units = np.eye(group + 4)
    x, y = units[: group + 2], list(units[group + 2 :])
    for i in range(group):
        y.append(b0 * x[i + 2] + b1 * x[i + 1] + b2 * x[i] - a1 * y[-1] - a2 * y[-2])
    return np.array(y[2:]).T


class Cascade:
    """Sections in series, with their memory of one stream."""

    def __init__(self, sections: Sequence[Section], channels: int) -> None:
        self._matrices = np.ascontiguousarray([_mixes(each) for each in sections])
        self._states = np.zeros((channels, len(sections), 4))

    def __call__(self, block: Samples) -> Samples:
        """A fresh array."""
        if not len(self._matrices):
            return block.copy()
        out = np.empty_like(block)
        for channel, state, target in zip(block, self._states, out, strict=True):
            _filters.run_sections(channel, self._matrices, state, target)
        return out


def filtered(signal: Signal, sections: Sequence[Section]) -> Signal:
    return signal.derived(lambda: map(Cascade(sections, signal.channels), signal.blocks())) if sections else signal
