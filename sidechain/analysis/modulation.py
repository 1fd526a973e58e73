"""Vibrato, tremolo and filter wobble: cycles in the pitch, level and brightness of a held note."""

import math
from typing import NamedTuple

import numpy as np

from sidechain.analysis import frames
from sidechain.analysis.cycles import Cycle, find_cycle
from sidechain.analysis.meter import Floats, Meter, Missing, Readings, Rig, powers_db
from sidechain.analysis.note import Note
from sidechain.analysis.pitch import Pitch
from sidechain.audio.buffer import Samples

LONGEST_S = 12
_STEP_S = 0.004
_PERIODS = 4  # a Hann window of this many periods parts the harmonics, so a steady tone gives flat tracks
_SHORTEST_WINDOW_S, _UNPITCHED_WINDOW_S = 0.008, 0.02
_DEEPEST_TREMOLO_DB = 60
_BATCH = 128
_FOLLOWED_HARMONICS = 5

# Swings of pitch, level and centroid (as a share of its mean): the least reported, and what sounds about as strong.
_LEAST_CENTS, _LEAST_DB, _LEAST_SHARE = 3.0, 0.2, 0.03
_STEP_CENTS, _STEP_DB, _STEP_SHARE = 20.0, 1.5, 0.08


class _Found(NamedTuple):
    cycle: Cycle
    depth: float
    strength: float


