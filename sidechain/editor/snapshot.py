"""One state of a project as audio: each track, and their mix."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from sidechain.analysis.streams import Sound
from sidechain.audio.buffer import Samples
from sidechain.audio.speakers import Speakers, speakers_of
from sidechain.editor import mixing
from sidechain.editor.media import MediaFolder
from sidechain.editor.model import Chain, State, Track
from sidechain.editor.rack import Rack
from sidechain.editor.render import track_signal
from sidechain.effects import Signal
from sidechain.effects.signal import Blocks
from sidechain.errors import SidechainError, unknown_name
from sidechain.progress import Progress, no_progress, part_of

TrackName = str | int
"""A track's name in any case, or its number from 1."""


class Snapshot:
    """Later edits do not change it, and the project keeps its files for as long as it lives."""

    def __init__(self, state: State, folder: MediaFolder, rack: Rack) -> None:
        self.state, self.folder, self.rack = state, folder, rack

    def index(self, track: TrackName) -> int:
        names = [each.name for each in self.state.tracks]
        if isinstance(track, str):
            folded = [name.casefold() for name in names]
            if track.strip().casefold() in folded:
                return folded.index(track.strip().casefold())
            if not (track.isdecimal() and len(track) < 9):
                raise unknown_name("track", track, names)
        if not 1 <= int(track) <= len(names):
            raise SidechainError(f"No track {track}: tracks are numbered from 1, and there are {len(names)}.")
        return int(track) - 1

    def indices(self, tracks: Sequence[TrackName] | TrackName | None) -> list[int]:
        """None is all of them."""
        if tracks is None:
            return list(range(len(self.state.tracks)))
        named = [tracks] if isinstance(tracks, str | int) else tracks
        if not named:
            raise SidechainError("`tracks` is empty. Name some, or leave it out for all of them.")
        return list(dict.fromkeys(self.index(each) for each in named))

    def audible(self, tracks: Sequence[TrackName] | TrackName | None = None) -> list[Track]:
        """Those named, or else those that mute and solo let through. Empty tracks are left out."""
        chosen = [self.state.tracks[index] for index in self.indices(tracks)]
        if not any(track.pieces for track in chosen):
            raise SidechainError("There is no audio on these tracks. Use import_audio, or a generator in edit.")
        if tracks is None:
            chosen = [track for track in chosen if track.solo] or [track for track in chosen if not track.mute]
        if not any(track.pieces for track in chosen):
            raise SidechainError("Mute or solo silences every track that holds audio. Change that, or name `tracks`.")
        return [track for track in chosen if track.pieces]

    def signal(self, track: Track) -> Signal:
        """From time 0 to the track's end, before its chain, gain and pan."""
        plain = track_signal(track, self.state.media, self.folder)
        return replace(plain, read=lambda start, end: self._kept_alive(plain, start, end))

    def mix(
        self,
        tracks: Sequence[TrackName] | TrackName | None = None,
        *,
        sample_rate: int | None = None,
        channels: int | None = None,
        progress: Progress = no_progress,
    ) -> Signal:
        """What is heard, from time 0, at the tracks' highest rate and channel count unless those are given.

        With no `tracks` it lasts as long as the project, and passes through the master's chain.
        """
        chosen = self.audible(tracks)
        steps = [
            part_of(progress, at / (len(chosen) + 1), (at + 1) / (len(chosen) + 1)) for at in range(len(chosen) + 1)
        ]
        signals = [
            self._through(track.chain, self.signal(track), (track.pieces, track.sample_rate), step)
            for track, step in zip(chosen, steps, strict=False)
        ]
        widest = max(signals, key=lambda signal: signal.channels)
        target = mixing.speakers(widest)
        if len(target) == 1 and any(track.pan for track in chosen):
            target = speakers_of(2)
        rate = max(signal.sample_rate for signal in signals)
        duration_s = max(self.state.duration_s * (tracks is None), *(signal.duration_s for signal in signals))
        parts = [
            (signal, mixing.routing(mixing.speakers(signal), target, track.gain_db, track.pan))
            for signal, track in zip(signals, chosen, strict=True)
        ]
        mix = mixing.summed(parts, rate, target, round(duration_s * rate))
        if tracks is None:
            mix = self._through(self.state.chain, mix, (chosen, mix.frames), steps[-1])
        wanted = mixing.speakers(mix) if channels in (None, mix.channels) else speakers_of(channels or 0)
        return mixing.conformed(mix, sample_rate or rate, wanted)

    def _through(self, chain: Chain | None, signal: Signal, source: object, progress: Progress) -> Signal:
        return self.rack.processed(chain, signal, source, progress) if chain else signal

    def _kept_alive(self, signal: Signal, start: int, end: int) -> Blocks:
        """A method, so that a signal refers to its snapshot."""
        yield from signal.read(start, end)


def between(signal: Signal, start_s: float = 0.0, end_s: float | None = None) -> Signal:
    """A range of `signal`, which must start within it."""
    times_s = start_s, signal.duration_s if end_s is None else end_s
    start, end = (round(min(max(each * signal.sample_rate, -1), signal.frames)) for each in times_s)
    if not 0 <= start < end:
        asked = f"{start_s:g} to {end_s:g} s" if end_s is not None else f"{start_s:g} s on"
        raise SidechainError(f"There is no audio from {asked}: it lasts from 0 to {signal.duration_s:.3f} s.")
    return signal.part(start, end)


def watched(signal: Signal, progress: Progress) -> Signal:
    def read(start: int, end: int) -> Blocks:
        for block in signal.blocks(start, end):
            progress(start / signal.frames)
            start += block.shape[1]
            yield block

    return replace(signal, read=read)


def as_sound(signal: Signal) -> Sound:
    """For `analyze`, `compare` and `view`."""
    return lambda start_s, end_s: SignalStream(between(signal, start_s, end_s))


class SignalStream:
    """A signal as the meters take it."""

    def __init__(self, signal: Signal) -> None:
        self._signal = signal
        self.sample_rate, self.channels, self.frames = signal.sample_rate, signal.channels, signal.frames
        self.speakers: Speakers = mixing.speakers(signal)
        self.problems: list[str] = []

    def blocks(self, frames: int) -> Iterator[Samples]:
        return self._signal.blocks(size=frames)
