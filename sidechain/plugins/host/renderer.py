"""Renders a patch on shadow copies and measures it. Nothing here touches the live plugins."""

import math
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from sidechain.analysis.analyzer import Analysis, Analyzer
from sidechain.audio.ahead import ahead
from sidechain.audio.buffer import Audio, Samples
from sidechain.audio.reader import Source
from sidechain.errors import SidechainError
from sidechain.plugins.host.copies import Blueprint
from sidechain.plugins.host.script import BLOCK_FRAMES, Events, Script
from sidechain.plugins.host.shadows import Order, Shadows
from sidechain.plugins.host.stages import Feed, PluginStage, Stage, Tap
from sidechain.plugins.patch import Patch, SlotPatch, Values
from sidechain.progress import Progress, no_progress

_IDENTICAL_WITHIN = 1e-6
_AUDIBLE = 10 ** (-96 / 20)
_LONGEST_GAP_S = 4  # between echoes, where a plugin does not report its tail
_FADE_S = 0.02
_WAKE_WAITS_S = (0.1, 0.2, 0.4, 0.8, 1.6)
_WAKE_CHECK_S = 5
_WORTH_READING_AHEAD = 2  # blocks


class Listener(Protocol):
    def feed(self, block: Samples) -> None: ...


class Recorder:
    """Keeps the first `seconds` or so of a render."""

    def __init__(self, sample_rate: int, seconds: float) -> None:
        self._sample_rate, self._seconds = sample_rate, seconds
        self._blocks: list[Samples] = []

    def feed(self, block: Samples) -> None:
        if len(self._blocks) * BLOCK_FRAMES < self._seconds * self._sample_rate:
            self._blocks.append(finite(block))

    def audio(self) -> Audio:
        return Audio(np.concatenate(self._blocks, axis=1), self._sample_rate)


def finite(block: Samples) -> Samples:
    """`block` with 0 for what is not a number, which would silence the mix bus of whatever opened it."""
    return block if np.isfinite(block).all() else np.nan_to_num(block, nan=0, posinf=0, neginf=0)


@dataclass
class Take:
    """One render under way: read its `blocks`, and then its `tail` if that is wanted."""

    script: Script
    output: Stage
    stages: list[PluginStage]
    feed: Feed | None
    tap: Tap | None
    files: list[Source]
    warnings: list[str] = field(default_factory=list)
    frames: int = 0
    identical: bool = False

    @property
    def latency_frames(self) -> int:
        return sum(stage.latency_frames for stage in self.stages)

    def blocks(self, progress: Progress = no_progress, dry: Listener | None = None) -> Iterator[Samples]:
        """The output. `dry` hears the input, if there is one."""
        script, tap, identical = self.script, self.tap, self.tap is not None and self.script.should_sound
        while True:
            progress(min(0.99, self.frames / max(1, script.expected_frames)))
            end = self.frames + BLOCK_FRAMES
            end = self.feed.available(end) if self.feed and script.frames is None else min(end, script.expected_frames)
            if end == self.frames:
                break
            block = self.output.read(end - self.frames)
            self.frames = end
            if tap:
                source = tap.take(block.shape[1])
                identical = identical and _identical(block, source)
                if dry:
                    dry.feed(source)
            yield block
        self.identical = identical
        if identical:
            self.warnings.append(
                "The output is identical to the input: the plugin is bypassed, or neutral as it is set."
            )
        self.warnings += [problem for file in self.files for problem in file.problems]

    def tail(self, max_tail_s: float, progress: Progress = no_progress) -> Samples:
        """What sounds on after the stimulus, until it has died away for good or `max_tail_s` is up."""
        rate = self.script.sample_rate
        reported_s = sum(seconds for stage in self.stages if math.isfinite(seconds := stage.tail_s()))
        limit, gap = round(max_tail_s * rate), round(max(_LONGEST_GAP_S, reported_s) * rate)
        blocks, rendered, audible = [np.zeros((self.output.channels, 0), np.float32)], 0, 0
        while rendered < min(limit, audible + gap):
            progress(0.99)
            blocks.append(self.output.read(min(BLOCK_FRAMES, min(limit, audible + gap) - rendered)))
            loud = np.flatnonzero((np.abs(blocks[-1]) > _AUDIBLE).any(axis=0))
            audible = rendered + loud[-1] + 1 if len(loud) else audible
            rendered += blocks[-1].shape[1]
        tail = np.concatenate(blocks, axis=1)[:, :audible]
        fade = round(_FADE_S * rate)
        if audible > max(fade, limit - fade):
            tail[:, -fade:] *= np.linspace(1, 0, fade, dtype=np.float32)
            self.warnings.append(f"The tail was still sounding after {max_tail_s:g} s, and was faded out there.")
        return tail


