"""A measurement in one line."""

from collections.abc import Mapping

from sidechain.analysis.catalog import Value

# Each phrase is said if all of its keys have values.
_PHRASES = {
    ("content_type",): "{}",
    ("lufs",): "{:.1f} LUFS",
    ("lra_lu",): "range {:.1f} LU",
    ("true_peak_db",): "true peak {:.1f} dBTP",
    ("peak_db",): "peak {:.1f} dB",
    ("rms_db",): "RMS {:.1f} dB",
    ("crest_db",): "crest {:.1f} dB",
    ("centroid_hz",): "centroid {:.0f} Hz",
    ("low_db", "mid_db", "high_db"): "low/mid/high {:.0f}/{:.0f}/{:.0f} dB",
    ("stereo_width",): "width {:.2f}",
    ("pitch_hz",): "pitch {:.1f} Hz",
    ("attack_ms",): "attack {:.1f} ms",
    ("vibrato_rate_hz", "vibrato_depth_cents"): "vibrato {:.2f} Hz, ±{:.0f} cents",
    ("tremolo_rate_hz", "tremolo_depth_db"): "tremolo {:.2f} Hz, {:.1f} dB",
    ("wobble_rate_hz", "wobble_depth_hz"): "wobble {:.2f} Hz, {:.0f} Hz deep",
    ("tempo_bpm",): "{:.1f} bpm",
    ("key",): "{}",
    ("noise_floor_db",): "noise floor {:.0f} dB",
}
_SAID_BETTER_BY = {"peak_db": "true_peak_db", "rms_db": "lufs"}


def summarize(measurement: Mapping[str, Value]) -> str:
    """Faults first, then the main figures among those that `measurement` has."""
    known = {key: value for key, value in measurement.items() if value is not None}
    parts = []
    if known.get("non_finite_samples"):
        parts.append(f"NOT FINITE: {known['non_finite_samples']} samples are NaN or infinite, and were measured as 0")
    if known.get("silent"):
        return "; ".join([*parts, "silent"])
    if known.get("clipped"):
        parts.append("CLIPPED")
    figures = [
        phrase.format(*(known[key] for key in keys))
        for keys, phrase in _PHRASES.items()
        if all(key in known and _SAID_BETTER_BY.get(key) not in known for key in keys)
    ]
    if "dominant_modulation" in measurement and "dominant_modulation" not in known:
        figures.append("no modulation")
    others = [f"{key} {value:.4g}" for key, value in known.items() if isinstance(value, float)]
    return "; ".join(parts + (figures or others[:8])) or "no figures to report"
