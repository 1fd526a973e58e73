"""Rendered audio and decoded samples, named by a hash of all that they depend on. The least recently used go first."""

import hashlib
import os
import threading
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Self

from sidechain import paths
from sidechain.audio.reader import open_audio
from sidechain.audio.writer import open_writer
from sidechain.composer.engine import link
from sidechain.composer.job import Job, setting
from sidechain.composer.plan import File
from sidechain.errors import SidechainError

DEFAULT_MEGABYTES = 4096
MAX_SAMPLE_BYTES = 2 << 30


def trim(files: Iterable[Path], most_bytes: float) -> None:
    """Removes the oldest until the rest fit."""
    entries = []
    for file in files:
        with suppress(FileNotFoundError):
            status = file.stat()
            entries.append((status.st_mtime_ns, max(status.st_size, 4096), file))
    total = 0
    for _, size, file in sorted(entries, reverse=True):
        total += size
        if total > most_bytes:
            with suppress(OSError):
                file.unlink()


class Cache:
    """A job links what it uses into its own folder, so that another job's trimming takes nothing from under it."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._folder = paths.private_folder(paths.home() / "composer" / "cache")
        self._held = paths.private_folder(job.folder / "held")
        self._located: dict[File, Path] = {}
        self._locating = threading.RLock()
        self._most_bytes = setting("SIDECHAIN_CACHE_MB", DEFAULT_MEGABYTES) * 2**20

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        trim(self._folder.iterdir(), self._most_bytes)

    def get(self, name: str) -> Path | None:
        held = self._held / name
        try:
            link(self._folder / name, held)
        except FileNotFoundError:
            return held if held.exists() else None
        except FileExistsError:
            pass
        os.utime(held)
        return held

    def put(self, name: str, file: Path) -> Path:
        """Keeps `file`, which must not be written to again."""
        held = self._held / name
        held.unlink(missing_ok=True)
        link(file, held)
        (self._folder / name).unlink(missing_ok=True)
        with suppress(FileExistsError):
            link(held, self._folder / name)
        return held

    def locate(self, file: File) -> Path:
        """The file as the engine can read it, under a name that changes when its content does."""
        with self._locating:
            if file not in self._located:
                self._located[file] = self._prepared(file)
            return self._located[file]

    def _prepared(self, file: File) -> Path:
        source = self._job.files[file.path]
        with source.open("rb") as content:
            digest = hashlib.file_digest(content, "sha256").hexdigest()
        if source.is_relative_to(self._job.folder):  # the code wrote it, so only the confined engine may parse it
            with suppress(FileExistsError):
                link(source, self._held / digest)
            return self._held / digest
        rate = self._job.piece.sample_rate if file.as_buffer else None
        name = f"{digest}-{rate or 0}.wav"
        if held := self.get(name):
            return held
        decoded = self._job.folder / name
        with open_audio(source, rate) as audio:
            if 4 * audio.frames * audio.channels > MAX_SAMPLE_BYTES:
                raise SidechainError(f"{source} is over the limit for a sample, {MAX_SAMPLE_BYTES >> 30} GB decoded.")
            with open_writer(decoded, audio.sample_rate, audio.channels, overwrite=True) as writer:
                for block in audio.blocks():
                    writer.write(block)
        return self.put(name, decoded)