class Modulation(Meter):
    def __init__(self, rig: Rig) -> None:
        super().__init__(rig)
        self._note, self._pitch = rig.meter(Note), rig.meter(Pitch)

    def read(self) -> Readings:
        held, sounding = self._note.held, self._note.sounding
        found = self._strongest(held)
        if not found and sounding.stop - sounding.start > 1.8 * (held.stop - held.start):
            found = self._strongest(sounding)  # a plucked note is never held
        readings: Readings = {}
        for kind, unit in (("vibrato", "cents"), ("tremolo", "db"), ("wobble", "hz")):
            keys = (f"{kind}_rate_hz", f"{kind}_depth_{unit}", f"{kind}_regularity")
            if kind in found:
                cycle, depth, _ = found[kind]
                readings |= dict(zip(keys, (cycle.rate_hz, depth, cycle.regularity), strict=True))
            else:
                readings |= dict.fromkeys(keys, self._why_not(kind))
        dominant = max(found, key=lambda kind: found[kind].strength, default=None)
        return readings | {"dominant_modulation": dominant or self._why_not("")}

    def _strongest(self, span: slice) -> dict[str, _Found]:
        """Each channel alone: in their sum, opposite movements cancel or show twice their rate."""
        found: dict[str, _Found] = {}
        for channel in self._note.samples[:, span][:, : LONGEST_S * self.sample_rate]:
            for kind, each in self._cycles(channel).items():
                if kind not in found or each.strength > found[kind].strength:
                    found[kind] = each
        return found

    def _why_not(self, kind: str) -> Missing:
        if kind == "vibrato" and self._pitch.hz is None:
            return Missing("Vibrato needs a clear pitch.")
        held_s = min(LONGEST_S, (self._note.held.stop - self._note.held.start) / self.sample_rate)
        return Missing(f"None in the {held_s:.1f} s that the sound is held; it needs three cycles to show.")

    def _cycles(self, samples: Samples) -> dict[str, _Found]:
        hz = self._pitch.hz
        window_s = max(_PERIODS, math.ceil(_SHORTEST_WINDOW_S * hz)) / hz if hz else _UNPITCHED_WINDOW_S
        size = round(window_s * self.sample_rate)
        hop = max(round(_STEP_S * self.sample_rate), size // 12)
        starts = range(0, len(samples) - size + 1, _BATCH * hop)
        if not starts:
            return {}
        powers, centroids, pitches = np.concatenate(
            [self._tracks(samples[start : start + (_BATCH - 1) * hop + size], size, hop) for start in starts], axis=1
        )
        levels = powers_db(powers)
        levels = np.maximum(levels, levels.max() - _DEEPEST_TREMOLO_DB)
        # Pitch and brightness mean nothing where the sound is all but gone.
        sounding = np.flatnonzero(levels > levels.max() - 35)
        centroids, pitches = (np.interp(np.arange(len(levels)), sounding, x[sounding]) for x in (centroids, pitches))
        step_s = hop / self.sample_rate
        smoothing = np.cos(np.pi * np.arange(-(size // 2 // hop), size // 2 // hop + 1) * hop / size) ** 4

        # A level that jumps within one window smears the harmonics, which looks like a change of pitch and colour.
        jump_db = float(np.percentile(np.abs(levels - np.roll(levels, size // hop)), 90))
        tremolo = find_cycle(levels, step_s, smoothing)

        def smear(cycle: Cycle) -> float:
            ratio = cycle.rate_hz / tremolo.rate_hz if tremolo else 1
            related = abs(ratio - max(1, round(ratio))) < 0.03 or cycle.rate_hz > 21
            return min(1.0, max(0.0, jump_db - 2) / 4) * related

        cycles = {}
        if tremolo and tremolo.swing >= _LEAST_DB:
            cycles["tremolo"] = _Found(tremolo, tremolo.swing, tremolo.swing / _STEP_DB)
        wobble = find_cycle(centroids, step_s, smoothing)
        vibrato = find_cycle(_without_strays(1200 * np.log2(pitches / hz)), step_s, smoothing) if hz else None
        if hz and vibrato and vibrato.swing >= _LEAST_CENTS + 90 * smear(vibrato):
            cycles["vibrato"] = _Found(vibrato, vibrato.swing / 2, vibrato.swing / _STEP_CENTS)
            # Vibrato carries the centroid along wholly or, under a fixed filter, in part: neither is a wobble.
            beyond_pitch = find_cycle(centroids * hz / pitches, step_s, smoothing)
            carried = centroids.mean() * (2 ** (vibrato.swing / 1200) - 1)
            if wobble and abs(wobble.rate_hz / vibrato.rate_hz - 1) < 0.05:
                wobble = beyond_pitch if wobble.swing > 1.5 * carried else None
        if wobble and (share := wobble.swing / float(centroids.mean())) >= _LEAST_SHARE + 0.25 * smear(wobble):
            # A filter that sweeps far drags the level and, by its delay, the pitch along, and is still what one hears.
            dragged = [each.strength for each in cycles.values() if abs(each.cycle.rate_hz / wobble.rate_hz - 1) < 0.05]
            cycles["wobble"] = _Found(wobble, wobble.swing, share / _STEP_SHARE + sum(dragged) * (share > 0.3))
        return cycles

    def _tracks(self, samples: Samples, size: int, hop: int) -> Floats:
        """Rows of power, centroid and pitch, with a column for each frame."""
        padded = 1 << (size - 1).bit_length()
        bin_hz = self.sample_rate / padded
        stretches = np.lib.stride_tricks.sliding_window_view(samples, size)[::hop]
        # With any `norm` but the default, NumPy stays in single precision, which is faster.
        spectra = np.fft.rfft(stretches * frames.hann(size), padded, norm="forward")
        powers = np.square(np.abs(spectra), dtype=np.float64)
        totals = powers.sum(axis=1) + 1e-30
        # The floor, 50 dB down, keeps the window's skirts and faint noise out of the centroid.
        floor = 1e-5 * totals[:, None]
        magnitudes = np.sqrt(powers + floor) - np.sqrt(floor)
        bins = np.arange(powers.shape[1])
        centroids = (magnitudes * bins).sum(axis=1) / (magnitudes.sum(axis=1) + 1e-30) * bin_hz
        if not self._pitch.hz:
            return np.array([totals, centroids, np.ones(len(totals))])
        slope = (np.pi / size * np.sin(2 * np.pi * (np.arange(size) + 0.5) / size)).astype(np.float32)
        low = slice((_FOLLOWED_HARMONICS + 1) * round(self._pitch.hz / bin_hz + 1))
        # Reassignment: a second spectrum, through the window's slope, gives the true frequency in each bin.
        sloped = np.fft.rfft(stretches * slope, padded, norm="forward")[:, low]
        shifts = (sloped * spectra[:, low].conj()).imag / (powers[:, low] + 1e-30) * self.sample_rate / (2 * np.pi)
        ratios = _followed(powers[:, low], bins[low] * bin_hz / self._pitch.hz, shifts / self._pitch.hz)
        return np.array([totals, centroids, ratios * self._pitch.hz])


def _without_strays(cents: Floats) -> Floats:
    """One frame an octave out, as at a note's onset, would outweigh a whole vibrato."""
    low, high = np.percentile(cents, (5, 95))
    margin = (high - low) / 2
    return np.clip(cents, low - margin, high + margin)


def _followed(powers: Floats, places: Floats, shifts: Floats) -> Floats:
    """Each frame's pitch, from its lowest strong harmonic. All frequencies are in units of the mean pitch."""
    numbers = np.rint(places).astype(int)
    strengths = np.bincount(numbers, powers.sum(axis=0), minlength=2)[1 : _FOLLOWED_HARMONICS + 1]
    harmonic = 1 + int(np.argmax(strengths >= 0.03 * strengths.max()))
    true_places = places - shifts
    peaks = true_places[np.arange(len(powers)), (powers * (numbers == harmonic)).argmax(axis=1), None]
    peaks = np.clip(peaks, harmonic - 0.5, harmonic + 0.5)
    # In the mean over the whole peak, the ripple that its neighbours give each single bin cancels.
    weights = powers * np.clip(3 - 5 * np.abs(places - peaks) * harmonic / peaks, 0, 1) + 1e-30
    ratios: Floats = np.clip(np.average(true_places, axis=1, weights=weights) / harmonic, 0.5, 2)
    return ratios
