"""Plays an instance's live chain on the audio device, which it holds only while there is something to hear."""

import os
import sys
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from sidechain.audio import midi
from sidechain.errors import SidechainError
from sidechain.plugins.desktop import SOUND_VARIABLES
from sidechain.plugins.host import midi_controllers
from sidechain.plugins.host._juce import Phrase, Player
from sidechain.plugins.host.live_chain import LiveChain
from sidechain.plugins.host.rack import Rack
from sidechain.plugins.host.script import Events, midi_events
from sidechain.plugins.link.journal import Ledger

MAX_PHRASES = 200
AUDIBLE = 1e-4
_TAIL_IS_OVER_S = 0.1
_PANIC = (120, 123)  # all sound off, all notes off


class Speakers:
    """It needs the instance's lock."""

    def __init__(self, rack: Rack, ledger: Ledger) -> None:
        self._rack, self._ledger = rack, ledger
        self.player: Player | None = None
        self._idle_s = 0.0
        self._rang = False
        """Whether the plugins may have been sounding when the device was let go."""
        self._chain = LiveChain()
        self._phrases: list[tuple[str, Phrase]] = []
        self._moved: set[midi_controllers.Controller] = set()

    def open(self, environment: Mapping[str, str]) -> Player:
        """`environment` is the calling controller's, which may know of a sound server that this process does not."""
        if self.player is not None and self.player.has_stopped():
            self._close()
        if self.player is None:
            self._idle_s = _idle_s()
            os.environ.update({name: environment[name] for name in SOUND_VARIABLES if name in environment})
            try:
                self.player = Player()
            except SidechainError as error:
                raise SidechainError(_no_device(str(error))) from None
            self.player.set_muted(self._rang)  # until `play` has cleared it
        self._follow_chain(self.player)
        return self.player

    def play(
        self, controller: str, setup: Sequence[midi.Message], events: Events, end_frame: int, tempo_bpm: float
    ) -> Phrase:
        """After `open`. The frames are the device's."""
        player = self.player
        assert player is not None
        if len(self._playing()) >= MAX_PHRASES:
            raise SidechainError(f"{MAX_PHRASES} notes or phrases are playing, the limit. Call all_notes_off.")
        if not self._playing():
            self._reset_controllers(player)
        if player.is_muted():
            self._chain.clear_tails(sounding=_send(player, []).peak() > AUDIBLE)
            player.set_muted(False)
        events = np.concatenate([_one_frame_apart(setup, -len(setup)), events], dtype=events.dtype)
        moved = midi_controllers.moved_by(events)
        self._chain.lend(moved)
        self._chain.set_tempo(tempo_bpm)
        self._moved |= moved
        self._phrases.append((controller, player.play(events, end_frame, tempo_bpm)))
        return self._phrases[-1][1]

    def release(self, controllers: Collection[str]) -> int:
        """Lets go of their notes, which ring out. Gives how many phrases that ended."""
        phrases = [phrase for owner, phrase in self._playing() if owner in controllers]
        for phrase in phrases:
            phrase.release()
        if phrases and self.player is not None:
            self.player.await_block()
        return len(phrases)

    def silence(self) -> int:
        """Ends every note and mutes what rings on, since a plugin may ignore the messages for that."""
        if (player := self.player) is None:
            return 0
        player.set_muted(True)
        ended = self.release({owner for owner, _ in self._phrases})
        _send(player, [(midi.CONTROL | channel, number, 0) for channel in range(16) for number in _PANIC])
        self._reset_controllers(player)
        return ended

    def follow(self) -> None:
        """Catches up with a change to the chain, or a controller's leaving."""
        attached = self._ledger.cursors
        if self.player is not None and not attached:
            self._close()
        elif self.player is not None:
            self.release({owner for owner, _ in self._phrases if owner not in attached})
            try:
                self._follow_chain(self.player)
            except SidechainError:  # the change stands; the next play_note meets this again, and reports it
                self._close()

    def tick(self) -> None:
        if (player := self.player) is None:
            return
        silent_s = 0 if self._playing() else player.silent_s()
        if player.has_stopped() or silent_s > self._idle_s:
            self._close()
        elif silent_s > _TAIL_IS_OVER_S:
            self._reset_controllers(player)

    def _playing(self) -> list[tuple[str, Phrase]]:
        self._phrases = [(owner, phrase) for owner, phrase in self._phrases if not phrase.is_finished()]
        return self._phrases

    def _follow_chain(self, player: Player) -> None:
        self._chain.follow(player, self._rack.slots, self._ledger)
        self._chain.lend(self._moved)  # again, since loading a patch ends a loan

    def _reset_controllers(self, player: Player) -> None:
        """So that each phrase starts as a render does, whatever bend or pedal the last one left."""
        if self._moved:
            _send(player, midi_controllers.resets(self._moved))
            self._moved = set()
            self._chain.take_back()

    def _close(self) -> None:
        assert self.player is not None
        self._rang = self.player.is_muted() or self.player.has_stopped()
        self.silence()
        self.player.close()
        self.player, self._chain, self._phrases = None, LiveChain(), []


def _one_frame_apart(messages: Sequence[midi.Message], first_frame: int = 0) -> Events:
    """JUCE keeps only the last of a controller's values in a block, and each of these starts a block."""
    return midi_events(list(enumerate(messages, first_frame)), 1)


def _send(player: Player, messages: Sequence[midi.Message]) -> Phrase:
    phrase = player.play(_one_frame_apart(messages), len(messages), 0)
    while not phrase.is_finished():
        player.await_block()
    return phrase


def _idle_s() -> float:
    text = os.environ.get("SIDECHAIN_DEVICE_IDLE_S") or "60"
    try:
        return max(0.5, float(text))
    except ValueError:
        raise SidechainError(f"SIDECHAIN_DEVICE_IDLE_S must be a number of seconds, not {text!r}.") from None


def _no_device(reason: str) -> str:
    message = f"There is no audio device to play on ({reason}). Use render_and_measure, which needs none: its"
    message += " output_file can be played anywhere."
    if sys.platform == "linux" and "XDG_RUNTIME_DIR" not in os.environ:
        message += " If PipeWire or PulseAudio runs here, set XDG_RUNTIME_DIR in the MCP client's `env` for Sidechain."
    return message
