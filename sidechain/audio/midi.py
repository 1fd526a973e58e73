"""Phrases and MIDI files as timed MIDI messages."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from sidechain import paths
from sidechain.audio.notes import ControlChange, Note, note_number
from sidechain.errors import SidechainError

Message = tuple[int, int, int]

NOTE_OFF, NOTE_ON, KEY_PRESSURE, CONTROL, CHANNEL_PRESSURE, BEND = 0x80, 0x90, 0xA0, 0xB0, 0xD0, 0xE0
MAX_FILE_BYTES = 8 << 20
_PEDALS = (64, 66)  # sustain and sostenuto
_MEMBER_CHANNELS = range(1, 16)
_BEND_RANGE_ST = {False: 2, True: 48}  # by whether it is MPE
_GLIDE_STEP_S = 0.005
_MAX_GLIDE_STEPS = 400


@dataclass(frozen=True)
class Performance:
    messages: list[tuple[float, Message]] = field(default_factory=list)
    """In order, each with its time in seconds."""
    setup: list[Message] = field(default_factory=list)
    """To send before it starts."""
    tempo_bpm: float | None = None

    @property
    def duration_s(self) -> float:
        return self.messages[-1][0] if self.messages else 0

    def until(self, end_s: float) -> "Performance":
        """Stopped at `end_s`, where the keys and pedals that are still down come up."""
        kept = [each for each in self.messages if each[0] < end_s]
        releases: dict[Message, bool] = {}
        for _, (status, number, value) in kept:
            kind, channel = status & 0xF0, status & 0x0F
            if kind in (NOTE_ON, NOTE_OFF):
                releases[NOTE_OFF | channel, number, 0] = kind == NOTE_ON and value > 0
            elif kind == CONTROL and number in _PEDALS:
                releases[status, number, 0] = value > 0
        return replace(self, messages=kept + [(end_s, message) for message, due in releases.items() if due])


def perform(notes: Sequence[Note], controls: Sequence[ControlChange] = (), *, mpe: bool = False) -> Performance:
    """`notes` on channel 1, or with `mpe` each on a channel of its own in the lower zone."""
    in_order = sorted(notes, key=lambda note: note.start_ms)
    channels = _member_channels(in_order) if mpe else [0] * len(in_order)
    bends = any(note.bend_st or note.bend_end_st for note in notes)
    presses = any(note.pressure is not None for note in notes)
    if bends and not mpe:
        _require_one_bend_at_a_time(in_order)
    timed = [(each.start_ms / 1000, (CONTROL, each.number, each.value)) for each in controls]
    for note, channel in zip(in_order, channels, strict=True):
        timed += _note_messages(note, channel, mpe=mpe, bends=bends, presses=presses)
    # A note that ends where the next one starts must end first.
    timed.sort(key=lambda each: (round(each[0], 7), each[1][0] & 0xF0 != NOTE_OFF))
    zone = [(CONTROL, 101, 0), (CONTROL, 100, 6), (CONTROL, 6, len(_MEMBER_CHANNELS))]
    return Performance(timed, zone if mpe else [])


def _note_messages(
    note: Note, channel: int, *, mpe: bool, bends: bool, presses: bool
) -> Iterator[tuple[float, Message]]:
    number, start_s, gate_s = note_number(note.note), note.start_ms / 1000, max(note.gate_ms, 0.1) / 1000
    if bends:
        yield start_s, _bend(note.bend_st, channel, mpe)
    if presses:
        yield start_s, (CHANNEL_PRESSURE | channel, note.pressure or 0, 0)
    yield start_s, (NOTE_ON | channel, number, note.velocity)
    if note.pressure is not None and not mpe:
        yield start_s, (KEY_PRESSURE, number, note.pressure)
    if note.bend_end_st is not None:
        steps = min(_MAX_GLIDE_STEPS, max(1, round(gate_s / _GLIDE_STEP_S)))
        for step in range(1, steps + 1):
            semitones = note.bend_st + (note.bend_end_st - note.bend_st) * step / steps
            yield start_s + gate_s * (step - 0.5) / steps, _bend(semitones, channel, mpe)
    yield start_s + gate_s, (NOTE_OFF | channel, number, 0)


def _bend(semitones: float, channel: int, mpe: bool) -> Message:
    limit = _BEND_RANGE_ST[mpe]
    if abs(semitones) > limit + 1e-9:
        raise SidechainError(f"A bend must stay within ±2 semitones, or ±48 with mpe; one reaches {semitones:.3g}.")
    value = min(16383, round(8192 * (1 + semitones / limit)))
    return BEND | channel, value & 0x7F, value >> 7


def _member_channels(notes: Sequence[Note]) -> list[int]:
    """For each note the channel that has been free longest, so that releases keep their bend."""
    free_from = dict.fromkeys(_MEMBER_CHANNELS, 0.0)
    channels = []
    for note in notes:
        channel = min(free_from, key=free_from.__getitem__)
        if free_from[channel] > note.start_ms:
            raise SidechainError(f"MPE plays at most 15 notes at once; there are more at {note.start_ms:g} ms.")
        free_from[channel] = note.start_ms + note.gate_ms
        channels.append(channel)
    return channels


def _require_one_bend_at_a_time(notes: Sequence[Note]) -> None:
    sounding_until = itertools.accumulate((note.start_ms + note.gate_ms for note in notes), max)
    for (earlier, note), until in zip(itertools.pairwise(notes), sounding_until, strict=False):
        if note.start_ms < until and (note.bend_st, note.bend_end_st) != (earlier.bend_st, earlier.bend_end_st):
            raise SidechainError(f"Notes at {note.start_ms:g} ms overlap with different bends, which needs mpe.")


def read_midi_file(path: paths.StrPath) -> Performance:
    """All tracks of a standard MIDI file, timed by its tempo map. Program changes are left out: they would replace
    the patch."""
    import mido

    file = paths.input_file(path)
    if file.stat().st_size > MAX_FILE_BYTES:
        raise SidechainError(f"{file} is over {MAX_FILE_BYTES >> 20} MB, the limit for a MIDI file.")
    timed: list[tuple[float, Message]] = []
    time_s, tempo_bpm = 0.0, None
    try:
        song = mido.MidiFile(file, clip=True)
        if song.ticks_per_beat <= 0:
            raise ValueError("it is timed in SMPTE frames; export it timed in beats")
        for message in song:
            time_s += message.time
            if message.type == "set_tempo" and (tempo_bpm is None or time_s == 0):
                tempo_bpm = mido.tempo2bpm(message.tempo)
            elif message.type in ("note_on", "note_off", "control_change", "pitchwheel", "aftertouch", "polytouch"):
                status, first, second = [*message.bytes(), 0][:3]
                timed.append((time_s, (status, first, second)))
    except Exception as error:  # mido raises nearly every kind
        raise SidechainError(f"Cannot read {file} as a MIDI file: {str(error) or 'it is cut off'}.") from error
    if not any(status & 0xF0 == NOTE_ON for _, (status, _, _) in timed):
        raise SidechainError(f"{file} holds no notes.")
    return Performance(timed, tempo_bpm=tempo_bpm or 120)
