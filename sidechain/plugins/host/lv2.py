"""What an LV2 bundle's description says of its plugins and their ports."""

import contextlib
import os
import sys
import tempfile
from dataclasses import dataclass, field, replace
from pathlib import Path

from sidechain.errors import SidechainError
from sidechain.plugins import locations
from sidechain.plugins.host._juce import Lv2Bundle, Lv2Node, describe_plugins
from sidechain.plugins.patch import PluginInfo
from sidechain.plugins.units.declared import AMPLITUDE, Port
from sidechain.plugins.units.text import NOTE, unit_named

_LV2 = "http://lv2plug.in/ns/lv2core#"
_EXT = "http://lv2plug.in/ns/ext/"
_UNITS = "http://lv2plug.in/ns/extensions/units#"
_RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
_LABEL = "http://www.w3.org/2000/01/rdf-schema#label"

_UNIT_NAMES = {"coef": "", "frame": "samples", "midiNote": NOTE, "semitone12TET": "st", "G": AMPLITUDE}


@dataclass
class Lv2Description:
    ports: dict[str, Port] = field(default_factory=dict)
    """By JUCE's parameter id."""
    scaled_defaults: dict[str, float] = field(default_factory=dict)
    """Defaults that the description gives as fractions of the sample rate, which JUCE takes for Hz."""
    tempo_port: str | None = None
    sidechain_inputs: int = 0
    has_state: bool = False


def plugins_in(path: str, stamp: str) -> list[PluginInfo]:
    bundle = Lv2Bundle(path)
    uris = bundle.uris()
    plugins = []
    for uri in uris:
        if (plugin := bundle.plugin(uri)) is None:
            continue
        classes = _names(plugin, _RDF + "type") - {"Plugin", "Project"}
        plugins.append(
            PluginInfo(
                id=uri,
                name=_text(plugin, "http://usefulinc.com/ns/doap#name") or uri,
                vendor=bundle.author(uri),
                format="LV2",
                kind="instrument" if "InstrumentPlugin" in classes else "effect",
                category="|".join(sorted(name.removesuffix("Plugin") for name in classes)),
                version=".".join(_text(plugin, _LV2 + part) or "0" for part in ("minorVersion", "microVersion")),
                identifier=uri,
                unique_id=0,
                bundle=path,
                stamp=stamp,
            )
        )
    if uris and not plugins:
        raise SidechainError("Its plugins' descriptions are not valid.")
    return plugins


def _prefer(info: PluginInfo) -> None:
    """Has JUCE take the plugin from its own bundle, even if one with the same URI is installed in the usual folders.

    JUCE reads those folders once, with ~/.lv2 first, and keeps the first of each URI. So for that moment the home is
    one whose .lv2 holds this bundle.
    """
    bundle, real_home = Path(info.bundle), os.environ.get("HOME")
    if real_home is None or sys.platform == "win32" or bundle.parent in locations.standard_folders():
        return
    folder = Path(tempfile.mkdtemp(), ".lv2")
    folder.mkdir()
    for target in {each.name: each for each in (*Path(real_home).glob(".lv2/*"), bundle)}.values():
        (folder / target.name).symlink_to(target)
    os.environ["HOME"] = str(folder.parent)
    try:
        describe_plugins("LV2", info.identifier)
    finally:
        os.environ["HOME"] = real_home


def describe(info: PluginInfo, sample_rate: int) -> Lv2Description:
    plugin = Lv2Bundle(info.bundle).plugin(info.identifier)
    if plugin is None:
        raise SidechainError(f"{info.bundle} no longer describes {info.identifier}.")
    _prefer(info)
    description = Lv2Description(has_state=_EXT + "state#interface" in map(str, plugin.all(_LV2 + "extensionData")))
    for node in plugin.all(_LV2 + "port"):
        types, properties = _names(node, _RDF + "type"), _names(node, _LV2 + "portProperty")
        symbol = _text(node, _LV2 + "symbol")
        if "CVPort" in types and "connectionOptional" not in properties:
            raise SidechainError(f"{info.name} needs its control-voltage port {symbol!r}, which JUCE cannot connect.")
        if {"AudioPort", "InputPort"} <= types and "isSideChain" in properties:
            description.sidechain_inputs += 1
        elif {"ControlPort", "InputPort"} <= types:
            if "beatsPerMinute" in _names(node, _LV2 + "designation"):
                description.tempo_port = f"sym:{symbol}"
            port = _port(node, _text(node, _LV2 + "name"), properties, sample_rate)
            description.ports[f"sym:{symbol}"] = port
            if port.default != _number(node, "default", port.default):
                description.scaled_defaults[f"sym:{symbol}"] = port.default
    for node in plugin.all(_EXT + "patch#writable"):
        kind = _names(node, "http://www.w3.org/2000/01/rdf-schema#range")
        implied = {"toggled"} if "Bool" in kind else {"integer"} if kind & {"Int", "Long"} else set()
        properties = _names(node, _LV2 + "portProperty") | implied
        description.ports[f"des:{node}"] = _port(node, _text(node, _LABEL), properties, sample_rate)
    ports = description.ports
    if all((port.low, port.high) == (0, 1) for port in ports.values()) and len(ports) > 2:
        # These are knob positions, as in mda's plugins, whatever units they claim.
        description.ports = {
            key: port if port.unit == AMPLITUDE else replace(port, unit="") for key, port in ports.items()
        }
    return description


def without_ports(state: bytes) -> bytes:
    """A saved state less its ports' values, which a patch has anyway and are slow to parse; or nothing."""
    start, end = state.find(b"\n\tlv2:port ["), state.find(b"\n\tstate:state [")
    return b"" if end < 0 else state[:start] + state[end:] if 0 <= start < end else state


def _port(node: Lv2Node, label: str, properties: set[str], sample_rate: int) -> Port:
    low, high = sorted((_number(node, "minimum", 0), _number(node, "maximum", 1)))
    default, unit = _number(node, "default", low), _unit(node)
    if "sampleRate" in properties and high <= 1:
        low, high, default = low * sample_rate, high * sample_rate, default * (sample_rate if default <= 1 else 1)
        unit = "Hz"
    points: dict[str, float] = {}
    for value, name in sorted(_scale_points(node)):
        name = name or ("Off" if value == 0 else f"{value:g}")
        points[name if name not in points else f"{name} ({value:g})"] = value
    return Port(
        label,
        low,
        high,
        default,
        unit,
        logarithmic="logarithmic" in properties,
        integer="integer" in properties,
        toggle="toggled" in properties,
        enumeration="enumeration" in properties or ("integer" in properties and len(points) == high - low + 1),
        points=points,
    )


def _scale_points(node: Lv2Node) -> list[tuple[float, str]]:
    points = []
    for point in node.all(_LV2 + "scalePoint"):
        with contextlib.suppress(ValueError):
            points.append((float(_text(point, _RDF + "value")), _text(point, _LABEL)))
    return points


def _unit(node: Lv2Node) -> str:
    for unit in node.all(_UNITS + "unit"):
        name = str(unit).removeprefix(_UNITS) if str(unit).startswith(_UNITS) else _text(unit, _UNITS + "symbol")
        return _UNIT_NAMES.get(name, unit_named(name))
    return ""


def _text(node: Lv2Node, predicate: str) -> str:
    return next(map(str, node.all(predicate)), "")


def _names(node: Lv2Node, predicate: str) -> set[str]:
    return {str(each).rpartition("#")[2] for each in node.all(predicate)}


def _number(node: Lv2Node, name: str, otherwise: float) -> float:
    try:
        return float(_text(node, _LV2 + name))
    except ValueError:
        return otherwise
