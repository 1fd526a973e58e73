"""Sorts parameters into sections."""

import re
from collections import Counter
from collections.abc import Iterable

from sidechain.plugins.host.copies import Control

_REST = "Main"
# The first word, with a number or letter after it where more follows: "Osc" of "Osc Mix", "Band 2" of "Band 2 Gain".
_PREFIX = re.compile(r"[^\s_:/]+(?:[\s_](?:\d+|[A-Z])(?=[\s_:]))?")


def sections_of(controls: Iterable[Control]) -> dict[str, str]:
    """Each control's section: the plugin's group, else the prefix that its label shares with another's."""
    controls = list(controls)
    single_group = len({control.group for control in controls}) == 1
    prefixes = {
        control.id: match[0] if (match := _PREFIX.search(control.label)) else ""
        for control in controls
        if single_group or not control.group
    }
    counts = Counter(prefix.casefold() for prefix in prefixes.values())
    spellings = {prefix.casefold(): prefix for prefix in reversed(prefixes.values())}
    shared = {key: spellings[prefix.casefold()] for key, prefix in prefixes.items() if counts[prefix.casefold()] > 1}
    return {control.id: shared.get(control.id) or control.group or _REST for control in controls}
