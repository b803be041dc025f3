"""Text, in the one form that rows and queries are compared in. `fmindex.encode_query` is its twin in SQL."""

import unicodedata

NO_BREAK_SPACES = "\N{NO-BREAK SPACE}\N{FIGURE SPACE}\N{NARROW NO-BREAK SPACE}"
# White space, and the marks of no width that come along with copied text.
TRIMMED = " \t\n\v\f\r\x85\u2028\u2029\u205f\u3000\ufeff" + "".join(map(chr, range(0x2000, 0x200C)))
_TO_SPACES = str.maketrans(dict.fromkeys(NO_BREAK_SPACES, " "))


def cleaned(text: str) -> str:
    """The text with composed accents (NFC), plain spaces for no-break ones, and no space at its ends."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text.translate(_TO_SPACES))
    return text.strip(TRIMMED)
