"""Test signals. The same arguments always give the same samples."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from sidechain.audio.buffer import Samples

_BLOCK_FRAMES = 1 << 16
_NOISE_FRAMES = 1 << 18  # noise repeats after this
_LOWEST_HZ, _HIGHEST_HZ = 20, 20_000
_IMPULSE_PEAK = 0.5


def signal_blocks(
    kind: str, frames: int, sample_rate: int, channels: int, *, rms_db: float, frequency_hz: float
) -> Iterator[Samples]:
    """`frames` of noise, pink, sine, sweep, impulse or silence. The blocks must not be written to."""
    rms = 10 ** (rms_db / 20)
    if kind in ("noise", "pink"):
        table = _noise(kind, sample_rate, channels, rms)
        for start in range(0, frames, _NOISE_FRAMES):
            yield table[:, : frames - start]
        return
    for start in range(0, frames, _BLOCK_FRAMES):
        wave = np.zeros(min(_BLOCK_FRAMES, frames - start), np.float32)
        if kind in ("sine", "sweep"):
            time_s = np.arange(start, start + len(wave)) / sample_rate
            cycles = (
                frequency_hz * time_s if kind == "sine" else _sweep_cycles(time_s, frames / sample_rate, sample_rate)
            )
            wave[:] = rms * np.sqrt(2) * np.sin(2 * np.pi * cycles)
        elif kind == "impulse" and start == 0:
            wave[0] = _IMPULSE_PEAK
        yield np.tile(wave, (channels, 1))


def _sweep_cycles(time_s: np.ndarray, duration_s: float, sample_rate: int) -> np.ndarray:
    growth = np.log(min(_HIGHEST_HZ, 0.45 * sample_rate) / _LOWEST_HZ) / duration_s
    return np.asarray(_LOWEST_HZ * np.expm1(growth * time_s) / growth)


@lru_cache(maxsize=4)
def _noise(kind: str, sample_rate: int, channels: int, rms: float) -> Samples:
    """Channels share half their power, so that there is both mid and side for a stereo effect to work on."""
    sources = np.random.default_rng(0).random((channels + 1, _NOISE_FRAMES), np.float32) - 0.5
    noise: Samples = sources[0] + sources[1:]
    if kind == "pink":
        frequencies = np.fft.rfftfreq(_NOISE_FRAMES, 1 / sample_rate)
        slope = (frequencies >= _LOWEST_HZ) / np.sqrt(np.maximum(frequencies, _LOWEST_HZ))
        noise = np.fft.irfft(np.fft.rfft(noise) * slope).astype(np.float32)
    noise *= rms / np.sqrt(np.mean(noise**2, axis=1, keepdims=True))
    noise.flags.writeable = False
    return noise
