"""Labels to and from text: Audacity's format, SRT, WebVTT, and chapters as plain text, a cue sheet or Podlove JSON."""

import csv
import html
import itertools
import json
import re
import textwrap
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from sidechain import paths
from sidechain.errors import SidechainError

Row = tuple[float, float, str]
"""Start and end in seconds, and text."""

SUFFIXES = {"audacity": ".txt", "srt": ".srt", "vtt": ".vtt", "chapters": ".txt", "cue": ".cue", "podlove": ".json"}
MOST_BYTES = 32 << 20
_CUE_FRAMES_PER_S = 75
_MOST_CUE_TRACKS = 99

_TIME = r"(?:\d{1,9}:){0,2}(?:\d{1,9}(?:[.,]\d{0,20})?|[.,]\d{1,20})(?:[eE][-+]?\d{1,2})?"
_CUE_TIMES = re.compile(rf"\s*({_TIME})\s*-{{1,2}}>\s*({_TIME})?(?:\s.*)?")
_TYPED = re.compile(rf"[\[(]?({_TIME})[\])]?(?:\s+(?:[-–—]\s+)?({_TIME})|[-–]({_TIME}))?(?:\s+(?:[-–—:]\s+)?(.*))?")
_MARKUP = re.compile(r"</?(?:[biucv]|font|ruby|rt|lang)(?:[ .][^<>]*)?>|<\d[\d:.]*>|\{\\an\d\}", re.IGNORECASE)


def clock_seconds(text: str) -> float | None:
    """Reads 83.5, 83,5, 1:23.5 and 00:01:23,500."""
    if not re.fullmatch(_TIME, text := text.strip()):
        return None
    return sum(float(part) * 60.0**place for place, part in enumerate(reversed(text.replace(",", ".").split(":"))))


def read_labels(path: paths.StrPath) -> list[Row]:
    """By content, whatever the name. A label with no end is a point."""
    file = paths.input_file(path)
    if file.stat().st_size > MOST_BYTES:
        raise SidechainError(f"{file} is over {MOST_BYTES >> 20} MB, the limit for a file of labels.")
    raw = file.read_bytes()
    try:
        text = raw.decode(json.detect_encoding(raw))
    except UnicodeDecodeError as error:
        line = raw[: error.start].count(b"\n") + 1
        raise SidechainError(f"Line {line} of {file} is not UTF-8 text. Save the file as UTF-8.") from error
    lines = re.split(r"\r*\n|\r", text)
    try:
        if text.lstrip().startswith("{") or re.match(r"\s*\[\s*\{", text):
            rows = _from_json(text)
        elif any(_CUE_TIMES.fullmatch(line) for line in lines):
            rows = list(_from_subtitles(lines))
        elif any(re.match(r"\s*INDEX\s+\d+\s+\d", line, re.IGNORECASE) for line in lines):
            rows = list(_from_cue_sheet(lines))
        else:
            rows = list(_from_table(lines))
    except ValueError as error:
        raise SidechainError(f"Cannot read labels from {file}: {error}.") from error
    if not rows:
        raise SidechainError(f"{file} holds no labels. Each needs a line of start, end and text, or an SRT or VTT cue.")
    return rows


def _row(number: int, start: str, end: str | None, text: str) -> Row:
    start_s = clock_seconds(start)
    end_s = clock_seconds(end) if end else start_s
    if start_s is None or end_s is None:
        raise ValueError(f"{(start if start_s is None else end or '')[:40]!r} in line {number} is not a time")
    if end_s < start_s:
        raise ValueError(f"line {number} ends ({end}) before it starts ({start})")
    return start_s, end_s, text.strip()


