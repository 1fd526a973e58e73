"""What a person hears and sees of an instance."""

from typing import Annotated

from sidechain.plugins.requests import Playing
from sidechain.progress import Progress
from sidechain.server.toolkit import SPREAD, ToolSet, about
from sidechain.server.tools.instances import InstanceName, on_instance

tools = ToolSet()


@tools("changes")
def play_note(progress: Progress, playing: Annotated[Playing, SPREAD], instance: InstanceName = None) -> object:
    """Plays a note, phrase or MIDI file aloud for the user. Edits are heard at once."""
    return on_instance(instance, lambda each: each.play_note(playing, progress))


@tools("changes")
def all_notes_off(
    only_mine: Annotated[bool, about("Just release your notes")] = False, instance: InstanceName = None
) -> object:
    """Silences the instance at once."""
    return on_instance(instance, lambda each: each.all_notes_off(only_mine=only_mine))


@tools("changes")
def show_editor(
    slot: str | None = None,
    generic: Annotated[bool, about("Plain sliders instead")] = False,
    close: bool = False,
    instance: InstanceName = None,
) -> object:
    """Opens the plugins' windows for the user, whose turns reach poll_events."""
    return on_instance(instance, lambda each: each.show_editor(slot, generic=generic, close=close))
