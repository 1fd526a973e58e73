"""Parts that a plugin instance plays, or that go through one. The plugin is driven from here, never by the code."""

import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from sidechain.audio.notes import Note
from sidechain.audio.reader import open_audio
from sidechain.composer import takes
from sidechain.composer.cache import Cache
from sidechain.composer.job import Job
from sidechain.composer.plan import Part
from sidechain.composer.takes import Take, Watch, whole_blocks
from sidechain.errors import CancelledError, SidechainError

if TYPE_CHECKING:
    from sidechain.plugins.instance import Instance

Finder = Callable[[str], "Instance"]
"""Gives the instance with a name, as `Session.instance` does."""


def instances_for(parts: Sequence[Part], find: Finder | None) -> dict[str, "Instance"]:
    instances = {}
    for part in parts:
        for name in filter(None, (part.plugin, part.through)):
            if find is None:
                raise SidechainError(f"The part {part.name!r} needs the plugin instance {name!r}, and none is loaded.")
            instances[name] = find(name)
    return instances


def played(
    job: Job, store: Cache, part: Part, instances: Mapping[str, "Instance"], watch: Watch
) -> tuple[list[Take], bool]:
    from sidechain.plugins.requests import MAX_ITEMS

    if len(part.notes) > MAX_ITEMS:
        raise SidechainError(f"A plugin plays at most {MAX_ITEMS:,} notes; {part.name!r} has {len(part.notes):,}.")
    notes = tuple(Note(each.note, 1000 * each.start_s, 1000 * each.length_s, each.velocity) for each in part.notes)
    return _rendered(job, store, part, instances[str(part.plugin)], notes, lambda _: {"notes": notes}, watch)


def sent(
    job: Job,
    store: Cache,
    part: Part,
    dry: Sequence[Take],
    write_dry: Callable[[Path], Path],
    instances: Mapping[str, "Instance"],
    watch: Watch,
) -> tuple[list[Take], bool]:
    def stimulus(folder: Path) -> dict[str, Any]:
        return {"input_file": str(write_dry(folder / "dry.wav"))}

    inputs = [(take.file.name, take.pair) for take in dry]
    return _rendered(job, store, part, instances[str(part.through)], inputs, stimulus, watch)


def _rendered(
    job: Job,
    store: Cache,
    part: Part,
    instance: "Instance",
    inputs: object,
    stimulus_in: Callable[[Path], dict[str, Any]],
    watch: Watch,
) -> tuple[list[Take], bool]:
    from sidechain.plugins.requests import RenderOptions, Stimulus

    piece, end = job.piece, whole_blocks(job.piece.frames)

    def render() -> tuple[Path, list[str]]:
        folder = Path(tempfile.mkdtemp(dir=job.folder))
        timing: dict[str, Any] = {"tempo_bpm": min(job.plan.tempo_bpm, 999), "sample_rate_hz": piece.sample_rate}
        stimulus = Stimulus(duration_ms=1000 * piece.duration_s, **timing, **stimulus_in(folder))
        options = RenderOptions(measures=("peak_db",), output_file=str(folder / "wet.wav"), max_tail_ms=0)
        try:
            result = instance.render_and_measure(stimulus, options, watch)
        except CancelledError:
            raise
        except SidechainError as error:
            raise SidechainError(f"{instance.name!r} failed on the part {part.name!r}: {error}") from error
        with open_audio(folder / "wet.wav") as wet, (folder / "wet.raw").open("wb") as raw:
            for block in wet.blocks():
                raw.write(np.ascontiguousarray(block[[0, min(1, len(block) - 1)]].T).data)
            raw.truncate(8 * end)
        bad = result.measurement.get("non_finite_samples")
        return folder / "wet.raw", [f"{instance.name!r} gave {bad} samples that are not finite."] if bad else []

    key = takes.key_of(job, store, [], instance.get_patch(), inputs, job.plan.tempo_bpm, piece.frames)
    return takes.kept(job, store, key, render, [part.name], 0, end)
