"""Operations that listen to the audio to find their places: silences and beats."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Annotated, Literal

from msgspec import Meta

from sidechain.editor import mixing, timeline
from sidechain.editor.draft import Draft
from sidechain.editor.ops.operation import MoveLabels, Name, chosen
from sidechain.editor.ops.ranges import remove_time
from sidechain.editor.selection import Seconds, Selection, SpanS, in_frames
from sidechain.editor.silences import others, silences
from sidechain.editor.snapshot import SignalStream
from sidechain.effects import Signal
from sidechain.errors import SidechainError


def _heard(draft: Draft, indices: list[int], span: SpanS) -> Signal:
    """The tracks together, muted or not, before their chains and faders."""
    signals = [draft.signal(track) for _, track in chosen(draft, indices) if track.pieces]
    if not signals:
        raise SidechainError("There is no audio on these tracks.")
    rate = max(each.sample_rate for each in signals)
    target = mixing.speakers(max(signals, key=lambda each: each.channels))
    parts = [(each, mixing.routing(mixing.speakers(each), target)) for each in signals]
    return mixing.summed(parts, rate, target, round(span[1] * rate)).part(round(span[0] * rate), round(span[1] * rate))


class AtSilences(Selection, frozen=True, kw_only=True):
    threshold_db: Annotated[
        Annotated[float, Meta(ge=-200, le=0)] | None,
        Meta(description="Peak level; -200 finds only digital silence. Default: from the recording's noise floor"),
    ] = None
    min_silence_s: Seconds = 0.5

    def found(self, draft: Draft, indices: list[int]) -> Iterator[tuple[SpanS, list[SpanS], list[SpanS]]]:
        """Each range, its silences and its sounds."""
        for span in self.spans(draft):
            signal = _heard(draft, indices, span)
            rate = signal.sample_rate
            quiet = silences(signal, self.threshold_db, round(self.min_silence_s * rate), draft.progress)
            quiet_s, loud_s = (
                [(span[0] + start / rate, span[0] + end / rate) for start, end in each]
                for each in (quiet, others(quiet, signal.frames))
            )
            yield span, quiet_s, loud_s


Padding = Annotated[Seconds, Meta(description="Silence to keep on each side of a sound, for its soft edges")]


def _padded(sounds: list[SpanS], padding_s: float, span: SpanS) -> list[SpanS]:
    limits = [span[0], *((left[1] + right[0]) / 2 for left, right in pairwise(sounds)), span[1]]
    return [
        (max(start - padding_s, limits[at]), min(end + padding_s, limits[at + 1]))
        for at, (start, end) in enumerate(sounds)
    ]


class LabelSounds(AtSilences, frozen=True, kw_only=True):
    """Labels each stretch of sound between silences, or the silences."""

    find: Literal["sounds", "silences"] = "sounds"
    min_sound_s: Annotated[Seconds, Meta(description="Shorter sounds get no label")] = 0.1
    padding_s: Padding = 0.1
    text: Annotated[Name | None, Meta(description="Each label's number is added")] = None
    to_label_track: Name | None = None

    def run(self, draft: Draft) -> None:
        spans: list[SpanS] = []
        for span, quiet, loud in self.found(draft, draft.indices(self.tracks)):
            if self.find == "silences":
                spans += [(start, end) for start, end in quiet if end - start >= self.min_silence_s - 0.03]
            else:
                spans += _padded([each for each in loud if each[1] - each[0] >= self.min_sound_s], self.padding_s, span)
        add_numbered(draft, spans, self.text or self.find[:-1].capitalize(), self.to_label_track)


def add_numbered(draft: Draft, spans: list[SpanS], text: str, label_track: str | None) -> None:
    """The numbers are as wide as the last, so that files named after them sort in order."""
    rows = [(*span, f"{text} {number:0{len(str(len(spans)))}}".strip()) for number, span in enumerate(spans, 1)]
    draft.notes.append(f"Added {draft.add_labels(rows, label_track)} labels.")


class SplitAtSilences(AtSilences, frozen=True, kw_only=True):
    """Splits each track into a clip for each sound, and takes out the silences between. Nothing moves."""

    padding_s: Padding = 0.1
    keep_silence: Annotated[bool, Meta(description="Only split, in the middle of each silence")] = False

    def run(self, draft: Draft) -> None:
        for index, track in chosen(draft, draft.indices(self.tracks)):
            if not track.pieces:
                continue
            gaps: list[SpanS] = []
            for span, _, loud in self.found(draft, [index]):
                sounds = _padded(loud, span[1] if self.keep_silence else self.padding_s, span)
                edges = [span[0], *(edge for each in sounds for edge in each), span[1]]
                gaps += [each for each in zip(edges[::2], edges[1::2], strict=True) if each not in _points(span)]
            smooth = self.smooth(track) * (self.threshold_db != -200)
            pieces = timeline.split(track.pieces, [track.frame(start) for start, _ in gaps], smooth)
            pieces = timeline.removed(pieces, in_frames(track, gaps), smooth, close_gaps=False)
            draft.change_track(index, pieces=pieces)
            draft.notes.append(f"{track.name!r} has {len(timeline.clips(pieces))} clips.")


def _points(span: SpanS) -> tuple[SpanS, SpanS]:
    return (span[0], span[0]), (span[1], span[1])


class TruncateSilence(AtSilences, frozen=True, kw_only=True):
    """Shortens the pauses that all the tracks share, cutting from their middles; labels follow."""

    keep_s: Annotated[Seconds, Meta(description="What is left of each")] = 0.5
    keep_percent: Annotated[float, Meta(description="Of the rest, to keep as well", ge=0, le=100)] = 0
    move_labels: MoveLabels = None

    def run(self, draft: Draft) -> None:
        indices, cuts = draft.indices(self.tracks), []
        rate = max((track.sample_rate for _, track in chosen(draft, indices)), default=1)
        for span, quiet, _ in self.found(draft, indices):
            for start, end in quiet:
                excess = (end - start - self.keep_s) * (1 - self.keep_percent / 100)
                if excess * rate >= 1 and end - start >= self.min_silence_s - 0.03:
                    # At the ends, keep the part beside the sound.
                    share = 0 if start == span[0] else 1 if end > span[1] - 1 / rate else 0.5
                    first = round((start + share * (end - start - excess)) * rate)
                    cuts.append((first / rate, (first + round(excess * rate)) / rate))
        remove_time(draft, indices, cuts, self.smooth_ms, self.move_labels)
        draft.notes.append(f"Shortened {len(cuts)} pauses by {sum(end - start for start, end in cuts):.2f} s in all.")


class LabelBeats(Selection, frozen=True, kw_only=True):
    """Puts a point label on each beat, or on each onset."""

    find: Literal["beats", "onsets", "transients"] = "beats"
    text: Name = "Beat"
    to_label_track: Name | None = "Beats"

    def run(self, draft: Draft) -> None:
        from sidechain.analysis.events import EVENT_MEASURES, events_of
        from sidechain.analysis.streams import analyzer_for, listen

        times: list[SpanS] = []
        for span in self.spans(draft):
            stream = SignalStream(_heard(draft, draft.indices(self.tracks), span))
            analysis = listen(analyzer_for(stream, [EVENT_MEASURES[self.find]]), stream, draft.progress)
            starts = [max(0.0, float(event["start_s"] or 0)) for event in events_of(analysis, [self.find], span[0])]
            times += zip(starts, starts, strict=True)
        add_numbered(draft, times, self.text, self.to_label_track)
