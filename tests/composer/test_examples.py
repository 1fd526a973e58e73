import shlex
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.parametrize("name", ["massed_choir", "trailer", "lofi", "dub_techno", "phasing"])
def test_it_is_clean_against_its_genre(server, tmp_path, name):
    code = (EXAMPLES / f"{name}.py").read_text()
    words = shlex.split(code.splitlines()[0])
    duration, genre = (words[words.index(flag) + 1] for flag in ("--duration", "--genre"))
    reply = server.sc_render(code=code, duration=float(duration), genre=genre, output_file=tmp_path / "out.wav")
    assert (reply["findings"], reply["warnings"]) == ([], [])
    assert reply["summary"].endswith(f"fits {genre}")
    assert server.analyze_audio(path=reply["path"], genre=genre)["findings"] == []
