"""`sidechain compose`."""

from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from sidechain import paths
from sidechain.cli.output import JsonFlag, print_json, print_table, progress_bar
from sidechain.errors import SidechainError

if TYPE_CHECKING:
    from sidechain.plugins.instance import Instance


def compose(
    script: Path,
    output_file: Path | None = None,
    /,
    *,
    duration: float = 30,
    seed: int = 0,
    genre: str | None = None,
    samples: tuple[Path, ...] = (),
    plugin: tuple[str, ...] = (),
    sample_rate_hz: int = 48_000,
    stems_folder: Path | None = None,
    midi_file: Path | None = None,
    overwrite: bool = False,
    allow_unconfined: bool = False,
    json: JsonFlag = False,
) -> None:
    """Render a script of music code with SuperCollider, and judge it.

    Parameters
    ----------
    output_file
        A .wav, .flac or .aiff. The default is the script's name with .wav, in the current folder.
    duration
        In seconds.
    genre
        A profile to judge against, such as techno.
    samples
        An audio file that the code may read; may be repeated.
    plugin
        NAME=PLUGIN loads a plugin as the instance NAME; may be repeated. Other names are of running instances.
    stems_folder
        Also write each part there.
    midi_file
        Also write the notes there.
    allow_unconfined
        Where the code cannot be confined, run it with all of your rights.
    """
    from sidechain.composer.job import Piece
    from sidechain.composer.render import render

    piece = Piece(_source(script), duration, seed, [*map(_absolute, samples)], sample_rate_hz, allow_unconfined)
    to_load = {name: source for name, _, source in (each.partition("=") for each in plugin)}
    with ExitStack() as stack, progress_bar("Rendering") as progress:
        found: dict[str, Instance] = {}

        def instance(name: str) -> "Instance":
            from sidechain.plugins.session import Session

            if name not in found:
                source = to_load.get(name) or (name if name in to_load else None)
                place = [_absolute(Path(source))] if source and Path(source).expanduser().exists() else []
                session = stack.enter_context(Session("compose", place))
                found[name] = (
                    session.load_plugin(str(place[0]) if place else source) if source else session.connect_live(name)
                )
            return found[name]

        rendered = render(
            piece,
            _absolute(output_file or Path(script.with_suffix(".wav").name)),
            genre=genre,
            stems_folder=stems_folder and _absolute(stems_folder),
            midi_file=midi_file and _absolute(midi_file),
            overwrite=overwrite,
            plugins=instance,
            progress=progress,
        )
    if json:
        print_json(rendered)
        return
    print(*filter(None, (rendered.printed, rendered.path, rendered.summary)), "", sep="\n")
    print_table(("Part", "Peak dB", ""), [(each.name, each.peak_db, "cached" * each.cached) for each in rendered.parts])
    for warning in rendered.warnings:
        print(f"\nWarning: {warning}")
    for finding in rendered.findings:
        print(f"\n{finding.severity.capitalize()}: {finding.problem}\n  {finding.suggestion}")


def _absolute(path: Path) -> Path:
    return path.expanduser().absolute()


def _source(script: Path) -> str:
    """Decoded as Python itself would."""
    import tokenize

    try:
        with tokenize.open(paths.input_file(_absolute(script))) as file:
            return file.read()
    except (SyntaxError, UnicodeError) as error:
        raise SidechainError(f"{script} is not UTF-8 text. Save it as UTF-8.") from error
