"""Transcribes files and projects, and remembers the results so that paging and editing need not listen again."""

import math
import re
import threading
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from sidechain import extras, paths
from sidechain.audio.buffer import Samples
from sidechain.audio.reader import open_audio
from sidechain.editor import Snapshot, between
from sidechain.editor.snapshot import TrackName
from sidechain.errors import SidechainError
from sidechain.progress import Progress, no_progress, part_of
from sidechain.speech.models import full_name
from sidechain.speech.timing import RATE
from sidechain.speech.transcript import SpanS, Transcript

Tracks = Sequence[TrackName] | None


@dataclass(frozen=True)
class Options:
    model: str | None = None
    language: str | None = None
    vocabulary: str | None = None
    """Names and terms, spelled as they should come out."""
    start_s: float = 0.0
    end_s: float | None = None
    any_earlier: bool = False
    """Take the latest transcript of this audio, whatever it was made with, for the options that are left out."""

    @property
    def span(self) -> SpanS:
        end_s = math.inf if self.end_s is None else self.end_s
        if not 0 <= self.start_s < end_s:
            raise SidechainError(f"start_s ({self.start_s:g}) must be 0 or more, and less than end_s.")
        return self.start_s, end_s

    @property
    def settings(self) -> tuple[str, str | None, str | None]:
        code = re.split(r"[-_]", (self.language or "").strip().lower())[0]  # en-GB is en
        return full_name(self.model), None if code in ("", "auto") else code, self.vocabulary or None


@dataclass(frozen=True)
class Hearing:
    """A transcript, and what it is of."""

    audio: object
    span: SpanS
    settings: tuple[str, str | None, str | None]
    transcript: Transcript

    def serves(self, audio: object, options: Options) -> bool:
        (start_s, end_s), given = options.span, (options.model, options.language, options.vocabulary)
        is_alike = all(
            mine == wanted or (options.any_earlier and asked is None)
            for mine, wanted, asked in zip(self.settings, options.settings, given, strict=True)
        )
        return is_alike and self.span[0] <= start_s and end_s <= self.span[1] and self.audio == audio


DEFAULTS = Options()
_remembered: deque[Hearing] = deque(maxlen=32)
_lock = threading.Lock()


def remember(hearing: Hearing) -> Hearing:
    with _lock:
        _remembered.appendleft(hearing)
    return hearing


def _recalled(audio: object, options: Options) -> Hearing | None:
    with _lock:
        found = next((each for each in _remembered if each.serves(audio, options)), None)
        if found:
            _remembered.remove(found)
            _remembered.appendleft(found)
        return found


def transcribe_file(path: paths.StrPath, options: Options = DEFAULTS, progress: Progress = no_progress) -> Transcript:
    """Times are from the file's start."""
    file = paths.input_file(path)
    status = file.stat()
    audio = file, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    with open_audio(file, RATE, start_s=options.start_s, end_s=options.end_s) as source:
        hearing = _recalled(audio, options) if source.frames else None
        if hearing is None:
            transcript = _recognized(source.blocks(), source.frames, options, progress)
            transcript = replace(transcript, notes=tuple(source.problems))
            hearing = remember(Hearing(audio, options.span, options.settings, transcript))
    return hearing.transcript.between(*options.span)


def transcribe_project(
    view: Snapshot, tracks: Tracks = None, options: Options = DEFAULTS, progress: Progress = no_progress
) -> Transcript:
    """Of the mix, or of `tracks`. Times are the project's."""
    return hear_project(view, tracks, options, progress).transcript.between(*options.span)


def hear_project(view: Snapshot, tracks: Tracks, options: Options, progress: Progress) -> Hearing:
    """It may cover more than was asked."""
    audio = audio_of(view, tracks)
    if options.start_s < view.state.duration_s and (hearing := _recalled(audio, options)):
        return hearing
    mix = between(view.mix(tracks, sample_rate=RATE, progress=part_of(progress, 0, 0)), options.start_s, options.end_s)
    transcript = _recognized(mix.blocks(), mix.frames, options, progress)
    return remember(Hearing(audio, options.span, options.settings, transcript))


def audio_of(view: Snapshot, tracks: Tracks) -> object:
    """Equal for states that sound the same, as when only labels or names differ."""
    heard = [replace(track, name="", color="", mute=False, solo=False) for track in view.audible(tracks)]
    return heard, view.state.chain if tracks is None else None


def _recognized(blocks: Iterable[Samples], frames: int, options: Options, progress: Progress) -> Transcript:
    extras.require("transcribe")
    from sidechain.speech.recognition import recognize

    return recognize(blocks, frames, options.start_s, *options.settings, progress)
