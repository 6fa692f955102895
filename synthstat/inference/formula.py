"""Parse an R-style model formula. Its parts are expressions of our own, so it cannot run code.

formulaic cannot do this job: it runs Python, and codes terms such as `a:b` otherwise than R does.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NoReturn, TypeAlias

from synthstat.core.errors import ExpressionError
from synthstat.core.expressions import Expression
from synthstat.core.expressions.syntax import Literal, Reference
from synthstat.core.expressions.tokens import Token, syntax_error, tokenize
from synthstat.core.types import Name

_MOST_TERMS = 1000
_MOST_NESTING = 30


@dataclass(frozen=True)
class Factor:
    label: str
    text: str  # of its expression
    is_category: bool = False


Term: TypeAlias = tuple[Factor, ...]  # their product; the empty one is the intercept


class Formula:
    """`responses` has two parts for `Surv(time, event)`. `terms` are in R's order."""

    def __init__(self, text: str, columns: Iterable[Name]) -> None:
        """`columns` are those for which a full stop stands, less the response."""
        if not isinstance(text, str) or text.count("~") != 1:
            raise ExpressionError(f'A formula is text with one ~, as in "y ~ x + z", not {text!r}.')
        self.text, self._nesting = text, 0
        self.offsets: list[Factor] = []
        self._tokens = tokenize(text, also="~.")
        self.responses = self._responses()
        names = list(columns)
        used = {n for factor in self.responses for n in Expression(factor.text).references()}
        self._others = [_column(str(name)) for name in names if str(name) not in used]
        self._expect("~")
        terms = self._sum(start=[()])
        self._expect("")
        self.terms = sorted(terms, key=len)

    @property
    def factors(self) -> list[Factor]:
        in_terms = (factor for term in self.terms for factor in term)
        return list(dict.fromkeys([*self.responses, *in_terms, *self.offsets]))

    def _fail(self, cause: str) -> NoReturn:
        raise syntax_error(self.text, self._tokens[0].position, cause)

    def _accept(self, *spellings: str) -> Token | None:
        return self._tokens.pop(0) if self._tokens[0].text in spellings else None

    def _expect(self, spelling: str) -> None:
        if not self._accept(spelling):
            self._fail(
                f"expected {spelling!r}"
                if spelling
                else "expected + - * : or ^; put arithmetic in I()"
            )

    def _text_until(self, *closers: str) -> str:
        start, depth = self._tokens[0].position, 0
        while self._tokens[0].text and (depth or self._tokens[0].text not in closers):
            spelling = self._tokens.pop(0).text
            depth += (spelling in ("(", "[")) - (spelling in (")", "]"))
        return self.text[start : self._tokens[0].position].strip()

    def _responses(self) -> list[Factor]:
        if [token.text for token in self._tokens[:2]] != ["Surv", "("]:
            is_call = len(self._tokens) > 1 and self._tokens[0].text in ("factor", "as.factor", "C")
            if is_call and self._tokens[1].text == "(":
                return [self._factor()]
            text = self._text_until("~")
            return [Factor(text, text)]
        del self._tokens[:2]
        time = self._text_until(",", ")")
        self._expect(",")
        event = self._text_until(")")
        self._expect(")")
        return [Factor(time, time), Factor(event, event)]

    def _sum(self, start: list[Term]) -> list[Term]:
        terms, sign = start, self._accept("+", "-")
        while True:
            adds = sign is None or sign.text == "+"
            part: list[Term]
            if self._accept("0"):
                part, adds = [()], not adds
            else:
                part = self._product()
            gone = {frozenset(term) for term in part if not adds}
            terms = self._distinct(t for t in [*terms, *part] if frozenset(t) not in gone)
            if not (sign := self._accept("+", "-")):
                return terms

    def _product(self) -> list[Term]:
        terms = self._interaction()
        while self._accept("*"):
            other = self._interaction()
            terms = self._distinct([*terms, *other, *self._crossed(terms, other)])
        return terms

    def _interaction(self) -> list[Term]:
        terms = self._power()
        while self._accept(":"):
            terms = self._crossed(terms, self._power())
        return terms

    def _power(self) -> list[Term]:
        terms = base = self._atom()
        if self._accept("^", "**"):
            if len(base) < 2:  # R would silently ignore the power
                self._fail("write a power of a column as I(x^2)")
            if not (order := self._accept(*"123456789")):
                self._fail("expected a power from 1 to 9")
            for _ in range(int(order.text) - 1):
                terms = self._distinct([*terms, *self._crossed(terms, base)])
        return terms

    def _atom(self) -> list[Term]:
        if self._accept("1"):
            return [()]
        if self._accept("."):
            return [(factor,) for factor in self._others]
        if self._accept("("):
            self._nesting += 1
            if self._nesting > _MOST_NESTING:
                self._fail("it has too many brackets")
            terms = self._sum(start=[])
            self._expect(")")
            self._nesting -= 1
            return terms
        is_offset = [token.text for token in self._tokens[:2]] == ["offset", "("]
        factor = self._factor()
        if is_offset:
            self.offsets.append(factor)
            return []
        return [(factor,)]

    def _factor(self) -> Factor:
        name = self._tokens[0].node
        if not isinstance(name, Reference):
            hint = "; only 0 and 1 may stand alone" if isinstance(name, Literal) else ""
            self._fail(f"expected a column{hint}")
        del self._tokens[0]
        if not self._accept("("):
            return _column(name.column)
        inner = self._text_until(")")
        self._expect(")")
        label, is_category = f"{name.column}({inner})", name.column in ("factor", "as.factor", "C")
        return Factor(
            label, inner if is_category or name.column == "offset" else label, is_category
        )

    def _crossed(self, left: list[Term], right: list[Term]) -> list[Term]:
        return self._distinct(tuple(dict.fromkeys(a + b)) for a in left for b in right)

    def _distinct(self, terms: Iterable[Term]) -> list[Term]:
        found: dict[frozenset[Factor], Term] = {}
        for term in terms:
            found.setdefault(frozenset(term), term)
            if len(found) > _MOST_TERMS:
                self._fail(f"it has more than {_MOST_TERMS} terms")
        return list(found.values())


def _column(name: str) -> Factor:
    return Factor(name, "`" + name.replace("\\", "\\\\").replace("`", "\\`") + "`")
