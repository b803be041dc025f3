"""The text of a plain file, a PDF, a DOCX or an HTML page."""

import re
import zipfile
from collections.abc import Iterator
from html.parser import HTMLParser
from itertools import islice
from pathlib import Path
from typing import IO
from xml.etree import ElementTree

from fmindex.errors import InputError
from fmindex.ingest.extras import library

LARGEST_MB = 100  # of text with its markup
LINE_END_HYPHENS = re.compile("[\x02\ufffe]")  # what PDFium leaves where it has joined a word's halves
DOCX_PARTS = re.compile(r"word/(document|footnotes|endnotes|header|footer)\d*\.xml")
DOCX_BREAKS = ("p", "br", "cr", "tab", "ptab", "noBreakHyphen")
UNSEEN_TAGS = ("script", "style", "template")
# These may stand in the middle of a word. Any other tag ends one.
INLINE_TAGS = re.compile(
    "a|abbr|b|bdi|bdo|big|cite|code|dfn|em|font|i|ins|kbd|mark|nobr|s|samp|small|span|strong|sub|tt|u|var|wbr"
)


def text_of(path: Path, encoding: str | None = None, most_pages: int | None = None) -> str:
    """`encoding` is for plain text and HTML. Without it, a page may declare its own. Else it is UTF-8."""
    match path.suffix.lower():
        case ".pdf":
            return _of_pdf(path, most_pages)
        case ".docx":
            return _of_docx(path)
        case ".htm" | ".html" | ".xhtml":
            return _of_html(_content(path), encoding)
        case _:
            return _decoded(_content(path), encoding or "utf-8")


def _content(path: Path) -> bytes:
    _require_size(path.stat().st_size)
    return path.read_bytes()


def _require_size(size: int) -> None:
    if size > LARGEST_MB * 1e6:
        raise InputError(f"It has more than {LARGEST_MB} MB of text: cut it into documents.")


def _decoded(content: bytes, encoding: str) -> str:
    refusal = InputError(f"It is no text in {encoding.upper()}: pass --encoding, such as cp1252 or utf-16.")
    try:
        text = content.decode(encoding)
    except UnicodeError, LookupError:
        raise refusal from None
    if "\0" in text.rstrip("\0"):  # as when UTF-16 is taken for an encoding of single bytes
        raise refusal
    return text.removeprefix("\ufeff")


def _of_pdf(path: Path, most_pages: int | None) -> str:
    pdfium = library("pypdfium2", "document")
    pages, size = [], 0
    try:
        with path.open("rb") as file, pdfium.PdfDocument(file) as pdf:
            for page in islice(pdf, most_pages):
                pages.append(page.get_textpage().get_text_range())
                page.close()
                size += len(pages[-1])
                _require_size(size)
    except pdfium.PdfiumError as error:
        if error.err_code == pdfium.raw.FPDF_ERR_PASSWORD:
            raise InputError("It is locked with a password: save a copy without one.") from None
        raise InputError("It is damaged, or no PDF: restore it, or save it anew.") from None
    text = LINE_END_HYPHENS.sub("", "\n".join(pages))
    if not text.strip():
        raise InputError("It has no text, as a scan has none: run it through OCR first.")
    return text


def _of_docx(path: Path) -> str:
    """All that a reader sees: also tables, text boxes, notes, headers and tracked insertions."""
    refusal = InputError("It is damaged, locked with a password, or no DOCX: save it anew as a plain one.")
    pieces: list[str] = []
    try:
        with zipfile.ZipFile(path) as archive:
            parts = [part for part in archive.infolist() if DOCX_PARTS.fullmatch(part.filename)]
            if not parts:
                raise refusal
            _require_size(sum(part.file_size for part in parts))
            for part in sorted(parts, key=lambda part: part.filename):
                with archive.open(part) as markup:
                    pieces += _docx_pieces(markup)
    except zipfile.BadZipFile, ElementTree.ParseError:
        raise refusal from None
    return "".join(pieces)


def _docx_pieces(markup: IO[bytes]) -> Iterator[str]:
    """A word may be split over several runs, so only a break puts a space between them."""
    for event, element in ElementTree.iterparse(markup, ("start", "end")):
        name = element.tag.rpartition("}")[2]
        if name in DOCX_BREAKS:
            yield " "
        if event == "end":
            if name == "t":
                yield element.text or ""
            element.clear()


def _of_html(content: bytes, encoding: str | None) -> str:
    detector = library("bs4.dammit", "document").EncodingDetector
    _, marked = detector.strip_byte_order_mark(content)
    declared = detector.find_declared_encoding(content, is_html=True)
    if declared in ("iso-8859-1", "latin1", "us-ascii"):  # as browsers read these
        declared = "cp1252"
    page = _PageText()
    page.feed(_decoded(content, encoding or marked or declared or "utf-8"))
    page.close()
    return "".join(page.pieces)


class _PageText(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self._unseen_depth = 0

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self._at_tag(tag, 1)

    def handle_endtag(self, tag: str) -> None:
        self._at_tag(tag, -1)

    def handle_data(self, data: str) -> None:
        if not self._unseen_depth:
            self.pieces.append(data)

    def _at_tag(self, tag: str, step: int) -> None:
        if tag in UNSEEN_TAGS:
            self._unseen_depth = max(self._unseen_depth + step, 0)
        if not INLINE_TAGS.fullmatch(tag):
            self.pieces.append(" ")
