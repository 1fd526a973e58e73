"""What a master must reach."""

from dataclasses import dataclass
from typing import Literal

from sidechain.analysis.catalog import Measurement
from sidechain.analysis.genres import Genre
from sidechain.analysis.meter import Floats

STREAMING_LUFS = -14.0
TOLERANCE_LU = 0.2

_GENRE_LUFS = {"edm": -7.5, "hip-hop": -9.0, "pop": -9.5, "rock": -10.5, "acoustic": -14.0, "classical": -14.0}


@dataclass(frozen=True)
class Goal:
    level: float | None
    """None where there is no loudness to keep."""
    ceiling_db: float
    measure: Literal["lufs", "rms_db"] = "lufs"
    is_speech: bool = False
    genre: Genre | None = None
    reference_db: Floats | None = None
    """The third octaves of a track whose tone is wanted."""
    noise_reduction_db: float | None = None
    range_db: tuple[float, float] | None = None
    """Of the levels that pass, where a spec gives one."""

    def overview(self) -> Measurement:
        level = None if self.level is None else round(self.level, 2)
        return {self.measure: level, "ceiling_db": round(self.ceiling_db, 2)}


def genre_lufs(genre: Genre) -> float:
    low, high = genre.ranges.get("lufs", (STREAMING_LUFS, STREAMING_LUFS))
    return _GENRE_LUFS.get(genre.name, round(low + high) / 2)


def usual_ceiling_db(lufs: float | None) -> float:
    """Streaming services ask for more room over a master that is louder than their own level."""
    return -2.0 if lufs is not None and lufs > STREAMING_LUFS + 0.01 else -1.0
