import subprocess

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

from sidechain.analysis.report import analyze
from sidechain.audio.reader import open_audio, read_audio
from sidechain.errors import SidechainError
from tests.analysis.sounds import RATE, noise, saved, sine

STEREO = np.array([sine(440, 3, -12), sine(1000, 3, -18)], np.float32)
VIDEO = "-f lavfi -i color=size=32x32:duration=3:rate=5 -c:v mpeg4"
LOSSLESS = {
    **{f"wav -c:a pcm_{kind}": 1e-6 for kind in ("s24le", "s32le", "f32le", "f64le")},
    "wav -c:a pcm_u8": 0.01,
    "wav -c:a pcm_s16le": 4e-5,
    "wav -c:a pcm_s24le -rf64 always": 1e-6,
    "aiff -c:a pcm_s24be": 1e-6,
    "flac": 1e-6,
    "ipod -c:a alac": 1e-6,
}
LOSSY = ("mp3", "ogg -c:a libvorbis", "opus", "ipod -c:a aac -movflags faststart", "adts")


def encoded(folder, form, samples=STEREO, before=""):
    """By ffmpeg, under a name that lies about the format."""
    source, file = saved(folder / "source.wav", samples), folder / "Täke 1.RAW"
    subprocess.run(["ffmpeg", "-v", "error", "-i", source, *before.split(), "-f", *form.split(), file], check=True)
    return file


def problems(file):
    with open_audio(file) as source:
        list(source.blocks())
        return source.problems


@pytest.mark.parametrize("form", LOSSLESS)
def test_lossless_formats(tmp_path, form):
    file = encoded(tmp_path, form)
    assert np.abs(read_audio(file).samples - STEREO).max() < LOSSLESS[form]
    assert np.array_equal(read_audio(file, start_s=1, end_s=2.5).samples, read_audio(file).samples[:, RATE:120_000])
    assert problems(file) == []


@pytest.mark.parametrize(("form", "before"), [*((form, "") for form in LOSSY), ("mp4", VIDEO), ("matroska", VIDEO)])
def test_lossy_formats_and_video(tmp_path, form, before):
    file = encoded(tmp_path, form, before=before)
    audio = read_audio(file)
    assert audio.duration_s == pytest.approx(3, abs=0.05)
    assert audio.samples.std(axis=1) == pytest.approx(STEREO.std(axis=1), rel=0.06)
    assert problems(file) == []


@pytest.mark.parametrize("form", [*LOSSLESS, *LOSSY[:-1]])
def test_truncation_is_named(tmp_path, form):
    file = encoded(tmp_path, form, np.array([noise(3), noise(3, seed=1)]))
    whole = file.read_bytes()
    for size in (30, len(whole) * 2 // 3):
        file.write_bytes(whole[:size])
        try:
            said = " ".join(problems(file))
        except SidechainError as error:
            said = str(error)
        assert "truncated" in said.replace(str(file), "")


@pytest.mark.parametrize("form", ["wav", "flac", "ogg -c:a libvorbis -q:a 8", "opus", "ipod -c:a aac"])
def test_surround_channels_keep_their_places(tmp_path, form):
    front, centre, rear = (sine(1000, 3, level) for level in (-28, -24, -30))
    file = encoded(tmp_path, form, [front, front, centre, sine(60, 3, -10), rear, rear])
    assert analyze(file, ["lufs"]).measurement["lufs"] == pytest.approx(-23, abs=0.3)


def test_a_channel_mask_names_the_lfe(tmp_path):
    file = encoded(tmp_path, "wav -af channelmap=0|1|2:2.1", [sine(1000, 1, -23), sine(1000, 1, -23), sine(80, 1, -3)])
    assert analyze(file, ["lufs"]).measurement["lufs"] == pytest.approx(-23, abs=0.1)


def test_eight_channels(tmp_path):
    samples = np.array([noise(0.2, seed=seed) for seed in range(8)])
    assert np.abs(read_audio(encoded(tmp_path, "flac", samples)).samples - samples).max() < 1e-6


@pytest.mark.parametrize("size", [0, 0xFFFFFFFF])
def test_a_wav_whose_recorder_never_wrote_its_length(tmp_path, size):
    file = encoded(tmp_path, "wav")
    head, name, rest = file.read_bytes().partition(b"data")
    file.write_bytes(head[:4] + size.to_bytes(4, "little") + head[8:] + name + size.to_bytes(4, "little") + rest[4:])
    assert np.abs(read_audio(file).samples - STEREO).max() < 4e-5


def test_joined_files_that_change_format(tmp_path):
    parts = [
        encoded(tmp_path / name, f"mp3 -write_xing 0 -id3v2_version 0 {shape}")
        for name, shape in (("a", ""), ("b", "-ar 22050 -ac 1"))
    ]
    (tmp_path / "both.mp3").write_bytes(b"".join(part.read_bytes() for part in parts))
    assert read_audio(tmp_path / "both.mp3").duration_s == pytest.approx(6, abs=0.2)


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.wav", b"", "empty"),
        ("a.mp3", b"not audio at all\n" * 500, "not an audio file"),
        ("a.flac", np.random.default_rng(0).bytes(50_000), "not an audio file"),
        ("a.m3u8", b"#EXTM3U\n#EXT-X-TARGETDURATION:3\n#EXTINF:3,\nsource.wav\n#EXT-X-ENDLIST\n", "playlists"),
        ("a.wav", b"ffconcat version 1.0\nfile source.wav\n", "playlists"),
    ],
    ids=["empty", "text", "random", "playlist", "script"],
)
def test_what_is_not_audio(tmp_path, monkeypatch, name, content, words):
    saved(tmp_path / "source.wav", STEREO)
    monkeypatch.chdir(tmp_path)
    (tmp_path / name).write_bytes(content)
    with pytest.raises(SidechainError, match=f": {words}|{words}[ (]"):
        read_audio(tmp_path / name)


