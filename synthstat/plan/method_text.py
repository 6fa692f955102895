"""Read a method with options from text, such as "ipso(y=[income, tax], x=[age])".

The text is only parsed: names stand for themselves, and nothing is ever run.
"""

import ast
from typing import Any

from synthstat.core.errors import PlanError

_WORDS = {"true": True, "false": False, "TRUE": True, "FALSE": False}


def parse_call(text: str) -> tuple[str, list[Any], dict[str, Any]]:
    """The method's name, its arguments, and its keywords."""
    try:
        match ast.parse(text.strip(), mode="eval").body:
            case ast.Call(ast.Name(name), arguments, keywords) if all(k.arg for k in keywords):
                options = {str(keyword.arg): _value(keyword.value) for keyword in keywords}
                return name.lower(), list(map(_value, arguments)), options
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        pass
    raise PlanError(
        f'Cannot read the method {text!r}. Write it as in "cart(minbucket=10)" or '
        "\"ipso(y=[income, 'net tax'], x=[age])\", with quotes around odd names."
    )


def _value(node: ast.expr | None) -> Any:
    match node:
        case ast.Name(word):
            return _WORDS.get(word, word)
        case ast.List(items):
            return list(map(_value, items))
        case ast.Tuple(items):
            return tuple(map(_value, items))
        case ast.Dict(keys, values):
            return dict(zip(map(_value, keys), map(_value, values), strict=True))
        case ast.Constant() | ast.UnaryOp():
            return ast.literal_eval(node)
    raise ValueError
