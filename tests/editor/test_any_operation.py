"""Every timeline operation with random arguments: it works or says why not, and the project stays sound."""

import itertools
import random

import numpy as np
import pytest

from sidechain.editor import timeline, views
from sidechain.editor.ops import catalog
from sidechain.errors import SidechainError
from tests.editor.sounds import add, noise

NEED_FILES = {"import_audio", "import_labels", "import_midi", "apply_plugins", "set_chain"}
EFFECTS = ["invert", "reverse", "echo", "change_speed", "fade_in", "tone", "repair", "duck"]
OPS = sorted(catalog.OPERATIONS.keys() - NEED_FILES) + EFFECTS + ["set_clip", "trim_clip", "crossfade_clips"] * 3


def value_for(name, rng):
    times = [0, 1e-5, round(rng.uniform(0, 0.2), 5), round(rng.uniform(0, 1), 5), round(rng.uniform(0, 2), 5)]
    choices = {
        "tracks": [1, 1, 2, [1, 2], "a"],
        "to_track": [1, 2],
        "control_track": [2],
        "clip": [1, 1, 2, "a"],
        "label": ["*", 1, "Part 2"],
        "ranges": [[sorted(rng.sample(times, 2)) for _ in range(rng.randrange(4))]],
        "labels": [[{"start_s": rng.choice(times)}]],
        "start_s": [*times, "track_start", "end"],
        "end_s": [*times, 2, "track_end"],
        "speed": [0.5, 1, 1.37, 4],
        "semitones": [0, -5],
        "sample_rate_hz": [8000, 11_025],
        "channels": [1, 2, 3],
        "count": [1, 3],
        "position": [1, 9],
        "name": ["a", " ", "é"],
        "threshold_db": [-200, -16],
        "smooth_ms": [0, 200],
        "gain_db": [-6],
        "pan": [-1],
        "delay_ms": [20],
    }
    flags = (
        "leave_gap",
        "overwrite",
        "move",
        "snap",
        "render",
        "keep",
        "keep_silence",
        "tail",
        "move_labels",
        "points",
    )
    return rng.choice(choices.get(name, times if name.endswith("_s") else [True, False] if name in flags else [None]))


def random_op(rng):
    described = catalog.describe(rng.choice(OPS))
    own = {row["name"]: 1 if row["default"] == "required" else 0.4 for row in described["arguments"]}
    shared = dict.fromkeys(described.get("selection", "").split(), 0.08)
    odds = (
        shared | own | {name: 0.6 for name in ("tracks", "start_s", "end_s", "control_track") if name in shared | own}
    )
    return {"op": described["op"]} | {name: value_for(name, rng) for name, each in odds.items() if rng.random() < each}


@pytest.mark.parametrize("seed", range(12))
def test_random_operations_keep_the_project_sound(project, tmp_path, seed):
    rng, done = random.Random(seed), 0
    add(project, tmp_path, "a", noise(2, 1, 8000), 8000)
    add(project, tmp_path, "b", noise(1, 2, 11_025), 11_025, start_s=0.3)
    project.edit([{"op": "split", "start_s": 0.7}, {"op": "label_intervals", "count": 4}, {"op": "copy", "end_s": 0.5}])
    for _ in range(120):
        op = random_op(rng)
        try:
            project.edit([op])
        except SidechainError as error:
            assert "Restore it" not in str(error), op  # noqa: PT017
            continue
        done, view = done + 1, project.snapshot()
        for track in view.state.tracks:
            assert track.pieces == timeline.detached(track.pieces), op
            assert all(each.frames > 0 for each in track.pieces), op
            for left, right in itertools.pairwise(track.pieces):
                assert left.end == right.start if right.joined else left.end <= right.start, op
            assert np.isfinite(view.signal(track).samples()).all(), op
        assert all(row["start_s"] < row["end_s"] for row in views.clip_rows(list(view.state.tracks)))
        assert all(0 <= each.start_s <= each.end_s for each in view.state.labels), op
        assert all(left.start_s <= right.start_s for left, right in itertools.pairwise(view.state.labels)), op
        if not 0.5 < view.state.duration_s < 10 or not 2 <= len(view.state.tracks) <= 4:
            project.undo()
    assert done > 25
