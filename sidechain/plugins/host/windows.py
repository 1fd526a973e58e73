"""The windows of an instance's plugins."""

import contextlib
import os
import sys
import time
from collections.abc import Callable, Mapping

from sidechain.errors import SidechainError
from sidechain.plugins.desktop import DISPLAY_VARIABLES
from sidechain.plugins.host._juce import Window, connect_to_display, on_message_thread
from sidechain.plugins.host.rack import Rack
from sidechain.plugins.host.slot import Slot
from sidechain.plugins.results import Editor

_SAVE_EVERY_S = 1
_MAX_SHARE_SPENT_SAVING = 0.05


class Windows:
    """It needs the instance's lock."""

    def __init__(self, instance_name: str, rack: Rack) -> None:
        self._instance_name, self._rack = instance_name, rack
        self._open: dict[Slot, tuple[Window, Editor]] = {}
        self._connected = False
        # Plugins made with JUCE or Qt choose their display as they load, and cannot show an editor on another.
        self._loaded_without_display = sys.platform == "linux" and not os.environ.get("DISPLAY")
        self._save_at = 0.0

    def listed(self) -> list[Editor]:
        return [self._open[slot][1] for slot in self._rack.slots if slot in self._open]

    def show(self, slot: Slot, environment: Mapping[str, str], *, generic: bool) -> None:
        """Opens the slot's window, or raises it. `environment` is the calling controller's."""
        self._connect(environment)
        generic |= self._loaded_without_display
        if slot in self._open:
            window, editor = self._open[slot]
            if generic == (editor.editor == "generic") and not window.was_dismissed():
                window.bring_to_front()
                return
            self.close(slot)
        title = f"{slot.blueprint.info.name} - {self._instance_name} - Sidechain"
        own = None if generic else Window.of_editor(slot.live.native, title)
        window = own or on_message_thread(lambda: _generic_window(slot, title))
        self._open[slot] = window, Editor(slot.key, title, "own" if own else "generic")
        slot.in_window = True

    def close(self, slot: Slot) -> None:
        if slot in self._open:
            self._open.pop(slot)[0].close()
            slot.capture(afresh=True)
            slot.in_window = False

    def follow(self) -> None:
        """Closes the windows of plugins that have left the chain."""
        for slot in [slot for slot in self._open if slot not in self._rack.slots]:
            self._open.pop(slot)[0].close()

    def settle(self) -> None:
        """For when no device runs the plugins. A window speaks with its plugin only through processed blocks."""
        for slot in self._open:
            slot.live.settle()

    def tick(self, save: Callable[[], object]) -> None:
        """A window can change a plugin's state without a word to the host, so this calls `save` now and then."""
        dismissed = [slot for slot, (window, _) in self._open.items() if window.was_dismissed()]
        for slot in dismissed:
            self.close(slot)
        start = time.monotonic()
        if dismissed or (self._open and start > self._save_at):
            save()
            self._save_at = start + max(_SAVE_EVERY_S, (time.monotonic() - start) / _MAX_SHARE_SPENT_SAVING)

    def _connect(self, environment: Mapping[str, str]) -> None:
        if self._connected:
            return
        os.environ.update({name: environment[name] for name in DISPLAY_VARIABLES if name in environment})
        advice = "list_params and set_param need no window."
        if sys.platform == "linux":
            advice = (
                "Set DISPLAY, and XAUTHORITY if the desktop has it, in the MCP client's `env` for Sidechain, to what a "
                f"terminal on the desktop shows (under Wayland, XWayland's). {advice}"
            )
            if not os.environ.get("DISPLAY"):
                raise SidechainError(f"There is no display to show a window on. {advice}")
        try:
            connect_to_display()
        except SidechainError as error:
            raise SidechainError(f"Cannot use the display {os.environ.get('DISPLAY', '')}: {error}. {advice}") from None
        self._connected = True


def _generic_window(slot: Slot, title: str) -> Window:
    """Each knob in real units, on its perceptual scale. Call it on the message thread."""
    order = {section: number for number, section in enumerate(dict.fromkeys(slot.sections.values()))}
    keys = sorted(slot.knobs, key=lambda key: order[slot.sections[key]])

    def touch(row: int, position: float | None, text: str | None) -> tuple[float, str]:
        knob = slot.knobs[keys[row]]
        dial = knob.dial()
        if position is not None:
            slot.live.send({keys[row]: dial.at_perceptual(position)})
        elif text is not None:
            with contextlib.suppress(SidechainError):  # the field shows the old value again
                slot.live.send({keys[row]: dial.at_text(text).value})
        value = slot.live.value(knob.control)
        return dial.perceptual(value), dial.text(value)

    def choices(key: str) -> list[str]:
        dial = slot.knobs[key].dial()
        return list(dial.choices) if dial.meaning.kind in ("choice", "toggle") else []

    rows = [(slot.knobs[key].label, slot.sections[key], choices(key)) for key in keys]
    return Window.of_panel(slot.live.native, title, rows, touch)
