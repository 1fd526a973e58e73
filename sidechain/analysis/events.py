"""What happens when: the times behind the counts in a measurement."""

from collections.abc import Iterable

import numpy as np

from sidechain.analysis.analyzer import Analysis
from sidechain.analysis.catalog import Measurement
from sidechain.analysis.clicks import Clicks
from sidechain.analysis.meter import Floats
from sidechain.analysis.onsets import TRANSIENT_DB, Onsets
from sidechain.analysis.pauses import Pauses
from sidechain.analysis.tempo import Tempo

EVENT_MEASURES = {
    "onsets": "onset_count",
    "transients": "transient_count",
    "beats": "beat_count",
    "silences": "silence_count",
    "clicks": "click_count",
}
"""Each kind of event, and the measure that the analysis must have had to list it."""


def events_of(analysis: Analysis, kinds: Iterable[str], start_s: float = 0.0) -> list[Measurement]:
    """Rows of `kind`, `start_s`, `end_s` and `confidence` in order of time, counted from `start_s`."""
    found = [(*row, kind) for kind in kinds for row in zip(*_columns(analysis, kind), strict=True)]
    return [
        {
            "kind": kind.removesuffix("s"),
            "start_s": round(float(start + start_s), 3),
            "end_s": round(float(end + start_s), 3) if end > start else None,
            "confidence": None if np.isnan(confidence) else round(float(confidence), 2),
        }
        for start, end, confidence, kind in sorted(found)
    ]


def _columns(analysis: Analysis, kind: str) -> tuple[Floats, Floats, Floats]:
    if analysis.silent:
        spans = np.array([[0.0, analysis.duration_s]])[: int(kind == "silences")]
        return spans[:, 0], spans[:, 1], np.full(len(spans), np.nan)
    if kind == "silences":
        spans = analysis.meter(Pauses).silences_s
        return spans[:, 0], spans[:, 1], np.full(len(spans), np.nan)
    if kind == "clicks":
        times = analysis.meter(Clicks).times_s
        return times, times, np.full(len(times), np.nan)
    if kind == "beats":
        tempo = analysis.meter(Tempo)
        return tempo.beats_s, tempo.beats_s, tempo.beat_confidences
    onsets = analysis.meter(Onsets)
    chosen = onsets.jumps_db >= (TRANSIENT_DB if kind == "transients" else -np.inf)
    times = onsets.seconds(onsets.steps[chosen])
    return times, times, onsets.confidences[chosen]
