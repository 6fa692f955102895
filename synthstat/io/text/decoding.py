"""Turn the bytes of a data file or a recipe into text. The encoding is never guessed."""

import codecs
from pathlib import Path

import webencodings

from synthstat.io.source import unreadable

_REMEDY = "Set `encoding`, such as 'cp1252' for a file from Windows, or save it as UTF-8."


def decoded(
    file: Path, content: bytes, encoding: str | None = None, remedy: str = _REMEDY
) -> tuple[str, str]:
    """Give the text, and the codec that would write it back with the same byte order mark."""
    named = webencodings.Encoding(encoding or "utf-8", codecs.lookup(encoding or "utf-8"))
    try:
        if named.codec_info.name.startswith("utf-32"):  # its mark begins like that of UTF-16
            return content.decode(named.name).removeprefix("\ufeff"), named.name
        text, used = webencodings.decode(content, named, errors="strict")
    except UnicodeError as error:
        line = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise unreadable(file, f"line {line} is not text in {named.name}. {remedy}") from None
    if (place := text.find("\0")) >= 0:
        line = text.count("\n", 0, place) + 1
        cause = f"line {line} is not text: it has a NUL character."
        raise unreadable(file, f"{cause} {remedy.replace('cp1252', 'utf-16-le')}")
    return text, named.name if used is named else "utf-8-sig" if used.name == "utf-8" else "utf-16"
