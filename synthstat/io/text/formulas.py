"""Keep a spreadsheet from running a text cell as a formula, in a way that can be undone.

An apostrophe goes before such a text. It also goes before a text that looks as if it had been
escaped already, so that removing one apostrophe always gives the text back.
"""

import re

import pyarrow.compute as pc

from synthstat.io.parsing.arrow_strings import Texts

# Signs before digits or alone, as in "-", "-8" or "+441234567", compute nothing.
_FORMULA = r"'*[ \t\r\n]*(?:[=@]|[-+](?:[-+]+[^-+]|[\d.,:]*[^-+\d.,:]|[\d.,:]+[-+]))"
_IS_FORMULA = re.compile(_FORMULA, re.ASCII).match


def escaped(text: str) -> str:
    return f"'{text}" if _IS_FORMULA(text) else text


def unescaped(texts: Texts) -> Texts:
    if not pc.any(pc.starts_with(texts, "'")).as_py():
        return texts
    return pc.replace_substring_regex(texts, f"^'({_FORMULA})", r"\1")
