"""What can be measured: keys, units and groups. Imports nothing heavy, so the server can list them as it starts."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

from sidechain.errors import SidechainError, unknown_name

Value = float | int | bool | str | None
Measurement = dict[str, Value]
Scale = Literal["linear", "log"]


@dataclass(frozen=True)
class Measure:
    key: str
    unit: str
    digits: int | None
    """Decimal places that matter; None for a flag or a word, which cannot be tuned on."""
    group: str
    meter: str
    """The class in this package that measures it."""

    @property
    def numeric(self) -> bool:
        return self.digits is not None

    @property
    def scale(self) -> Scale:
        """The scale on which equal steps sound equal. Values on a log scale are always above 0."""
        return "log" if self.unit in ("Hz", "ms", "s", "bpm") and self.key != "silence_s" else "linear"


_UNITS = {
    "db": "dB",
    "lufs": "LUFS",
    "lu": "LU",
    "hz": "Hz",
    "ms": "ms",
    "s": "s",
    "bpm": "bpm",
    "cents": "cents",
    "percent": "%",
}


def _measures(group: str, meter: str, **digits: int | None) -> list[Measure]:
    return [Measure(key, _UNITS.get(key.split("_")[-1], ""), each, group, meter) for key, each in digits.items()]


MEASURES: Mapping[str, Measure] = {
    measure.key: measure
    for measure in [
        *_measures("level", "levels.Levels", peak_db=2, rms_db=2, crest_db=2),
        *_measures("level", "levels.Levels", silent=None, clipped=None, non_finite_samples=0),
        *_measures("loudness", "true_peak.TruePeak", true_peak_db=2),
        *_measures("loudness", "loudness.Loudness", lufs=2, lra_lu=2, max_short_term_lufs=2, max_momentary_lufs=2),
        *_measures("timbre", "spectrum.Spectrum", centroid_hz=1, rolloff_hz=0, flatness=4),
        *_measures("timbre", "spectrum.Spectrum", low_db=2, mid_db=2, high_db=2),
        *_measures("bands", "spectrum.Spectrum", sub_db=1, bass_db=1, low_mid_db=1, upper_mid_db=1),
        *_measures("bands", "spectrum.Spectrum", presence_db=1, air_db=1),
        *_measures("stereo", "stereo.Stereo", stereo_width=3, correlation=3, mono_loss_db=2, balance_db=2),
        *_measures("stereo", "spectrum.Spectrum", bass_width=3),
        *_measures("note", "pitch.Pitch", pitch_hz=2, pitch_note=None, pitch_confidence=2),
        *_measures("note", "distortion.Distortion", thd_percent=3),
        *_measures("note", "envelope.Envelope", attack_ms=1, decay_ms=1, rt60_s=3),
        *_measures("temporal", "modulation.Modulation", vibrato_rate_hz=2, vibrato_depth_cents=1, vibrato_regularity=2),
        *_measures("temporal", "modulation.Modulation", tremolo_rate_hz=2, tremolo_depth_db=2, tremolo_regularity=2),
        *_measures("temporal", "modulation.Modulation", wobble_rate_hz=2, wobble_depth_hz=1, wobble_regularity=2),
        *_measures("temporal", "modulation.Modulation", dominant_modulation=None),
        *_measures("music", "tempo.Tempo", tempo_bpm=2, tempo_confidence=2, beat_count=0, beat_confidence=2),
        *_measures("music", "onsets.Onsets", onset_count=0, onset_confidence=2),
        *_measures("music", "onsets.Onsets", transient_count=0, transient_db=1, transient_confidence=2),
        *_measures("music", "key.Key", key=None, key_confidence=2),
        *_measures("recording", "content.Content", content_type=None, content_confidence=2),
        *_measures("recording", "pauses.Pauses", noise_floor_db=1, snr_db=1, silence_count=0, silence_s=2),
        *_measures("recording", "hum.Hum", hum_hz=1, hum_db=1),
        *_measures("recording", "clicks.Clicks", click_count=0),
        *_measures("recording", "clipping.Clipping", clipped_samples=0),
        *_measures("recording", "levels.Levels", dc_offset=5),
    ]
}

GROUPS: Mapping[str, tuple[str, ...]] = {
    **{
        group: tuple(key for key, measure in MEASURES.items() if measure.group == group)
        for group in dict.fromkeys(measure.group for measure in MEASURES.values())
    },
    "all": tuple(MEASURES),
}
NUMERIC_MEASURES = tuple(key for key, measure in MEASURES.items() if measure.numeric)
TEMPORAL_MEASURES = GROUPS["temporal"]
RENDER_MEASURES = (
    *("peak_db", "true_peak_db", "rms_db", "crest_db", "lufs", "centroid_hz", "low_db", "mid_db", "high_db"),
    *("stereo_width", "silent", "clipped"),
)


def expand(names: Iterable[str]) -> tuple[str, ...]:
    """The keys that `names`, each a key or a group, stand for: in the order given, and each once."""
    keys: list[str] = []
    for name in names:
        folded = name.strip().lower()
        if folded not in MEASURES and folded not in GROUPS:
            nearest = unknown_name("measure", name, MEASURES)
            raise SidechainError(f"{nearest} Groups: {', '.join(GROUPS)}.")
        keys += GROUPS.get(folded, (folded,))
    return tuple(dict.fromkeys(keys))


def numeric_measure(name: str) -> Measure:
    """The measure called `name`, which must be one that can be tuned on."""
    measure = MEASURES.get(name.strip().lower())
    if measure is None or not measure.numeric:
        raise unknown_name("numeric measure", name, NUMERIC_MEASURES)
    return measure


def rounded(measurement: Mapping[str, Value]) -> Measurement:
    """`measurement` with each number cut to the digits that matter."""
    return {key: _rounded(key, value) for key, value in measurement.items()}


def _rounded(key: str, value: Value) -> Value:
    if not isinstance(value, float):
        return value
    digits = MEASURES[key].digits if key in MEASURES else 3
    return round(value, digits) + 0.0 if digits else round(value)  # adding 0 turns -0.0 into 0.0
