"""Renders every part of a plan on all cores, and mixes them."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np

from sidechain.audio.ahead import ahead
from sidechain.audio.buffer import Samples
from sidechain.audio.reader import BLOCK_FRAMES as READ_FRAMES
from sidechain.audio.writer import open_writer
from sidechain.composer import curves, engine, hosted, takes
from sidechain.composer.arrangement import Arrangement
from sidechain.composer.cache import Cache
from sidechain.composer.job import Job
from sidechain.composer.plan import BLOCK_FRAMES, RETURNS, Part
from sidechain.composer.takes import Facts, GrowingTake, Interleaved, Take, whole_blocks
from sidechain.effects.signal import Signal
from sidechain.errors import CancelledError
from sidechain.progress import Progress

Result = TypeVar("Result")

SILENT_PEAK = 1e-5

_CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
_SENT_FRAMES, _HANDED_FRAMES = 1 << 16, 1 << 17
_UNITY = np.ones(1, np.float32)


@dataclass
class Channel:
    name: str
    fader: curves.Steps
    duck: curves.Steps
    takes: list[Take] = field(default_factory=list)
    was_cached: bool = True

    @property
    def peak(self) -> float:
        return max((take.peak for take in self.takes), default=0) * float(self.fader.max())


def summed(sources: Sequence[tuple[Sequence[Take], curves.Steps]], start_frame: int, frames: int) -> Interleaved:
    """Whole blocks of each source's takes, times its gain."""
    total = np.zeros(2 * frames, np.float32)
    for each, gain in sources:
        if not any(take.start_frame < start_frame + frames and take.end_frame > start_frame for take in each):
            continue
        own = total if len(gain) == 1 and gain[0] == 1 else np.zeros_like(total)
        for take in each:
            take.add_to(own, start_frame)
        if own is not total:
            curves.apply(gain, own, start_frame)
            total += own
    return total


def signal_of(job: Job, channels: Iterable[Channel], gain: curves.Steps = _UNITY) -> Signal:
    sources = [(channel.takes, channel.fader * channel.duck) for channel in channels]

    def read(start: int, end: int) -> Iterator[Samples]:
        for first in range(start - start % BLOCK_FRAMES, end, READ_FRAMES):
            block = summed(sources, first, min(READ_FRAMES, whole_blocks(end - first)))
            curves.apply(gain, block, first)
            yield np.stack([block[0::2], block[1::2]])[:, max(start - first, 0) : end - first]

    return Signal(job.piece.sample_rate, 2, job.piece.frames, read)


def write_signal(signal: Signal, file: Path, *, overwrite: bool = False) -> Path:
    with open_writer(file, signal.sample_rate, signal.channels, overwrite=overwrite) as writer:
        for block in signal.blocks():
            writer.write(block)
    return writer.path


def dry_signal(job: Job, channel: Channel) -> Signal:
    """Before its fader."""
    return signal_of(job, [Channel(channel.name, _UNITY, _UNITY, channel.takes)])


