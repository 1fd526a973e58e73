"""Changes when things are heard without changing their pitch."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np

from sidechain.analysis.frames import hann
from sidechain.analysis.meter import Floats
from sidechain.analysis.onsets import Onsets
from sidechain.effects import _spectral, framing
from sidechain.effects.metering import measured
from sidechain.effects.signal import Blocks, Signal, Tape
from sidechain.effects.spool import seekable

Material = Literal["auto", "music", "voice"]

_MUSIC_FRAME_S, _VOICE_HOP_S = 0.07, 0.012
_EXCERPT_S = 9
_BATCH_SAMPLES = 1 << 16
_ATTACK_JUMP_DB, _ATTACK_CONFIDENCE = 3, 0.35


@dataclass(frozen=True)
class TimeMap:
    """Each of `inputs` is heard at the frame in `outputs`. Both rise from 0."""

    outputs: Floats
    inputs: Floats

    def starts(self, size: int, hop: int, batch: int) -> Iterator[framing.Starts]:
        """Where in the input the frames begin that `overlap_added` needs, `batch` at a time."""
        count = math.ceil((self.outputs[-1] + size) / hop)
        for first in range(0, count, batch):
            middles = np.arange(first + 1, min(count, first + batch) + 1) * hop - size / 2
            beyond = middles - np.clip(middles, 0, self.outputs[-1])
            yield np.rint(np.interp(middles, self.outputs, self.inputs) + beyond - size / 2).astype(np.int64)

    def steady_around(self, attacks: Floats, reach: float) -> "TimeMap":
        """The same map, but at the original speed near each attack, so that all frames agree on where it is."""
        inputs = np.concatenate([[0], attacks, self.inputs[-1:]])
        outputs = np.interp(inputs, self.inputs, self.outputs)
        gaps = np.minimum(reach, 0.3 * np.minimum(np.diff(inputs), np.diff(outputs)))
        near = np.searchsorted(inputs, self.inputs).clip(1, len(inputs) - 1)
        free = np.minimum(self.inputs - inputs[near - 1], inputs[near] - self.inputs) > 40 * reach
        pairs = [(outputs, inputs), (outputs[:-1] + gaps, inputs[:-1] + gaps), (outputs[1:] - gaps, inputs[1:] - gaps)]
        joined = np.concatenate([*pairs, (self.outputs[free], self.inputs[free])], axis=1)
        return TimeMap(np.sort(joined[0]), np.sort(joined[1]))


def stretched_along(signal: Signal, times: TimeMap, material: Material) -> Signal:
    @cache
    def prepared() -> tuple[Signal, Floats | None]:
        source = signal if material == "voice" else seekable(signal)
        is_voice = material == "voice" or (material == "auto" and _is_speech(source))
        return source, None if is_voice else _attacks(source)

    def run() -> Blocks:
        source, attacks = prepared()
        return _spliced(source, times) if attacks is None else _vocoded(source, times, attacks)

    return signal.derived(run, round(times.outputs[-1]))


def _is_speech(signal: Signal) -> bool:
    length = min(signal.frames, _EXCERPT_S * signal.sample_rate)
    start = (signal.frames - length) // 2
    return measured(signal.part(start, start + length), ["content_type"]).measurement["content_type"] == "speech"


def _attacks(signal: Signal) -> Floats:
    onsets = measured(signal, ["onset_count"]).meter(Onsets)
    if not len(onsets.steps):
        return np.empty(0)
    sharp = (onsets.jumps_db > _ATTACK_JUMP_DB) | (onsets.confidences > _ATTACK_CONFIDENCE)
    frames: Floats = onsets.seconds(onsets.steps[sharp]) * signal.sample_rate
    edge = 0.03 * signal.sample_rate
    return frames[(frames > edge) & (frames < signal.frames - edge)]


def _vocoded(signal: Signal, times: TimeMap, attacks: Floats) -> Blocks:
    """A phase vocoder that turns each spectral peak as a whole, and all channels alike, so the image holds."""
    hop = framing.quick_size(_MUSIC_FRAME_S * signal.sample_rate / 3)
    size = 3 * hop
    fastest = float(np.max(np.diff(times.inputs) / np.diff(times.outputs)))
    # A step through the input of more than half a frame would leave a peak's frequency in doubt.
    while hop % 2 == 0 and hop * fastest > size / 2:
        hop //= 2
    window, bins = hann(size), size // 2 + 1
    marks = np.concatenate([[-np.inf, 0], attacks])

    def batches() -> Iterator[framing.Frames]:
        tape, ones = Tape(signal), np.ones(bins, np.float32)
        last = np.zeros((signal.channels, bins), np.complex64)
        last_powers, last_angles = np.zeros((2, bins), np.float32)
        last_start = -size
        batch = max(4, 2 * _BATCH_SAMPLES // (size * signal.channels) // 4 * 4)
        for starts in times.steady_around(attacks, 0.4 * size).starts(size, hop, batch):
            spectra = framing.forward(framing.cut(tape, starts, window))
            real, imaginary = np.zeros((2, len(starts), bins), np.float32)
            _spectral.add_turns(spectra.view(np.float32), last.view(np.float32), real, imaginary)
            angles, powers = np.arctan2(imaginary, real, out=real), framing.powers(spectra, ones)
            arriving = marks[np.searchsorted(marks, starts + size) - 1] > starts + 0.4 * size
            steps = np.diff(starts, prepend=last_start)
            _spectral.lock_phases(angles, powers, steps, hop, arriving.view(np.uint8), last_powers, last_angles)
            last, last_start = spectra[-1].copy(), int(starts[-1])
            framing.rotate(spectra, angles)
            yield framing.inverse(spectra)

    return framing.overlap_added(batches(), framing.undoing(window, hop), hop)


def _spliced(signal: Signal, times: TimeMap) -> Blocks:
    """Repeats or drops whole periods of the wave (WSOLA), which keeps a single voice free of any ringing."""
    hop = 32 * max(1, round(_VOICE_HOP_S * signal.sample_rate / 32))
    factor = math.ceil(signal.sample_rate / 8000)
    reach = 64 * factor
    room, flat = reach + 3 * factor, np.ones(2 * hop, np.float32)

    def batches() -> Iterator[framing.Frames]:
        tape, last, last_due = Tape(signal), -2 * hop, -2 * hop
        for due in times.starts(2 * hop, hop, max(4, _BATCH_SAMPLES // hop)):
            first = last_due - room
            span = tape.span(first, int(due[-1]) + 2 * room + 3 * hop)
            guide = span[np.einsum("ij,ij->i", span[:, ::8], span[:, ::8]).argmax()]
            whole = len(guide) // factor * factor
            coarse = sum((guide[phase:whole:factor] for phase in range(1, factor)), guide[:whole:factor].copy())
            starts = np.append(last, due) - first
            _spectral.align_splices(guide, coarse, factor, starts, hop, reach)
            last, last_due = int(starts[-1]) + first, int(due[-1])
            yield framing.cut_from(span, starts[1:], flat)

    return framing.overlap_added(batches(), hann(2 * hop), hop)
