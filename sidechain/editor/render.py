"""A track's pieces as a signal: their gains, their fades, and the smoothing of cuts."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from sidechain.audio.buffer import Samples
from sidechain.audio.reader import BLOCK_FRAMES
from sidechain.editor import timeline
from sidechain.editor.media import MediaFolder, MediaReader
from sidechain.editor.model import Fade, FadeShape, Media, Piece, Track
from sidechain.effects import Signal
from sidechain.effects.effect import amplitude
from sidechain.effects.signal import Blocks

LONGEST_SMOOTHING_MS = 200


def fade_gains(fade: Fade, first: int, count: int) -> NDArray[np.float32]:
    """A rising and a falling fade over the same frames sum to 1, or with `equal_power` their squares do."""
    place = np.clip((np.arange(first, first + count) + 0.5 - fade.begin) / (fade.end - fade.begin), 0, 1)
    return _shaped(place if fade.rising else 1 - place, fade.shape).astype(np.float32)


def _shaped(place: NDArray[np.float64], shape: FadeShape) -> NDArray[np.float64]:
    return place if shape == "linear" else np.sin(place * np.pi / 2) ** (1 if shape == "equal_power" else 2)


def track_signal(track: Track, media: Mapping[str, Media], folder: MediaFolder) -> Signal:
    """From time 0 to the track's end, before its chain, gain and pan."""
    return Signal(
        track.sample_rate, track.channels, track.end, _Player(track, media, folder).read, True, track.speakers or None
    )


class _Player:
    def __init__(self, track: Track, media: Mapping[str, Media], folder: MediaFolder) -> None:
        self._pieces, self._channels, self._media, self._folder = track.pieces, track.channels, media, folder
        self._reach = track.frame(LONGEST_SMOOTHING_MS / 1000)

    def read(self, start: int, end: int) -> Blocks:
        with self._folder.reader() as reader:
            for first in range(start, end, BLOCK_FRAMES):
                yield self._block(reader, first, min(end, first + BLOCK_FRAMES))

    def _block(self, reader: MediaReader, start: int, end: int) -> Samples:
        parts = []
        for index in timeline.overlapping(self._pieces, start - self._reach, end + self._reach):
            piece = self._pieces[index]
            if not piece.media:
                continue
            (lead, rise), (fall, tail) = self._edge(index, entering=True), self._edge(index, entering=False)
            first, last = max(start, piece.start - lead), min(end, piece.end + tail)
            if first < last:
                origin = piece.start - piece.offset
                samples = reader.read(piece.media, self._media[piece.media], first - origin, last - first)
                if piece.gain_db:
                    samples *= np.float32(amplitude(piece.gain_db))
                edges = (
                    Fade(piece.offset - lead, piece.offset + rise, True, "s_curve"),
                    Fade(piece.end - origin - fall, piece.end - origin + tail, False, "s_curve"),
                )
                for fade in (*piece.fades, *edges):
                    _fade(samples, first - origin, fade)
                parts.append((first - start, samples))
        if len(parts) == 1 and parts[0][1].shape[1] == end - start:
            return parts[0][1]
        block = np.zeros((self._channels, end - start), np.float32)
        for at, samples in parts:
            block[:, at : at + samples.shape[1]] += samples
        return block

    def _edge(self, index: int, *, entering: bool) -> tuple[int, int]:
        """Over how many frames before and after one of its edges a piece fades."""
        piece, beside = self._pieces[index], index + (-1 if entering else 1)
        smooth = piece.smooth_in if entering else piece.smooth_out
        if 0 <= beside < len(self._pieces) and self._pieces[beside].media:
            left, right = (self._pieces[beside], piece) if entering else (piece, self._pieces[beside])
            if left.end == right.start:
                smooth = max(left.smooth_out, right.smooth_in)
                if not smooth or _runs_on(left, right):
                    return 0, 0
                # Crossfade through the audio that the cut hid, as far as there is any.
                hidden_after = self._media[left.media].frames - left.offset - left.frames
                lead, tail = min(smooth, right.offset, left.frames // 2), min(smooth, hidden_after, right.frames // 2)
                if 2 * (lead + tail) >= min(smooth, left.frames, right.frames):
                    return lead, tail
        inside = min(smooth, piece.frames // 2)
        return (0, inside) if entering else (inside, 0)


def _runs_on(left: Piece, right: Piece) -> bool:
    if (left.media, left.offset + left.frames, left.gain_db) != (right.media, right.offset, right.gain_db):
        return False
    levels = [np.prod([fade_gains(fade, right.offset, 1) for fade in each.fades]) for each in (left, right)]
    return bool(abs(levels[0] - levels[1]) < 1e-3)


def _fade(samples: Samples, first: int, fade: Fade) -> None:
    """Changes `samples`, which start at frame `first` of their media."""
    count = samples.shape[1]
    begin, end = (0, min(count, fade.end - first)) if fade.rising else (max(0, fade.begin - first), count)
    if begin < end and fade.begin < fade.end:
        samples[:, begin:end] *= fade_gains(fade, first + begin, end - begin)
