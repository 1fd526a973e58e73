"""Finds phrases among words, whatever their case and punctuation."""

import difflib
import re
import unicodedata
from collections.abc import Sequence

from sidechain.errors import SidechainError
from sidechain.speech.transcript import Word, joined

Match = tuple[int, int]
"""The indices of its first word, and of the one after its last."""

# Thai, Lao, Tibetan, Burmese, Khmer, kana and Han, which put no spaces between words.
_UNSPACED = re.compile("([\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff])")


def _terms(text: str) -> list[str]:
    """Apostrophes inside a word count, so that "well" is not "we'll"."""
    folded = unicodedata.normalize("NFKC", text.replace("’", "'")).casefold()
    letters = "".join(each if each == "'" or unicodedata.category(each)[0] in "LMN" else " " for each in folded)
    return [term for each in _UNSPACED.sub(r" \1 ", letters).split() if (term := each.strip("'"))]


class PhraseIndex:
    def __init__(self, words: Sequence[Word]) -> None:
        self._words = words
        found = [(term, at) for at, word in enumerate(words) for term in _terms(word.text)]
        self._terms, self._owners = [term for term, _ in found], [at for _, at in found]

    def find(self, phrase: str) -> list[Match]:
        """Whole words only, in order and apart."""
        wanted = _terms(phrase)
        if not wanted:
            raise SidechainError(f"The phrase {phrase[:80]!r} holds no words.")
        matches, free = [], 0
        for first, term in enumerate(self._terms):
            after = first + len(wanted)
            is_same = term == wanted[0] and first >= free and self._terms[first:after] == wanted
            if is_same and self._is_edge(first) and self._is_edge(after):
                matches.append((self._owners[first], self._owners[after - 1] + 1))
                free = after
        return matches

    def nearest(self, phrase: str) -> list[str]:
        """What was heard that reads most like `phrase`, each with its time."""
        wanted = _terms(phrase)[:12]
        firsts = {" ".join(self._terms[at : at + len(wanted)]): at for at in reversed(range(len(self._terms)))}
        found = []
        for text in difflib.get_close_matches(" ".join(wanted), firsts, n=3, cutoff=0.6):
            owners = self._owners[firsts[text] : firsts[text] + len(wanted)]
            words = self._words[owners[0] : owners[-1] + 1]
            found.append(f"{joined(words)!r} at {words[0].start_s:.2f} s")
        return found

    def _is_edge(self, at: int) -> bool:
        return at in (0, len(self._owners)) or self._owners[at - 1] != self._owners[at]
