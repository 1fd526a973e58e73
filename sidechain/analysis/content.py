"""Speech, music, steady noise or a single sound, by a vote among snippets from all over the stream."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sidechain.analysis.hum import Hum
from sidechain.analysis.meter import Floats, Meter, Missing, Readings, Rig, centred_mean, powers_db
from sidechain.analysis.onsets import Onsets
from sidechain.analysis.partials import Partials
from sidechain.analysis.pitch import periods
from sidechain.analysis.tempo import Tempo
from sidechain.audio.buffer import Samples

_SNIPPET_S = 3.0
_MOST_SNIPPETS = 10
_RATE = 6000  # about: enough for a voice's pitch
_FRAME_S, _STEP_S = 0.044, 0.02
_VOICE_HZ = (70, 420)
_SHORTEST_MUSIC_S = 3.0


@dataclass(frozen=True)
class _Traits:
    level_db: float
    dips_db: float
    """How far the level swings within a second."""
    voiced: float
    """The share of the louder frames that have a pitch in a voice's range."""
    gliding: float
    """The share of those in which it is on the move. Notes hold still; speech never does."""
    rising_db: float
    """How much the level climbs after its first peak. Syllables keep coming; a struck drum only dies away."""
    rumble: float
    """The share of the power that lies under a voice."""

    @property
    def speech(self) -> float:
        """0 to 1: speech has all of these traits, so the weakest decides."""
        return min(
            float(np.interp(self.dips_db, (3, 8), (0, 1))),
            float(np.interp(self.voiced, (0.12, 0.36), (0, 1))),
            float(np.interp(self.gliding, (0.25, 0.55), (0, 1))),
            float(np.interp(self.rising_db, (3, 9), (0, 1))),
            float(np.interp(self.rumble, (0.25, 0.55), (1, 0))),
        )


class Content(Meter):
    def __init__(self, rig: Rig) -> None:
        super().__init__(rig)
        self._told = rig.content_type
        self._partials, self._hum = rig.meter(Partials), rig.meter(Hum)
        if not self._told:
            self._onsets, self._tempo = rig.meter(Onsets), rig.meter(Tempo)
        self._factor = max(1, round(self.sample_rate / _RATE))
        self._length = round(_SNIPPET_S * self.sample_rate)
        self._snippets: list[list[Samples]] = []
        self._stride = 1
        self._position = self._channel = 0

    def feed(self, block: Samples) -> None:
        while block.shape[1] and not self._told:
            number, offset = divmod(self._position, self._length)
            part, block = block[:, : self._length - offset], block[:, self._length - offset :]
            self._position += part.shape[1]
            if not offset and len(self._snippets) == _MOST_SNIPPETS and number % self._stride == 0:
                self._snippets, self._stride = self._snippets[::2], self._stride * 2
            if number % self._stride == 0:
                if not offset:
                    self._snippets.append([])
                peaks = np.abs(part[:, ::16]).max(axis=1)
                if peaks[self._channel] < 0.25 * peaks.max():
                    self._channel = int(peaks.argmax())
                self._snippets[-1].append(part[self._channel].copy())

    def _traits(self, whole: Samples) -> _Traits | None:
        factor, rate = self._factor, self.sample_rate / self._factor
        samples = sum(whole[phase : len(whole) // factor * factor : factor] for phase in range(factor))
        size, hop = round(_FRAME_S * rate), round(_STEP_S * rate)
        if not isinstance(samples, np.ndarray) or len(samples) < size + 10 * hop:
            return None
        samples -= samples.mean()
        # Hum and rumble are taken out first: they would fill the dips and lend their own pitch.
        spectrum = np.fft.rfft(samples, 4096 * (len(samples) // 4096 + 1), norm="ortho")
        lowest = round(2 * len(spectrum) * _VOICE_HZ[0] / rate)
        rumble = float(np.sum(np.abs(spectrum[:lowest]) ** 2) / (np.sum(np.abs(spectrum) ** 2) + 1e-30))
        spectrum[:lowest] = 0
        stretches = np.lib.stride_tricks.sliding_window_view(np.fft.irfft(spectrum, norm="ortho")[: len(samples)], size)
        stretches = stretches[::hop]
        levels = powers_db(np.einsum("ij,ij->i", stretches, stretches) / size)
        quiet_db, loud_db = np.percentile(levels, (10, 95))
        loud = levels > max(loud_db - 15, min(loud_db - 3, (quiet_db + loud_db) / 2))
        lengths, clarity = np.ones(len(levels)), np.zeros(len(levels))
        lengths[loud], clarity[loud] = periods(stretches[loud])
        voiced = (clarity > 0.55) & (lengths > rate / _VOICE_HZ[1]) & (lengths < rate / _VOICE_HZ[0])
        moves = np.abs(np.diff(1200 * np.log2(np.maximum(lengths, 1))))
        moves = moves[voiced[1:] & voiced[:-1] & (moves < 250)]
        bounded: Floats = np.maximum(levels, loud_db - 40)
        falling_from = int(np.argmax(bounded > loud_db - 6)) + 3
        climbs = np.diff(np.maximum(centred_mean(levels, 5), loud_db - 20)[falling_from:])
        return _Traits(
            level_db=float(loud_db),
            dips_db=float(np.ptp(np.percentile(bounded - centred_mean(bounded, 50), (7, 93)))),
            voiced=len(moves) / int(loud.sum()),
            gliding=float(np.mean(moves > 12)) if len(moves) >= 4 else 0.0,
            rising_db=float(climbs[climbs > 0.25].sum()),
            rumble=rumble if isinstance(self._hum.found, Missing) else 0.0,
        )

    @cached_property
    def verdict(self) -> tuple[str, float]:
        """The content type and the confidence."""
        if self._told:
            return self._told, 1.0
        heard = [traits for parts in self._snippets if (traits := self._traits(np.concatenate(parts)))]
        self._snippets.clear()
        if not heard:
            return "sound", 0.5
        loudest_db = max(each.level_db for each in heard)
        # Snippets of pause have no vote.
        heard = [each for each in heard if each.level_db > loudest_db - 20 and (each.dips_db > 3 or each.voiced > 0.1)]
        speech = sum(each.speech for each in heard) / max(1, len(heard))
        if self._tempo.has_strong_beat:
            return "music", 1 - speech / 2
        if speech >= 0.5:
            return "speech", speech
        duration_s, shares = self._position / self.sample_rate, self._partials.tonal_shares.values
        is_steady = len(shares) >= 4 and np.ptp(powers_db(np.percentile(self._partials.powers.values, (5, 95)))) < 3.5
        if is_steady and len(self._onsets.steps) <= 1 + duration_s / 4:
            return "noise" if np.median(shares) < 0.1 else "sound", 1 - speech
        return "sound" if duration_s < _SHORTEST_MUSIC_S else "music", 1 - speech

    def read(self) -> Readings:
        return {"content_type": self.verdict[0], "content_confidence": self.verdict[1]}
