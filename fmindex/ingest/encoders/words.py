"""Cutting text into words, in any script."""

import re
import unicodedata
from collections import Counter
from functools import cache
from itertools import pairwise

LONGEST = 100  # characters in a word
# Scripts that put no spaces between words: Thai, Lao, Myanmar, Khmer, kana and Chinese characters.
UNSPACED = "\u0e01-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3041-\u30ff\u3400-\u9fff\U00020000-\U0003ffff"
FIRST_IDEOGRAPH = "\u3400"
# What may or may not be written inside one and the same word.
OPTIONAL = re.compile(
    "[\u00ad\u200c-\u200f\u2060\ufeff]"  # soft hyphens, joiners and marks of direction
    "|[\ufe00-\ufe0f\U000e0100-\U000e01ef]"  # selectors of a glyph's variant
    "|[\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7]"  # Hebrew points
    "|[\u0640\u064b-\u0652\u0670]"  # the Arabic stretching stroke and short vowels
    "|(?<=i)\u0307"  # the dot that folding leaves of the Turkish İ
)

Words = Counter[str]


def words_of(text: str) -> Words:
    """Runs of letters and digits with their marks, in one case and one Unicode form.

    A lone digit or letter is no word, unless its script has no case, as a Korean syllable has none. Text
    without spaces gives each two neighbouring characters, and each Chinese character too.
    """
    folded = unicodedata.normalize("NFKC", text).casefold()
    plain = unicodedata.normalize("NFKC", OPTIONAL.sub("", folded)).replace("_", " ")
    spaced_word, unspaced_run = _patterns()
    found = Counter(match[0] for match in spaced_word.finditer(unspaced_run.sub(" ", plain)))
    words = Counter({word: count for word, count in found.items() if _is_word(word)})
    for match in unspaced_run.finditer(plain):
        words.update(map("".join, pairwise(match[0])))
        words.update(character for character in match[0] if character >= FIRST_IDEOGRAPH)
    return words


def _is_word(run: str) -> bool:
    return 1 < len(run) <= LONGEST or (len(run) == 1 and unicodedata.category(run) == "Lo")


@cache
def _patterns() -> tuple[re.Pattern[str], re.Pattern[str]]:
    r"""A word, and a run of an unspaced script. To `re`, a combining mark is no part of \w.

    `re` goes through the characters past U+FFFF in a set one by one, so they are tried only where one stands.
    """
    marks, far_marks = _marks(range(0x10000)), _marks(range(0x10000, 0x20000))
    word = rf"\w(?:[\w{marks}]+|(?=[^\0-\uffff])[{far_marks}])*+"
    return re.compile(word), re.compile(rf"[{UNSPACED}](?<=\w)(?:(?=[{UNSPACED}])[\w{marks}])*+")


def _marks(code_points: range) -> str:
    return "".join(
        character for character in map(chr, code_points) if unicodedata.category(character)[0] == "M"
    )
