import threading
from typing import TYPE_CHECKING, Annotated, Any, Literal

import msgspec

from sidechain.progress import Progress
from sidechain.server import replies
from sidechain.server.controller import controller
from sidechain.server.desk import desk
from sidechain.server.toolkit import Limit, Offset, ToolSet, about

if TYPE_CHECKING:
    from sidechain.composer.live import Player

tools = ToolSet()

Duration = Annotated[float, about("Seconds")]
SampleFiles = Annotated[tuple[str, ...], about("The audio files that the code may read")]
Kind = Literal["song", "pattern"]


class _Stage:
    """This server's live player, made when first needed."""

    def __init__(self) -> None:
        self.allow_unconfined = False
        self._player: Player | None = None
        self._making = threading.Lock()

    def player(self) -> "Player":
        from sidechain.composer.live import Player

        with self._making:
            self._player = self._player or Player(allow_unconfined=self.allow_unconfined)
            return self._player


stage = _Stage()


@tools("destroys")
def sc_render(
    code: str,
    duration: Duration,
    progress: Progress,
    seed: int = 0,
    genre: Annotated[str, about("To judge it against, as in analyze_audio")] | None = None,
    measures: Annotated[tuple[str, ...], about("More of analyze_audio's")] = (),
    samples: SampleFiles = (),
    sample_rate_hz: int = 48_000,
    output_file: str | None = None,
    stems_folder: str | None = None,
    midi_file: Annotated[str, about("Also write the notes here")] | None = None,
    open_project: Annotated[bool, about("Also open the stems as a new editor project")] = False,
    overwrite: bool = False,
) -> object:
    """Render music from confined Python with SuperCollider, limit it to -1 dBTP and analyse it. Read the guide from
    list_instruments first. Example: `with score.at(0): score.add_synth(pluck_tone, freq=m2h(60))`."""
    from sidechain.composer.job import Piece
    from sidechain.composer.render import render

    return render(
        Piece(code, duration, seed, samples, sample_rate_hz, stage.allow_unconfined),
        output_file,
        genre=genre,
        measures=measures,
        stems_folder=stems_folder,
        midi_file=midi_file,
        project=desk.workspace.open if open_project else None,
        overwrite=overwrite,
        plugins=controller.instance,
        progress=progress,
    )


@tools("changes")
def sc_play(
    code: str,
    progress: Progress,
    duration: Duration = 30,
    loop: Annotated[bool, about("Repeat every `duration` until sc_stop")] = False,
    seed: int = 0,
    samples: SampleFiles = (),
) -> object:
    """Play code as for sc_render through the loudspeakers, replacing what is playing. Returns as it starts."""
    from sidechain.composer.job import Piece

    piece = Piece(code, duration, seed, samples, allow_unconfined=stage.allow_unconfined)
    return stage.player().play(piece, loop=loop, plugins=controller.instance, progress=progress)


@tools("changes")
def sc_stop() -> object:
    """Silence the live engine and end its loops."""
    stage.player().stop()
    return {"playing": False}


@tools("reads")
def sc_log(limit: Limit = 50) -> object:
    """The last lines of the live engine's output and errors."""
    lines = stage.player().log()
    shown = lines[-limit:]
    while sum(map(len, shown)) > replies.PAGE_CHARACTERS:
        del shown[0]
    return {"total": len(lines), "lines": shown}


@tools("changes")
def sc_server(action: Literal["boot", "ping", "quit"] = "ping") -> object:
    """Boot, ping or quit the live engine. sc_play boots it when needed."""
    player = stage.player()
    if action == "boot":
        player.boot()
    elif action == "quit":
        player.stop()
        player.quit()
    return player.status()


@tools("reads")
def list_instruments(
    filter: str = "",
    guide: Annotated[bool, about("Default: unless filtered")] | None = None,
    offset: Offset = 0,
    limit: Limit = 100,
) -> object:
    """The instruments for sc_render with their controls, and a guide to its sequencer, mixer and sampler."""
    from sidechain.composer import reference

    rows = reference.instruments(filter)
    wants_guide = not (filter or offset) if guide is None else guide
    more = {"guide": reference.guide()} if wants_guide else {}
    return replies.page("instruments", rows[offset : offset + limit], len(rows), offset) | more


@tools("changes")
def save_song(name: str, code: str, kind: Kind = "song") -> object:
    """Keep code under a name. Saving again adds a version; none is lost."""
    from sidechain.composer import library

    return library.save(name, code, kind)


@tools("reads")
def load_song(
    name: str,
    kind: Kind | None = None,
    version: Annotated[int, about("Default: the newest")] | None = None,
    offset: Annotated[int, about("To go on in long code", ge=0)] = 0,
) -> object:
    """The code of a saved song or pattern."""
    from sidechain.composer import library

    song = library.load(name, kind, version)
    end = offset + replies.PAGE_CHARACTERS
    reply: dict[str, Any] = msgspec.structs.asdict(song) | {"code": song.code[offset:end]}
    return reply | ({"total": len(song.code), "next_offset": end} if end < len(song.code) else {})


@tools("reads")
def list_songs(
    kind: Kind | None = None,
    name: Annotated[str, about("List this one's versions")] | None = None,
    offset: Offset = 0,
    limit: Limit = 100,
) -> object:
    """Saved songs and patterns, each at its newest version."""
    from sidechain.composer import library

    rows = library.listed(kind, name)
    return replies.page("songs", rows[offset : offset + limit], len(rows), offset)
