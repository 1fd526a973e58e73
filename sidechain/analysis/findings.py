"""Says in plain words what is off in a measurement, and what to try. It judges only what was measured."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from sidechain.analysis.analyzer import Analysis
from sidechain.analysis.clicks import Clicks
from sidechain.analysis.clipping import Clipping
from sidechain.analysis.genres import Genre, judged_values
from sidechain.analysis.meter import Floats
from sidechain.analysis.pauses import Pauses
from sidechain.analysis.spectrum import FINE_BANDS_HZ

Severity = Literal["fault", "warning", "note"]
BAND_NAMES = {
    "sub_db": "sub bass",
    "bass_db": "bass",
    "low_mid_db": "low mids",
    "upper_mid_db": "upper mids",
    "presence_db": "presence",
    "air_db": "treble",
}

_SEVERITIES = ("fault", "warning", "note")
_BAND_SLACK_DB = 1.0
# For a measure under and over its genre's range: the word for it, and what to try.
_OUT_OF_RANGE = {
    "lufs": (
        ("Quiet", "Raise it by about {:.0f} dB, into a limiter if the peaks need one."),
        ("Loud", "Lower it by about {:.0f} dB, or limit less."),
    ),
    "lra_lu": (
        ("Flat dynamics", "Let quiet sections be quieter, or compress less."),
        ("Uneven level", "Ride the level or compress gently."),
    ),
    "crest_db": (
        ("Squashed", "Limit less, or slow the compressor's attack."),
        ("Spiky", "Compress or limit the highest peaks."),
    ),
    "stereo_width": (
        ("Narrow", "Pan parts apart, or add stereo reverb or chorus."),
        ("Wide", "Lower the side signal, or bring lead parts to the centre."),
    ),
    "bass_width": (("Centred bass", "Widen the lows a little."), ("Wide bass", "Make it mono under 150 Hz.")),
    "tempo_bpm": (("Slow", "Speed it up, unless that is meant."), ("Fast", "Slow it down, unless that is meant.")),
}
_FORMATS = {"lufs": "{:.1f} LUFS", "lra_lu": "a range of {:.1f} LU", "crest_db": "a crest of {:.1f} dB"}
_FORMATS |= {"stereo_width": "a width of {:.2f}", "bass_width": "a width of {:.2f}", "tempo_bpm": "{:.0f} bpm"}


@dataclass(frozen=True)
class Finding:
    severity: Severity
    measure: str
    problem: str
    suggestion: str


def findings(
    analysis: Analysis, genre: Genre | None = None, problems: Sequence[str] = (), start_s: float = 0.0
) -> list[Finding]:
    """The worst first. `problems` are the file's own, and `start_s` is where in it the analysis began."""
    found = [Finding("fault", "file", problem, "Copy, download or export it again.") for problem in problems]
    found += _faults(analysis, start_s)
    if genre:
        found += _against(genre, analysis)
    elif isinstance(lufs := analysis.measurement.get("lufs"), float) and lufs < -35:
        found.append(Finding("warning", "lufs", f"Very quiet, at {lufs:.1f} LUFS.", "Raise the gain or normalise."))
    return sorted(found, key=lambda each: _SEVERITIES.index(each.severity))


def band_label(key: str) -> str:
    low_hz, high_hz = (f"{hz / 1000:g} kHz" if hz >= 1000 else f"{hz:g} Hz" for hz in FINE_BANDS_HZ[key])
    span = f"under {high_hz}" if key == "sub_db" else f"over {low_hz}" if key == "air_db" else f"{low_hz} to {high_hz}"
    return f"{BAND_NAMES[key]} ({span})"


def _when(times_s: Floats) -> str:
    return ", ".join(f"{each:.2f}" for each in times_s[:5]) + (" s and later" if len(times_s) > 5 else " s")


