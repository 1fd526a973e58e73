"""Draws a project's timeline: a lane for each track with its clips, and one for each label track."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import is_color_like

from sidechain.analysis import picture
from sidechain.analysis.streams import Sound
from sidechain.editor import timeline
from sidechain.editor.model import Label, Track
from sidechain.editor.snapshot import Snapshot, TrackName, as_sound, between, watched
from sidechain.progress import Progress, no_progress, part_of

MOST_TRACKS, MOST_LABEL_TRACKS = 16, 4
_COLUMNS = 1000
_LETTERS_ACROSS = 135
_LANE_INCHES = 0.8
_LABEL_LANE = 0.55  # of a track's
_COLOURS = ("#1565c0", "#2e7d32", "#c62828", "#6a1b9a", "#ef6c00", "#00838f")


def view_project(
    view: Snapshot,
    tracks: Sequence[TrackName] | None = None,
    reference: Sound | None = None,
    *,
    start_s: float = 0.0,
    end_s: float | None = None,
    progress: Progress = no_progress,
) -> picture.Picture:
    """The timeline, above the ears' picture of what is heard."""
    mix = view.mix(tracks, progress=part_of(progress, 0, 0.2))
    until_s = start_s + between(mix, start_s, end_s).duration_s
    panel = _timeline(view, view.indices(tracks), start_s, until_s, part_of(progress, 0.2, 0.5))
    names, rest = ("Mix", "reference"), part_of(progress, 0.5, 1)
    return picture.view(as_sound(mix), reference, start_s=start_s, end_s=end_s, names=names, above=panel, progress=rest)


def _timeline(
    view: Snapshot, indices: Sequence[int], start_s: float, end_s: float, progress: Progress
) -> picture.Panel:
    tracks = [(index, view.state.tracks[index]) for index in indices[:MOST_TRACKS]]
    label_tracks = view.state.label_tracks[:MOST_LABEL_TRACKS]
    outlines = [
        _outline(view, track, start_s, end_s, part_of(progress, at / len(tracks), (at + 1) / len(tracks)))
        for at, (_, track) in enumerate(tracks)
    ]
    height = len(tracks) + _LABEL_LANE * len(label_tracks)
    more = len(indices) - len(tracks) + len(view.state.label_tracks) - len(label_tracks)

    def draw(axes: Axes) -> None:
        for lane, ((index, track), outline) in enumerate(zip(tracks, outlines, strict=True)):
            _track(axes, lane, index, track, outline, start_s, end_s)
        for lane, name in enumerate(label_tracks):
            shown = [
                each
                for each in view.state.labels
                if each.track == name and start_s <= each.end_s and each.start_s <= end_s
            ]
            _labels(axes, len(tracks) + lane * _LABEL_LANE, name, shown, start_s, end_s)
        axes.set(ylim=(height, 0), yticks=[])
        axes.set_title(
            "Tracks, before their faders" + f" ({more} more not shown)" * bool(more), loc="left", fontsize=11
        )

    return picture.Panel(min(8.0, max(1.0, _LANE_INCHES * height)), draw)


