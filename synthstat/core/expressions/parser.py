"""Parse an expression by precedence climbing. Operators bind as in the language they are from."""

from typing import NoReturn

from synthstat.core.errors import ExpressionError, suggestion
from synthstat.core.expressions.syntax import Call, Literal, Node, Reference, walk
from synthstat.core.expressions.tokens import Token, syntax_error, tokenize

MOST_CHARACTERS = 4000
MOST_DEPTH = 100
_LONGEST_RANGE = 1000

_OR, _AND, _NOT, _COMPARISON, _SUM, _PRODUCT, _R_SPECIAL, _SIGN, _POWER = range(1, 10)
_INFIX = {
    **dict.fromkeys(["or", "|", "||"], ("or", _OR)),
    **dict.fromkeys(["and", "&", "&&"], ("and", _AND)),
    **{word: (word, _COMPARISON) for word in ["==", "!=", "<", "<=", ">", ">=", "in", "not", "is"]},
    **{symbol: (symbol, _SUM) for symbol in ["+", "-"]},
    **{symbol: (symbol, _PRODUCT) for symbol in ["*", "/", "//", "%"]},
    "%%": ("%", _R_SPECIAL),
    "%/%": ("//", _R_SPECIAL),
    "%in%": ("in", _R_SPECIAL),
    **dict.fromkeys(["**", "^"], ("**", _POWER)),
}
_COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
_OF_ONE = "abs ceil date day exp floor is_missing log log10 log1p log2 month sqrt year"
_ARGUMENT_COUNTS = {
    **dict.fromkeys(_OF_ONE.split(), range(1, 2)),
    "round": range(1, 3),
    "ifelse": range(3, 4),
    "min": range(1, MOST_CHARACTERS),
    "max": range(1, MOST_CHARACTERS),
    **dict.fromkeys(["count", "sum", "any", "all", "lag", "first"], range(1, 2)),
}
_R_NAMES = {
    "is.na": "is_missing",
    "as.Date": "date",
    "ceiling": "ceil",
    "pmin": "min",
    "pmax": "max",
}


def parse(text: str) -> Node:
    if len(text) > MOST_CHARACTERS:
        raise ExpressionError(
            f"The expression {text[:30]!r}... is longer than {MOST_CHARACTERS} characters. "
            "Split it into several."
        )
    return _Parser(text).whole()