class Renderer:
    """Renders one stimulus through one chain, as often as asked and from any number of threads."""

    def __init__(self, shadows: Shadows, blueprints: Mapping[str, Blueprint], patch: Patch, script: Script) -> None:
        self._shadows, self._blueprints, self.patch, self.script = shadows, blueprints, patch, script

    def of(self, patch: Patch) -> "Renderer":
        """The same stimulus through another patch of the same chain."""
        return Renderer(self._shadows, self._blueprints, patch, self.script)

    def measure(
        self,
        values: Values,
        measures: Sequence[str],
        progress: Progress = no_progress,
        listener: Listener | None = None,
    ) -> tuple[Analysis, bool]:
        """The patch with `values` changed, measured, and whether its output is identical to its input."""
        with self.take(values) as take:
            analyzer = Analyzer(self.script.sample_rate, take.output.channels, measures)
            listen(take.blocks(progress), [analyzer, *filter(None, [listener])])
            return analyzer.finish(), take.identical

    def wake(self, was_silent: bool) -> bool:
        """After a render of the patch: True if it was silent only because a plugin was still loading, which later
        renders wait for."""
        playing = [self._blueprints[slot.key] for slot in self.patch if not slot.bypassed]
        blueprints = [blueprint for blueprint in playing if blueprint.wake_checks_left]
        if not self.script.should_sound:
            return False
        for blueprint in blueprints:
            blueprint.wake_checks_left = blueprint.wake_checks_left - 1 if was_silent else 0
        if not was_silent or not blueprints:
            return False

        def sounds_after(wait_s: float) -> bool:
            with self.take({}, wait_s=wait_s) as take:
                frames = min(self.script.expected_frames, _WAKE_CHECK_S * self.script.sample_rate)
                return bool((np.abs(take.output.read(frames)) > _AUDIBLE).any())

        if not sounds_after(_WAKE_WAITS_S[-1]):
            return False
        enough_s = next(filter(sounds_after, _WAKE_WAITS_S[:-1]), _WAKE_WAITS_S[-1])
        for blueprint in blueprints:
            blueprint.wake_s = 1.5 * enough_s
        return True

    @contextmanager
    def take(self, values: Values, automation: Mapping[str, Events] | None = None, wait_s: float = 0) -> Iterator[Take]:
        """`wait_s` is the least time that the plugins get to load in the background."""
        script, stimulus = self.script, self.script.stimulus
        with ExitStack() as stack:
            files: list[Source] = []
            warnings: list[str] = []

            def feed_from(path: str) -> Feed:
                files.append(script.open_file(path, stack))
                blocks = files[-1].blocks(BLOCK_FRAMES)
                if script.expected_frames > _WORTH_READING_AHEAD * BLOCK_FRAMES:
                    blocks = stack.enter_context(closing(ahead(blocks, batch=1, batches=2)))
                return Feed(blocks, files[-1].channels, script.frames)

            feed = feed_from(stimulus.input_file) if stimulus.input_file is not None else None
            output: Stage | None = None
            tap, stages, sidechain_used = None, [], False
            for patch in self.patch:
                if patch.bypassed:
                    if patch.plugin.kind == "instrument":
                        warnings.append(f"The instrument {patch.plugin.name} is bypassed, so it played nothing.")
                    continue
                blueprint = self._blueprints[patch.key]
                wait_s = max(wait_s, blueprint.wake_s)
                side = feed_from(stimulus.sidechain_file) if stimulus.sidechain_file is not None else None
                channels = output.channels if output else script.file_channels
                order = Order(blueprint, script.sample_rate, channels, side.channels if side else 0)
                copies = [self._shadows.take(order)]
                stack.callback(self._shadows.give_back, order, copies)
                if not copies[0].buses.outputs:  # a meter, or a MIDI tool
                    warnings.append(f"{patch.plugin.name} has no audio output, so it played no part.")
                    continue
                copies += [
                    self._shadows.take(order)
                    for _ in range(_further_copies(patch, copies[0].buses, channels, warnings))
                ]
                inputs, sidechain_inputs, _ = copies[0].buses
                if output is None and inputs and (feed or script.signal):
                    output = tap = Tap(feed or Feed(script.signal_blocks(inputs), inputs))
                events = _merged(
                    script.events if blueprint.accepts_midi else script.events[:0], (automation or {}).get(patch.key)
                )
                sources = output if inputs else None, side if sidechain_inputs else None
                output = PluginStage(copies, patch, values.get(patch.key, {}), script, events, *sources)
                stages.append(output)
                sidechain_used |= sidechain_inputs > 0
            if stimulus.sidechain_file is not None and not sidechain_used:
                raise SidechainError("sidechain_file was given, but no plugin here has a sidechain input.")
            if output is None:
                output = tap = Tap(feed or Feed(script.signal_blocks(2), 2))
            if wait_s:
                time.sleep(wait_s)
            for stage in stages:
                stage.pre_roll()
            yield Take(script, output, stages, feed, tap, files, warnings)


def listen(blocks: Iterator[Samples], listeners: Sequence[Listener]) -> None:
    """Feeds each block to the listeners. From the second on, they work while the plugin renders the next."""

    def feed(block: Samples) -> None:
        for listener in listeners:
            listener.feed(block)

    feed(next(blocks))
    with ThreadPoolExecutor(1) as worker:
        fed: list[Future[None]] = []
        for block in blocks:
            fed.append(worker.submit(feed, block))
            if len(fed) > 2:
                fed.pop(0).result()
        for future in fed:
            future.result()


def _further_copies(patch: SlotPatch, buses: tuple[int, int, int], channels: int, warnings: list[str]) -> int:
    """How many more copies of a plugin it takes to cover `channels`, as a DAW's multi-mono does."""
    inputs, _, outputs = buses
    name = patch.plugin.name
    if channels <= inputs or not inputs:
        return 0
    if inputs == outputs and channels % inputs == 0:
        return channels // inputs - 1
    if inputs > 1:
        raise SidechainError(f"{name} takes {inputs} channels and gives {outputs}; the audio has {channels}.")
    warnings.append(f"{name} has one input, so the audio's {channels} channels were mixed to mono for it.")
    return 0


def _merged(notes: Events, automation: Events | None) -> Events:
    if automation is None:
        return notes
    events = np.concatenate([automation, notes], dtype=notes.dtype)
    return events[np.argsort(events["frame"], kind="stable")]


def _identical(output: Samples, source: Samples) -> bool:
    if len(source) not in (1, len(output)):
        return False
    # A glance at the end usually settles it.
    return all(
        bool(np.abs(output[:, part] - source[:, part]).max() <= _IDENTICAL_WITHIN)
        for part in (slice(-64, None), slice(None))
    )
