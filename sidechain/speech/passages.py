"""Divides a stream of any length into passages of speech that fit Whisper's window and end in pauses."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from faster_whisper.vad import get_vad_model
from numpy.typing import NDArray

from sidechain.audio.buffer import Samples
from sidechain.progress import Progress
from sidechain.speech.timing import RATE, Mono, runs
from sidechain.speech.transcript import SpanS

_STEP = 512  # the voice detector's
_STEP_S = _STEP / RATE
_WINDOW = 30 * RATE // _STEP
_MARGIN = round(0.3 / _STEP_S)
_SHORTEST_VOICE = round(0.1 / _STEP_S)
_MOST_GAIN = 1000.0


@dataclass(frozen=True)
class Passage:
    start_s: float
    samples: Mono
    voiced: NDArray[np.bool_]

    def voice_s(self, start_s: float, end_s: float = 30.0) -> float:
        """How much voice there is in a range, in times from the passage's start."""
        return float(self.voiced[max(0, round(start_s / _STEP_S)) : round(end_s / _STEP_S) + 1].sum()) * _STEP_S

    @property
    def voiceless(self) -> list[SpanS]:
        """Breaths, noises and silence, short of the soft edges of words that the detector misses."""
        spans = [(start + 2 * (start > 0), end - 3 * (end < len(self.voiced))) for start, end in runs(~self.voiced)]
        return [(start * _STEP_S, end * _STEP_S) for start, end in spans if start < end]


def passages(blocks: Iterable[Samples], frames: int, progress: Progress) -> Iterator[Passage]:
    """`blocks` are at `RATE`. What holds no voice is left out, since Whisper makes up words for it."""
    stream, held, position = iter(blocks), np.empty(0, np.float32), 0
    while True:
        progress(min(1.0, position / max(1, frames)))
        while len(held) <= _WINDOW * _STEP and (block := next(stream, None)) is not None:
            held = np.concatenate([held, _mono(block)])
        if not len(held):
            return
        is_last = len(held) <= _WINDOW * _STEP
        window = _levelled(held[: _WINDOW * _STEP])
        chances = get_vad_model()(np.pad(window, (0, -len(window) % _STEP))).ravel()
        voiced = _voiced(chances)
        first = max(0, int(voiced.argmax()) - _MARGIN)
        if not voiced.any():
            used = len(voiced) if is_last else _WINDOW - 2 * _MARGIN
        elif first > _WINDOW // 6 and not is_last:
            used = first  # look again from there, to fill the window
        else:
            used = len(voiced) if is_last else _best_break(chances, voiced)
            if voiced[:used].any():
                after = min(used, int(np.flatnonzero(voiced[:used])[-1]) + 1 + _MARGIN)
                samples = _levelled(held[first * _STEP : after * _STEP])
                yield Passage((position + first * _STEP) / RATE, samples, voiced[first:after])
        held, position = held[used * _STEP :], position + used * _STEP


def _mono(block: Samples) -> Mono:
    """The channels' sum. One that is wired in reverse is turned over, or it would cancel the voice."""
    block = np.nan_to_num(block, nan=0, posinf=0, neginf=0)
    powers = np.einsum("cf,cf->c", block, block)
    likeness = np.einsum("cf,f->c", block, block[powers.argmax()])
    signs = np.where(likeness < -0.5 * np.sqrt(powers * powers.max()), -1, 1).astype(np.float32)
    return np.asarray(np.einsum("c,cf->f", signs, block), np.float32)


def _levelled(samples: Mono) -> Mono:
    """Both models miss very quiet speech. A percentile, so that one click does not set the level."""
    centred = samples - samples.mean()
    loud = float(np.percentile(np.abs(centred[::4]), 99.9))
    return np.asarray(np.clip(centred * (0.5 / max(loud, 0.5 / _MOST_GAIN)), -1, 1), np.float32)


def _voiced(chances: Mono) -> NDArray[np.bool_]:
    voiced = np.zeros(len(chances), np.bool_)
    for start, end in runs(chances > 0.3):
        voiced[start:end] = end - start >= _SHORTEST_VOICE and chances[start:end].max() > 0.5
    return voiced


def _best_break(chances: Mono, voiced: NDArray[np.bool_]) -> int:
    """In the window's second half: a long pause, and of those a late one."""
    half = _WINDOW // 2
    pauses = runs(~voiced[half:])
    if not pauses:
        return half + int(chances[half:].argmin())
    start, end = max(pauses, key=lambda run: min(run[1] - run[0], 2 * _MARGIN) * (1 + run[1] / half))
    return half + max((start + end) // 2, end - _MARGIN)
