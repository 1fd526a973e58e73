"""How alike two sounds are once their levels are matched, and how they differ."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sidechain.analysis.analyzer import Analysis
from sidechain.analysis.findings import band_label
from sidechain.analysis.genres import SHORTEST_RANGE_S
from sidechain.analysis.meter import Floats, powers_db
from sidechain.analysis.sketch import Sketch
from sidechain.analysis.spectrum import FINE_BANDS_HZ, Spectrum
from sidechain.analysis.streams import Sound, analyzer_for, listen, open_sound
from sidechain.errors import SidechainError
from sidechain.progress import Progress, no_progress, part_of

MOST_DIFFERENCES = 8

_THIRD_OCTAVES_HZ = 1000 * 2 ** (np.arange(-16.5, 13) / 3)
_DEPTH_DB = 50  # under a sound's strongest band, where the others stop mattering
_LONGEST_NOTE_S = 5
_MEASURES = ("lufs", "rms_db", "crest_db", "lra_lu", "stereo_width", "bass_width", "bands")
_NOTE_MEASURES = ("pitch_hz", "pitch_confidence", "attack_ms", "decay_ms")
_SPECTRUM_STEP_DB = 9.0  # a mean difference that alone brings the similarity down to 1/e


@dataclass(frozen=True)
class Difference:
    measure: str
    difference: float
    """The sound's value less the reference's."""
    unit: str
    text: str


@dataclass(frozen=True)
class Excerpt:
    of: str
    start_s: float
    end_s: float


@dataclass(frozen=True)
class Comparison:
    summary: str
    similarity: float
    """1 for the same sound at any level, towards 0 for nothing in common."""
    differences: list[Difference]
    """The most audible first."""
    level_difference_db: float
    """How much louder the sound is than the reference. It is left out of all the rest."""
    excerpt: Excerpt | None
    problems: list[str]


def compare(sound: Sound, reference: Sound, *, progress: Progress = no_progress) -> Comparison:
    """If one is much longer than the other, its stretch that is most like the other stands in for it."""
    sounds = {"path": sound, "reference": reference}
    lengths_s = {}
    for name, each in sounds.items():
        with open_sound(each) as stream:
            lengths_s[name] = stream.frames / stream.sample_rate
    short, long = sorted(sounds, key=lambda name: lengths_s[name])
    measures = _MEASURES + (_NOTE_MEASURES if lengths_s[long] <= _LONGEST_NOTE_S else ())
    problems: list[str] = []

    def heard(name: str, step: Progress, start_s: float = 0.0, end_s: float | None = None) -> Analysis:
        with open_sound(sounds[name], start_s, end_s) as stream:
            analysis = listen(analyzer_for(stream, measures), stream, step)
        if analysis.silent:
            raise SidechainError(f"The audio in `{name}` is silent, so there is nothing to compare.")
        problems.extend(f"{name}: {problem}" for problem in stream.problems)
        return analysis

    analyses = {short: heard(short, part_of(progress, 0, 0.3))}
    excerpt = None
    if lengths_s[long] > 1.5 * analyses[short].duration_s + _LONGEST_NOTE_S:
        with open_sound(sounds[long]) as stream:
            analyzer = analyzer_for(stream, ())
            sketch = analyzer.attach(lambda rig: Sketch(rig, stream.frames))
            listen(analyzer, stream, part_of(progress, 0.3, 0.8))
        problems.extend(f"{long}: {problem}" for problem in stream.problems)
        start_s = _most_alike_s(sketch, analyses[short])
        excerpt = Excerpt(long, round(start_s, 3), round(start_s + max(analyses[short].duration_s, sketch.column_s), 3))
        analyses[long] = heard(long, part_of(progress, 0.8, 1), excerpt.start_s, excerpt.end_s)
    else:
        analyses[long] = heard(long, part_of(progress, 0.3, 1))
    return _judged(analyses["path"], analyses["reference"], excerpt, list(dict.fromkeys(problems)))


def _shape_db(powers: Floats) -> Floats:
    """Band powers (the last axis) in dB under the strongest, with a soft floor."""
    return powers_db(powers / (powers.max(axis=-1, keepdims=True) + 1e-30) + 10 ** (-_DEPTH_DB / 10))


def _distance_db(shapes: Floats, other: Floats) -> Floats:
    """The RMS difference at the best match of levels. A band counts by how strong it is in either."""
    weights = 0.02 + np.maximum(0, 1 + np.maximum(shapes, other) / _DEPTH_DB)
    weights /= weights.sum(axis=-1, keepdims=True)
    gaps = shapes - other
    gaps -= (gaps * weights).sum(axis=-1, keepdims=True)
    distances: Floats = np.sqrt((gaps**2 * weights).sum(axis=-1))
    return distances


def _most_alike_s(sketch: Sketch, short: Analysis) -> float:
    length = min(sketch.columns, max(1, round(short.duration_s / sketch.column_s)))
    sums = np.pad(np.cumsum(sketch.band_powers(_THIRD_OCTAVES_HZ), axis=0), ((1, 0), (0, 0)))
    stretches = np.maximum(sums[length:] - sums[:-length], 0)
    distances = _distance_db(_shape_db(stretches), _shape_db(short.meter(Spectrum).band_powers(_THIRD_OCTAVES_HZ)))
    # A fade or a pause is no part of the sound, whatever its spectrum.
    levels = stretches.sum(axis=1)
    return int(np.argmin(np.where(levels >= 1e-3 * levels.max(), distances, np.inf))) * sketch.column_s


def _judged(ours: Analysis, theirs: Analysis, excerpt: Excerpt | None, problems: list[str]) -> Comparison:
    both = {
        key: (value, second)
        for key, value in ours.measurement.items()
        if isinstance(value, float) and isinstance(second := theirs.measurement.get(key), float)
    }
    level_db = float(np.subtract(*both.get("lufs", both["rms_db"])))
    mine, other = (each.meter(Spectrum).band_powers(_THIRD_OCTAVES_HZ) for each in (ours, theirs))
    # Matched on the typical band, not on loudness, so that 4 dB more bass reads as that and not as less of all else.
    shared = np.minimum(_shape_db(mine), _shape_db(other)) > 10 - _DEPTH_DB
    match_db = float(np.median((powers_db(mine) - powers_db(other))[shared])) if shared.sum() >= 12 else level_db
    if min(ours.duration_s, theirs.duration_s) < SHORTEST_RANGE_S:
        both.pop("lra_lu", None)

    others = list(_other_differences(both))
    steps = [float(_distance_db(_shape_db(mine), _shape_db(other))) / _SPECTRUM_STEP_DB]
    similarity = math.exp(-math.hypot(*steps, *(min(size, 12) / 20 for size, _ in others)))
    ranked = sorted([*_band_differences(both, match_db), *others], key=lambda each: -each[0])
    differences = [difference for size, difference in ranked if size >= 1][:MOST_DIFFERENCES]
    said = "; ".join(each.text for each in differences[:3]) or "no difference worth acting on"
    summary = f"Similarity {similarity:.2f} at matched level: {said}."
    if abs(level_db) >= 0.5:
        summary += f" Before matching it is {abs(level_db):.1f} dB {'louder' if level_db > 0 else 'quieter'}."
    return Comparison(summary, round(similarity, 3), differences, round(level_db, 2) + 0.0, excerpt, problems)


def _band_differences(both: dict[str, tuple[float, float]], match_db: float) -> Iterator[tuple[float, Difference]]:
    """Each with its size, where 1 is just worth a mention."""
    floor_db = max(both["rms_db"][0] - match_db, both["rms_db"][1]) - _DEPTH_DB
    for key in FINE_BANDS_HZ:
        if key in both:
            ours, theirs = max(both[key][0] - match_db, floor_db), max(both[key][1], floor_db)
            gap = ours - theirs
            words = ("lighter", "heavier") if FINE_BANDS_HZ[key][1] <= 600 else ("weaker", "stronger")
            name, _, span = band_label(key).partition(" (")
            text = f"{name} {abs(gap):.1f} dB {words[gap > 0]} ({span}"
            audibility = min(1.0, (max(ours, theirs) - floor_db) / 25)
            yield abs(gap) * audibility, Difference(key, round(gap, 1), "dB", text)


def _other_differences(both: dict[str, tuple[float, float]]) -> Iterator[tuple[float, Difference]]:
    for key, unit, just_heard, less, more in (
        ("crest_db", "dB", 1.5, "peaks {:.1f} dB more squashed", "peaks stand {:.1f} dB further out"),
        ("lra_lu", "LU", 2.0, "loudness range {:.1f} LU smaller", "loudness range {:.1f} LU larger"),
        ("stereo_width", "", 0.05, "stereo image narrower by {:.2f}", "stereo image wider by {:.2f}"),
        ("bass_width", "", 0.1, "lows narrower by {:.2f}", "lows wider by {:.2f}"),
    ):
        if key in both:
            gap = both[key][0] - both[key][1]
            yield (
                abs(gap) / just_heard,
                Difference(key, round(gap, 2), unit, (more if gap > 0 else less).format(abs(gap))),
            )
    if "pitch_hz" in both and min(both["pitch_confidence"]) > 0.7:
        cents = 1200 * math.log2(both["pitch_hz"][0] / both["pitch_hz"][1])
        text = f"pitch {abs(cents):.0f} cents {'higher' if cents > 0 else 'lower'}"
        yield math.sqrt(abs(cents) / 10), Difference("pitch_hz", round(cents), "cents", text)
    for key in ("attack_ms", "decay_ms"):
        if key in both:
            ours, theirs = both[key]
            text = f"{key.removesuffix('_ms')} {abs(ours - theirs):.0f} ms {'longer' if ours > theirs else 'shorter'}"
            yield 1.5 * abs(math.log2((ours + 5) / (theirs + 5))), Difference(key, round(ours - theirs, 1), "ms", text)
