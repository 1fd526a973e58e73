"""Every format but plain WAV, through FFmpeg's libraries."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from io import FileIO
from pathlib import Path
from typing import cast

import av
import numpy as np
from av.container import InputContainer

from sidechain.audio.buffer import Samples
from sidechain.audio.decoder import Decoder, cut_off
from sidechain.audio.speakers import speakers_of
from sidechain.errors import SidechainError

# Only containers that hold their own audio. Playlists and scripts would make FFmpeg open other files or URLs.
CONTAINER_OPTIONS = {
    "format_whitelist": "wav,w64,aiff,caf,au,flac,wv,ape,mp3,aac,ac3,eac3,ogg,mov,matroska,avi,asf,flv,mpeg,mpegts,amr",
    "protocol_whitelist": "none",
}
_STATE_THEIR_LENGTH = ("aiff", "flac", "mov", "matroska", "wv", "caf")
_SIGNATURES = {b"RIFF": "WAV", b"RF64": "WAV", b"FORM": "AIFF", b"fLaC": "FLAC", b"OggS": "Ogg", b"ID3": "MP3"}
_LONGEST_OGG_PAGE = 65_307


class FfmpegDecoder(Decoder):
    def __init__(self, container: InputContainer, path: Path) -> None:
        stream = container.streams.best("audio")
        if not isinstance(stream, av.AudioStream):
            raise SidechainError(f"{path} has no audio track.")
        if stream.codec_context is None or not stream.sample_rate or not stream.channels:
            raise _unreadable(path)
        self._container, self._stream = container, stream
        self.sample_rate, self.channels = stream.sample_rate, stream.channels
        self._layout = av.AudioLayout(stream.layout.name)  # the stream's own changes with its frames
        self.encoding = stream.codec_context.codec.canonical_name
        names = tuple(channel.name for channel in stream.layout.channels)
        self.speakers = names if "FL" in names else speakers_of(self.channels)
        own_length = stream.duration and stream.time_base and float(stream.duration * stream.time_base)
        self.frames = round((own_length or (container.duration or 0) / av.time_base) * self.sample_rate)
        kind = container.format.name.split(",")[0]
        # An MP3's length is a guess from its bit rate unless it has the encoder's header, which also delays its start.
        stated = kind in _STATE_THEIR_LENGTH or (kind == "mp3" and bool(stream.start_time))
        self._length_is_stated = stated and bool(own_length or len(container.streams) == 1)
        self.problems = []
        if kind == "ogg" and not _ends_with_whole_page(path):
            self.problems.append("The file is truncated: it ends in the middle of an Ogg page.")
        if kind == "wav" and _is_shorter_than_its_riff(path):
            self.problems.append("The file is truncated: it is shorter than its header promises.")
        self._bad_packets = 0
        self._used = False

    def pieces(self, start: int, frames: int) -> Iterator[Samples]:
        if self._used:
            raise RuntimeError("A compressed file is read once; open it again.")
        self._used = True
        position = 0
        for frame in self._planar_frames(frames):
            if position + frame.samples > start:
                # Plane by plane: to_ndarray misreads frames of eight channels or more.
                planes = [
                    np.frombuffer(cast(bytes, each), np.float32, frame.samples)
                    for each in frame.planes[: self.channels]
                ]
                yield np.stack([plane[max(0, start - position) :] for plane in planes])
            position += frame.samples
        if self._length_is_stated and position < self.frames - 0.02 * self.sample_rate - 4096:
            self.problems.append(cut_off(position / self.sample_rate, self.frames / self.sample_rate))
        elif self._bad_packets:
            self.problems.append(f"The file is damaged or truncated: {self._bad_packets} packets did not decode.")

    def _planar_frames(self, frames: int) -> Iterator[av.AudioFrame]:
        converter, shape = None, None
        for frame in self._decoded():
            # Joined files and broadcasts change format in mid-stream, and a converter takes only one.
            if converter is None or shape != (frame.format.name, frame.layout.nb_channels, frame.sample_rate):
                yield from converter.resample(None) if converter else ()
                shape = (frame.format.name, frame.layout.nb_channels, frame.sample_rate)
                layout = frame.layout if frame.layout.nb_channels == self.channels else self._layout
                converter = av.AudioResampler("fltp", layout, self.sample_rate, frame_size=min(frames, 1 << 16))
            frame.pts = None
            yield from converter.resample(frame)
        yield from converter.resample(None) if converter else ()

    def _decoded(self) -> Iterator[av.AudioFrame]:
        try:
            for packet in self._container.demux(self._stream):
                try:
                    yield from self._stream.decode(packet)
                except av.FFmpegError:
                    self._bad_packets += 1
        except av.FFmpegError:
            self._bad_packets += 1


@contextmanager
def open_with_ffmpeg(file: FileIO, path: Path) -> Iterator[FfmpegDecoder]:
    file.seek(0)
    try:
        container = av.open(file, "r", container_options=CONTAINER_OPTIONS, metadata_errors="replace")
    except (av.FFmpegError, OSError) as error:
        raise _unreadable(path) from error
    with container:
        yield FfmpegDecoder(container, path)


def _unreadable(path: Path) -> SidechainError:
    with path.open("rb") as file:
        start = file.read(12)
    kind = "MP4" if start[4:8] == b"ftyp" else _SIGNATURES.get(start[:4]) or _SIGNATURES.get(start[:3])
    if kind and start[8:12] != b"WEBP":
        return SidechainError(f"{path} starts like {kind} but is truncated or damaged: no audio can be read from it.")
    return SidechainError(
        f"{path} is not an audio file in a known format. Sidechain reads WAV, AIFF, FLAC, MP3, Ogg, Opus, M4A and "
        "the sound of video files, but no playlists or headerless samples."
    )


def _is_shorter_than_its_riff(path: Path) -> bool:
    with path.open("rb") as file:
        return path.stat().st_size < int.from_bytes(file.read(8)[4:], "little") < 0x7FFFF000  # more means unknown


def _ends_with_whole_page(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - _LONGEST_OGG_PAGE))
        tail = file.read()
    page = tail[tail.rfind(b"OggS\0") :]
    return len(page) > 27 and len(page) >= 27 + page[26] + sum(page[27 : 27 + page[26]])
