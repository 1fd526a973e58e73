"""What mastering reports."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from sidechain.analysis.catalog import Measurement
from sidechain.effects import Effect, Signal
from sidechain.effects.catalog import name_of


@dataclass(frozen=True)
class Step:
    name: str
    why: str
    effects: tuple[Effect, ...]
    noise: Signal | None = None

    def row(self) -> dict[str, str]:
        return {"step": self.name, "why": self.why, "effects": "; ".join(map(_described, self.effects))}


@dataclass(frozen=True)
class Check:
    check: str
    met: bool
    value: float | str | None
    limit: str
    why: str | None = None
    """Only if it is not met."""


@dataclass
class Mastered:
    pipeline: str
    why: str | None
    """Why `auto` chose the pipeline."""
    target: Measurement
    steps: list[Step]
    before: Measurement
    after: Measurement | None = None
    """Of the delivered file as it decodes. None in a dry run."""
    checks: list[Check] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    source: Path | None = None
    path: Path | None = None
    report_file: Path | None = None

    @property
    def met(self) -> bool | None:
        return None if self.after is None else all(each.met for each in self.checks)

    def overview(self) -> dict[str, Any]:
        """Plain data, without what does not apply."""
        optional = {"why": self.why, "path": self.path, "report_file": self.report_file}
        return {
            "met": self.met,
            "pipeline": self.pipeline,
            **{key: str(value) for key, value in optional.items() if value},
            "target": self.target,
            "steps": [each.row() for each in self.steps],
            "checks": self.checks,
            "before": self.before,
            "after": self.after,
            **({"notes": self.notes} if self.notes else {}),
        }

    def row(self) -> dict[str, Any]:
        """One line among a folder's."""
        after = self.after or {}
        return {
            "path": str(self.path or self.source),
            "met": self.met,
            "pipeline": self.pipeline,
            "steps": " ".join(each.name for each in self.steps),
            "before_lufs": self.before["lufs"],
            "lufs": after.get("lufs"),
            "true_peak_db": after.get("true_peak_db"),
            "why": " ".join(each.why for each in self.checks if each.why) or None,
        }


def folder_overview(results: list[Mastered]) -> tuple[bool | None, list[dict[str, Any]]]:
    """Whether all met their specs, and a row for each, with those that did not first."""
    met = None if results[0].met is None else all(each.met for each in results)
    return met, [each.row() for each in sorted(results, key=lambda each: each.met is not False)]


def _described(effect: Effect) -> str:
    return " ".join([name_of(type(effect)), *_settings(effect)])


def _settings(arguments: msgspec.Struct) -> list[str]:
    shown = []
    for each in msgspec.structs.fields(arguments):
        value = getattr(arguments, each.name)
        if each.name == "points":
            shown += [f"{point.frequency_hz:g}Hz={point.gain_db:+g}" for point in value[::3]]
        elif isinstance(value, tuple):
            shown += [f"({' '.join(_settings(item))})" for item in value]
        elif value != each.default or each.name in ("reduction_db", "ratio", "ceiling_db"):
            shown.append(f"{each.name}={round(value, 2):g}" if isinstance(value, float) else f"{each.name}={value}")
    return shown
