"""Effects that change every sample alike."""

from dataclasses import replace
from typing import Annotated, ClassVar, Literal

import numpy as np
from numpy.typing import ArrayLike

from sidechain.analysis.levels import Levels
from sidechain.effects.effect import Context, Effect, Presets, amplitude, meaning, within
from sidechain.effects.metering import analyzer_for, figure
from sidechain.effects.signal import Signal
from sidechain.errors import SidechainError

_Linked = Annotated[bool, meaning("false gives each channel its own gain, which changes the balance")]


def scaled(signal: Signal, gains: ArrayLike) -> Signal:
    """`signal` times one gain, or one for each channel."""
    column = np.asarray(gains, np.float32).reshape(-1, 1)
    return signal.mapped(lambda block, _: block * column)


class Amplify(Effect, frozen=True, kw_only=True):
    """Raises or lowers the level."""

    gain_db: Annotated[float, within(-120, 120)]

    def process(self, signal: Signal, context: Context) -> Signal:
        return scaled(signal, amplitude(self.gain_db))


class Invert(Effect, frozen=True, kw_only=True):
    """Flips the polarity."""

    def process(self, signal: Signal, context: Context) -> Signal:
        return scaled(signal, -1)


class FixChannels(Effect, frozen=True, kw_only=True):
    """Mends a stereo pair: one side in both, the sides swapped, or the right's polarity flipped."""

    use: Literal["left", "right", "swapped", "inverted_right"]

    def process(self, signal: Signal, context: Context) -> Signal:
        if signal.channels != 2:
            raise SidechainError(f"fix_channels needs two channels, and this audio has {signal.channels}.")
        if self.use == "inverted_right":
            return scaled(signal, (1, -1))
        rows = {"left": [0, 0], "right": [1, 1], "swapped": [1, 0]}[self.use]
        return signal.mapped(lambda block, _: block[rows])


class RemoveDcOffset(Effect, frozen=True, kw_only=True):
    """Centres each channel on zero."""

    def passes(self, context: Context) -> int:
        return 2

    def process(self, signal: Signal, context: Context) -> Signal:
        offsets = np.array(context.measured(signal, "dc_offset").meter(Levels).offsets, np.float32)[:, None]
        return signal.mapped(lambda block, _: block - offsets)


class Normalize(Effect, frozen=True, kw_only=True):
    """Sets the peak level."""

    peak_db: Annotated[float, within(-120, 0)] = -1.0
    true_peak: Annotated[bool, meaning("counts the peaks between samples")] = False
    remove_dc: bool = False
    linked: _Linked = True

    def passes(self, context: Context) -> int:
        return 2 + self.remove_dc

    def process(self, signal: Signal, context: Context) -> Signal:
        if self.remove_dc:
            signal = RemoveDcOffset().process(signal, context)
        return _brought_to(signal, "true_peak_db" if self.true_peak else "peak_db", self.peak_db, self.linked, context)


class LoudnessNormalize(Effect, frozen=True, kw_only=True):
    """Sets the loudness with a plain gain. Follow it with a limiter to hold the peaks."""

    target_lufs: Annotated[float, within(-70, 0, "in dB if the measure is rms")] = -16.0
    measure: Literal["lufs", "rms"] = "lufs"
    linked: _Linked = True

    presets: ClassVar[Presets] = {
        "podcast": {"target_lufs": -16},
        "streaming": {"target_lufs": -14},
        "broadcast": {"target_lufs": -23},
        "audiobook": {"target_lufs": -20, "measure": "rms"},
    }

    def passes(self, context: Context) -> int:
        return 2

    def process(self, signal: Signal, context: Context) -> Signal:
        if self.measure == "rms":
            return _brought_to(signal, "rms_db", self.target_lufs, self.linked, context)
        # The loudness of channels adds up, where their RMS is averaged.
        share_db = 0 if self.linked else 10 * np.log10(signal.channels)
        return _brought_to(signal, "lufs", self.target_lufs - share_db, self.linked, context)


def _brought_to(signal: Signal, key: str, target_db: float, linked: bool, context: Context) -> Signal:
    groups = [slice(None)] if linked else [slice(each, each + 1) for each in range(signal.channels)]
    shape = signal if linked else replace(signal, channels=1, speakers=None)
    analyzers = [analyzer_for(shape, [key, "peak_db"]) for _ in groups]
    for block in signal.blocks():
        for group, analyzer in zip(groups, analyzers, strict=True):
            analyzer.feed(block[group])
    gains_db, peaks_db = [], []
    for analysis in (analyzer.finish() for analyzer in analyzers):
        level_db, peak_db = figure(analysis, key), figure(analysis, "peak_db")
        if level_db is None and not analysis.silent:
            raise SidechainError(f"The loudness cannot be measured. {analysis.reasons[key]} Use the measure rms.")
        gains_db.append(0.0 if level_db is None else target_db - level_db)
        peaks_db.append(-np.inf if peak_db is None else peak_db + gains_db[-1])
    context.note(f"Gain {', '.join(f'{each:+.2f}' for each in gains_db)} dB.")
    if max(peaks_db) > 1e-6 and not context.limiter_follows:
        context.note(f"The peak is now {max(peaks_db):+.2f} dBFS: add a limiter.")
    return scaled(signal, [amplitude(each) for each in gains_db])