def _from_table(lines: Sequence[str]) -> Iterator[Row]:
    found = False
    for number, line in enumerate(lines, 1):
        if re.match(rf"\t{_TIME}\t(?!{_TIME}(\t|$))", line):
            raise ValueError(f"line {number} has no start")
        line = line.strip().removeprefix("\ufeff")
        is_comment = line.startswith("#") and not re.match(r"#[A-Z/0]+[!?]?[\t;,]", line)  # not a spreadsheet's #REF!
        if not line.strip("\t;,") or is_comment or line[0] == "\\":  # Audacity puts frequencies after a backslash
            continue
        # A comma separates only where it cannot be a decimal mark.
        by_comma = re.match(r'"|[\d:]*\.\d+\s*,|[\d:]+\s*,\s*[\d:]+\.|[\d:]+\s*,(?:\s*[\d:]+\s*,)?\s*[^\d\s]', line)
        by_comma = by_comma or re.match(r"\d+,\d+,", line)
        separator = "\t" if "\t" in line else ";" if re.match(rf'"?{_TIME}"?\s*;', line) else "," if by_comma else ""
        cells = line.split("\t") if separator == "\t" and line[0] != '"' else []
        if separator and not cells:
            cells = next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True))
        if cells and clock_seconds(cells[0]) is not None:
            # Of two cells, the second is the text unless it is a time that could be the end.
            second = clock_seconds(cells[1]) if cells[1:] else None
            has_end = len(cells) > 2 or (second is not None and second >= (clock_seconds(cells[0]) or 0))
            text = (" " if separator == "\t" else separator).join(cells[1 + has_end :]).rstrip(separator)
            yield _row(number, cells[0], cells[1].strip() if has_end else None, text)
        elif typed := _TYPED.fullmatch(line):
            start, end, text = typed[1], typed[2] or typed[3], typed[4] or ""
            if end and ":" in start and ":" not in end:  # "12:30 10 things to know"
                end, text = None, f"{end} {text}"
            yield _row(number, start, end, text)
        elif found or re.match(rf"-?[\d.,]+\t|[^\t;]*[\t;]{_TIME}([\t;]|$)", line):
            raise ValueError(f"line {number} ({line[:40]!r}) does not start with a time of 0 or more")
        else:
            continue  # a title or a header
        found = True


def _from_subtitles(lines: Sequence[str]) -> Iterator[Row]:
    for number, line in enumerate(lines, 1):
        if "-->" in line and not _CUE_TIMES.fullmatch(line) and re.match(r"\s*-?\d+:", line):
            raise ValueError(f"the times in line {number} ({line[:60]!r}) are not like 00:01:23,500")
    cues = [(number, found) for number, line in enumerate(lines) if (found := _CUE_TIMES.fullmatch(line))]
    is_vtt = any(line.strip().upper().startswith("WEBVTT") for line in lines[: cues[0][0]])
    for (number, times), following in zip(cues, [*(each for each, _ in cues[1:]), len(lines)], strict=True):
        body = [line.strip() for line in lines[number + 1 : following]]
        if following < len(lines):
            # The next cue's number or name, which some programs set apart with blank lines.
            last = max((at for at, line in enumerate(body) if line), default=0)
            has_text_above = any(body[:last])
            is_name = is_vtt and last == len(body) - 1 and last > 0 and not body[last - 1]
            is_number = bool(body) and body[last].isdecimal() and (last == len(body) - 1 or has_text_above)
            body = body[:last] if is_name or is_number else body
        body = list(itertools.takewhile(lambda line: not (is_vtt and re.match(r"NOTE\b", line)), body))
        text = _MARKUP.sub("", " ".join(filter(None, body)))
        yield _row(number + 1, times[1], times[2], html.unescape(text) if is_vtt else text)


def _from_cue_sheet(lines: Sequence[str]) -> Iterator[Row]:
    title = ""
    for line in lines:
        if found := re.fullmatch(r'\s*(?:TRACK\s.*|TITLE\s+"?(.*?)"?)\s*', line, re.IGNORECASE):
            title = found[1] or ""
        elif found := re.fullmatch(r"\s*INDEX\s+0?1\s+(\d{1,9}):(\d\d?):(\d\d?)\s*", line, re.IGNORECASE):
            start_s = int(found[1]) * 60 + int(found[2]) + int(found[3]) / _CUE_FRAMES_PER_S
            yield start_s, start_s, title


