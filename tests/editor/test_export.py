from pathlib import Path

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from sidechain.editor import ExportOptions, export_audio
from sidechain.editor.export import file_names
from sidechain.errors import CancelledError, SidechainError
from tests.editor.sounds import RATE, add, noise, read, sine, write


def export(project, file, progress=lambda _: None, **options):
    return export_audio(project.snapshot(), file, ExportOptions(**options), progress)


@pytest.mark.parametrize(
    ("suffix", "subtype", "rate", "channels"),
    [
        (".wav", "PCM_16", 8_000, 1),
        (".wav", "PCM_24", 96_000, 6),
        (".wav", "FLOAT", 44_100, 2),
        (".flac", "PCM_16", 44_100, 2),
        (".flac", "PCM_24", 48_000, 1),
        (".aiff", "PCM_24", 22_050, 2),
    ],
)
def test_untouched_audio_exports_bit_for_bit(project, tmp_path, suffix, subtype, rate, channels):
    samples = np.random.default_rng(0).uniform(-1, 1, (rate, channels)) * (1.5 if subtype == "FLOAT" else 0.999)
    samples[0] = -1
    source = write(tmp_path / f"in{suffix}", samples, rate, subtype)
    project.edit([{"op": "import_audio", "path": source}, {"op": "fade_out", "start_s": 0.5}])
    done = export(project, tmp_path / f"out{suffix}")
    info = soundfile.info(done.files[0]["path"])
    assert (info.samplerate, info.channels, info.subtype, info.frames) == (rate, channels, subtype, rate)
    assert np.array_equal(read(info.name)[: rate // 2], read(source)[: rate // 2])


@pytest.mark.parametrize(("suffix", "peak_db"), [(".flac", -0.1), (".mp3", -1)])
def test_a_mix_that_would_clip_is_lowered_and_says_so(project, tmp_path, suffix, peak_db):
    add(project, tmp_path, "a", sine(440, 1, level=0.8))
    project.edit([{"op": "duplicate"}])
    done = export(project, tmp_path / f"out{suffix}")
    assert done.gain_db == pytest.approx(peak_db - 20 * np.log10(1.6), abs=0.011)
    assert done.measurement["peak_db"] == pytest.approx(peak_db, abs=0.4)
    assert "+4.08 dBFS" in done.notes[0]


def test_stems_line_up_and_keep_their_own_formats(project, tmp_path):
    add(project, tmp_path, "a", first := noise(1), subtype="PCM_16")
    add(project, tmp_path, "b", second := noise(1, 2, 8000), 8000, "PCM_24", start_s=2)
    one, two = export(project, tmp_path / "song.wav", split="tracks").files
    assert [one["path"], two["path"]] == [str(tmp_path / "song a.wav"), str(tmp_path / "song b.wav")]
    assert (one["bit_depth"], two["bit_depth"]) == (16, 24)
    assert np.array_equal(read(one["path"]), np.pad(first, ((0, 2 * RATE), (0, 0))))
    assert np.array_equal(read(two["path"]), np.pad(second, ((16_000, 0), (0, 0))))


def test_surround_folds_down_for_mp3(project, tmp_path):
    add(project, tmp_path, "a", np.hstack([sine(440, 1, level=0.2) * (at in (2, 3)) for at in range(6)]))
    done = export(project, tmp_path / "a.mp3")
    assert done.files[0]["channels"] == 2
    assert done.measurement["rms_db"] == pytest.approx(20 * np.log10(0.2 / 2), abs=0.4)  # the centre, and no LFE


def test_many_files_are_written_all_or_none(project, tmp_path):
    add(project, tmp_path, "a", source := noise(3))
    project.edit([{"op": "label_intervals", "count": 3, "points": True}])
    pattern = tmp_path / "out" / "{name}.wav"

    def cancel(fraction):
        if fraction > 0.5:
            raise CancelledError

    with pytest.raises(CancelledError):
        export(project, pattern, cancel, split="labels")
    (tmp_path / "out" / "Part 3.wav").write_text("mine")
    with pytest.raises(SidechainError, match=r"Part 3.wav exists"):
        export(project, pattern, split="labels")
    assert [each.name for each in pattern.parent.iterdir()] == ["Part 3.wav"]
    files = export(project, pattern, split="labels", overwrite=True).files
    assert np.array_equal(np.vstack([read(each["path"]) for each in files]), source)


def test_label_text_becomes_a_safe_name_with_its_accents(tmp_path):
    texts = ["../../etc/passwd", "Café: 東京?", "CAFE\u0301 東京", "", "nul", "a\nb", "{number}", ".hidden", "é" * 300]
    names = [each.stem for each in file_names(tmp_path / "{name}.wav", texts)]
    assert names == ["etc passwd", "Café 東京", "CAFÉ 東京 2", "04", "_nul", "a b", "{number}", "hidden", "é" * 90]


@given(st.lists(st.text() | st.sampled_from(["a", "A", "a 2", "..", "/"]), max_size=8))
def test_any_texts_give_distinct_files_in_the_folder(texts):
    files = file_names(Path("/out/{name}.wav"), texts)
    assert len({each.name.casefold() for each in files}) == len(texts)
    assert all((str(each.parent), each.suffix) == ("/out", ".wav") and len(each.name.encode()) < 255 for each in files)
