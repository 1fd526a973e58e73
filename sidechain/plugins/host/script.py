"""Turns a stimulus into what a render needs: timed events, audio sources, a rate and a length."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sidechain.audio import midi
from sidechain.audio.buffer import Samples
from sidechain.audio.notes import Note
from sidechain.audio.reader import Source, open_audio
from sidechain.audio.signals import signal_blocks
from sidechain.errors import SidechainError
from sidechain.plugins.host._juce import EVENT
from sidechain.plugins.host.copies import DEFAULT_SAMPLE_RATE
from sidechain.plugins.requests import Stimulus

Events = NDArray[np.void]

BLOCK_FRAMES = 1 << 17
DEFAULT_RMS_DB = -24
_DEFAULT_MS = 2000
_TEMPORAL_MS = 7000  # three cycles at 0.5 Hz, within the gate
_GATE_FRACTION = 0.9
_RELEASE_MS = 500


@dataclass(frozen=True)
class Script:
    stimulus: Stimulus
    sample_rate: int
    frames: int | None
    """None plays the input file to its end, which only decoding it tells exactly."""
    expected_frames: int
    file_channels: int
    """Of the input file; 0 without one."""
    signal: str | None
    tempo_bpm: float
    setup: Sequence[midi.Message]
    events: Events

    @property
    def should_sound(self) -> bool:
        return bool(len(self.events) or self.file_channels or self.signal not in (None, "silence"))

    def open_file(self, path: str, stack: ExitStack) -> Source:
        return stack.enter_context(open_audio(path, self.sample_rate))

    def signal_blocks(self, channels: int) -> Iterator[Samples]:
        stimulus = self.stimulus
        return signal_blocks(
            self.signal or "silence",
            self.expected_frames,
            self.sample_rate,
            channels,
            rms_db=DEFAULT_RMS_DB if stimulus.input_rms_db is None else stimulus.input_rms_db,
            frequency_hz=stimulus.input_hz or 1000,
        )


def write_script(
    stimulus: Stimulus, *, instrument: bool, takes_midi: bool, takes_audio: bool, temporal: bool
) -> Script:
    """The script for a chain that begins with an `instrument` or an effect."""
    _require_consistent(stimulus)
    single_note = any(each is not None for each in (stimulus.note, stimulus.velocity, stimulus.gate_ms))
    if (single_note or stimulus.notes or stimulus.cc or stimulus.midi_file) and not takes_midi:
        raise SidechainError("This effect takes no MIDI. Give it `input` or `input_file` instead of notes.")
    if (stimulus.input_file or stimulus.input not in (None, "silence")) and not takes_audio:
        raise SidechainError("This plugin has no audio input. Give it `note`, `notes` or `midi_file` instead.")

    sample_rate, file_frames, file_channels = stimulus.sample_rate_hz or DEFAULT_SAMPLE_RATE, 0, 0
    if stimulus.input_file is not None:
        with open_audio(stimulus.input_file, stimulus.sample_rate_hz) as source:
            sample_rate, file_frames, file_channels = source.sample_rate, source.frames, source.channels
    if (stimulus.input_hz or 0) >= sample_rate / 2:
        raise SidechainError(f"input_hz must be below half the sample rate, {sample_rate / 2:g} Hz.")

    usual_ms = stimulus.duration_ms or (_TEMPORAL_MS if temporal else _DEFAULT_MS)
    only_audio = stimulus.input is not None or stimulus.input_file is not None
    if stimulus.midi_file is not None:
        performance = midi.read_midi_file(stimulus.midi_file)
    elif single_note or (instrument and not (stimulus.notes or only_audio)):
        gate_ms = usual_ms * _GATE_FRACTION if stimulus.gate_ms is None else stimulus.gate_ms
        note = Note(60 if stimulus.note is None else stimulus.note, 0, gate_ms, stimulus.velocity or 100)
        performance = midi.perform([note], stimulus.cc, mpe=stimulus.mpe)
    else:
        performance = midi.perform(stimulus.notes, stimulus.cc, mpe=stimulus.mpe)

    if stimulus.duration_ms is not None:  # or the music would go on in a file's tail
        performance = performance.until(stimulus.duration_ms / 1000)
    duration_ms, played_ms = usual_ms, performance.duration_s * 1000
    if stimulus.duration_ms is None and played_ms > usual_ms * _GATE_FRACTION + 1:
        duration_ms = max(usual_ms, played_ms + _RELEASE_MS)
    frames = max(1, round(duration_ms * sample_rate / 1000))
    whole_file = bool(file_channels) and stimulus.duration_ms is None
    # A sine shows an effect's vibrato and tremolo; noise hides them.
    signal = stimulus.input or (None if instrument else "sine" if temporal or stimulus.input_hz else "noise")
    return Script(
        stimulus,
        sample_rate,
        None if whole_file else frames,
        file_frames if whole_file else frames,
        file_channels,
        signal,
        stimulus.tempo_bpm or performance.tempo_bpm or 120,
        performance.setup,
        midi_events(performance.messages, sample_rate),
    )


def midi_events(messages: Sequence[tuple[float, midi.Message]], sample_rate: int) -> Events:
    events = np.zeros(len(messages), EVENT)
    events["parameter"] = -1
    if messages:
        events["frame"] = np.round(np.array([time_s for time_s, _ in messages]) * sample_rate)
        events["midi"][:, :3] = [message for _, message in messages]
    return events


def _require_consistent(stimulus: Stimulus) -> None:
    given = {name for name in stimulus.__struct_fields__ if getattr(stimulus, name) not in (None, ())}
    for ones, others in [
        ({"input", "input_hz", "input_rms_db"}, {"input_file"}),
        ({"note", "velocity", "gate_ms"}, {"notes", "midi_file"}),
        ({"notes", "cc"}, {"midi_file"}),
    ]:
        if given & ones and given & others:
            raise SidechainError(f"Give `{min(given & ones)}` or `{min(given & others)}`, not both.")
