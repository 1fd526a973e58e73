"""Reads step patterns such as "x..x..x.", and places their hits in time."""

import itertools
import random
from collections.abc import Iterator
from dataclasses import dataclass

from sidechain.errors import SidechainError

GHOST = 0.45
_RESTS, _TIE, _SPACING = ".-·0", "_", "|,"


@dataclass(frozen=True)
class Hit:
    start_s: float
    strength: float
    """What to multiply amp by."""
    length_s: float
    is_tied: bool


def parse(pattern: str, accent: float) -> list[tuple[float, int] | None]:
    """For each step, a hit's strength and how many steps it lasts, or None."""
    strengths = {"x": 1.0, "X": accent, "o": GHOST, "O": GHOST} | {str(level): level / 9 for level in range(1, 10)}
    steps: list[tuple[float, int] | None] = []
    sounding = None
    for character in pattern.replace("…", "..."):
        if character in strengths:
            sounding = len(steps)
            steps.append((strengths[character], 1))
        elif character in _RESTS:
            sounding = None
            steps.append(None)
        elif character == _TIE:
            if sounding is not None and (hit := steps[sounding]):
                steps[sounding] = (hit[0], hit[1] + 1)
            steps.append(None)
        elif not character.isspace() and character not in _SPACING:
            raise SidechainError(
                f"A pattern cannot hold {character!r}. Use x (hit), X (accent), o (ghost), 1 to 9 (ninths of a hit), "
                ". or - (rest) and _ (hold the hit before); spaces and | are ignored."
            )
    if not steps:
        raise SidechainError("The pattern has no steps.")
    return steps


def hits(
    pattern: str,
    start_s: float,
    end_s: float,
    step_s: float,
    *,
    swing: float = 0,
    jitter_ms: float = 0,
    accent: float = 1.4,
    seed: str = "",
) -> Iterator[Hit]:
    """The pattern, repeated from `start_s` up to `end_s`. Every other step is late by `swing` of a step."""
    if not 0 <= swing < 1:
        raise SidechainError(f"swing must be from 0 (straight) to under 1; 0.33 is triplets. It is {swing:g}.")
    if not step_s >= 0.001:
        raise SidechainError("A step must last 1 ms or more.")
    steps = parse(pattern, accent)

    def time_of(index: int) -> float:
        return start_s + (index + swing * (index % 2)) * step_s

    for index, step in enumerate(itertools.cycle(steps) if any(steps) else ()):
        if start_s + index * step_s >= end_s - 1e-9:
            return
        if step:
            # Drawn by the step's place, so that changing one step moves no other.
            late_s = random.Random(f"{seed} {index}").uniform(-jitter_ms, jitter_ms) / 1000 if jitter_ms else 0
            strength, count = step
            yield Hit(max(time_of(index) + late_s, 0), strength, time_of(index + count) - time_of(index), count > 1)


def euclid(count: int, steps: int, rotate: int = 0) -> str:
    """A pattern of `count` hits, spread as evenly as they can be."""
    if not 0 <= count <= steps or steps < 1:
        raise SidechainError(f"{count} hits do not fit into {steps} steps.")
    return "".join("x" if (index - rotate) * count % steps < count else "." for index in range(steps))
