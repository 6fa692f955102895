"""From the bytes of a text file to UTF-8."""

import codecs
import re
from pathlib import Path

from synthstat.core.notes import Note
from synthstat.io.options import Options
from synthstat.io.source import unreadable

_MARKS = {
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_CODE_PAGES = [f"cp{n}" for n in (1252, 1250, 1251, 1253, 1254, 1257, 1255, 1256, 932, 949, 950)]
_WORD_BEYOND_ASCII = re.compile(rb"(?<![A-Za-z])[A-Za-z]*[\x80-\xff][@-z\x80-\xff]*")
_SAMPLE = 2**20


def as_utf8(file: Path, content: bytes, options: Options) -> tuple[bytes, str, list[Note]]:
    """Also gives the encoding that the content had."""
    marked = next((name for mark, name in _MARKS.items() if content.startswith(mark)), None)
    encoding, notes = options.encoding or marked or _unmarked(content), []
    if encoding is None:
        encoding = "utf-8" if content.isascii() or _is_utf8(content) else None
    if encoding is None and options.like and not options.like.encoding.startswith("utf"):
        encoding = options.like.encoding
    if encoding is None:
        encoding = _code_page(content)
        message = f"{file} is not UTF-8, and is read as {encoding}. Check its accented letters, "
        notes.append(Note(None, "encoding", f"{message}and set `encoding` if they are wrong."))
    remedy = "Set `encoding`, or save it as UTF-8."
    try:
        if encoding != "utf-8" or options.encoding:
            content = content.decode(encoding).removeprefix("\ufeff").encode()
    except UnicodeError as error:
        line = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise unreadable(file, f"line {line} is not text in {encoding}. {remedy}") from None
    if (place := content.find(b"\0")) >= 0:
        line = content.count(b"\n", 0, place) + 1
        raise unreadable(file, f"line {line} is not text: it has a NUL character. {remedy}")
    return content, encoding, notes


def _unmarked(content: bytes) -> str | None:
    """In UTF-16, every other byte of a header is mostly zero."""
    start = content[:200]
    for encoding, upper_bytes in (("utf-16-le", start[1::2]), ("utf-16-be", start[::2])):
        if upper_bytes.count(0) > max(2, len(upper_bytes) / 2):
            return encoding
    return None


def _is_utf8(content: bytes) -> bool:
    try:
        content.decode()
    except UnicodeError:
        return False
    return True


def _code_page(content: bytes) -> str:
    """Western European, unless the words make clearly more sense in another."""
    from charset_normalizer import from_bytes

    first = re.search(rb"[\x80-\xff]", content)
    start = max(0, first.start() - 50) if first else 0
    words = dict.fromkeys(_WORD_BEYOND_ASCII.findall(content[start : start + _SAMPLE]))
    # Very short words are mostly symbols, such as m², which make no sense in any code page.
    found = from_bytes(
        b" ".join(word for word in words if len(word) > 2),
        cp_isolation=[*_CODE_PAGES, "gb18030"],
        threshold=0.5,
    )
    best = found.best()
    if (
        best is None
        or best.encoding == "utf_8"
        or any(
            "cp1252" in match.could_be_from_charset and match.chaos <= best.chaos + 0.02
            for match in found
        )
    ):
        return "cp1252"
    return best.encoding
