"""Writes FLAC, AIFF and Ogg Vorbis through libsndfile, and MP3, Opus and M4A through FFmpeg's libraries."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction
from pathlib import Path
from typing import Any, cast

import av
import numpy as np
import soundfile

from sidechain.audio.buffer import Samples
from sidechain.audio.encoder import Encoding, Writer
from sidechain.audio.tags import write_tags
from sidechain.errors import SidechainError

_LARGEST_AIFF_BYTES = 0xFFFFFFFF - (17 << 20)  # room for tags
_LAYOUTS = ("mono", "stereo", "3.0", "quad", "5.0", "5.1", "6.1", "7.1")
# Where each of Vorbis's channels is in WAV's order.
_VORBIS_ORDER = {
    3: [0, 2, 1],
    5: [0, 2, 1, 3, 4],
    6: [0, 2, 1, 4, 5, 3],
    7: [0, 2, 1, 5, 6, 4, 3],
    8: [0, 2, 1, 6, 7, 4, 5, 3],
}
# Vorbis is set by quality: the nominal kbps a channel at 44.1 kHz of qualities 0 to 10.
_VORBIS_KBPS = (32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 250)
_CODECS = {".mp3": ("mp3", "libmp3lame", 96), ".opus": ("opus", "libopus", 64), ".m4a": ("ipod", "aac", 96)}
_PIECE_FRAMES = 1 << 14  # libvorbis overflows the stack on long blocks


class _LibraryWriter(Writer):
    def __init__(self, path: Path, draft: Path, sample_rate: int, channels: int, encoding: Encoding) -> None:
        super().__init__(path, sample_rate, channels, encoding)
        self._draft, self._suffix = draft, path.suffix.lower()
        draft.touch()  # fails with the system's own reason, which the libraries do not pass on

    def _add_tags(self) -> None:
        metadata = self.encoding.metadata
        if metadata.tags or metadata.cover or metadata.chapters:
            write_tags(self._draft, metadata)

    def _require_finite(self, interleaved: Samples) -> None:
        if not np.isfinite(interleaved).all():
            raise SidechainError(f"The audio is not finite, so it cannot be written as {self._suffix}.")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (RuntimeError, AssertionError, av.FFmpegError) as error:  # soundfile asserts that all was written
            reason = getattr(error, "error_string", None) or getattr(error, "strerror", None) or "it was cut short"
            raise SidechainError(
                f"Cannot write {self.channels} channels at {self.sample_rate} Hz as {self._suffix}: "
                f"{reason.rstrip('.')}. Check the free space and the bit rate, or write a .wav."
            ) from error


class SndfileWriter(_LibraryWriter):
    def __init__(self, path: Path, draft: Path, sample_rate: int, channels: int, encoding: Encoding) -> None:
        super().__init__(path, draft, sample_rate, channels, encoding)
        self._bits = encoding.bit_depth or 24
        self._kind = {".flac": "FLAC", ".ogg": "OGG"}.get(self._suffix, "AIFF")
        subtype, level = f"PCM_{self._bits}", None
        if self._kind == "OGG":
            kbps = encoding.bitrate_kbps / channels if encoding.bitrate_kbps else 96
            subtype, level = "VORBIS", 1 - float(np.interp(kbps, _VORBIS_KBPS, np.linspace(0, 1, 11)))
        with self._explained():
            self._file = soundfile.SoundFile(
                draft, "w", sample_rate, channels, subtype, format=self._kind, compression_level=level
            )

    def _append(self, interleaved: Samples) -> None:
        samples: np.ndarray[Any, Any]
        if self._kind == "OGG":
            self._require_finite(interleaved)
            samples = interleaved[:, _VORBIS_ORDER.get(self.channels, slice(None))]
        else:  # rounded here: libsndfile rounds down, and scales differently for each format
            width = 2 if self._bits == 16 else 4
            samples = self._integers(interleaved, self._bits, width).view(f"<i{width}").reshape(interleaved.shape)
        size = (self.frames + len(samples)) * self._bits // 8 * self.channels
        if self._kind == "AIFF" and size > _LARGEST_AIFF_BYTES:
            raise SidechainError("An AIFF file cannot be larger than 4 GB. Write a .wav or a .flac.")
        with self._explained():
            for start in range(0, len(samples), _PIECE_FRAMES):
                self._file.write(samples[start : start + _PIECE_FRAMES])

    def finish(self) -> None:
        with self._explained():
            self._file.close()
        self._add_tags()

    def abandon(self) -> None:
        with suppress(RuntimeError):
            self._file.close()


class FfmpegWriter(_LibraryWriter):
    """Resamples when the format lacks the rate."""

    def __init__(self, path: Path, draft: Path, sample_rate: int, channels: int, encoding: Encoding) -> None:
        super().__init__(path, draft, sample_rate, channels, encoding)
        kind, codec, kbps_each = _CODECS[self._suffix]
        self._rate = lossy_rate(self._suffix, sample_rate)
        self._resampler = None
        if self._rate != sample_rate:
            import soxr

            self._resampler = soxr.ResampleStream(sample_rate, self._rate, channels, dtype="float32")
        self._encoded = 0
        options = {"mp3": {"id3v2_version": "3"}, "ipod": {"movflags": "+faststart"}}.get(kind, {})
        if kind == "ipod":
            options["movie_timescale"] = str(self._rate)  # so that the length is exact to the sample
        with self._explained():
            self._container = av.open(f"file:{draft}", "w", format=kind, container_options=options)
            # AAC's noise substitution adds peaks of a dB or more.
            tuning = {"aac_pns": "0"} if codec == "aac" else {}
            stream = self._container.add_stream(codec, self._rate, tuning, layout=_LAYOUTS[channels - 1])
            self._stream = cast(av.AudioStream, stream)
            usual_kbps = max(kbps_each * channels, 128 * (kind == "mp3"))
            self._stream.bit_rate = 1000 * (encoding.bitrate_kbps or usual_kbps)
            self._stream.format = "flt" if kind == "opus" else "fltp"
            if kind != "opus":
                self._container.set_chapters(
                    [
                        {
                            "id": number,
                            "start": round(each.start_s * 1000),
                            "end": round(each.end_s * 1000),
                            "time_base": Fraction(1, 1000),
                            "metadata": {"title": each.title},
                        }
                        for number, each in enumerate(encoding.metadata.chapters)
                    ]
                )

    def _append(self, interleaved: Samples) -> None:
        self._require_finite(interleaved)
        self._encode(self._resampler.resample_chunk(interleaved) if self._resampler else interleaved)

    def _encode(self, interleaved: Samples) -> None:
        if len(interleaved):
            frame = av.AudioFrame.from_ndarray(interleaved.reshape(1, -1), "flt", _LAYOUTS[self.channels - 1])
            frame.sample_rate, frame.pts, frame.time_base = self._rate, self._encoded, Fraction(1, self._rate)
            self._encoded += len(interleaved)
            with self._explained():
                self._container.mux(self._stream.encode(frame))

    def finish(self) -> None:
        if self._resampler:
            self._encode(self._resampler.resample_chunk(np.empty((0, self.channels), np.float32), last=True))
        with self._explained():
            self._container.mux(self._stream.encode(None))
            self._container.close()
        self._add_tags()

    def abandon(self) -> None:
        with suppress(av.FFmpegError):
            self._container.close()


def lossy_rate(suffix: str, sample_rate: int) -> int:
    """The rate that a file gets for audio at `sample_rate`: the next that its format has, or else its highest."""
    if suffix not in _CODECS:
        return sample_rate
    rates = [48_000] if suffix == ".opus" else sorted(av.Codec(_CODECS[suffix][1], "w").audio_rates or ())
    if sample_rate > rates[-1] and sample_rate % 44_100 == 0 and 44_100 in rates:
        return 44_100
    return next((rate for rate in rates if rate >= sample_rate), rates[-1])