class _Parser:
    def __init__(self, text: str) -> None:
        self._text, self._tokens = text, tokenize(text)
        self._position = self._nesting = 0

    def whole(self) -> Node:
        tree = self._expression()
        if self._next.text:
            self._fail("expected an operator; a name with spaces needs `backquotes`")
        layer = [tree]
        for _ in range(MOST_DEPTH):
            layer = [child for node in layer if isinstance(node, Call) for child in node.arguments]
        if layer:
            self._fail_too_deep()
        return tree

    @property
    def _next(self) -> Token:
        return self._tokens[self._position]

    def _advance(self) -> Token:
        self._position += 1
        return self._tokens[self._position - 1]

    def _accept(self, *spellings: str) -> bool:
        return self._next.text in spellings and bool(self._advance())

    def _expect(self, spelling: str) -> None:
        if not self._accept(spelling):
            self._fail(f"expected {spelling!r}")

    def _fail(self, cause: str) -> NoReturn:
        raise syntax_error(self._text, self._next.position, cause)

    def _fail_too_deep(self) -> NoReturn:
        self._fail(f"it is more than {MOST_DEPTH} levels deep; split it into several")

    def _expression(self, looser: int = 0) -> Node:
        """Read on while the operators bind more tightly than `looser`."""
        self._nesting += 1
        if self._nesting > MOST_DEPTH:
            self._fail_too_deep()
        left = self._operand()
        while self._next.text in _INFIX and _INFIX[self._next.text][1] > looser:
            left = self._infix(left, *_INFIX[self._advance().text])
        self._nesting -= 1
        return left

    def _operand(self) -> Node:
        if self._accept("not", "!"):
            return Call("not", (self._expression(_NOT),))
        if self._accept("+"):
            return self._expression(_SIGN)
        if self._accept("-"):
            match self._expression(_SIGN):
                case Literal(int() | float() as number):
                    return Literal(-number)
                case operand:
                    return Call("negative", (operand,))
        if self._accept("("):
            inner = self._expression()
            self._expect(")")
            return inner
        node = self._next.node
        if node is None:
            self._fail("expected a column, a value or a function")
        self._advance()
        if isinstance(node, Reference) and self._accept("("):
            return self._call(node.column)
        return node

    def _infix(self, left: Node, function: str, binding: int) -> Node:
        if function == "in":
            return Call("in", (left, *self._members()))
        if function == "not":
            self._expect("in")
            return Call("not", (Call("in", (left, *self._members())),))
        if function == "is":
            negated = self._accept("not")
            if not self._accept("None", "NA", "missing"):
                self._fail("expected 'missing' or 'None'")
            test = Call("is_missing", (left,))
            return Call("not", (test,)) if negated else test
        if function in _COMPARISONS:
            return self._comparisons(left, function)
        return Call(function, (left, self._expression(binding - (binding == _POWER))))

    def _comparisons(self, left: Node, function: str) -> Node:
        """One comparison, or a pair such as `0 <= x < 5`."""
        middle = self._expression(_COMPARISON)
        if Literal(None) in (left, middle):
            self._fail("a comparison with a missing value is always unknown; use is_missing(...)")
        first = Call(function, (left, middle))
        if self._next.text not in _COMPARISONS:
            return first
        # The middle is evaluated twice, so nested pairs would cost time exponentially.
        if any(isinstance(n, Call) and n.function in _COMPARISONS for n in walk(middle)):
            self._fail("join these comparisons with `and`")
        second = Call(self._advance().text, (middle, self._expression(_COMPARISON)))
        if self._next.text in _COMPARISONS:
            self._fail("join these comparisons with `and`")
        return Call("and", (first, second))

    def _call(self, spelling: str) -> Node:
        function = _R_NAMES.get(spelling, spelling)
        if function != "I" and function not in _ARGUMENT_COUNTS:
            advice = suggestion(spelling, sorted(_ARGUMENT_COUNTS))
            raise ExpressionError(
                f"{self._text!r} calls the unknown function {spelling!r}. {advice}"
            )
        if function == "count" and self._accept(")"):
            return Call(function, (Literal(True),))
        arguments = [self._expression()]
        while self._accept(","):
            arguments.append(self._expression())
        counts = _ARGUMENT_COUNTS.get(function, range(1, 2))
        if len(arguments) not in counts:
            self._fail(f"{spelling}() cannot take {len(arguments)} argument(s); give {counts[0]}")
        if spelling in ("pmin", "pmax") and len(arguments) == 1:
            self._fail(f"{spelling}() cannot take 1 argument(s); give 2")
        self._expect(")")
        if function in ("min", "max") and len(arguments) == 1:
            function = f"group_{function}"
        return arguments[0] if function == "I" else Call(function, tuple(arguments))

    def _members(self) -> list[Literal]:
        """`[a, b]`, `(a, b)`, `c(a, b)`, one value, or a range of whole numbers `a:b`."""
        self._accept("c")
        closing = {"[": "]", "(": ")"}.get(self._next.text)
        if closing is None:
            return self._member()
        self._advance()
        members = self._member()
        while self._accept(",") and self._next.text != closing:
            members += self._member()
        self._expect(closing)
        return members

    def _member(self) -> list[Literal]:
        first = self._operand()
        if not isinstance(first, Literal):
            self._fail("a list may hold only plain values, with text in quotes")
        if not self._accept(":"):
            return [first]
        low, high = first.value, getattr(self._operand(), "value", None)
        if not (
            isinstance(low, int) and isinstance(high, int) and 0 <= high - low < _LONGEST_RANGE
        ):
            self._fail(f"a range must rise over at most {_LONGEST_RANGE} whole numbers")
        return [Literal(number) for number in range(low, high + 1)]
