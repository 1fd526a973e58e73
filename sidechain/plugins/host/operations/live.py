"""What a person hears and sees: notes on the audio device, and the plugins' windows."""

import math
import time

import numpy as np
from msgspec.structs import asdict

from sidechain.audio import midi
from sidechain.errors import SidechainError
from sidechain.plugins.host._juce import Phrase
from sidechain.plugins.host.live import AUDIBLE
from sidechain.plugins.host.operations.call import Call, operation
from sidechain.plugins.host.script import Script, write_script
from sidechain.plugins.host.slot import Slot
from sidechain.plugins.requests import Playing, Stimulus
from sidechain.plugins.results import Editors, Played, Silenced

_FOR_EVER_FRAMES = 1 << 60
_POLL_S = 0.01


@operation
def play_note(call: Call, playing: Playing, environment: dict[str, str]) -> Played:
    with call.locked() as instance:
        slots = instance.rack.slots
    script = _script_for(playing, slots)
    events = script.events
    if playing.hold:
        events = events[events["midi"][:, 0] & 0xF0 != midi.NOTE_OFF]
    duration_s = playing.duration_ms / 1000 if playing.duration_ms else events["frame"][-1] / script.sample_rate

    with call.locked() as instance:
        player = instance.speakers.open(environment)
        rate, dropouts_before = player.sample_rate, player.dropouts()
        events["frame"] = np.round(events["frame"] * (rate / script.sample_rate))
        end_frame = _FOR_EVER_FRAMES if playing.hold else math.ceil(duration_s * rate)
        phrase = instance.speakers.play(call.controller, script.setup, events, end_frame, script.tempo_bpm)
    silent_chain = not any(slot.is_instrument and not slot.bypassed for slot in slots)
    notices = ["No instrument is active in the chain, so there may be nothing to hear."] * silent_chain
    peak_db = dropouts = None
    if playing.wait:
        _wait_for(call, phrase, end_frame)
        with call.locked() as instance:
            if instance.speakers.player is not player:
                raise SidechainError(f"The audio device ({player.device}) stopped before the end. Play it again.")
            dropouts = player.dropouts() - dropouts_before
        peak_db = round(20 * math.log10(phrase.peak()), 1) if phrase.peak() > AUDIBLE else None
        notices += ["It was silent."] * (peak_db is None) + ["It clipped at full scale."] * (phrase.peak() > 1)
    duration_ms = None if playing.hold else round(float(duration_s) * 1000, 1)
    return Played(player.device, rate, player.block_frames, duration_ms, peak_db, dropouts, " ".join(notices) or None)


def _script_for(playing: Playing, slots: list[Slot]) -> Script:
    takers = [slot for slot in slots if slot.blueprint.accepts_midi]
    if not takers:
        raise SidechainError(
            "Nothing here takes notes. Put an instrument first with edit_chain, or hear an effect with "
            "render_and_measure's input_file and output_file."
        )
    for name in ("gate_ms", "duration_ms", "midi_file", "wait"):
        if playing.hold and getattr(playing, name):
            raise SidechainError(f"Give `hold` or `{name}`, not both: held notes last until all_notes_off.")
    fields = {name: value for name, value in asdict(playing).items() if name in Stimulus.__struct_fields__}
    # Controllers alone act on the notes that are sounding, and add none.
    return write_script(
        Stimulus(**fields), instrument=not playing.cc, takes_midi=True, takes_audio=False, temporal=False
    )


def _wait_for(call: Call, phrase: Phrase, end_frame: int) -> None:
    try:
        while not phrase.is_finished():
            call.progress(min(0.99, max(0, phrase.frames_played()) / max(1, end_frame)))
            time.sleep(_POLL_S)
    finally:
        phrase.release()  # on a cancel


@operation
def all_notes_off(call: Call, only_mine: bool) -> Silenced:
    with call.locked() as instance:
        speakers = instance.speakers
        return Silenced(speakers.release({call.controller}) if only_mine else speakers.silence())


@operation
def show_editor(call: Call, slot: str | None, generic: bool, close: bool, environment: dict[str, str]) -> Editors:
    with call.locked() as instance:
        for each in instance.rack.slots if slot is None else [instance.rack.slot(slot)]:
            if close:
                instance.windows.close(each)
            else:
                instance.windows.show(each, environment, generic=generic)
        instance.absorb()
        instance.checkpoint(afresh=False)
        return Editors(instance.windows.listed())
