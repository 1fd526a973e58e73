"""What identifies a plugin, and what a patch holds. Plain data that hosts, controllers and the store all use."""

import re
from typing import Literal

from msgspec import Struct

from sidechain.plugins.units.meaning import Meaning

Format = Literal["VST3", "AU", "LV2"]


class PluginInfo(Struct, frozen=True, kw_only=True):
    id: str
    """What load_plugin takes: a VST3's path (with #name if its bundle holds several), an LV2's URI, an AU's id."""
    name: str
    vendor: str
    format: Format
    kind: Literal["instrument", "effect"]
    category: str
    version: str
    identifier: str
    unique_id: int
    bundle: str
    stamp: str
    """Changes when any file of the bundle does."""

    @property
    def uid(self) -> str:
        """The same wherever the plugin is installed, and across its updates."""
        return (
            f"VST3:{self.unique_id & 0xFFFFFFFF:08x}" if self.format == "VST3" else f"{self.format}:{self.identifier}"
        )


class SlotPatch(Struct, frozen=True):
    """One plugin of a chain. `values` win over `state`, which may be older or leave some out."""

    key: str
    prefix: str
    """Goes before its parameters' ids and sections: nothing for the plugin first loaded, else the key and a slash."""
    plugin: PluginInfo
    state: bytes
    values: dict[str, float]
    bypassed: bool = False


Patch = tuple[SlotPatch, ...]
Values = dict[str, dict[str, float]]
"""Plugins' own values, by slot key and then by the plugin's own parameter id."""


class ControlName(Struct, frozen=True, array_like=True):
    id: str
    label: str
    section: str


class Learned(Struct, frozen=True):
    """What a host found out about a plugin, for the store. `controls` come with the first of these only."""

    plugin: PluginInfo
    fingerprint: str
    meanings: dict[str, Meaning]
    controls: list[ControlName] | None = None


class ParamKey(Struct, frozen=True, array_like=True):
    """A parameter of an instance, and how the store knows it."""

    id: str
    uid: str
    param_id: str
    label: str


def slug(name: str) -> str:
    """A short name that is safe in ids and file names."""
    return re.sub(r"[\W_]+", "-", name.casefold()).strip("-")[:40] or "plugin"
