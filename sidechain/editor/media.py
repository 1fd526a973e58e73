"""The files of a project: audio, cover art and plugin patches. Each is written once and never changed."""

import hashlib
import os
import re
import secrets
import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from io import FileIO
from pathlib import Path

import numpy as np

from sidechain.audio import _pcm
from sidechain.audio.buffer import Samples
from sidechain.audio.encoder import FLOAT_BITS, Encoding
from sidechain.audio.wav_encoder import WavWriter
from sidechain.editor.model import Media
from sidechain.errors import SidechainError

_OURS = re.compile(r"[0-9a-f]{24}\.(wav|bin)")
_MOST_OPEN = 4


class MediaFolder:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def path(self, name: str) -> Path:
        if not _OURS.fullmatch(name):  # a project may come from anyone
            raise SidechainError(f"The project is damaged: it names the file {name[:80]!r}.")
        return self.folder / name

    def add_audio(self, blocks: Iterable[Samples], sample_rate: int, channels: int, bits: int) -> tuple[str, Media]:
        file = self.path(f"{secrets.token_hex(12)}.wav")
        with self._writing():
            writer = WavWriter(file, file, sample_rate, channels, Encoding(bits, dither=False))
            try:
                for block in blocks:
                    writer.write(block)
                writer.finish()
            finally:
                writer.abandon()
        return file.name, Media(writer.frames, channels, bits, writer.data_start)

    def add_bytes(self, content: bytes) -> str:
        file = self.path(name_of(content))
        if not file.exists() or file.stat().st_size != len(content):
            with self._writing():
                file.write_bytes(content)
        return file.name

    def read_bytes(self, name: str) -> bytes:
        try:
            return self.path(name).read_bytes()
        except OSError as error:
            raise _missing(self.path(name), error.strerror) from error

    def flush(self, names: Collection[str]) -> None:
        """Makes these files outlast a power cut."""
        with self._writing():
            for name in names:
                flush(self.path(name))
            if names:
                flush(self.folder)

    def sweep(self, needed: Collection[str]) -> None:
        """Removes what failed or forgotten steps left. Files that Sidechain did not make stay."""
        with suppress(OSError):
            for name in os.listdir(self.folder):  # noqa: PTH208 - on every edit, and several times as fast
                if name not in needed and _OURS.fullmatch(name):
                    self.path(name).unlink()

    @contextmanager
    def reader(self) -> Iterator["MediaReader"]:
        with closing(MediaReader(self)) as reader:
            yield reader

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise SidechainError(f"Cannot write in {self.folder}: {error.strerror}. Nothing was changed.") from error


class MediaReader:
    """For one thread. It keeps the last few files open."""

    def __init__(self, folder: MediaFolder) -> None:
        self._folder = folder
        self._files: dict[str, FileIO] = {}

    def read(self, name: str, media: Media, offset: int, frames: int) -> Samples:
        width = media.bits // 8
        raw = np.empty(frames * width * media.channels, np.uint8)
        try:
            if name not in self._files:
                if len(self._files) >= _MOST_OPEN:
                    self.close()
                self._files[name] = FileIO(self._folder.path(name))
            self._files[name].seek(media.data_start + offset * width * media.channels)
            if self._files[name].readinto(raw.data) != len(raw):
                raise _missing(self._folder.path(name), "It is cut short")
        except OSError as error:
            raise _missing(self._folder.path(name), error.strerror) from error
        samples = np.empty((media.channels, frames), np.float32)
        _pcm.decode(raw, width, media.bits == FLOAT_BITS, samples)
        return samples

    def close(self) -> None:
        while self._files:
            self._files.popitem()[1].close()


def name_of(content: bytes) -> str:
    return f"{hashlib.sha256(content).hexdigest()[:24]}.bin"


def flush(path: Path) -> None:
    if sys.platform == "win32" and path.is_dir():
        return
    descriptor = os.open(path, os.O_RDWR if sys.platform == "win32" else os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _missing(file: Path, reason: str | None) -> SidechainError:
    return SidechainError(f"Cannot read {file}, a part of the project: {reason}. Restore it from a copy.")
