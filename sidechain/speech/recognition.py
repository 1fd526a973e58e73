"""Runs Whisper over a stream, one passage at a time."""

import os
import threading
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from faster_whisper import WhisperModel
from msgspec.structs import replace

from sidechain.audio.buffer import Samples
from sidechain.errors import SidechainError, unknown_name
from sidechain.progress import Progress
from sidechain.speech.models import model_folder
from sidechain.speech.passages import Passage, passages
from sidechain.speech.timing import fitted
from sidechain.speech.transcript import Transcript, Word, compounded

_MOST_THREADS = 8
_SURE_OF_LANGUAGE = 0.7
_MISSED_VOICE_S = 0.6
_loading = threading.Lock()


class _Whisper(WhisperModel):  # type: ignore[misc]
    """Encodes a window once, where faster-whisper does so for its language and again for its words."""

    _last: tuple[Any, Any] = None, None

    def detect_language(self, features: Any, **options: Any) -> Any:
        return super().detect_language(features=features[..., :-1], **options)  # the frames that decoding takes

    def encode(self, features: Any) -> Any:
        known, encoded = self._last
        if not np.array_equal(known, features):
            self._last = features, (encoded := super().encode(features))
        return encoded


@lru_cache(maxsize=1)
def _loaded(folder: Path) -> _Whisper:
    onnxruntime.disable_telemetry_events()
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    try:
        return _Whisper(str(folder), device="cpu", compute_type="int8", cpu_threads=min(cores, _MOST_THREADS))
    except Exception as error:  # the tokenizer's library raises nothing narrower
        raise SidechainError(f"Cannot load the model in {folder}: {error}") from error


def recognize(
    blocks: Iterable[Samples],
    frames: int,
    start_s: float,
    model: str,
    language: str | None,
    vocabulary: str | None,
    progress: Progress,
) -> Transcript:
    """`blocks` are at 16 kHz, and begin at `start_s`."""
    folder = model_folder(model, progress)
    with _loading:
        whisper = _loaded(folder)
    if language and language not in whisper.supported_languages:
        problem = unknown_name("language", language, whisper.supported_languages)
        raise SidechainError(f"{problem} Give a code that {model} knows, such as en, de or zh.")
    words: list[Word] = []
    heard_in = language
    for passage in passages(blocks, frames, progress):
        # No passage is prompted with the last one's text, which is how Whisper gets stuck repeating itself.
        segments, info = whisper.transcribe(
            passage.samples,
            language=language,
            hotwords=vocabulary and f"{vocabulary.strip(' .')}.",  # Whisper punctuates as its prompt does
            word_timestamps=True,
            without_timestamps=True,
            condition_on_previous_text=False,
        )
        heard_in = info.language
        language = heard_in if info.language_probability >= _SURE_OF_LANGUAGE else None
        offset_s = start_s + passage.start_s
        words += [
            replace(word, start_s=round(word.start_s + offset_s, 3), end_s=round(word.end_s + offset_s, 3))
            for word in compounded(fitted(list(_spoken(segments, passage)), passage.samples, passage.voiceless))
        ]
    return Transcript(tuple(words), heard_in if words else None, model)


def _spoken(segments: Iterable[Any], passage: Passage) -> Iterator[Word]:
    """Each further segment is another pass over what is left, so one is asked for only if that holds a voice."""
    for segment in segments:
        for word in segment.words:
            if word.word.strip() and passage.voice_s(word.start - 0.5, word.end + 0.5):
                yield Word(float(word.start), float(word.end), word.word, round(float(word.probability), 2))
        if passage.voice_s(segment.end) < _MISSED_VOICE_S:
            return
