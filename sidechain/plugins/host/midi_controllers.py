"""Which MIDI controllers a performance moves, and the messages that put them back."""

from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray

from sidechain.audio import midi

Controller = tuple[int, int]
"""A channel and a number, with pressure and bend numbered as VST3 has them."""

PRESSURE, BEND = 128, 129
_DATA_ENTRY, _RPN_LOW, _RPN_HIGH = 6, 100, 101
_BEND_RANGE_RPN, _MPE_ZONE_RPN = 0, 6
# General MIDI's resting values. It gives the other controllers none.
_AT_REST = dict.fromkeys((1, 2, 4, *range(64, 70)), 0) | dict.fromkeys((8, 10, *range(71, 80)), 64) | {7: 100, 11: 127}


def moved_by(events: NDArray[np.void]) -> set[Controller]:
    moved = set()
    for pair in np.unique(events["midi"][:, 0].astype(np.int32) << 8 | events["midi"][:, 1]).tolist():
        kind, channel = pair >> 8 & 0xF0, pair >> 8 & 0x0F
        number = {midi.CONTROL: pair & 0xFF, midi.CHANNEL_PRESSURE: PRESSURE, midi.BEND: BEND}.get(kind)
        if number is not None:
            moved.add((channel, number))
    return moved


def resets(moved: Collection[Controller]) -> list[midi.Message]:
    messages: list[midi.Message] = []
    for channel, number in sorted(moved):
        control = midi.CONTROL | channel
        if number == BEND:
            messages.append((midi.BEND | channel, 0, 64))
        elif number == PRESSURE:
            messages.append((midi.CHANNEL_PRESSURE | channel, 0, 0))
        elif number in _AT_REST:
            messages.append((control, number, _AT_REST[number]))
        elif number == _DATA_ENTRY:
            settings = [(_MPE_ZONE_RPN, 0)] * (channel in (0, 15)) + [(_BEND_RANGE_RPN, 2)]
            for rpn, value in settings:
                messages += [(control, _RPN_HIGH, 0), (control, _RPN_LOW, rpn), (control, _DATA_ENTRY, value)]
    return messages
