"""Writes audio files in blocks, whole or not at all, in the format that the suffix names."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sidechain import paths
from sidechain.audio.buffer import Audio
from sidechain.audio.encoder import FLOAT_BITS, ClippingError, Encoding, Writer
from sidechain.audio.wav_encoder import WavWriter
from sidechain.errors import SidechainError

__all__ = ["LOSSY", "MOST_CHANNELS", "SUFFIXES", "ClippingError", "Encoding", "Writer", "open_writer", "write_audio"]

MOST_CHANNELS = {".wav": 64, ".flac": 8, ".aiff": 64, ".aif": 64, ".mp3": 2, ".ogg": 8, ".opus": 8, ".m4a": 8}
SUFFIXES = tuple(MOST_CHANNELS)
LOSSY = (".mp3", ".ogg", ".opus", ".m4a")
"""These hold samples over full scale, which players then clip: measure the decoded file."""

_DEFAULTS = Encoding()


@contextmanager
def open_writer(
    path: paths.StrPath, sample_rate: int, channels: int, *, overwrite: bool, encoding: Encoding = _DEFAULTS
) -> Iterator[Writer]:
    """The file appears only if the block ends without an error. By default WAV is float, FLAC and AIFF 24-bit.

    Integer formats raise `ClippingError` rather than clip. MP3, Opus and M4A resample if they lack the rate.
    """
    file = paths.output_file(path, SUFFIXES, overwrite=overwrite)
    suffix = file.suffix.lower()
    _check(suffix, channels, encoding)
    with paths.written_whole(file) as draft:
        if suffix == ".wav":
            writer: Writer = WavWriter(file, draft, sample_rate, channels, encoding)
        else:
            from sidechain.audio.library_encoders import FfmpegWriter, SndfileWriter

            kind = FfmpegWriter if suffix in (".mp3", ".opus", ".m4a") else SndfileWriter
            writer = kind(file, draft, sample_rate, channels, encoding)
        try:
            yield writer
            writer.finish()
        finally:
            writer.abandon()


def write_audio(path: paths.StrPath, audio: Audio, *, overwrite: bool = False, encoding: Encoding = _DEFAULTS) -> Path:
    with open_writer(path, audio.sample_rate, audio.channels, overwrite=overwrite, encoding=encoding) as writer:
        writer.write(audio.samples)
    return writer.path


def _check(suffix: str, channels: int, encoding: Encoding) -> None:
    if channels > MOST_CHANNELS[suffix]:
        raise SidechainError(f"{suffix} holds at most {MOST_CHANNELS[suffix]} channels, not {channels}.")
    depths = (16, 24, FLOAT_BITS) if suffix == ".wav" or suffix in LOSSY else (16, 24)
    if encoding.bit_depth not in (None, *depths):
        raise SidechainError(f"bit_depth for {suffix} is {' or '.join(map(str, depths))}, not {encoding.bit_depth}.")
    most_kbps = 320 if suffix == ".mp3" else 256 * channels
    if suffix in LOSSY and encoding.bitrate_kbps is not None and not 8 <= encoding.bitrate_kbps <= most_kbps:
        raise SidechainError(f"bitrate_kbps for {channels} channels of {suffix} is 8 to {most_kbps}.")
