"""Words with their times, and their grouping into sentences and subtitles."""

import math
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

SpanS = tuple[float, float]
Unit = Literal["sentences", "words"]

_SENTENCE_MARKS = tuple(".?!…。？！؟।")
_CLAUSE_MARKS = tuple(",;:—、，；：،")
_TITLES = frozenset({"mr.", "mrs.", "ms.", "dr.", "prof.", "st.", "vs.", "e.g.", "i.e."})
_ENDING_PAUSE_S = 1.5
_LONGEST_SENTENCE = 400, 30.0  # characters and seconds; Whisper sometimes stops punctuating


class Word(Struct, frozen=True, gc=False):
    start_s: float
    end_s: float
    text: str
    """With its punctuation, and the space before it in scripts that have one."""
    confidence: float = 1.0


class Segment(Struct, frozen=True):
    start_s: float
    end_s: float
    text: str
    confidence: float

    @staticmethod
    def of(words: Sequence[Word]) -> "Segment":
        confidence = sum(word.confidence for word in words) / len(words)
        return Segment(round(words[0].start_s, 3), round(words[-1].end_s, 3), joined(words), round(confidence, 2))


class Transcript(Struct, frozen=True):
    words: tuple[Word, ...]
    """In order, and never overlapping."""
    language: str | None
    model: str
    notes: tuple[str, ...] = ()

    @property
    def text(self) -> str:
        return joined(self.words)

    def segments(self, by: Unit = "sentences") -> list[Segment]:
        if by == "words":
            return [Segment.of([word]) for word in self.words]
        return self.pieces(*_LONGEST_SENTENCE)

    def pieces(self, characters: int, longest_s: float) -> list[Segment]:
        """Sentences, with those over either limit divided at their best breaks."""
        return [Segment.of(part) for each in _sentences(self.words) for part in _divided(each, characters, longest_s)]

    def between(self, start_s: float, end_s: float = math.inf) -> "Transcript":
        """The words whose middles lie in the range."""
        return replace(self, words=tuple(w for w in self.words if start_s <= (w.start_s + w.end_s) / 2 <= end_s))

    def without(self, spans: Sequence[SpanS]) -> "Transcript":
        """As it is once `spans`, which are in order and apart, have been closed up."""
        starts = [start for start, _ in spans]
        lost = [0.0, *accumulate(end - start for start, end in spans)]
        kept = []
        for word in self.words:
            count = bisect_right(starts, middle_s := (word.start_s + word.end_s) / 2)
            if not count or middle_s > spans[count - 1][1]:
                start_s = max(word.start_s, spans[count - 1][1] if count else 0)
                end_s = min(word.end_s, starts[count] if count < len(starts) else math.inf)
                kept.append(replace(word, start_s=start_s - lost[count], end_s=end_s - lost[count]))
        return replace(self, words=tuple(kept))


def joined(words: Sequence[Word]) -> str:
    return "".join(word.text for word in words).strip()


def compounded(parts: Sequence[Word]) -> list[Word]:
    """Whisper gives "well-known" and "3.5" in parts."""
    words: list[Word] = []
    for part in parts:
        if words and part.text[0] in "-'’.,:%" and part.start_s - words[-1].end_s < _ENDING_PAUSE_S:
            last = words.pop()
            part = Word(last.start_s, part.end_s, last.text + part.text, min(last.confidence, part.confidence))
        words.append(part)
    return words


def _sentences(words: Sequence[Word]) -> Iterator[Sequence[Word]]:
    first = 0
    for after, word in enumerate(words, 1):
        if after == len(words) or _ends_sentence(word, words[after]):
            yield words[first:after]
            first = after


def _ends_sentence(word: Word, following: Word) -> bool:
    text = word.text.strip().rstrip("\"'”’»)」")
    is_short_form = text.casefold() in _TITLES or (len(text) == 2 and text[0].isupper() and text != "I.")
    is_marked = text.endswith(_SENTENCE_MARKS) and not is_short_form and not following.text.strip()[:1].islower()
    return is_marked or following.start_s - word.end_s >= _ENDING_PAUSE_S


def _divided(words: Sequence[Word], characters: int, longest_s: float) -> Iterator[Sequence[Word]]:
    if len(words) == 1 or (len(joined(words)) <= characters and words[-1].end_s - words[0].start_s <= longest_s):
        yield words
        return

    def merit(at: int) -> float:
        pause_s = min(0.6, words[at].start_s - words[at - 1].end_s)
        return pause_s + 0.3 * words[at - 1].text.endswith(_CLAUSE_MARKS) - abs(at / len(words) - 0.5)

    margin = max(1, len(words) // 5)
    best = max(range(margin, len(words) - margin + 1), key=merit)
    yield from _divided(words[:best], characters, longest_s)
    yield from _divided(words[best:], characters, longest_s)
