"""Writes WAV. Not by libsndfile, which stamps the time into float files and scans every sample to do so."""

import struct
from pathlib import Path

from sidechain.audio import tags
from sidechain.audio.buffer import Samples
from sidechain.audio.encoder import FLOAT_BITS, Encoding, Writer
from sidechain.audio.speakers import mask_of, usual_mask

LARGEST_RIFF_BYTES = 0xFFFFFFFF

_INTEGER_TAG, _FLOAT_TAG, _EXTENSIBLE_TAG = 1, 3, 0xFFFE
_GUID_AFTER_TAG = bytes.fromhex("000000001000800000aa00389b71")


class WavWriter(Writer):
    def __init__(self, path: Path, draft: Path, sample_rate: int, channels: int, encoding: Encoding) -> None:
        super().__init__(path, sample_rate, channels, encoding)
        self._bits = encoding.bit_depth or FLOAT_BITS
        self._frame_bytes = self._bits // 8 * channels
        self._file = draft.open("xb")
        self.data_start = self._file.write(self._header(0))

    def _append(self, interleaved: Samples) -> None:
        is_float = self._bits == FLOAT_BITS
        self._file.write((interleaved if is_float else self._integers(interleaved, self._bits, self._bits // 8)).data)

    def finish(self) -> None:
        metadata = self.encoding.metadata
        chunks = tags.wav_chunks(metadata) if metadata.tags or metadata.cover else []
        trailer = bytes(self.frames * self._frame_bytes % 2) + b"".join(_chunk(*each) for each in chunks)
        self._file.write(trailer)
        self._file.seek(0)
        self._file.write(self._header(len(trailer)))
        self._file.close()

    def abandon(self) -> None:
        self._file.close()

    def _header(self, trailer_bytes: int) -> bytes:
        tag = _FLOAT_TAG if self._bits == FLOAT_BITS else _INTEGER_TAG
        byte_rate = self.sample_rate * self._frame_bytes
        shape = struct.pack("<HIIHH", self.channels, self.sample_rate, byte_rate, self._frame_bytes, self._bits)
        if self.channels > 2:
            mask = mask_of(self.encoding.speakers) or usual_mask(self.channels)
            extension = struct.pack("<HHIH", 22, self._bits, mask, tag) + _GUID_AFTER_TAG
            chunks = _chunk(b"fmt ", struct.pack("<H", _EXTENSIBLE_TAG) + shape + extension)
        else:
            chunks = _chunk(b"fmt ", struct.pack("<H", tag) + shape + bytes(2 * (tag == _FLOAT_TAG)))
        if tag == _FLOAT_TAG:
            chunks += _chunk(b"fact", struct.pack("<I", min(self.frames, 0xFFFFFFFF)))
        data_bytes = self.frames * self._frame_bytes
        # The JUNK chunk keeps room for the 64-bit sizes of RF64.
        body = b"WAVE" + _chunk(b"JUNK", bytes(28)) + chunks + b"data"
        riff_bytes = len(body) + 4 + data_bytes + trailer_bytes
        if riff_bytes <= LARGEST_RIFF_BYTES:
            return b"RIFF" + struct.pack("<I", riff_bytes) + body + struct.pack("<I", data_bytes)
        sizes = _chunk(b"ds64", struct.pack("<QQQI", riff_bytes, data_bytes, self.frames, 0))
        return b"RF64\xff\xff\xff\xffWAVE" + sizes + chunks + b"data\xff\xff\xff\xff"


def _chunk(name: bytes, content: bytes) -> bytes:
    return name + struct.pack("<I", len(content)) + content + bytes(len(content) % 2)
