"""A hosted plugin, or a chain of them, as an effect or an instrument. The audio crosses to its host as files."""

import re
import shutil
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from sidechain import paths
from sidechain.audio.reader import open_audio
from sidechain.audio.writer import open_writer
from sidechain.effects.chain import Result
from sidechain.effects.signal import Signal
from sidechain.effects.spool import spooled
from sidechain.errors import SidechainError
from sidechain.plugins.instance import Instance
from sidechain.plugins.requests import RenderOptions, Stimulus
from sidechain.plugins.results import PluginRow
from sidechain.progress import Progress, no_progress, part_of

_SHORTEST_TAIL_S = 0.25  # anything shorter is a filter settling, and not worth a longer track
_ABANDONED_AFTER_S = 24 * 3600
# What plugins for each job have in their names or categories.
_JOBS = {
    "reverb": r"verb|hall\b|plate|\broom\b|ambience",
    "eq": r"\beq|eq\d*\b|equali[sz]",
    "compressor": r"compress|comp\b|compx",
    "limiter": r"limit|maxim",
    "gate": r"gate|expander",
    "de-esser": r"de-?\s?ess",
    "delay": r"delay|echo",
    "distortion": r"distort|drive|saturat|tube|fuzz|crush",
    "filter": r"filter|pass\b",
    "pitch": r"pitch|tune",
    "stereo": r"stereo (?:tool|enh|wid)|widen|imag|spatial",
}
_OTHER_NAMES = {"equalizer": "eq", "equaliser": "eq", "echo": "delay", "deesser": "de-esser", "de_esser": "de-esser"}
_OTHER_NAMES |= {"compression": "compressor", "saturation": "distortion", "limiting": "limiter", "noise gate": "gate"}
_SPECIALISED = (
    r"side-?\s?chain|multi-?band|midi|mid.?side|left.?right|mono\b|impulse|\bir\b|convol|compensat|dynamic"
    r"|\bdj\b|graphic|\bhard\b|reverse"
)


def through(
    instance: Instance, signal: Signal, *, sidechain: Signal | None = None, progress: Progress = no_progress
) -> Result:
    """`signal` processed, with latency taken out and any tail after it. A stereo plugin may widen mono."""
    with scratch_folder() as folder:
        stimulus = Stimulus(
            input_file=write_signal(folder / "in.wav", signal, part_of(progress, 0, 0.1)),
            sidechain_file=write_signal(folder / "side.wav", sidechain) if sidechain else None,
        )
        output, notes = _rendered(instance, stimulus, folder, signal.channels, part_of(progress, 0.1, 1))
    if output.frames < signal.frames + _SHORTEST_TAIL_S * signal.sample_rate:
        output = output.part(0, signal.frames)
    return Result(output, output.frames - signal.frames, notes)


def played(instance: Instance, midi_file: str, sample_rate: int, progress: Progress = no_progress) -> Result:
    """A MIDI file on an instrument, with its release."""
    with scratch_folder() as folder:
        stimulus = Stimulus(midi_file=midi_file, sample_rate_hz=min(max(sample_rate, 8000), 192_000))
        output, notes = _rendered(instance, stimulus, folder, 2, progress)
    return Result(output, 0, notes)


def suggestions(job: str, plugins: Sequence[PluginRow]) -> list[PluginRow]:
    """Effects for a job such as "reverb", general-purpose ones first."""
    job = job.strip().casefold()
    pattern = re.compile(_JOBS.get(_OTHER_NAMES.get(job, job), re.escape(job)), re.IGNORECASE)

    def rank(row: PluginRow) -> tuple[object, ...]:
        matches = bool(pattern.search(row.name)) * 2 + bool(pattern.search(row.category))
        is_specialised = bool(re.search(_SPECIALISED, row.name, re.IGNORECASE))
        # Hosts see more of a VST3's or an AU's units, and a plugin named for its job alone is seldom an oddity.
        return -matches, is_specialised, row.format == "LV2", job not in row.name.casefold(), len(row.name)

    found = [row for row in plugins if row.kind == "effect" and pattern.search(f"{row.name}|{row.category}")]
    best_of_each: dict[str, PluginRow] = {}
    for row in sorted(found, key=rank):
        best_of_each.setdefault(row.name, row)
    return list(best_of_each.values())


def write_signal(file: Path, signal: Signal, progress: Progress = no_progress) -> str:
    with open_writer(file, signal.sample_rate, signal.channels, overwrite=True) as writer:
        for block in signal.blocks():
            progress(writer.frames / signal.frames)
            writer.write(block)
    return str(file)


def _rendered(
    instance: Instance, stimulus: Stimulus, folder: Path, channels: int, progress: Progress
) -> tuple[Signal, list[str]]:
    options = RenderOptions(measures=("peak_db",), output_file=str(folder / "out.wav"))
    render = instance.render_and_measure(stimulus, options, progress)
    if render.measurement.get("non_finite_samples"):
        raise SidechainError("The plugin's output is not finite (NaN or infinity), so it was not used.")
    with open_audio(folder / "out.wav") as source:
        # Outputs beyond the audio's own channels, or a stereo pair, are a plugin's other buses.
        kept = min(source.channels, max(2, channels))
        shape = Signal(source.sample_rate, kept, source.frames, lambda start, end: [])
        output = spooled(shape, (block[:kept] for block in source.blocks()))
    if (channels, kept) == (1, 2) and all((block[0] == block[1]).all() for block in output.blocks()):
        wide = output
        output = Signal(
            wide.sample_rate, 1, wide.frames, lambda start, end: (each[:1] for each in wide.read(start, end))
        )
    return output, render.warnings + ["The plugin's output is silent."] * bool(render.measurement.get("silent"))


@contextmanager
def scratch_folder() -> Iterator[Path]:
    parent = paths.private_folder(paths.home() / "scratch")
    for old in parent.glob("hosted-*"):  # left by a server that was killed
        with suppress(OSError):
            if old.stat().st_mtime < time.time() - _ABANDONED_AFTER_S:
                shutil.rmtree(old)
    with tempfile.TemporaryDirectory(prefix="hosted-", dir=parent) as folder:
        yield Path(folder)
