import contextlib

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from sidechain.editor.label_files import SUFFIXES, read_labels, write_labels
from sidechain.errors import SidechainError

ROWS = [(1.5, 3.25, "Café, olé"), (61.0, 62.0, "42")]
POINTS = [(1.5, 1.5, "Café, olé"), (61.0, 61.0, "10 things")]
TEXTS = {
    "1.500000\t3.250000\tCafé, olé\n\\\t100.0\t200.0\n61.000000\t62.000000\t42\n": ROWS,
    "My labels\nStart\tEnd\tText\n\n1,5\t3,25\tCafé, olé\t\n\t\t\n61\t62\t42": ROWS,
    "1,5;3,25;Café, olé\n61;62;42\n;;\n": ROWS,
    'start,end,text\n1.5,3.25,"Café, olé"\n61,62,42\n': ROWS,
    "1,5  3,25  Café, olé\n1:01 - 1:02 42\n": ROWS,
    "1.5\tCafé, olé\n61\t\t10 things\n": POINTS,
    "00:00:01.500 Café, olé\n(1:01) 10 things\n": POINTS,
    "1\n00:00:01,500 --> 00:00:03,250\n<i>Café,</i>\nolé\n\n\n2\n00:01:01.000 --> 00:01:02,000 X1:4\n42\n": ROWS,
    "1\n\n00:00:01,500-->00:00:03,250\n\nCafé, olé\n\n2\n\n00:01:01,000 --> 00:01:02,000\n\n42\n": ROWS,
    "WEBVTT\n\nNOTE x\n\n00:01.500 --> 00:03.250 line:0\n<v Ann>Caf&eacute;, olé\n\nNOTE y\n\nid\n01:01.000 --> 01:02.000\n42": ROWS,  # noqa: E501
    "1\n00:00:01,500 -->\nCafé, olé\n\n2\n00:01:01,000 -->\n10 things\n": POINTS,
    '{"chapters": [{"startTime": 1.5, "title": "Café, olé"}, {"startTime": 61, "title": "10 things"}]}': POINTS,
}


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r")])
@pytest.mark.parametrize("text", TEXTS, ids=range(len(TEXTS)))
def test_files_as_people_save_them(tmp_path, text, encoding, newline):
    (tmp_path / "labels").write_bytes(text.replace("\n", newline).encode(encoding))
    assert read_labels(tmp_path / "labels") == TEXTS[text]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"1\t2\ta\n5\t3\tb\n", r"line 2 ends \(3\) before it starts"),
        (b"1\t2\ta\nsoon\t3\tb\n", "line 2"),
        (b"n/a\t2\ta\n3\t4\tb", "line 1"),
        (b"\t2\ta\n3\t4\tb", "line 1 has no start"),
        (b"-1\t2\ta\n3\t4\tb", "line 1"),
        (b"1\t2\tok\n3\t4\tCaf\xe9\n", "Line 2 .* not UTF-8"),
        (b"\n", "holds no labels"),
    ],
)
def test_what_cannot_be_read_names_its_line(tmp_path, content, message):
    (tmp_path / "labels.txt").write_bytes(content)
    with pytest.raises(SidechainError, match=message):
        read_labels(tmp_path / "labels.txt")


_one_file = settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
_words = st.lists(st.text("aé東&1,;:.'", min_size=1, max_size=5), max_size=3).map(lambda words: " ".join(["x", *words]))


@pytest.mark.parametrize("form", SUFFIXES)
@_one_file
@given(st.lists(st.tuples(st.integers(0, 10**5), st.integers(0, 100), _words), min_size=1, max_size=4))
def test_each_format_reads_back(tmp_path, form, steps):
    has_ends = form in ("audacity", "srt", "vtt")
    rows = [(start / 25, (start + length * has_ends) / 25, text) for start, length, text in steps]
    back = read_labels(write_labels(tmp_path / f"a{SUFFIXES[form]}", rows, form, overwrite=True))
    assert [(round(start, 6), round(end, 6), text) for start, end, text in back] == rows


@_one_file
@given(
    st.lists(st.sampled_from(["1", "0:2", ",", ";", "\t", "\n", " ", "-->", "[", "{", '"', "e9", "INDEX 01 ", "\0"]))
)
def test_any_text_gives_sound_labels_or_a_clear_error(tmp_path, parts):
    (tmp_path / "a").write_text("".join(parts))
    with contextlib.suppress(SidechainError):
        assert all(0 <= start <= end for start, end, _ in read_labels(tmp_path / "a"))


def test_a_spreadsheet_error_in_place_of_a_time_is_not_taken_for_a_comment(tmp_path):
    (tmp_path / "labels.txt").write_text("# my labels\n#REF!\t1.25\tIntro\n2\t3\tEnd\n")
    with pytest.raises(SidechainError, match="line 2"):
        read_labels(tmp_path / "labels.txt")
