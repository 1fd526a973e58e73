"""An effect's frequency response, from what went in and what came out."""

import math

import numpy as np

from sidechain.analysis.meter import Floats, power_db
from sidechain.audio.buffer import Audio
from sidechain.errors import SidechainError

LONGEST_S = 20
_FADE_S = 0.05


def frequency_response(dry: Audio, wet: Audio, points_per_octave: int = 3) -> list[dict[str, float | None]]:
    """Rows of `frequency_hz` and `gain_db` from 20 Hz to 20 kHz, for any broadband input: noise, a sweep, an impulse.

    `wet` must be aligned with `dry`. Each gain is the ratio of the powers in a twelfth of an octave, over all
    channels, and None where the input has next to nothing.
    """
    if dry.sample_rate != wet.sample_rate:
        raise SidechainError(f"The input is at {dry.sample_rate} Hz and the output at {wet.sample_rate} Hz.")
    length = min(dry.frames, wet.frames, LONGEST_S * dry.sample_rate)
    size = 1 << (max(length, 2 * dry.sample_rate) - 1).bit_length()
    before, after = _powers(dry, length, size), _powers(wet, length, size)
    lowest, highest = (math.log2(hz / 1000) * points_per_octave for hz in (19.5, min(20_200, 0.48 * dry.sample_rate)))
    rows: list[dict[str, float | None]] = []
    for step in range(math.ceil(lowest), math.floor(highest) + 1):
        hz = 1000 * 2 ** (step / points_per_octave)
        band = slice(*(round(hz * 2 ** (side / 24) * size / dry.sample_rate) + (side > 0) for side in (-1, 1)))
        driven = before[band].mean() > 1e-6 * before.mean()
        gain_db = round(power_db(after[band].sum() / before[band].sum()), 2) + 0.0 if driven else None
        rows.append({"frequency_hz": float(f"{hz:.3g}"), "gain_db": gain_db})
    return rows


def _powers(audio: Audio, length: int, size: int) -> Floats:
    samples = np.nan_to_num(audio.samples[:, :length].astype(np.float64), posinf=0, neginf=0)
    # The output is cut off in mid-ring, which would fill a filter's stop band.
    fade = min(length // 4, round(_FADE_S * audio.sample_rate))
    samples[:, length - fade :] *= np.cos(np.linspace(0, np.pi / 2, fade)) ** 2
    powers: Floats = (np.abs(np.fft.rfft(samples, size)) ** 2).mean(axis=0)
    return powers