@contextmanager
def recording(
    job: Job, store: Cache, parts: Sequence[Part], plugins: hosted.Finder | None, progress: Progress
) -> Iterator[list[Channel]]:
    """A channel for each of `parts`, and then one for the reverb and echo if they send to them.

    That last one can be read while it is being rendered. Its peak is known once the block has ended.
    """
    times_s = curves.block_times(0, whole_blocks(job.piece.frames), job.piece.sample_rate)
    channels = {
        part.name: Channel(part.name, curves.fader(part.gain_db, times_s), curves.ducking(part.pumps, times_s))
        for part in parts
    }
    instances = hosted.instances_for(parts, plugins)
    senders = [part for part in parts if part.reverb or part.echo]
    early = {part.name for part in parts if part.reverb or part.echo or part.through}
    # What has a second step goes first, so that the step overlaps the other parts. Then the longest go first.
    runs = sorted(takes.runs_of(job, parts), key=lambda run: (early.isdisjoint(run.names), -run.cost))
    done, whole = [0.0] * len(runs), sum(run.cost for run in runs) or 1
    stopping = threading.Event()

    def watch(index: int | None, fraction: float) -> None:
        if stopping.is_set():
            raise CancelledError
        if index is not None:
            done[index] = fraction * runs[index].cost
        progress(sum(done) / whole)

    def collect(futures: dict[Future[tuple[list[Take], bool]], int]) -> None:
        for future in wait(futures, return_when="FIRST_EXCEPTION").done:
            future.result()
        for future, index in futures.items():
            found, was_cached = future.result()
            done[index] = runs[index].cost
            for name, take in zip(runs[index].names, found, strict=True):
                channels[name].takes.append(take)
                channels[name].was_cached &= was_cached

    workers, aside = ThreadPoolExecutor(_CORES, thread_name_prefix="engine"), ThreadPoolExecutor(1)
    try:
        started = {workers.submit(takes.perform, job, store, run, partial(watch, i)): i for i, run in enumerate(runs)}
        first = {future: index for future, index in started.items() if not early.isdisjoint(runs[index].names)}
        collect(first)
        for part in parts:
            channel = channels[part.name]
            if part.plugin and part.notes:
                channel.takes, channel.was_cached = hosted.played(job, store, part, instances, partial(watch, None))
            if part.through and channel.takes:
                dry = partial(write_signal, dry_signal(job, channel), overwrite=True)
                channel.takes, was_cached = hosted.sent(
                    job, store, part, channel.takes, dry, instances, partial(watch, None)
                )
                channel.was_cached &= was_cached
        returns = None
        if any(channels[part.name].takes for part in senders):
            (file := job.folder / "returns.raw").touch()
            sending = [(part, channels[part.name]) for part in senders]
            space = aside.submit(_space, job, store, sending, file, partial(watch, None))
            growing = GrowingTake(file, 0, whole_blocks(job.piece.frames), Facts([1], []), outcome=space)
            returns = Channel(RETURNS, _UNITY, curves.ducking(job.plan.master.pumps, times_s), [growing])
        collect({future: index for future, index in started.items() if future not in first})
        yield [*channels.values(), *filter(None, [returns])]
        if returns:
            returns.takes, returns.was_cached = space.result()
    finally:
        stopping.set()
        workers.shutdown(cancel_futures=True)
        aside.shutdown()


def _space(
    job: Job, store: Cache, senders: Sequence[tuple[Part, Channel]], output: Path, watch: takes.Watch
) -> tuple[list[Take], bool]:
    end, space = whole_blocks(job.piece.frames), job.plan.master.space
    sent = [
        (part.gain_db, part.reverb, part.echo, [(each.file.name, each.pair) for each in channel.takes])
        for part, channel in senders
    ]

    def sends_at(start: int) -> Samples:
        frames = min(_SENT_FRAMES, end - start)
        reverb, echo = np.zeros((2, 2 * frames), np.float32)
        for part, channel in senders:
            faded = summed([(channel.takes, channel.fader)], start, frames)
            for bus, amount in ((reverb, part.reverb), (echo, part.echo)):
                if amount:
                    bus += faded * np.float32(amount / 2)
        return np.stack([bus[0::2] + bus[1::2] for bus in (reverb, echo)])

    def render() -> tuple[Path, list[str]]:
        sends, starts = job.folder / "sends.wav", range(0, end, _SENT_FRAMES)
        with open_writer(sends, job.piece.sample_rate, 2, overwrite=True) as writer:
            for block in _ahead(partial(sends_at, start) for start in starts):
                watch(0)
                writer.write(block)
        arranged = Arrangement(job, store.locate, 0, end)
        arranged.add_space(sends=2, out=0)
        return engine.render(arranged, 2, f"the {RETURNS}", watch, sends, output)

    return takes.kept(job, store, takes.key_of(job, store, [space], space, sent, end), render, [RETURNS], 0, end)


def blocks_ahead(signal: Signal) -> Iterator[Samples]:
    """Each block is made on another core while the one before is being used."""
    return ahead(signal.blocks(size=_HANDED_FRAMES), batch=1, batches=2)


def _ahead(steps: Iterable[Callable[[], Result]]) -> Iterator[Result]:
    """The steps' results in order, worked out on other threads a little before they are needed."""
    with ThreadPoolExecutor(_CORES) as workers:
        coming: deque[Future[Result]] = deque()
        for step in steps:
            coming.append(workers.submit(step))
            if len(coming) > _CORES:
                yield coming.popleft().result()
        while coming:
            yield coming.popleft().result()


def silences(job: Job, channels: Sequence[Channel]) -> list[str]:
    """A warning for each part that should sound and does not."""
    warnings = []
    for part, channel in zip(job.plan.parts, channels, strict=False):
        has_notes = bool(part.notes) or any(each.address == "/s_new" for each in part.commands)
        if channel.peak >= SILENT_PEAK or (part.routed and not has_notes):
            continue
        why = "check its amp and gain_db, and that it plays into buses 0 and 1" if has_notes else "it has no notes"
        warnings.append(f"The part {part.name!r} is silent: {why}.")
    return warnings if job.plan.parts else ["The score is silent: it has no notes."]
