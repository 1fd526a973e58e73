"""Random edits, and their undo, against plain arrays."""

import numpy as np
import pytest

from sidechain.editor import Project
from tests.editor.sounds import add, noise

RATE = 8_000
KINDS = (
    *("delete", "delete_many", "gap", "silence", "insert_silence", "copy", "cut", "paste", "overwrite", "trim"),
    *("split", "join", "repeat", "invert", "reverse", "amplify"),
)
SMOOTHED_FRAMES = 20  # 2.5 ms


class Model:
    """Each track is an array, NaN where it has no clip. Its last row holds the frame of the source that is there."""

    def __init__(self, tracks):
        self.tracks, self.clipboard = tracks, None

    def do(self, kind, chosen, start, end):
        tracks = [
            np.pad(each, ((0, 0), (0, max(0, end - each.shape[1]))), constant_values=np.nan) for each in self.tracks
        ]
        clipboard = {index: tracks[index][:, start:end] for index in chosen} if kind in ("copy", "cut") else None
        for index in chosen:
            before, inside, after = np.split(tracks[index], [start, end], axis=1)
            if kind in ("paste", "overwrite"):
                new = self.clipboard[index]
                parts = [before, new, tracks[index][:, start + new.shape[1] * (kind == "overwrite") :]]
            elif kind == "reverse":
                parts = [before, inside[:, ::-1], after]
            else:
                gain = np.ones((len(inside), 1))
                gain[:-1] = {"invert": -1, "amplify": 0.5, "silence": 0}.get(kind, 1)
                middle = {
                    "gap": [inside * np.nan],
                    "insert_silence": [np.zeros_like(inside), inside],
                    "repeat": [inside] * 3,
                }.get(kind, [] if kind in ("delete", "cut") else [inside * gain])
                parts = [before, *middle, after] if kind != "trim" else [before * np.nan, inside]
            tracks[index] = np.concatenate(parts, axis=1)
        model = Model(tracks)
        model.clipboard = clipboard or self.clipboard
        return model


def random_step(rng, model, frames, smooth_ms):
    kind = str(rng.choice(KINDS))
    chosen = [[0], [1], [0, 1]][rng.integers(3)]
    start, end = sorted(int(each) for each in rng.choice(frames, 2, replace=False))
    end = end if kind == "trim" else min(end, start + 900)
    op = {"op": kind, "tracks": [index + 1 for index in chosen], "start_s": start / RATE, "end_s": end / RATE}
    op["smooth_ms"] = smooth_ms
    if kind in ("paste", "overwrite"):
        if not model.clipboard:
            return [], model
        chosen = list(model.clipboard)
        op |= {"op": "paste", "overwrite": kind == "overwrite", "tracks": None, "end_s": None}
    if kind in ("invert", "reverse", "amplify") and not all(
        np.nan_to_num(model.tracks[index][0, start:end]).any() for index in chosen
    ):
        return [], model
    ends = [model.tracks[index][0, start:end][:: max(1, end - start - 1)] for index in chosen]
    if kind == "reverse" and not all(len(each) == 2 and np.isfinite(each).all() for each in ends):
        return [], model  # an effect stops at a track's ends, which the model does not know
    if kind == "delete_many":  # forwards, backwards or in no order; runs of them are made in one go
        starts = rng.integers(0, max(1, frames - 100), min(12, frames // 20)).tolist()
        starts = [starts, sorted(starts), sorted(starts, reverse=True)][rng.integers(3)]
        ops = [op | {"op": "delete", "start_s": at / RATE, "end_s": (at + 7) / RATE} for at in starts]
        for each in ops:
            model = model.do("delete", chosen, round(each["start_s"] * RATE), round(each["end_s"] * RATE))
        return ops, model
    op |= {
        "gap": {"op": "delete", "leave_gap": True},
        "trim": {"leave_gap": True},
        "insert_silence": {"end_s": None, "duration_s": (end - start) / RATE},
        "repeat": {"count": 2},
        "amplify": {"gain_db": 20 * np.log10(0.5).item()},
    }.get(kind, {})
    return [op], model.do(kind, chosen, start, end)


def assert_matches(project, model, *, exact):
    view = project.snapshot()
    for track, expected in zip(view.state.tracks, model.tracks, strict=True):
        frames = max(track.end, expected.shape[1])
        expected = np.nan_to_num(np.pad(expected, ((0, 0), (0, frames - expected.shape[1]))))
        differs = np.abs(view.signal(track).samples(0, frames) - expected[:-1]).max(axis=0) > 1e-7
        if not exact:  # only beside an edge that some edit made
            edges = np.flatnonzero(np.abs(np.diff(expected[-1], prepend=-5, append=-5)) != 1)
            for edge in [*edges, *(each for piece in track.pieces for each in (piece.start, piece.end))]:
                differs[max(0, edge - SMOOTHED_FRAMES) : edge + SMOOTHED_FRAMES] = False
        assert not differs.any(), np.flatnonzero(differs)


@pytest.mark.parametrize("seed", range(40))
def test_random_edits_and_their_undo_match_arrays(tmp_path, seed):
    rng, exact = np.random.default_rng(seed), seed % 4 != 0
    sources = [noise(1, 1, RATE, seed), noise(0.8, 2, RATE, seed + 1)]
    with Project.open() as project:
        for number, source in enumerate(sources):
            add(project, tmp_path, f"t{number}", source, RATE, "PCM_16")
        models = [Model([np.vstack([each.T, 10 + np.arange(len(each))]) for each in sources])]
        for _ in range(25):
            frames = round(project.state.duration_s * RATE)
            ops, model = random_step(rng, models[-1], frames, 0 if exact else 5) if frames > 50 else ([], None)
            # Effects keep the smoothed edges inside their range, where the model cannot follow them.
            if ops and (exact or ops[0]["op"] not in ("invert", "reverse", "amplify")):
                project.edit(ops)
                models.append(model)
                assert_matches(project, model, exact=exact)
        folder = project.folder
    with Project.open(folder) as project:
        for model in reversed(models[:-1]):
            project.undo()
            assert_matches(project, model, exact=exact)
        project.redo(len(models) - 1)
        assert_matches(project, models[-1], exact=exact)
