import numpy as np
import pytest

from sidechain.editor import timeline
from sidechain.editor.views import clip_rows
from sidechain.errors import SidechainError
from tests.editor.sounds import RATE, add, heard, labels, noise, pitch_hz, sine


def clips(project):
    return [(row["start_s"], row["end_s"]) for row in clip_rows(list(project.state.tracks))]


def label(project, *rows):
    project.edit([{"op": "add_labels", "labels": [{"start_s": a, "end_s": b, "text": text} for a, b, text in rows]}])


PEAK_TO_TROUGH = {"start_s": 0.5025, "end_s": 1.0075}


@pytest.mark.parametrize(
    "ops",
    [
        [{"op": "delete", **PEAK_TO_TROUGH}],
        [{"op": "delete", "leave_gap": True, **PEAK_TO_TROUGH}],
        [{"op": "silence", **PEAK_TO_TROUGH}],
        [{"op": "trim", **PEAK_TO_TROUGH}],
        [{"op": "invert", **PEAK_TO_TROUGH}],
        [{"op": "repeat", "count": 2, **PEAK_TO_TROUGH}],
        [{"op": "insert_silence", "start_s": 0.5025, "duration_s": 0.3}],
        [{"op": "copy", **PEAK_TO_TROUGH}, {"op": "paste", "start_s": 1.5075}],
        [{"op": "split", "start_s": 0.5025}, {"op": "move_clip", "clip": 2, "start_s": 1}],
        [{"op": "split", "start_s": 0.5025}, {"op": "set_clip", "clip": 2, "gain_db": -30}],
        [{"op": "split", "start_s": 0.5025}, {"op": "set_clip", "clip": 2, "fade_in_s": 0.5}],
        [{"op": "trim_clip", **PEAK_TO_TROUGH}],
        [{"op": "tone", "tracks": 1, "frequency_hz": 50, **PEAK_TO_TROUGH}],
    ],
    ids=lambda ops: "+".join(each["op"] for each in ops),
)
def test_cuts_do_not_click(project, tmp_path, ops):
    add(project, tmp_path, "a", sine(100, 2))
    project.edit(ops)
    assert np.abs(np.diff(heard(project)[:, 0], prepend=0, append=0)).max() < 0.025  # a hard cut steps by 0.5 or more


def test_only_five_milliseconds_around_a_cut_change_and_a_split_changes_nothing(project, tmp_path):
    source = noise(3, 2)
    add(project, tmp_path, "a", source)
    project.edit([{"op": "split", "ranges": [[0.3, 0.4]]}, {"op": "delete", "start_s": 1, "end_s": 2}])
    changed = np.flatnonzero((heard(project) != np.delete(source, slice(RATE, 2 * RATE), axis=0)).any(axis=1))
    assert (changed[0], changed[-1]) == (RATE - 120, RATE + 119)
    assert clips(project) == [(0, 0.3), (0.3, 0.4), (0.4, 2)]


def test_labels_follow_the_audio(project, tmp_path):
    add(project, tmp_path, "a", noise(10))
    label(project, (0.5, 1, "before"), (1, 3, "over start"), (2.5, 3.5, "gone"), (3, 6, "over end"), (7, 7, "point"))
    project.edit([{"op": "delete", "start_s": 2, "end_s": 4}])
    assert labels(project) == [(0.5, 1, "before"), (1, 2, "over start"), (2, 4, "over end"), (5, 5, "point")]
    project.edit([{"op": "insert_silence", "start_s": 2, "duration_s": 1}])
    assert labels(project)[1:] == [(1, 2, "over start"), (3, 5, "over end"), (6, 6, "point")]
    project.edit([{"op": "change_speed", "speed": 2}])
    assert labels(project)[2:] == [(1.5, 2.5, "over end"), (3, 3, "point")]
    project.edit([{"op": "trim", "label": "OVER E*"}])
    assert (labels(project), project.state.duration_s) == ([(0, 1, "over end")], 1)


