"""On projects written here in Audacity's format."""

import sqlite3
import struct
from contextlib import closing

import numpy as np
import pytest

from sidechain.editor import Project
from sidechain.errors import SidechainError
from tests.editor.sounds import heard, labels, noise, pitch_hz, sine

RATE = 8_000
INT16, INT24, FLOAT = 0x20001, 0x40001, 0x4000F


def encoded(element, names):
    def key(name):
        return struct.pack("<H", names.setdefault(name, len(names)))

    tag, attributes, *children = element
    data = b"\1" + key(tag)
    for name, value in attributes.items():
        if isinstance(value, str):
            data += b"\3" + key(name) + struct.pack("<i", len(text := value.encode("utf-16-le"))) + text
        else:
            is_whole = isinstance(value, int)
            data += (
                b"\7" + key(name) + struct.pack("<q", value)
                if is_whole
                else b"\12" + key(name) + struct.pack("<di", value, -1)
            )
    return data + b"".join(encoded(child, names) for child in children) + b"\2" + key(tag)


def save(file, blocks, *children):
    names = {}
    document = encoded(("project", {"rate": float(RATE)}, *children), names)
    words = b"".join(
        b"\17" + struct.pack("<HH", key, 2 * len(name)) + name.encode("utf-16-le") for name, key in names.items()
    )
    with closing(sqlite3.connect(file)) as database, database:
        for table in ("project(dict, doc)", "autosave(dict, doc)", "sampleblocks(blockid, sampleformat, samples)"):
            database.execute(f"CREATE TABLE {table}")
        database.execute("INSERT INTO project VALUES (?, ?)", (b"\0\2" + words, document))
        for number, (form, samples) in enumerate(blocks, 1):
            scale, kind = {INT16: (2**15, "<i2"), INT24: (2**23, "<i4"), FLOAT: (1, "<f4")}[form]
            database.execute(
                "INSERT INTO sampleblocks VALUES (?, ?, ?)", (number, form, (samples * scale).astype(kind).tobytes())
            )
    return file


def clip(form, frames, ids, *more, **attributes):
    blocks = [("waveblock", {"blockid": each}) for each in ids]
    return "waveclip", attributes, ("sequence", {"sampleformat": form, "numsamples": frames}, *blocks), *more


@pytest.mark.parametrize("form", [INT16, INT24, FLOAT])
def test_stereo_trims_gain_silence_and_labels(tmp_path, form):
    source = noise(1, 2, RATE)
    placed = {"offset": 0.5, "trimLeft": 0.25, "trimRight": 0.5}
    left = {"name": "Été", "rate": RATE, "gain": 0.5, "pan": 0.5, "linked": 3, "channel": 0}
    file = save(
        tmp_path / "a #1?.aup3",
        [(form, source[:, 0]), (form, source[:, 1])],
        ("tags", {}, ("tag", {"name": "YEAR", "value": "1999"})),
        ("wavetrack", left, ("effects", {}, ("effect", {})), clip(form, 2 * RATE, [1, -RATE], **placed)),
        ("wavetrack", left | {"linked": 0, "channel": 1}, clip(form, 2 * RATE, [2, -RATE], **placed)),
        ("labeltrack", {"name": "Notes"}, ("label", {"t": 1.0, "t1": 1.5, "title": "東京"})),
        ("notetrack", {"name": "Piano"}),
    )
    before = file.read_bytes()
    with Project.open(file) as project:
        expected = np.pad(source[RATE // 4 :], ((RATE * 3 // 4, RATE // 2), (0, 0))) * [0.25, 0.5]
        assert heard(project) == pytest.approx(expected, abs=1e-7)
        assert (labels(project), project.state.tags) == ([(1, 1.5, "東京")], {"date": "1999"})
        assert project.notes == [
            "Not carried over: 1 real-time effects on 'Été'.",
            "Not carried over: the MIDI track 'Piano'.",
        ]
        project.edit([{"op": "trim_clip", "start_s": 0.5}])
        assert heard(project)[RATE // 2 :][:RATE] == pytest.approx(source * [0.25, 0.5], abs=1e-7)
    assert (file.read_bytes(), {each.name for each in tmp_path.iterdir()}) == (before, {file.name, "home"})


def test_stretch_pitch_and_envelope(tmp_path):
    envelope = ("envelope", {}, ("controlpoint", {"t": 0.0, "val": 1.0}), ("controlpoint", {"t": 1.0, "val": 0.01}))
    file = save(
        tmp_path / "a.aup4",
        [(FLOAT, sine(440, 1, RATE)), (FLOAT, np.ones(RATE))],
        (
            "wavetrack",
            {"rate": RATE},
            clip(FLOAT, RATE, [1], offset=1.0, trimLeft=0.5, clipStretchRatio=2.0, centShift=1200),
        ),
        ("wavetrack", {"rate": RATE}, clip(FLOAT, RATE, [2], envelope)),
    )
    with Project.open(file) as project:
        assert (project.state.tracks[0].start_s, project.state.tracks[0].end_s) == (1.5, 3)
        assert pitch_hz(heard(project, [1]), RATE) == pytest.approx(880, abs=2)
        assert heard(project, [2])[RATE // 2, 0] == pytest.approx(0.1)


def test_damage_is_a_clear_error_and_leaves_no_project(tmp_path):
    with pytest.raises(SidechainError, match="block of audio number 7 is missing"):
        Project.open(save(tmp_path / "a.aup3", [], ("wavetrack", {"rate": RATE}, clip(FLOAT, 5, [7]))))
    (tmp_path / "b.aup3").write_text("not a database" * 100)
    with pytest.raises(SidechainError, match="not an Audacity project"):
        Project.open(tmp_path / "b.aup3")
    assert not list((tmp_path / "home" / "projects").iterdir())