def _from_json(text: str) -> list[Row]:
    try:
        found = json.loads(text)
        return [
            _row(number, str(each.get("start", each.get("startTime"))), None, str(each.get("title", "")))
            for number, each in enumerate(found["chapters"] if isinstance(found, dict) else found, 1)
        ]
    except (KeyError, TypeError, AttributeError, RecursionError) as error:
        raise ValueError("as JSON it must be a list of chapters, each with a start and a title") from error


def write_labels(
    path: paths.StrPath,
    rows: Sequence[Row],
    form: str | None = None,
    *,
    audio_name: str = "",
    line_characters: int | None = None,
    overwrite: bool = False,
) -> Path:
    """`form` is a key of `SUFFIXES`, by default the first with the suffix. `line_characters` wraps subtitles."""
    allowed = [SUFFIXES[form]] if form else list(dict.fromkeys(SUFFIXES.values()))
    file = paths.output_file(path, allowed, overwrite=overwrite)
    form = form or next(name for name, suffix in SUFFIXES.items() if suffix == file.suffix.lower())
    rows = [(start, end, " ".join(text.split())) for start, end, text in rows]
    if line_characters and form in ("srt", "vtt"):
        rows = [(start, end, textwrap.fill(text, line_characters, break_on_hyphens=False)) for start, end, text in rows]
    lines = _FORMS[form](rows, audio_name or file.stem)
    with paths.written_whole(file) as draft:
        draft.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8", newline="\n")
    return file


def _clock(time_s: float, mark: str = ".") -> str:
    whole, ms = divmod(round(time_s * 1000), 1000)
    return f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02}{mark}{ms:03}"


def _as_subtitles(rows: Sequence[Row], *, vtt: bool) -> Iterator[str]:
    mark = "." if vtt else ","
    yield from ("WEBVTT", "")[: 2 * vtt]
    for number, (start_s, end_s, text) in enumerate(rows, 1):
        shown = html.escape(text, quote=False) if vtt else text.replace("-->", "→")
        yield from (str(number), f"{_clock(start_s, mark)} --> {_clock(end_s, mark)}", shown, "")


def _as_cue_sheet(rows: Sequence[Row], audio_name: str) -> Iterator[str]:
    if len(rows) > _MOST_CUE_TRACKS:
        raise SidechainError(f"A cue sheet holds at most {_MOST_CUE_TRACKS} tracks, not {len(rows)}.")
    name = " ".join(audio_name.replace('"', "'").split())
    name += "" if re.search(r"\.(wav|flac|aiff?|mp3|ogg|opus|m4a)$", name, re.IGNORECASE) else ".wav"
    yield f'FILE "{name}" {"MP3" if name.lower().endswith(".mp3") else "WAVE"}'
    for number, (start_s, _, text) in enumerate(rows, 1):
        whole, frames = divmod(round(start_s * _CUE_FRAMES_PER_S), _CUE_FRAMES_PER_S)
        title = text.replace('"', "'")
        yield f'  TRACK {number:02} AUDIO\n    TITLE "{title}"'
        yield f"    INDEX 01 {whole // 60:02}:{whole % 60:02}:{frames:02}"


def _as_podlove(rows: Sequence[Row], _: str) -> Iterator[str]:
    yield json.dumps([{"start": _clock(start), "title": text} for start, _, text in rows], ensure_ascii=False, indent=2)


_FORMS: dict[str, Callable[[Sequence[Row], str], Iterator[str]]] = {
    "audacity": lambda rows, _: (f"{start:.6f}\t{end:.6f}\t{text}" for start, end, text in rows),
    "srt": lambda rows, _: _as_subtitles(rows, vtt=False),
    "vtt": lambda rows, _: _as_subtitles(rows, vtt=True),
    "chapters": lambda rows, _: (f"{_clock(start)} {text}" for start, _, text in rows),
    "cue": _as_cue_sheet,
    "podlove": _as_podlove,
}