@pytest.mark.parametrize("seed", range(6))
def test_deletes_in_one_call_are_the_deletes_one_by_one(project, tmp_path, seed):
    add(project, tmp_path, "a", noise(4, rate=8000), 8000)
    project.edit([{"op": "label_intervals", "count": 30}, {"op": "label_intervals", "count": 7, "points": True}])
    starts = np.random.default_rng(seed).uniform(0, 2, 12).tolist()
    starts = [starts, sorted(starts), sorted(starts, reverse=True)][seed % 3]
    ops = [{"op": "delete", "start_s": at_s, "end_s": at_s + 0.15} for at_s in starts]
    project.edit(ops)
    together = project.state.tracks, labels(project)
    project.undo()
    for op in ops:
        project.edit([op])
    assert (project.state.tracks, labels(project)) == together


def test_join_over_several_ranges(project, tmp_path):
    add(project, tmp_path, "a", noise(5))
    project.edit(
        [{"op": "split", "ranges": [[1, 2], [3, 4]]}, {"op": "join", "ranges": [[0.1, 0.2], [0.9, 2.1], [3.5, 5]]}]
    )
    assert clips(project) == [(0, 3), (3, 5)]


def test_labels_stay_when_one_of_two_tracks_is_cut(project, tmp_path):
    add(project, tmp_path, "a", noise(3))
    add(project, tmp_path, "b", noise(3))
    label(project, (2, 3, "x"))
    project.edit([{"op": "delete", "tracks": ["B"], "start_s": 0, "end_s": 1}])
    assert (labels(project), clips(project)) == ([(2, 3, "x")], [(0, 3), (0, 2)])


def test_a_thousand_cuts_keep_tracks_of_other_rates_together(project, tmp_path):
    for name, rate in (("a", 48_000), ("b", 44_100)):
        add(project, tmp_path, name, noise(30, rate=rate), rate)
    project.edit([{"op": "delete", "start_s": n * 0.01, "end_s": n * 0.01 + 0.0111} for n in range(1000)])
    first, second = project.state.tracks
    assert first.end == 30 * 48_000 - 1000 * 533
    assert second.end_s == pytest.approx(first.end_s, abs=1 / 44_100)


def test_mixed_rates_channels_gain_pan_mute_and_solo(project, tmp_path):
    add(project, tmp_path, "low", sine(440, 1, 22_050, 0.4), 22_050)
    add(project, tmp_path, "wide", np.hstack([sine(1000, 1, level=0.2), sine(3000, 1, level=0.2)]))
    project.edit([{"op": "set_track", "tracks": "low", "gain_db": -6.0206, "pan": -0.5}])
    low, wide = sine(440, 1, level=0.2) * [1, 0.5], np.hstack([sine(1000, 1, level=0.2), sine(3000, 1, level=0.2)])
    assert heard(project)[500:-500] == pytest.approx((low + wide)[500:-500], abs=1e-4)
    assert pytest.approx(heard(project)[20_001:20_500], abs=1e-6) == project.snapshot().mix().samples(20_001, 20_500).T
    project.edit([{"op": "set_track", "tracks": "wide", "solo": True}])
    assert heard(project) == pytest.approx(wide, abs=1e-7)
    project.edit([{"op": "set_track", "solo": False}, {"op": "mix_down"}, {"op": "set_channels", "channels": 1}])
    assert heard(project)[500:-500, 0] == pytest.approx((low + wide).mean(axis=1)[500:-500], abs=1e-4)


def test_paste_converts_rate_and_channels(project, tmp_path):
    add(project, tmp_path, "a", sine(440, 1, 16_000), 16_000)
    project.edit([{"op": "add_track", "name": "b", "channels": 2, "sample_rate_hz": RATE}])
    project.edit([{"op": "copy", "tracks": "a"}, {"op": "paste", "tracks": "b", "start_s": 2}])
    assert heard(project, ["b"])[2 * RATE + 999 : -999] == pytest.approx(sine(440, 1)[999:-999] * [1, 1], abs=1e-4)


