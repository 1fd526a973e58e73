"""Read speech with transcripts, from Debian's pocketsphinx-testdata (LibriVox)."""

import re
from pathlib import Path

import numpy as np
import soundfile

RATE = 16_000
FOLDER = Path("/usr/share/pocketsphinx/test/data/librivox")
CLIPS = {
    FOLDER / f"{name}.wav": text
    for text, name in re.findall(r"<s> (.*) </s> \((.*)\)", (FOLDER / "transcription").read_text())
}
FILES = list(CLIPS)


def terms(text):
    return re.findall(r"[\w']+", text.lower().replace("mr.", "mister"))


def errors(said, heard):
    """Words substituted, left out and put in."""
    row = list(range(len(terms(heard)) + 1))
    for number, word in enumerate(terms(said), 1):
        above, row = row, [number]
        for at, other in enumerate(terms(heard)):
            row.append(min(above[at] + (word != other), above[at + 1] + 1, row[-1] + 1))
    return row[-1]


def error_rate(said, heard):
    return sum(map(errors, said, heard)) / sum(len(terms(each)) for each in said)


def talk(path, numbers, pause_s):
    """Clips with hiss before, between and after them. Gives where each lies."""
    parts, spans = [np.random.default_rng(0).normal(0, 0.001, round(pause_s * RATE))], []
    for number in numbers:
        clip, start_s = soundfile.read(FILES[number])[0], sum(map(len, parts)) / RATE
        spans.append((start_s, start_s + len(clip) / RATE))
        parts += [clip, parts[0]]
    soundfile.write(path, np.concatenate(parts), RATE)
    return spans
