"""Writes audio files in blocks, whole or not at all: WAV as 32-bit float, FLAC and AIFF as 24-bit."""

import struct
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from sidechain import paths
from sidechain.audio import _pcm
from sidechain.audio.buffer import Audio, Samples
from sidechain.audio.speakers import usual_mask
from sidechain.errors import SidechainError

SUFFIXES = (".wav", ".flac", ".aiff", ".aif")
LARGEST_RIFF_BYTES = 0xFFFFFFFF

_FLOAT_TAG, _EXTENSIBLE_TAG = 3, 0xFFFE
_FLOAT_GUID = bytes.fromhex("0300000000001000800000aa00389b71")


class Writer:
    """`path` is where the file will be once the `open_writer` block ends."""

    def __init__(self, path: Path, sample_rate: int, channels: int) -> None:
        self.path, self.sample_rate, self.channels = path, sample_rate, channels
        self.frames = 0

    def write(self, block: Samples) -> None:
        """Appends `block`, channels by frames."""
        interleaved = np.empty((block.shape[1], self.channels), np.float32)
        _pcm.interleave(block, interleaved)
        self._append(interleaved)
        self.frames += block.shape[1]

    def _append(self, interleaved: Samples) -> None:
        raise NotImplementedError

    def close(self) -> None:
        raise NotImplementedError


class _FloatWav(Writer):
    """Not by libsndfile, which stamps the time into float files and scans every sample to do so."""

    def __init__(self, path: Path, draft: Path, sample_rate: int, channels: int) -> None:
        super().__init__(path, sample_rate, channels)
        self._file = draft.open("xb")
        self._file.write(self._header())

    def _append(self, interleaved: Samples) -> None:
        self._file.write(interleaved.data)

    def close(self) -> None:
        with self._file:
            self._file.seek(0)
            self._file.write(self._header())

    def _header(self) -> bytes:
        frame_bytes = 4 * self.channels
        shape = struct.pack("<HIIHH", self.channels, self.sample_rate, self.sample_rate * frame_bytes, frame_bytes, 32)
        if self.channels > 2:
            extension = struct.pack("<HHI", 22, 32, usual_mask(self.channels)) + _FLOAT_GUID
            form = struct.pack("<H", _EXTENSIBLE_TAG) + shape + extension
        else:
            form = struct.pack("<H", _FLOAT_TAG) + shape + bytes(2)
        chunks = _chunk(b"fmt ", form) + _chunk(b"fact", struct.pack("<I", min(self.frames, 0xFFFFFFFF)))
        data_bytes = self.frames * frame_bytes
        # The JUNK chunk keeps room for the 64-bit sizes of RF64.
        body = b"WAVE" + _chunk(b"JUNK", bytes(28)) + chunks + b"data"
        riff_bytes = len(body) + 4 + data_bytes
        if riff_bytes <= LARGEST_RIFF_BYTES:
            return b"RIFF" + struct.pack("<I", riff_bytes) + body + struct.pack("<I", data_bytes)
        sizes = _chunk(b"ds64", struct.pack("<QQQI", riff_bytes, data_bytes, self.frames, 0))
        return b"RF64\xff\xff\xff\xffWAVE" + sizes + chunks + b"data\xff\xff\xff\xff"


class _Integer24(Writer):
    def __init__(self, path: Path, draft: Path, sample_rate: int, channels: int) -> None:
        import soundfile

        super().__init__(path, sample_rate, channels)
        self._kind = "FLAC" if path.suffix.lower() == ".flac" else "AIFF"
        draft.touch()  # fails with the system's own reason, which libsndfile does not pass on
        with self._explained():
            self._file = soundfile.SoundFile(draft, "w", sample_rate, channels, "PCM_24", format=self._kind)

    def _append(self, interleaved: Samples) -> None:
        peak = float(np.abs(interleaved).max(initial=0))
        if not peak <= 1:
            fault = f"peaks at {20 * np.log10(peak):+.2f} dBFS" if np.isfinite(peak) else "is not finite"
            raise SidechainError(
                f"The audio {fault}, and {self._kind} would clip it. Write a .wav, which holds any level, "
                "or lower the level."
            )
        if self._kind == "AIFF" and (self.frames + len(interleaved)) * 3 * self.channels > LARGEST_RIFF_BYTES - 1024:
            raise SidechainError("An AIFF file cannot be larger than 4 GB. Write a .wav or a .flac.")
        # Rounded here: libsndfile rounds down, and scales differently for each format.
        steps = np.minimum(np.rint(interleaved * (1 << 23)), (1 << 23) - 1).astype(np.int32)
        with self._explained():
            self._file.write(steps << 8)

    def close(self) -> None:
        with self._explained():
            self._file.close()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except RuntimeError as error:
            raise SidechainError(
                f"Cannot write {self.path} ({self.channels} channels, {self.sample_rate} Hz) as {self._kind}: "
                f"{getattr(error, 'error_string', error)} Check the free space, or write a .wav."
            ) from error


@contextmanager
def open_writer(path: paths.StrPath, sample_rate: int, channels: int, *, overwrite: bool) -> Iterator[Writer]:
    """A writer for the format that the suffix names. The file appears only if the block ends without an error."""
    file = paths.output_file(path, SUFFIXES, overwrite=overwrite)
    kind = _FloatWav if file.suffix.lower() == ".wav" else _Integer24
    with paths.written_whole(file) as draft, closing(kind(file, draft, sample_rate, channels)) as writer:
        yield writer


def write_audio(path: paths.StrPath, audio: Audio, *, overwrite: bool = False) -> Path:
    with open_writer(path, audio.sample_rate, audio.channels, overwrite=overwrite) as writer:
        writer.write(audio.samples)
    return writer.path


def _chunk(name: bytes, content: bytes) -> bytes:
    return name + struct.pack("<I", len(content)) + content
