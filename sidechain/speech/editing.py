"""Edit by text: cuts phrases and shortens pauses, in the quiet between words."""

import dataclasses
from bisect import bisect_right
from collections.abc import Iterator, Sequence

from msgspec import Struct

from sidechain.editor import Draft, Project, timeline
from sidechain.editor.draft import SMOOTH_MS
from sidechain.editor.ops.ranges import remove_time
from sidechain.effects import Signal
from sidechain.errors import SidechainError
from sidechain.progress import Progress, no_progress, part_of
from sidechain.speech.pauses import surplus
from sidechain.speech.phrases import Match, PhraseIndex
from sidechain.speech.sources import DEFAULTS, Hearing, Options, Tracks, audio_of, hear_project, remember
from sidechain.speech.timing import levels_db, quietest_s
from sidechain.speech.transcript import SpanS, Word, joined

MOST_PHRASES = 1000
SHORTEST_PAUSE_S = 0.1
_MOST_MARGIN_S = 0.25  # a long gap may hold laughter or music, which is not ours to cut
_ELLIPSIS = " ... "


class Cut(Struct, frozen=True):
    """In the times before the edit."""

    start_s: float
    end_s: float
    text: str
    """Empty for a pause."""


def edit_by_text(
    project: Project,
    cut: Sequence[str] = (),
    *,
    every: bool = False,
    max_pause_s: float | None = None,
    tracks: Tracks = None,
    options: Options = DEFAULTS,
    dry_run: bool = False,
    progress: Progress = no_progress,
) -> list[Cut]:
    """One undo step. It listens to `tracks` and cuts all, so that they stay in step."""
    phrases = [cut] if isinstance(cut, str) else cut
    if len(phrases) > MOST_PHRASES or not (phrases or max_pause_s is not None):
        raise SidechainError(f"Give `cut` (up to {MOST_PHRASES} phrases), `max_pause_s`, or both.")
    if max_pause_s is not None and not max_pause_s >= SHORTEST_PAUSE_S:
        raise SidechainError(f"max_pause_s must be {SHORTEST_PAUSE_S} or more.")
    options = dataclasses.replace(options, any_earlier=True)
    with project.turn:
        view = project.snapshot()
        hearing = hear_project(view, tracks, options, part_of(progress, 0, 0.9))
        words, mix = hearing.transcript.words, view.mix(tracks, channels=1)
        matches = timeline.merged(_matches(words, phrases, options.span, every))
        limits = hearing.span[0], min(hearing.span[1], mix.duration_s)
        cuts = [_around(words, match, mix, limits) for match in matches]
        if max_pause_s is not None:
            gone = timeline.merged((each.start_s, each.end_s) for each in cuts)
            spans = surplus(view.mix(), words, gone, max_pause_s, options.span, part_of(progress, 0.9, 1))
            cuts += [Cut(*span, "") for span in spans]
        rate = view.state.sample_rate
        cuts = [Cut(round(c.start_s * rate) / rate, round(c.end_s * rate) / rate, c.text) for c in cuts]
        cuts = sorted((each for each in cuts if each.start_s < each.end_s), key=lambda each: each.start_s)
        if cuts and not dry_run:
            with project.change("edit by text", part_of(progress, 1, 1)) as draft:
                _close_up(draft, timeline.merged((each.start_s, each.end_s) for each in cuts), hearing, tracks)
    return cuts


def _close_up(draft: Draft, spans: list[SpanS], hearing: Hearing, tracks: Tracks) -> None:
    remove_time(draft, draft.indices(None), spans, SMOOTH_MS, move_labels=True)
    span = hearing.span[0], hearing.span[1] - sum(end - start for start, end in spans)
    if (transcript := hearing.transcript.without(spans)).words:
        remember(Hearing(audio_of(draft, tracks), span, hearing.settings, transcript))


def _matches(words: Sequence[Word], phrases: Sequence[str], span: SpanS, every: bool) -> Iterator[Match]:
    inside = [at for at, word in enumerate(words) if span[0] <= (word.start_s + word.end_s) / 2 <= span[1]]
    if phrases and not inside:
        raise SidechainError("No speech was heard there, so there is nothing to cut.")
    index = PhraseIndex([words[at] for at in inside])
    found = {phrase: [(inside[a], inside[b - 1] + 1) for a, b in _passages(index, phrase)] for phrase in phrases}
    for phrase, matches in found.items():
        # Of a list of fillers, some may never be said.
        if not matches and not (every and any(found.values())):
            nearest = index.nearest(phrase)
            hint = f"Nearest: {'; '.join(nearest)}." if nearest else "Use the words as transcribe gives them."
            raise SidechainError(f"{phrase[:80]!r} was not heard. {hint}")
        if len(matches) > 1 and not every:
            times = ", ".join(f"{words[a].start_s:.2f}-{words[b - 1].end_s:.2f}" for a, b in matches[:20])
            raise SidechainError(
                f"{phrase[:80]!r} is said {len(matches)} times: {times} s. "
                "Choose one with start_s and end_s, give more of its words, or set `every`."
            )
        yield from matches


def _passages(index: PhraseIndex, phrase: str) -> list[Match]:
    """A phrase as it stands, or else "first words ... last words": each opening, to the next closing."""
    opening, _, closing = phrase.replace(" … ", _ELLIPSIS).partition(_ELLIPSIS)
    if (whole := index.find(phrase)) or not closing.strip():
        return whole
    closings = index.find(closing)
    starts = [first for first, _ in closings]
    following = [(first, bisect_right(starts, after - 1)) for first, after in index.find(opening)]
    return [(first, closings[at][1]) for first, at in following if at < len(closings)]


def _around(words: Sequence[Word], match: Match, mix: Signal, limits: SpanS) -> Cut:
    first, after = match
    before_s = words[first - 1].end_s if first else limits[0]
    after_s = words[after].start_s if after < len(words) else limits[1]
    start_s, end_s = _in_gap(mix, words[first].start_s, before_s), _in_gap(mix, words[after - 1].end_s, after_s)
    return Cut(start_s, end_s, joined(words[first:after]))


def _in_gap(mix: Signal, edge_s: float, neighbour_s: float) -> float:
    """The quietest place near the middle of the gap beside a word, so that half of each pause remains."""
    margin_s = max(-_MOST_MARGIN_S, min(_MOST_MARGIN_S, (neighbour_s - edge_s) / 2))
    reach_s, from_s = abs(margin_s) / 2, edge_s + margin_s - _MOST_MARGIN_S
    samples = mix.samples(round(from_s * mix.sample_rate), round((from_s + 2 * _MOST_MARGIN_S) * mix.sample_rate))
    levels = levels_db(samples[0], mix.sample_rate)
    return max(0.0, from_s + quietest_s(levels, _MOST_MARGIN_S, _MOST_MARGIN_S - reach_s, _MOST_MARGIN_S + reach_s))
