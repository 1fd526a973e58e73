"""What every operation is: typed arguments that know how to change a draft. The docstring is its description."""

from typing import Annotated, Protocol

from msgspec import Meta

from sidechain.editor.draft import Draft
from sidechain.editor.model import Track
from sidechain.errors import SidechainError

Name = Annotated[str, Meta(max_length=200)]
Text = Annotated[str, Meta(max_length=5000)]
Color = Annotated[str, Meta(description='A name such as "teal", or "#1565c0"', max_length=30)]
GainDb = Annotated[float, Meta(ge=-120, le=60)]
SampleRate = Annotated[int, Meta(ge=1000, le=768_000)]
Channels = Annotated[int, Meta(ge=1, le=64)]
MoveLabels = Annotated[bool | None, Meta(description="Default: when it acts on every track")]


class Operation(Protocol):
    def run(self, draft: Draft) -> None: ...


def chosen(draft: Draft, indices: list[int]) -> list[tuple[int, Track]]:
    return [(index, draft.state.tracks[index]) for index in indices]


def labels_follow(draft: Draft, indices: list[int], asked: bool | None) -> bool:
    """Call it before the edit."""
    if asked is not None:
        return asked
    return all(index in indices for index, track in enumerate(draft.state.tracks) if track.pieces)


def checked_color(color: str) -> str:
    from matplotlib.colors import is_color_like

    if color and not is_color_like(color.strip().lower()):
        raise SidechainError(f'{color!r} is not a colour. Give a name such as "teal", or "#1565c0".')
    return color.strip().lower()


def given(arguments: object, *names: str) -> dict[str, object]:
    """Those of the arguments that were not left out."""
    return {name: value for name in names if (value := getattr(arguments, name)) is not None}