def _outline(view: Snapshot, track: Track, start_s: float, end_s: float, progress: Progress) -> np.ndarray:
    """Times, lows and highs."""
    start, end = max(track.start, track.frame(start_s)), min(track.end, track.frame(end_s))
    if start >= end:
        return np.zeros((3, 0))
    step = max(1, -(-track.frame(end_s - start_s) // _COLUMNS))
    lows, highs = np.full((2, -(-(end - start) // step)), [[np.inf], [-np.inf]])
    done = 0
    for block in watched(view.signal(track).part(start, end), progress).blocks():
        edges = np.unique(np.append(0, np.arange(-done % step, block.shape[1], step)))
        columns = (done + edges) // step
        lows[columns] = np.minimum(lows[columns], np.minimum.reduceat(block, edges, axis=1).min(axis=0))
        highs[columns] = np.maximum(highs[columns], np.maximum.reduceat(block, edges, axis=1).max(axis=0))
        done += block.shape[1]
    return np.array([(start + (np.arange(len(lows)) + 0.5) * step) / track.sample_rate, lows, highs])


def _track(axes: Axes, lane: int, index: int, track: Track, outline: np.ndarray, start_s: float, end_s: float) -> None:
    colour = track.color if is_color_like(track.color) else _COLOURS[index % len(_COLOURS)]
    colour = "#9e9e9e" if track.mute else colour
    clips = [
        (max(start_s, clip[0].start / track.sample_rate), min(end_s, clip[-1].end / track.sample_rate), number, clip[0])
        for number, clip in enumerate(timeline.clips(track.pieces), 1)
    ]
    clips = [each for each in clips if each[0] < each[1]]
    colours = [piece.color if is_color_like(piece.color) else colour for *_, piece in clips]
    _boxes(axes, [each[:2] for each in clips], lane + 0.04, lane + 0.96, colours)
    _captions(
        axes,
        [(left, right, f"{number} {piece.name}") for left, right, number, piece in clips],
        lane + 0.14,
        end_s - start_s,
    )
    times, (lows, highs) = outline[0], lane + 0.6 - 0.35 * np.clip(outline[1:], -1, 1)
    heard = (outline[1] != 0) | (outline[2] != 0)
    axes.fill_between(times, lows, highs, where=heard.tolist(), color=colour, linewidth=0.6)
    facts = [f"{track.gain_db:+g} dB"] * bool(track.gain_db) + [f"pan {track.pan:+g}"] * bool(track.pan)
    facts += ["muted"] * track.mute + ["solo"] * track.solo + ["chain"] * bool(track.chain)
    _heading(axes, lane + 0.5, f"{index + 1} {track.name}")
    axes.text(1.005, lane + 0.5, "\n".join(facts), transform=axes.get_yaxis_transform(), va="center", fontsize=8)


def _labels(axes: Axes, top: float, name: str, labels: Sequence[Label], start_s: float, end_s: float) -> None:
    _boxes(axes, [(each.start_s, each.end_s) for each in labels], top + 0.08, top + _LABEL_LANE - 0.08, ["#8d6e00"])
    limits = [*(each.start_s for each in labels[1:]), end_s]
    captions = [(max(start_s, each.start_s), limit, each.text) for each, limit in zip(labels, limits, strict=False)]
    _captions(axes, captions, top + _LABEL_LANE / 2, end_s - start_s)
    _heading(axes, top + _LABEL_LANE / 2, name)


def _boxes(axes: Axes, spans: Sequence[tuple[float, float]], top: float, bottom: float, colours: list[str]) -> None:
    if spans:
        corners = [[(left, top), (right, top), (right, bottom), (left, bottom)] for left, right in spans]
        fills = [(each, 0.13) for each in colours]
        axes.add_collection(
            PolyCollection(corners, facecolors=fills, edgecolors=colours, linewidths=0.8), autolim=False
        )


def _captions(axes: Axes, captions: Sequence[tuple[float, float, str]], y: float, width_s: float) -> None:
    """Each is shortened to its room, or left out."""
    for left, right, text in captions:
        if (room := int((right - left) / width_s * _LETTERS_ACROSS)) >= 2:
            axes.text(left + 0.003 * width_s, y, _shortened(text, room), va="center", fontsize=8, parse_math=False)


def _heading(axes: Axes, y: float, text: str) -> None:
    place = axes.get_yaxis_transform()
    axes.text(-0.005, y, _shortened(text, 11), transform=place, ha="right", va="center", fontsize=7.5, parse_math=False)


def _shortened(text: str, letters: int) -> str:
    text = "".join(each if each.isprintable() else " " for each in text)
    return text if len(text) <= letters else text[: letters - 1] + "…"