def test_fades_are_exact_survive_a_split_and_come_off(project, tmp_path):
    add(project, tmp_path, "a", np.full((RATE, 1), 0.5))
    project.edit([{"op": "set_clip", "fade_in_s": 0.5, "fade_out_s": 0.25}])
    time = (np.arange(RATE) + 0.5) / RATE
    expected = 0.5 * np.minimum(1, np.minimum(time / 0.5, (1 - time) / 0.25))
    project.edit([{"op": "split", "start_s": 0.2}])
    assert heard(project)[:, 0] == pytest.approx(expected, abs=1e-6)
    project.edit([{"op": "join"}, {"op": "set_clip", "fade_in_s": 0, "fade_out_s": 0}])
    assert (heard(project) == 0.5).all()


@pytest.mark.parametrize("speed", [0.7, 1.5, 3])
def test_pitch_and_speed_reset_to_the_very_samples(project, tmp_path, speed):
    source = sine(440, 2).astype(np.float32)
    add(project, tmp_path, "a", source)
    project.edit([{"op": "set_clip", "semitones": 12}, {"op": "set_clip", "speed": speed}])
    assert len(heard(project)) == round(2 * RATE / speed)
    assert pitch_hz(heard(project)) == pytest.approx(880, abs=3)
    project.edit([{"op": "set_clip", "semitones": 0, "speed": 1}])
    assert np.array_equal(heard(project), source)
    project.edit([{"op": "set_clip", "duration_s": 1, "render": True}, {"op": "set_clip", "speed": 1}])
    assert (project.state.duration_s, pitch_hz(heard(project))) == pytest.approx((1, 440), abs=1e-9)


def test_a_trimmed_clip_can_show_its_audio_again(project, tmp_path):
    add(project, tmp_path, "a", source := noise(2))
    project.edit([{"op": "trim_clip", "start_s": 0.5, "end_s": 1}])
    assert clips(project) == [(0.5, 1)]
    with pytest.raises(SidechainError, match="audio from 0 to 2 s"):
        project.edit([{"op": "trim_clip", "end_s": 3}])
    project.edit([{"op": "trim_clip", "start_s": 0, "end_s": 2}])
    assert np.array_equal(heard(project), source)


def test_crossfades_have_equal_power(project, tmp_path):
    left, right = np.tile([0.5, 0], (2 * RATE, 1)), np.tile([0, 0.5], (2 * RATE, 1))
    add(project, tmp_path, "a", left)
    add(project, tmp_path, "b", right, to_track="a", start_s="end")
    label(project, (2, 4, "b"))
    project.edit([{"op": "crossfade_clips", "duration_s": 1}])
    angle = np.clip((np.arange(3 * RATE) + 0.5) / RATE - 1, 0, 1) * np.pi / 2
    expected = 0.5 * np.column_stack([np.cos(angle), np.sin(angle)])
    assert heard(project) == pytest.approx(expected, abs=1e-6)
    assert (labels(project), clips(project)) == ([(1, 3, "b")], [(0, 3)])
    project.undo(3)
    add(project, tmp_path, "b", right)
    project.edit([{"op": "align", "gap_s": -1}, {"op": "crossfade_tracks"}])
    assert heard(project) == pytest.approx(expected, abs=1e-6)


def bursts(*seconds):
    """Sound and silence by turns."""
    return np.vstack([np.full((round(each * RATE), 1), 0.25 * (at % 2 == 0)) for at, each in enumerate(seconds)])


