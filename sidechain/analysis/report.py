"""The whole judgement of one sound, as analyze_audio and `sidechain analyze` give it."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from sidechain.analysis.analyzer import Analyzer
from sidechain.analysis.catalog import GROUPS, MEASURES, Measurement, expand, rounded
from sidechain.analysis.events import EVENT_MEASURES, events_of
from sidechain.analysis.findings import Finding, findings
from sidechain.analysis.genres import MEASURES as GENRE_MEASURES
from sidechain.analysis.genres import genre_named
from sidechain.analysis.streams import Sound, Stream, analyzer_for, open_sound, watched_blocks
from sidechain.analysis.summary import summarize
from sidechain.audio.buffer import Samples
from sidechain.errors import SidechainError, unknown_name
from sidechain.progress import Progress, no_progress

LONGEST_NOTE_S = 30
MOST_WINDOWS = 20_000
SHORTEST_WINDOW_S = 0.05
WINDOW_MEASURES = ("lufs", "peak_db", "rms_db", "centroid_hz", "stereo_width")
_MUSIC_WINDOW_S = 5  # windows this long have a tempo and a key too

_CONTENT_TYPES = {"auto": None, "speech": "speech", "music": "music", "sound": "sound", "noise": "noise"}
_CONTENT_TYPES |= dict.fromkeys(("voice", "podcast", "audiobook", "interview"), "speech")
_NOTE_MEASURES = (*GROUPS["note"], *GROUPS["temporal"])
_NOT_FOR_SPEECH = {
    *(key for key in _NOTE_MEASURES if not key.startswith("pitch")),
    *(key for key in GROUPS["music"] if key.startswith(("tempo", "beat", "key"))),
}


@dataclass(frozen=True)
class Report:
    summary: str
    measurement: Measurement
    """Rounded to what matters."""
    reasons: dict[str, str]
    """Why each None in `measurement` is None."""
    findings: list[Finding]
    duration_s: float
    sample_rate_hz: int
    channels: int
    windows: list[Measurement] = field(default_factory=list)
    events: list[Measurement] = field(default_factory=list)

    def overview(self) -> dict[str, object]:
        """All but the windows and events, for a reply. Measures that are None for one reason share a row."""
        keys_by_reason: dict[str, list[str]] = {}
        for key, reason in self.reasons.items():
            keys_by_reason.setdefault(reason, []).append(key)
        return {
            "summary": self.summary,
            "measurement": self.measurement,
            "findings": self.findings,
            "reasons": [{"measures": " ".join(keys), "reason": reason} for reason, keys in keys_by_reason.items()],
            "duration_s": self.duration_s,
            "sample_rate_hz": self.sample_rate_hz,
            "channels": self.channels,
        }


def analyze(
    sound: Sound,
    measures: Sequence[str] = (),
    *,
    temporal: bool = False,
    content_type: str = "auto",
    genre: str | None = None,
    start_s: float = 0.0,
    end_s: float | None = None,
    window_s: float | None = None,
    events: Sequence[str] = (),
    progress: Progress = no_progress,
) -> Report:
    """Measures and judges a file or an `Audio`, in one pass. With no `measures`, all that suit it.

    `window_s` adds a row for each stretch of that length; `events` names the kinds of event to list.
    """
    told = _chosen("content_type", content_type, _CONTENT_TYPES)
    kinds = [_chosen("kind of event", kind, EVENT_MEASURES) for kind in dict.fromkeys(events)]
    profile = genre_named(genre) if genre else None
    asked = expand([*measures, *(["temporal"] if temporal and measures else [])])
    with open_sound(sound, start_s, end_s) as stream:
        is_short = temporal or stream.frames <= LONGEST_NOTE_S * stream.sample_rate
        shown = asked or tuple(key for key in MEASURES if is_short or key not in _NOTE_MEASURES)
        shown += (*(GENRE_MEASURES if profile else ()), *(EVENT_MEASURES[kind] for kind in kinds))
        analyzer = analyzer_for(stream, shown, _CONTENT_TYPES[told])
        windows = None if window_s is None else _Windows(stream, window_s, asked, start_s)
        for block in watched_blocks(stream, progress):
            analyzer.feed(block)
            if windows:
                windows.feed(block)
    analysis = analyzer.finish()

    measurement, reasons = dict(analysis.measurement), dict(analysis.reasons)
    is_speech = "speech" in (_CONTENT_TYPES[told], measurement.get("content_type"))
    unsuited = _NOT_FOR_SPEECH - set(GROUPS["temporal"] if temporal else ()) if is_speech and not asked else set()
    for key in unsuited & measurement.keys():
        measurement[key], reasons[key] = None, "It does not apply to speech; name it in `measures` to get it."
    if is_speech and profile is None:
        profile = genre_named("speech")
    return Report(
        summarize({key: measurement[key] for key in measurement if key not in unsuited}),
        rounded(measurement),
        {key: reasons[key] for key in measurement if key in reasons},
        findings(analysis, profile, stream.problems, start_s),
        round(analysis.duration_s, 3),
        stream.sample_rate,
        stream.channels,
        windows.finish() if windows else [],
        events_of(analysis, kinds, start_s),
    )


def _chosen(what: str, name: str, choices: Iterable[str]) -> str:
    if name.strip().lower() not in choices:
        raise unknown_name(what, name, choices)
    return name.strip().lower()


class _Windows:
    """Measures each stretch of a stream by itself."""

    def __init__(self, stream: Stream, window_s: float, asked: tuple[str, ...], start_s: float) -> None:
        shortest_s = max(SHORTEST_WINDOW_S, math.ceil(100 * stream.frames / stream.sample_rate / MOST_WINDOWS) / 100)
        if not shortest_s <= window_s < math.inf:
            raise SidechainError(f"window_s must be at least {shortest_s:g} for audio of this length.")
        self._stream, self._window_s, self._start_s = stream, window_s, start_s
        self._measures = asked or (*WINDOW_MEASURES, *(("tempo_bpm", "key") if window_s >= _MUSIC_WINDOW_S else ()))
        self._rows: list[Measurement] = []
        self._analyzer: Analyzer | None = None
        self._start = self._position = 0

    def feed(self, block: Samples) -> None:
        while block.shape[1]:
            end = round((len(self._rows) + 1) * self._window_s * self._stream.sample_rate)
            part, block = block[:, : end - self._position], block[:, end - self._position :]
            self._analyzer = self._analyzer or analyzer_for(self._stream, self._measures)
            self._analyzer.feed(part)
            self._position += part.shape[1]
            if self._position == end:
                self.finish()

    def finish(self) -> list[Measurement]:
        if self._analyzer:
            start_s, end_s = (self._start_s + each / self._stream.sample_rate for each in (self._start, self._position))
            self._rows.append(rounded({"start_s": start_s, "end_s": end_s} | self._analyzer.finish().measurement))
            self._analyzer, self._start = None, self._position
        return self._rows
