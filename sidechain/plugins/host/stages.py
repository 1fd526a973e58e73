"""The stages of a render. Each is read from in order, and gives audio aligned with the render's timeline."""

from collections.abc import Iterator, Mapping
from typing import Protocol

import numpy as np

from sidechain.audio.buffer import Samples
from sidechain.plugins.host._juce import on_message_thread
from sidechain.plugins.host.copies import Copy
from sidechain.plugins.host.script import Events, Script, midi_events
from sidechain.plugins.patch import SlotPatch

PRE_ROLL_S = 1.0
"""Silence played before the timeline starts, so that smoothed parameters have arrived."""
_MAX_LATENCY_S = 30


class Stage(Protocol):
    channels: int

    def read(self, frames: int) -> Samples: ...


class Feed:
    """Blocks of any size, then endless silence."""

    def __init__(self, blocks: Iterator[Samples], channels: int, limit: int | None = None) -> None:
        self._blocks, self.channels, self._limit = blocks, channels, limit
        self._waiting: list[Samples] = []
        self._pulled = self._position = 0
        self._ended = False

    def available(self, frames: int) -> int:
        """How many of the timeline's first `frames` there are."""
        while not self._ended and self._pulled < frames:
            block = next(self._blocks, None)
            if block is not None and self._limit is not None:
                block = block[:, : self._limit - self._pulled]
            self._ended = block is None or block.shape[1] == 0
            if block is not None:
                self._waiting.append(block)
                self._pulled += block.shape[1]
        return min(frames, self._pulled)

    def read(self, frames: int) -> Samples:
        self._position += frames
        self.available(self._position)
        parts = []
        while frames and self._waiting:
            block = self._waiting.pop(0)
            if block.shape[1] > frames:
                self._waiting.insert(0, block[:, frames:])
            parts.append(block[:, :frames])
            frames -= parts[-1].shape[1]
        if frames or not parts:
            parts.append(np.zeros((self.channels, frames), np.float32))
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1)


class Tap:
    """Passes a stage on, and keeps what passed so that the render's output can be compared with it."""

    def __init__(self, stage: Stage) -> None:
        self._stage, self.channels = stage, stage.channels
        self._kept: list[Samples] = []

    def read(self, frames: int) -> Samples:
        block = self._stage.read(frames)
        self._kept.append(block)
        return block

    def take(self, frames: int) -> Samples:
        """The next `frames` that passed."""
        whole = self._kept[0] if len(self._kept) == 1 else np.concatenate(self._kept, axis=1)
        self._kept = [whole[:, frames:]] if whole.shape[1] > frames else []
        return whole[:, :frames]


class PluginStage:
    """A shadow plugin with its latency taken out. Several copies share the channels that one cannot take."""

    def __init__(
        self,
        copies: list[Copy],
        patch: SlotPatch,
        edits: Mapping[str, float],
        script: Script,
        events: Events,
        source: Stage | None,
        side: Stage | None,
    ) -> None:
        self._copies, self._script, self._source, self._side = copies, script, source, side
        self._events, self._event_frames = events, np.ascontiguousarray(events["frame"])
        self._position = 0
        self.channels = copies[0].buses.outputs * len(copies)
        self.latency_frames = self._frames_to_drop = 0
        for copy in copies:
            self._set_up(copy, patch, edits)

    def _set_up(self, copy: Copy, patch: SlotPatch, edits: Mapping[str, float]) -> None:
        blueprint, script = copy.blueprint, self._script
        if blueprint.tempo_index is not None:
            copy.native.set_values(
                np.array([blueprint.tempo_index], np.int32), np.array([script.tempo_bpm], np.float32)
            )
        if blueprint.lv2 and not copy.used:
            copy.begin_with(patch.state, {**patch.values, **edits})
            return
        copy.restore(patch.state, patch.values)
        if edits:  # made as on the live plugin, so that what a macro moves stays moved
            on_message_thread(lambda: copy.write(edits))
        # Most smoothing jumps to its target here, the kind that moves only while a note sounds among it.
        copy.native.prepare(script.sample_rate, True)

    def pre_roll(self) -> None:
        """Call it once, before the first `read`."""
        script = self._script
        # One frame apart, since JUCE keeps only the last of a controller's values in a block.
        setup = midi_events(
            [(index / script.sample_rate, each) for index, each in enumerate(script.setup)], script.sample_rate
        )
        frames = round(PRE_ROLL_S * script.sample_rate)
        setup["frame"] -= frames
        for copy in self._copies:
            copy.native.process(frames, events=setup, position=-frames, tempo_bpm=script.tempo_bpm)
        # Asked only now: plugins report a mode's latency with a block, or by the message loop.
        self.latency_frames = min(self._copies[0].native.latency_frames(), _MAX_LATENCY_S * script.sample_rate)
        self._frames_to_drop = self.latency_frames

    def tail_s(self) -> float:
        return on_message_thread(self._copies[0].native.tail_s)

    def read(self, frames: int) -> Samples:
        dropped, self._frames_to_drop = self._frames_to_drop, 0
        frames += dropped
        source = self._reordered(self._source.read(frames)) if self._source else None
        side = self._side.read(frames) if self._side else None
        first, last = np.searchsorted(self._event_frames, (self._position, self._position + frames))
        output = np.empty((self.channels, frames), np.float32)
        inputs, _, outputs = self._copies[0].buses
        for index, copy in enumerate(self._copies):
            copy.native.process(
                frames,
                None if source is None else _folded_to(source, inputs * len(self._copies))[index * inputs :],
                None if side is None else _folded_to(side, copy.buses.sidechain_inputs),
                output[index * outputs : (index + 1) * outputs],
                self._events[first:last],
                self._position,
                self._script.tempo_bpm,
                True,
            )
        self._position += frames
        return self._reordered(output[:, dropped:])

    def _reordered(self, samples: Samples) -> Samples:
        """Between a file's order and JUCE's, which in 7.0 and 7.1 has the side pair before the back pair."""
        count, copy = len(samples), self._copies[0]
        if count not in (7, 8) or count not in (copy.buses.inputs, copy.buses.outputs) or copy.blueprint.lv2:
            return samples
        return samples[[*range(count - 4), count - 2, count - 1, count - 4, count - 3]]


def _folded_to(samples: Samples, channels: int) -> Samples:
    """`samples` mixed to mono if a bus has one channel; a wider bus repeats them by itself."""
    return samples.mean(axis=0, keepdims=True, dtype=np.float32) if channels == 1 < len(samples) else samples
