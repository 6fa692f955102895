"""Cut the text of an expression into tokens."""

import math
import re
from typing import NamedTuple

from synthstat.core.errors import ExpressionError
from synthstat.core.expressions.syntax import Literal, Reference

_TOKEN = re.compile(
    r"""\s*(?:
      (?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)L?
    | (?P<word>[^\W\d][\w.]*)
    | (?P<quoted>"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|`(?:[^`\\]|\\.)*`)
    | (?P<symbol>%in%|%/%|%%|\*\*|//|[<>=!]=|&&|\|\||[-+*/%^<>&|!()\[\],:])
    | (?P<end>\Z)
    | (?P<stray>.)
    )""",
    re.VERBOSE | re.DOTALL,
)
_KEYWORDS = ("and", "or", "not", "in", "is")
_CONSTANTS = {"True": True, "TRUE": True, "False": False, "FALSE": False, "None": None, "NA": None}
_UNCLOSED = "this quote is never closed"
_STRAY = {"=": "write == to compare", '"': _UNCLOSED, "'": _UNCLOSED, "`": _UNCLOSED}


class Token(NamedTuple):
    """A symbol or keyword has no `node`. The end of the text is the empty symbol."""

    text: str
    position: int
    node: Literal | Reference | None = None


def syntax_error(text: str, position: int, cause: str) -> ExpressionError:
    start = max(0, position - 60) if len(text) > 200 else 0
    shown = text if len(text) <= 200 else f"...{text[start : position + 60]}..."
    return ExpressionError(f"Cannot read {shown!r} at character {position + 1}: {cause}.")


def tokenize(text: str, also: str = "") -> list[Token]:
    """`also` lists further characters that are symbols."""
    tokens = []
    for match in _TOKEN.finditer(text):
        kind = str(match.lastgroup)
        spelling, position = match[kind], match.start(kind)
        if kind == "stray" and spelling not in also:
            cause = _STRAY.get(spelling, "put text in quotes, and an unusual name in `backquotes`")
            raise syntax_error(text, position, cause)
        if kind == "number" and math.isinf(float(spelling)):
            raise syntax_error(text, position, "the number is too large")
        tokens.append(Token(spelling, position, _node(kind, spelling)))
    return tokens


def _node(kind: str, spelling: str) -> Literal | Reference | None:
    if kind == "number":
        is_whole = spelling.isdigit() and len(spelling) < 20 and int(spelling) < 2**63
        return Literal(int(spelling) if is_whole else float(spelling))
    if kind == "quoted":
        content = re.sub(r"""\\([\\"'`])""", r"\1", spelling[1:-1])
        return Reference(content) if spelling[0] == "`" else Literal(content)
    if kind == "word" and spelling not in _KEYWORDS:
        return Literal(_CONSTANTS[spelling]) if spelling in _CONSTANTS else Reference(spelling)
    return None
