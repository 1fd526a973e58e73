"""Genre profiles: the usual range of each measure. Built-in ones are in genres.toml, the user's in SIDECHAIN_HOME."""

import re
import tomllib
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from pathlib import Path

import msgspec

from sidechain import paths
from sidechain.analysis.catalog import GROUPS, Measurement
from sidechain.analysis.streams import Sound, analyzer_for, listen, open_sound
from sidechain.errors import SidechainError, unknown_name
from sidechain.progress import Progress, no_progress, part_of

MOST_REFERENCES = 200
SHORTEST_RANGE_S = 20  # the loudness range of anything shorter says little

# What a profile can judge, and how far one made from references reaches beyond them.
_MARGINS = {"lufs": 1.5, "lra_lu": 2.5, "crest_db": 2.0, "stereo_width": 0.06, "bass_width": 0.06, "tempo_bpm": 6.0}
_MARGINS |= dict.fromkeys(GROUPS["bands"], 2.5)
MEASURES = (*_MARGINS, "rms_db", "tempo_confidence")
"""What to measure in order to judge against any profile."""

_ALIASES = {"podcast": "speech", "audiobook": "speech", "voice": "speech", "rap": "hiphop", "cinematic": "trailer"}
_FORMAT = 1


class Genre(msgspec.Struct, frozen=True):
    name: str
    ranges: dict[str, tuple[float, float]]
    format: int = _FORMAT

    def rows(self) -> list[Measurement]:
        return [{"measure": key, "min": low, "max": high} for key, (low, high) in self.ranges.items()]


def judged_values(measurement: Measurement, duration_s: float) -> dict[str, float]:
    """The values that profiles speak of, as they do: bands relative to the whole, and nothing that is unsure."""
    known = {key: value for key, value in measurement.items() if isinstance(value, float)}
    if known.get("tempo_confidence", 0) < 0.5:
        known.pop("tempo_bpm", None)
    if duration_s < SHORTEST_RANGE_S:
        known.pop("lra_lu", None)
    for key in GROUPS["bands"]:
        if key in known and "rms_db" in known:
            known[key] -= known["rms_db"]
        else:
            known.pop(key, None)
    return {key: known[key] for key in _MARGINS if key in known}


def genre_named(name: str) -> Genre:
    """The user's profile of that name, or else the built-in one. Letter case, spaces and hyphens do not matter."""
    own = _own_file(name)
    if own.is_file():
        return _read(own)
    built_in = _built_in().get(_ALIASES.get(own.stem, own.stem))
    if built_in is None:
        raise unknown_name("genre", name, genre_names())
    return built_in


def genre_names() -> list[str]:
    own = sorted(file.stem for file in _folder().glob("*.json") if file.stem not in _built_in())
    return [genre.name for genre in _built_in().values()] + own


def make_genre(
    name: str, references: Sequence[Sound], *, overwrite: bool = False, progress: Progress = no_progress
) -> Genre:
    """Measures `references`, and saves a profile that spans them all, with a margin."""
    file = _own_file(name)
    if not overwrite and (file.exists() or file.stem in _built_in()):
        raise SidechainError(f"The genre {name!r} exists. Choose another name, or set overwrite to replace it.")
    if not 1 <= len(references) <= MOST_REFERENCES:
        raise SidechainError(f"A genre is made from 1 to {MOST_REFERENCES} reference tracks.")
    tracks = []
    for number, reference in enumerate(references):
        with open_sound(reference) as stream:
            step = part_of(progress, number / len(references), (number + 1) / len(references))
            analysis = listen(analyzer_for(stream, MEASURES), stream, step)
        faults = [*stream.problems, *([analysis.reasons["lufs"]] if "lufs" in analysis.reasons else [])]
        if faults:
            raise SidechainError(f"Reference {number + 1} cannot be used. {faults[0]}")
        tracks.append(judged_values(analysis.measurement, analysis.duration_s))
    ranges = {}
    for key, margin in _MARGINS.items():
        values = [track[key] for track in tracks if key in track]
        if len(values) > len(tracks) / 2:
            low = min(values) - margin
            ranges[key] = (
                round(low if key.endswith(("_db", "lufs")) else max(0, low), 2),
                round(max(values) + margin, 2),
            )
    genre = Genre(name.strip(), ranges)
    paths.private_folder(paths.home())
    with paths.written_whole(file) as draft:
        draft.write_bytes(msgspec.json.format(msgspec.json.encode(genre)))
    return genre


def _folded(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def _folder() -> Path:
    return paths.home() / "genres"


def _own_file(name: str) -> Path:
    if not _folded(name) or len(name) > 48:
        raise SidechainError("A genre's name needs a letter or a digit, and at most 48 characters.")
    return _folder() / f"{_folded(name)}.json"


@cache
def _built_in() -> dict[str, Genre]:
    tables = tomllib.loads((files("sidechain.analysis") / "genres.toml").read_text("utf-8"))
    return {_folded(name): msgspec.convert({"name": name, "ranges": table}, Genre) for name, table in tables.items()}


def _read(file: Path) -> Genre:
    try:
        genre = msgspec.json.decode(file.read_text("utf-8-sig"), type=Genre)
    except (OSError, UnicodeError, msgspec.DecodeError) as error:
        raise SidechainError(f"Cannot read the genre profile {file}: {error}") from error
    if genre.format > _FORMAT:
        raise SidechainError(f"{file} was made by a newer Sidechain. Upgrade to read it.")
    for key, (low, high) in genre.ranges.items():
        if key not in _MARGINS:
            raise SidechainError(f"In {file}: {unknown_name('range', key, _MARGINS)}")
        if low > high:
            raise SidechainError(f"In {file}: the range of {key} must go from low to high.")
    return genre
