"""Write api.md from the signatures and docstrings of the public names."""

import inspect
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import synthstat as ss

PAGE = Path(__file__).with_name("api.md")
INTRODUCTION = """\
# API reference

Every public name, with its docstring. Whatever is not here is private. The other pages explain the
methods and measures, and what their results hold.
"""


def reference() -> str:
    found = {name: getattr(ss, name) for name in ss.__all__}
    modules = {name: item for name, item in found.items() if inspect.ismodule(item)}
    parts = [INTRODUCTION, "## synthstat\n"]
    for name in sorted(found.keys() - modules.keys(), key=str.swapcase):
        parts += entry(name, found[name], "###")
    for prefix, module in modules.items():
        parts += [f"## synthstat.{prefix}\n", *described(module)]
        for name in module.__all__:
            parts += entry(f"{prefix}.{name}", getattr(module, name), "###")
    return "\n".join(parts)


def entry(name: str, item: Any, heading: str) -> Iterator[str]:
    yield f"{heading} `{name}`\n"
    if isinstance(item, property):
        yield from described(item)
        return
    if not (inspect.isclass(item) and (issubclass(item, Exception) or is_returned(item))):
        yield f"`{name}{signature(item)}`\n"
    yield from described(item)
    for member, value in vars(item).items() if inspect.isclass(item) else ():
        is_api = isinstance(value, property | classmethod) or inspect.isfunction(value)
        if is_api and not member.startswith("_") and not is_inherited(item, member):
            yield from entry(f"{name}.{member}", getattr(item, member), "####")


def is_returned(kind: type) -> bool:
    """Users get these from functions, and never build them."""
    return kind in (ss.Synthesis, ss.Report) or kind.__module__.endswith(("base", "predictors"))


def is_inherited(kind: type, member: str) -> bool:
    return any(hasattr(base, member) for base in kind.__bases__)


def signature(item: Any) -> str:
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for name, parameter in inspect.signature(item).parameters.items()
        if name != "self"
    ]
    return str(inspect.Signature(parameters)).replace("<factory>", "{}")


def described(item: Any) -> list[str]:
    """Numpydoc's sections become lists."""
    text = inspect.cleandoc(item.__doc__ or "")
    if not text or text.startswith(f"{getattr(item, '__name__', '')}("):  # a dataclass's own
        return []
    text = re.sub(r"^(Parameters|Attributes)\n-+\n", "", text, flags=re.MULTILINE)
    text = re.sub(r"^(\S.*)\n    ", r"- `\1`: ", text, flags=re.MULTILINE)
    return [text.replace("\n    ", "\n  ") + "\n"]


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
