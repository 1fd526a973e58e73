import re
from pathlib import Path

import soundfile

from sidechain.editor.ops.catalog import OPERATIONS
from tests.editor.sounds import interview

PAGE = (Path(__file__).parents[2] / "docs" / "editor.md").read_text()


def test_the_manual_names_every_operation():
    assert [name for name in OPERATIONS if f"`{name}`" not in PAGE] == []


def test_the_python_example_runs(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    answers = interview(tmp_path / "interview.wav")
    exec(re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1])
    spoken_s = sum(end - start for start, end in answers)
    assert 0.9 * spoken_s < soundfile.info(tmp_path / "interview.mp3").duration < spoken_s + 0.4 * len(answers)
    assert (tmp_path / "interview.sidechain" / "project.db").exists()
