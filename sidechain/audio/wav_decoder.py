"""Plain WAV, the format of long work: libsndfile reads the header, and the samples are read straight from the file."""

import re
from collections.abc import Iterator
from io import FileIO

import numpy as np
import soundfile

from sidechain.audio import _pcm
from sidechain.audio.buffer import Samples
from sidechain.audio.decoder import Decoder, cut_off
from sidechain.audio.speakers import speakers_of

_ENCODINGS = {
    "PCM_16": (2, "pcm_s16le"),
    "PCM_24": (3, "pcm_s24le"),
    "PCM_32": (4, "pcm_s32le"),
    "FLOAT": (4, "pcm_f32le"),
}
# What recorders and pipes write for a length that they do not know yet.
_UNKNOWN_SIZES = (0x7FFFF000, 0x7FFFFFFF, 0xFFFFFFFF)


class WavDecoder(Decoder):
    def __init__(self, file: FileIO, header: soundfile.SoundFile) -> None:
        self.sample_rate, self.channels, self.frames = header.samplerate, header.channels, header.frames
        self._width, self.encoding = _ENCODINGS[header.subtype]
        header.seek(0)
        self._file, self._data_start = file, file.tell()
        # libsndfile tells these two only in its log.
        mask = re.search(r"Channel Mask\s*: 0x([0-9A-Fa-f]+)", header.extra_info)
        sizes = re.findall(r"^\s*(?:data|Data size)\s*: (\d+)", header.extra_info, re.MULTILINE)
        self.speakers = speakers_of(self.channels, int(mask[1], 16) if mask else 0)
        promised = max((int(size) for size in sizes if int(size) not in _UNKNOWN_SIZES), default=0)
        promised //= self._width * self.channels
        missing = promised > self.frames + 1
        self.problems = [cut_off(self.frames / self.sample_rate, promised / self.sample_rate)] if missing else []

    def pieces(self, start: int, frames: int) -> Iterator[Samples]:
        frame_bytes = self._width * self.channels
        raw = np.empty(min(frames, self.frames) * frame_bytes, np.uint8)
        for position in range(start, self.frames, frames):
            self._file.seek(self._data_start + position * frame_bytes)
            count = (self._file.readinto(raw[: (self.frames - position) * frame_bytes].data) or 0) // frame_bytes
            piece = np.empty((self.channels, count), np.float32)
            _pcm.decode(raw, self._width, self.encoding == "pcm_f32le", piece)
            yield piece


def open_wav(file: FileIO) -> WavDecoder | None:
    """None for any file but a little-endian WAV in one of the common sample formats."""
    file.seek(0)
    if file.read(4) not in (b"RIFF", b"RF64"):
        return None
    file.seek(0)
    try:
        with soundfile.SoundFile(file) as header:
            return WavDecoder(file, header) if header.subtype in _ENCODINGS and header.frames else None
    except soundfile.LibsndfileError:
        return None