def test_silences_are_split_labelled_and_shortened(project, tmp_path):
    add(project, tmp_path, "a", bursts(1, 2, 1, 0.2, 1, 1))
    project.edit([{"op": "split_at_silences", "threshold_db": -200, "min_silence_s": 0.1, "padding_s": 0}])
    assert clips(project) == [(0, 1), (3, 4), (4.2, 5.2)]
    project.undo()
    project.edit([{"op": "split_at_silences", "threshold_db": -40, "keep_silence": True}])
    assert clips(project) == [(0, 2), (2, 6.2)]
    project.edit([{"op": "label_sounds", "threshold_db": -40, "padding_s": 0}])
    project.edit([{"op": "truncate_silence", "threshold_db": -40, "keep_s": 0.4}])
    assert labels(project) == [(0, 1, "Sound 1"), (1.4, 3.6, "Sound 2")]
    assert np.array_equal(heard(project), bursts(1, 0.4, 1, 0.2, 1, 0.4))


def test_effects_keep_clips_and_gaps_and_tails_ring_on(project, tmp_path):
    add(project, tmp_path, "a", noise(3))
    project.edit([{"op": "delete", "start_s": 1, "end_s": 2, "leave_gap": True}, {"op": "amplify", "gain_db": -3}])
    assert clips(project) == [(0, 1), (2, 3)]
    dry = heard(project)
    project.edit([{"op": "echo", "delay_ms": 250, "feedback": 0, "level_db": 0}])
    expected = np.pad(dry, ((0, RATE // 4), (0, 0))) + np.pad(dry, ((RATE // 4, 0), (0, 0)))
    assert heard(project) == pytest.approx(expected, abs=2e-6)
    assert len(timeline.clips(project.state.tracks[0].pieces)) == 2


def test_ducking_lowers_the_other_tracks(project, tmp_path):
    add(project, tmp_path, "music", music := sine(220, 8, level=0.2))
    add(project, tmp_path, "voice", voice := sine(1000, 2, 16_000), 16_000, start_s=3)
    project.edit([{"op": "duck", "control_track": "voice", "reduction_db": 12}])
    ducked = heard(project, ["music"])
    gains = [ducked[at * RATE :][:9600].std() / music[:9600].std() for at in (0, 4)]
    assert 20 * np.log10(gains) == pytest.approx([0, -12], abs=0.1)
    assert heard(project, ["voice"])[48_000:] == pytest.approx(voice, abs=1e-7)


def test_snapping_and_named_times(project, tmp_path):
    add(project, tmp_path, "a", sine(100, 2))
    project.edit([{"op": "delete", "start_s": "0:01.5012", "end_s": "track_end", "snap": True}])
    assert project.state.duration_s == 1.5


@pytest.mark.parametrize(
    ("op", "message"),
    [
        ({"op": "delete"}, "Say which audio"),
        ({"op": "delete", "start_s": 1, "end_s": 0.5}, "before it starts"),
        ({"op": "delete", "start_s": 9}, "the project lasts 2.000 s"),
        ({"op": "delete", "start_s": float("nan")}, "start_s"),
        ({"op": "delete", "start": 1}, "start_s"),
        ({"op": "delete", "tracks": ["b"], "start_s": 1}, "No track 'b'. Choose from: a"),
        ({"op": "delete", "label": "x"}, "no labels"),
        ({"op": "hipass"}, "high_pass"),
        ({"op": "amplify", "gain": 3}, "gain_db"),
        ({"op": "repeat", "count": 10**9}, "<= 10000"),
        ({"op": "tone", "duration_s": 1e9}, "<= 360000"),
        ({"op": "duck"}, "needs `control_track`"),
        ({"op": "set_track", "color": "blurple"}, "not a colour"),
        ({"op": "paste", "start_s": 0}, "clipboard is empty"),
    ],
)
def test_a_bad_op_says_why_and_undoes_its_batch(project, tmp_path, op, message):
    add(project, tmp_path, "a", noise(2))
    before, files = project.state, set(project.folder.glob("media/*"))
    with pytest.raises(SidechainError, match=f"Op 2 .*{message}"):
        project.edit([{"op": "reverse"}, op])
    assert (project.state, set(project.folder.glob("media/*"))) == (before, files)
