"""Effects and generators by name: listed as plain data, and built from it."""

import inspect
import re
from collections.abc import Mapping
from typing import Any, TypeVar

import msgspec
from msgspec import inspect as types

from sidechain.effects import (
    distortion,
    dynamics,
    equalizers,
    fades,
    gain,
    generators,
    modulation,
    reverb,
    time_and_pitch,
)
from sidechain.effects.click_removal import ClickRemoval
from sidechain.effects.clip_fix import ClipFix
from sidechain.effects.effect import Arguments, Effect, Generator
from sidechain.effects.hum_removal import HumRemoval
from sidechain.effects.leveller import Leveller
from sidechain.effects.limiter import Limiter
from sidechain.effects.noise_reduction import NoiseReduction
from sidechain.effects.repair import Repair
from sidechain.errors import SidechainError, unknown_name

Choice = TypeVar("Choice")
Kind = TypeVar("Kind", bound=Arguments)

_UNITS = {"db": "dB", "hz": "Hz", "ms": "ms", "s": "s", "lufs": "LUFS", "bpm": "bpm", "percent": "%", "cents": "cents"}


def name_of(kind: type[Arguments]) -> str:
    return re.sub(r"(?<=.)([A-Z])", r"_\1", kind.__name__).lower()


EFFECTS: dict[str, type[Effect]] = {
    name_of(kind): kind
    for kind in (
        *(gain.Amplify, gain.Normalize, gain.LoudnessNormalize, gain.Invert, gain.FixChannels, gain.RemoveDcOffset),
        *(fades.FadeIn, fades.FadeOut, fades.AdjustableFade, fades.StudioFadeOut),
        *(equalizers.HighPass, equalizers.LowPass, equalizers.NotchFilter, equalizers.BassAndTreble),
        *(equalizers.ParametricEq, equalizers.CurveEq, equalizers.MatchEq),
        *(dynamics.Compressor, Limiter, dynamics.Gate, dynamics.DeEsser, Leveller, dynamics.Duck),
        *(NoiseReduction, HumRemoval, ClickRemoval, ClipFix, Repair),
        *(reverb.Reverb, reverb.Echo, distortion.Distortion, distortion.Bitcrush),
        *(modulation.Chorus, modulation.Phaser, modulation.Wah, modulation.Tremolo, modulation.Vibrato),
        *(time_and_pitch.ChangePitch, time_and_pitch.ChangeTempo, time_and_pitch.ChangeSpeed),
        *(time_and_pitch.SlidingStretch, time_and_pitch.Paulstretch, time_and_pitch.Reverse),
    )
}
GENERATORS: dict[str, type[Generator]] = {
    name_of(kind): kind
    for kind in (
        *(generators.Tone, generators.Chirp, generators.Noise),
        *(generators.Dtmf, generators.RhythmTrack, generators.Silence),
    )
}


def build_effect(name: str, arguments: Mapping[str, Any] | None = None) -> Effect:
    """`arguments` may name a `preset`, which the others then override."""
    return _built(_chosen("effect", name, EFFECTS), arguments or {})


def build_generator(name: str, arguments: Mapping[str, Any] | None = None) -> Generator:
    return _built(_chosen("generator", name, GENERATORS), arguments or {})


def describe(name: str) -> dict[str, Any]:
    """`name`, `kind`, `description`, `arguments` (rows with the same keys), `presets` and the effect's traits."""
    kinds: dict[str, type[Arguments]] = {**EFFECTS, **GENERATORS}
    kind = _chosen("effect or generator", name, kinds)
    described: dict[str, Any] = {
        "name": name_of(kind),
        "kind": "effect" if issubclass(kind, Effect) else "generator",
        "description": inspect.cleandoc(kind.__doc__ or "").partition("\n")[0],
        "arguments": [row for field in _fields(kind).values() for row in _rows(field)],
        "presets": kind.presets,
    }
    if issubclass(kind, Effect):
        has_tail = kind.tail_s is not Effect.tail_s
        described |= {"changes_length": kind.changes_length, "has_tail": has_tail, "second": kind.second}
    return described


def _folded(name: str) -> str:
    return re.sub(r"[\s_-]", "", name).casefold()


def _chosen(what: str, name: str, choices: Mapping[str, Choice]) -> Choice:
    for choice, value in choices.items():
        if _folded(choice) == _folded(name):
            return value
    raise unknown_name(what, name, choices)


def _fields(kind: type[msgspec.Struct]) -> dict[str, types.Field]:
    described = types.type_info(kind)
    assert isinstance(described, types.StructType)
    return {field.name: field for field in described.fields}


def _plain(kind: types.Type) -> tuple[types.Type, str | None]:
    """The type without its description and its None, and the description."""
    if isinstance(kind, types.Metadata):
        return _plain(kind.type)[0], (kind.extra_json_schema or {}).get("description")
    return _plain(kind.types[0]) if isinstance(kind, types.UnionType) else (kind, None)


def _rows(field: types.Field, prefix: str = "") -> list[dict[str, Any]]:
    kind, description = _plain(field.type)
    row = {
        "name": prefix + field.name,
        "unit": _UNITS.get(field.name.rpartition("_")[2]),
        "default": "required" if field.required else field.default,
        "min": getattr(kind, "ge", None),
        "max": getattr(kind, "le", None),
        "choices": "|".join(map(str, kind.values)) if isinstance(kind, types.LiteralType) else None,
        "description": description,
    }
    if isinstance(kind, types.VarTupleType) and isinstance(kind.item_type, types.StructType):
        return [row, *(each for inner in kind.item_type.fields for each in _rows(inner, f"{field.name}[]."))]
    return [row]


def _built(kind: type[Kind], arguments: Mapping[str, Any]) -> Kind:
    given = dict(arguments)
    preset = given.pop("preset", None)
    if preset is not None:
        given = _chosen(f"{name_of(kind)} preset", str(preset), kind.presets) | given
    try:
        return msgspec.convert(_checked(name_of(kind), kind, given), kind)
    except msgspec.ValidationError as error:
        raise SidechainError(f"{name_of(kind)}: {error}.") from error


def _checked(owner: str, kind: type[msgspec.Struct], given: Mapping[str, Any]) -> dict[str, Any]:
    """Catches the usual mistakes, for which msgspec would not say what works."""
    fields, checked = _fields(kind), {}
    for name, value in given.items():
        if name not in fields:
            raise unknown_name(f"{owner} argument", str(name), fields)
        expected = _plain(fields[name].type)[0]
        if value is None:
            continue
        if isinstance(expected, types.FloatType | types.IntType):
            assert expected.ge is not None
            assert expected.le is not None
            whole = isinstance(expected, types.IntType)
            is_number = isinstance(value, int | float) and not isinstance(value, bool)
            if not is_number or not expected.ge <= value <= expected.le or (whole and value % 1):
                raise SidechainError(
                    f"{owner}: {name} must be a {'whole ' * whole}number from {expected.ge:.10g} to "
                    f"{expected.le:.10g}, not {str(value)[:40]!r}."
                )
            value = int(value) if whole else float(value)
        elif isinstance(expected, types.LiteralType):
            text = f"{value:g}" if isinstance(value, float) else str(value)
            value = _chosen(f"{owner} {name}", text, {str(each): each for each in expected.values})
        elif isinstance(item := getattr(expected, "item_type", None), types.StructType) and isinstance(value, list):
            value = [_checked(f"{owner} {name}", item.cls, each) if isinstance(each, dict) else each for each in value]
        checked[name] = value
    return checked