def test_no_samples_and_no_audio_track(tmp_path):
    with pytest.raises(SidechainError, match="header but no audio"):
        read_audio(saved(tmp_path / "none.wav", np.zeros((2, 0))))
    with pytest.raises(SidechainError, match="no audio track"):
        read_audio(encoded(tmp_path, "mp4 -an", before=VIDEO))


def test_resampling_keeps_time_and_level(tmp_path):
    found = read_audio(saved(tmp_path / "a.wav", STEREO), 44_100)
    assert found.samples.shape == (2, 3 * 44_100)
    assert np.abs(found.samples[1] - sine(1000, 3, -18, 44_100))[500:-500].max() < 1e-5


@settings(max_examples=60)
@given(
    st.integers(1, 9),
    st.integers(1, 12_000),
    st.integers(50, 9000),
    st.sampled_from(["PCM_16", "PCM_24", "PCM_32", "FLOAT"]),
    st.sampled_from(["WAV", "WAVEX", "RF64"]),
)
def test_any_wav_in_any_blocks_is_what_libsndfile_reads(tmp_path_factory, channels, frames, block, subtype, kind):
    file = tmp_path_factory.getbasetemp() / "any.wav"
    soundfile.write(file, np.random.default_rng(frames).uniform(-1, 1, (frames, channels)), RATE, subtype, format=kind)
    with open_audio(file) as source:
        blocks = list(source.blocks(block))
    assert all(each.flags.c_contiguous and each.shape == (channels, block) for each in blocks[:-1])
    assert np.array_equal(np.hstack(blocks).T, soundfile.read(file, dtype="float32", always_2d=True)[0])
    assert source.problems == []


@settings(max_examples=60)
@given(
    st.sampled_from(["WAV", "AIFF", "FLAC", "OGG", "MP3"]),
    st.lists(st.tuples(st.integers(0, 120), st.integers(0, 255)), max_size=4),
)
def test_a_damaged_header_gives_audio_or_a_clear_error(tmp_path_factory, kind, changes):
    file = tmp_path_factory.getbasetemp() / "damaged"
    soundfile.write(file, STEREO.T[:9000], RATE, format=kind)
    content = bytearray(file.read_bytes())
    for at, byte in changes:
        content[at] = byte
    file.write_bytes(content)
    try:
        outcome = read_audio(file).frames > 0
    except SidechainError as error:
        outcome = bool(changes) and str(file) in str(error)
    assert outcome