def _faults(analysis: Analysis, start_s: float) -> Iterator[Finding]:
    measurement = analysis.measurement
    known = {key: value for key, value in measurement.items() if isinstance(value, int | float)}
    if count := known.get("non_finite_samples"):
        problem = f"{count} samples are not finite (NaN or infinity); they were measured as 0."
        yield Finding("fault", "non_finite_samples", problem, "Find the unstable processor and render again.")
    if analysis.silent:
        yield Finding("fault", "silent", "The audio is silent.", "Check the source, routing and mutes.")
        return

    if known.get("peak_db", 0) > 0:
        problem = f"Peaks reach {known['peak_db']:+.1f} dBFS, and will clip when played or saved as integers."
        yield Finding("fault", "clipped", problem, f"Lower the gain by {known['peak_db'] + 1:.1f} dB, or limit it.")
    elif known.get("clipped") or known.get("clipped_samples", 0) >= 9:
        problem = "Clipping: the waveform's peaks are cut flat"
        if count := known.get("clipped_samples"):
            problem += f", in {count} samples, at {_when(analysis.meter(Clipping).times_s + start_s)}"
        yield Finding("fault", "clipped", f"{problem}.", "Record or render it at a lower level, or declip it.")
    elif (peak_db := known.get("true_peak_db", -99)) > -0.95:
        problem = f"True peak is {peak_db:+.1f} dBTP, so converters and lossy encoders may distort."
        yield Finding("warning" if peak_db > 0 else "note", "true_peak_db", problem, "Limit it to -1 dBTP.")

    if abs(offset := known.get("dc_offset", 0)) > 0.004 and analysis.duration_s >= 1:
        problem = f"DC offset of {100 * offset:+.1f}% of full scale wastes headroom and thumps at edits."
        yield Finding("warning", "dc_offset", problem, "High-pass at 20 Hz.")
    if "hum_hz" in known and (hum_db := known.get("hum_db", 0)) > -75:
        problem = f"Mains hum at {known['hum_hz']:.0f} Hz" + (f", at {hum_db:.0f} dBFS." if hum_db else ".")
        yield Finding("warning", "hum_hz", problem, f"Notch {known['hum_hz']:.0f} Hz and its harmonics.")
    if count := known.get("click_count"):
        problem = (
            f"{count} {'click' if count == 1 else 'clicks'}, at {_when(analysis.meter(Clicks).times_s + start_s)}."
        )
        yield Finding("warning", "click_count", problem, "Listen there; declick, or crossfade if they are edits.")
    if known.get("snr_db", 99) < 35 or (known.get("noise_floor_db", -99) > -50 and "snr_db" in known):
        problem = f"Background noise is only {known['snr_db']:.0f} dB under the programme"
        problem += f", at {known['noise_floor_db']:.0f} dBFS." if "noise_floor_db" in known else "."
        yield Finding("warning", "noise_floor_db", problem, "Reduce it with a profile taken from the pauses.")
    if known.get("silence_count"):
        silences = analysis.meter(Pauses).silences_s
        if len(long := silences[silences[:, 1] - silences[:, 0] > 5]):
            problem = f"Silence of more than 5 s, from {_when(long[:, 0] + start_s)}."
            yield Finding("note", "silence_s", problem, "Trim or shorten it, unless it is meant.")

    if abs(balance_db := known.get("balance_db", 0)) > 3:
        weak = "left" if balance_db > 0 else "right"
        if abs(balance_db) > 30:
            yield Finding("fault", "balance_db", f"The {weak} channel is silent.", "Use the other one as mono.")
        else:
            problem = f"The {weak} channel is {abs(balance_db):.1f} dB quieter than the other."
            yield Finding("warning", "balance_db", problem, "Rebalance the channels.")
    if known.get("correlation", 1) < -0.2 or known.get("mono_loss_db", 0) > 4.5:
        problem = "The channels are out of phase, so much of the sound cancels in mono."
        yield Finding("fault", "correlation", problem, "Invert one channel's polarity, or widen less.")


def _against(genre: Genre, analysis: Analysis) -> Iterator[Finding]:
    for key, value in judged_values(analysis.measurement, analysis.duration_s).items():
        low, high = genre.ranges.get(key, (value, value))
        # Half and double time are a matter of counting.
        if any(low <= value * factor <= high for factor in ((1, 0.5, 2) if key == "tempo_bpm" else (1,))):
            continue
        over = value > high
        beyond = value - high if over else low - value
        if key in BAND_NAMES:
            if beyond > _BAND_SLACK_DB:
                problem = f"Too {'much' if over else 'little'} {band_label(key)} for {genre.name}"
                fix = f"{'Cut' if over else 'Boost'} that band by {beyond:.0f} dB or more."
                fix = fix if over or beyond < 12 else "Add a part that plays there: it is too empty for EQ."
                problem += f": {beyond:.0f} dB {'over' if over else 'under'} its usual share."
                yield Finding("warning" if beyond > 4 else "note", key, problem, fix)
        else:
            word, fix = _OUT_OF_RANGE[key][over]
            problem = f"{word} for {genre.name}: {_FORMATS[key].format(value)}, where {low:g} to {high:g} is usual."
            severity: Severity = "warning" if key == "lufs" and beyond > 2 else "note"
            yield Finding(severity, key, problem, fix.format(beyond + min(2, (high - low) / 2)))
