"""Write the files of SPSS, Stata and SAS."""

import re
from collections import defaultdict
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from synthstat.core.data.dtypes import simplify, without_categories
from synthstat.core.errors import FileError
from synthstat.core.notes import Note
from synthstat.core.types import Name
from synthstat.io.binary.readstat_reader import SAS, SPSS, STATA, XPORT, Package
from synthstat.io.labels import (
    TAGS,
    TRUTH_LABELS,
    Labelling,
    as_codes,
    labels_of,
    without_codes,
)
from synthstat.io.parsing.dates import has_no_clock, to_epoch

_RESERVED = {
    "sav": "(?i)all|and|by|eq|ge|gt|le|lt|ne|not|or|to|with",
    "dta": r"_all|_b|byte|_coef|_cons|double|float|if|in|int|long|_n|_N|_pi|_pred|_rc|_skip|strL"
    r"|str\d+|using|with",
    **dict.fromkeys(["sas7bdat", "xport"], "(?i)_(n|error|numeric|character|all)_"),
}
_LONGEST_TEXT = 32_767
_LARGEST_EXACT = 2**53
_MOST_CODES = 3  # that SPSS can declare missing


def write_package(package: Package, frame: pd.DataFrame, file: Path, draft: Path) -> list[Note]:
    import pyreadstat

    writer = _Writer(package)
    labels = labels_of(frame)
    for name, column in (without_codes(frame) if package is XPORT else frame).items():
        writer.add(name, column.reset_index(drop=True), labels.get(name, Labelling()))
    settings: dict[str, Any] = dict(writer.settings)
    if package in (SAS, XPORT):
        settings["table_name"] = "DATA"
    if package is SPSS:
        settings["compress" if ".zsav" in file.name.lower() else "row_compress"] = True
    try:
        write = getattr(pyreadstat, f"write_{package.suffix}")
        write(pd.DataFrame(writer.columns), draft, **settings)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        cause = re.sub(r"(?s)[:'\"].*", "", str(error))  # what follows may quote a value
        if "Unable to write" in cause:
            raise FileError(f"Cannot write {file}: the disk may be full. Make room.") from None
        raise FileError(
            f"The table cannot be stored as a {package.name} file ({cause}). Choose another format."
        ) from None
    return writer.notes


class _Tag(bytes):
    """A lettered gap that equals its letter, and is no str."""

    def __eq__(self, other: object) -> bool:
        return self.decode() == other

    def __hash__(self) -> int:
        return hash(self.decode())


class _Writer:
    """Gathers the columns as numbers and text, and pyreadstat's settings that describe them."""

    def __init__(self, package: Package) -> None:
        self._package = package
        self._taken: set[str] = set()
        self.columns: dict[str, pd.Series] = {}
        self.settings: defaultdict[str, dict[str, Any]] = defaultdict(dict)
        self.notes: list[Note] = []

    def add(self, name: Name, column: pd.Series, labelling: Labelling) -> None:
        self._name, self._stored_name = name, self._legal_name(str(name))
        if self._stored_name != str(name):
            self._note(f"It is written as {self._stored_name!r}, a name that the format allows.")
            labelling = replace(labelling, label=labelling.label or str(name))
        if labelling.label:
            label = labelling.label  # Stata counts characters, and the others bytes
            most = len(label[:80].encode()) if self._package is STATA else 255
            self._set("column_labels", self._fitted(label, most))
        self._is_categorical = isinstance(column.dtype, pd.CategoricalDtype)
        if self._is_categorical:
            column, labelling = self._coded(column, labelling)
        column = simplify(column)[0]
        if column.dtype.kind == "b":
            column, labelling = column.astype("Int8"), Labelling(values=TRUTH_LABELS)
        if column.dtype.kind in "mM":
            self.columns[self._stored_name] = self._times(column)
        elif column.dtype.kind in "iuf" and self._is_exact(column):
            self.columns[self._stored_name] = self._numbers(column, labelling)
        else:
            self.columns[self._stored_name] = self._texts(column, labelling)

    def _legal_name(self, name: str) -> str:
        is_spss = self._package is SPSS
        illegal = r"[^\w.@#$]|\.$" if is_spss else r"\W" if self._package is STATA else r"(?a)\W"
        stem = re.sub(illegal, "_", name)
        is_reserved = re.fullmatch(_RESERVED.get(self._package.suffix, ""), stem)
        if is_reserved or not (stem[:1].isalpha() or (stem[:1] == "_" and not is_spss)):
            stem = f"v{stem}" if not is_reserved else f"v_{stem}"
        fold = str if self._package is STATA else str.casefold
        endings = ((f"_{number}" if number > 1 else "") for number in count(1))
        names = (_cut(stem, (64 if is_spss else 32) - len(end)) + end for end in endings)
        legal = next(name for name in names if fold(name) not in self._taken)
        self._taken.add(fold(legal))
        return legal

    def _coded(self, column: pd.Series, labelling: Labelling) -> tuple[pd.Series, Labelling]:
        levels, ordered = column.cat.categories, column.cat.ordered
        if self._package in (SAS, XPORT):
            self._note("The format has no value labels, so its levels are written without order.")
            return without_categories(column), Labelling()
        if self._package is SPSS:
            self._set("variable_measure", "ordinal" if ordered else "nominal")
        elif ordered:
            self._note("Stata keeps the order of its levels, but cannot mark it as ordinal.")
        codes = labelling.codes(levels)
        if codes is None and levels.dtype.kind in "iu" and levels.is_monotonic_increasing:
            codes = levels.tolist()
            labelling = replace(labelling, values=[[code, str(code)] for code in codes])
        if codes is None or not self._can_label(codes):
            codes = list(range(1, len(levels) + 1))
            return as_codes(column, codes), _renumbered(levels, labelling)
        return as_codes(column, codes), labelling

    def _can_label(self, codes: list[Any]) -> bool:
        if any(isinstance(code, str) for code in codes):
            return self._package is SPSS
        is_whole = all(code % 1 == 0 and abs(code) < 2**31 for code in codes)
        is_exact = all(abs(code) <= _LARGEST_EXACT for code in codes)
        return codes == sorted(codes) and (is_whole or (is_exact and self._package is SPSS))

    def _times(self, column: pd.Series) -> pd.Series:
        package, clock = self._package, self._package.durations
        if column.dtype.kind == "M":
            clock = package.dates if has_no_clock(column) else package.times
            if column.dt.tz:
                self._note("The format has no time zones, so its times are written in UTC.")
        seconds = pd.Series(to_epoch(column, package.origin))
        if clock is None:
            self._note("The format has no durations, so it is written in seconds.")
            return seconds
        self._set("variable_format", clock.written)
        return seconds / clock.seconds if clock.seconds >= 1 else seconds * (1 / clock.seconds)

    def _is_exact(self, column: pd.Series) -> bool:
        if column.dtype.kind == "f" or column.dropna().between(-(2**53), _LARGEST_EXACT).all():
            return True
        self._note("Its numbers are too long for the format, so they are written as text.")
        return False

    def _numbers(self, column: pd.Series, labelling: Labelling) -> pd.Series:
        numbers = pd.Series(column.to_numpy(float, na_value=float("nan")))
        if np.isinf(numbers).any():
            raise FileError(
                f"A {self._package.name} file cannot store the infinite values of {self._name!r}. "
                "Replace them, or choose another format."
            )
        sizes = numbers.abs()
        if self._package is XPORT and ((sizes > 7e75) | ((sizes > 0) & (sizes < 6e-79))).any():
            raise FileError(
                f"A {XPORT.name} file cannot store the very large or small numbers of "
                f"{self._name!r}. Rescale them, or choose another format."
            )
        values = {code: label for code, label in labelling.values if not isinstance(code, str)}
        if self._package is SPSS:
            if len(numbers.dropna()) and not (numbers.dropna() % 1).any():
                self._set("variable_format", f"F{max(8, len(f'{-numbers.abs().max():.0f}'))}.0")
            self._set_spss_labels(values)
            self._set("missing_ranges", self._spss_missing(numbers, labelling))
            return numbers
        tags = {code: tag for tag, code in TAGS.items() if code in labelling.missing}
        is_undeclared = labelling.missing_range or set(labelling.missing) - set(tags)
        if is_undeclared and not self._is_categorical:
            self._note("The format cannot declare its missing codes, so they become gaps.")
            numbers = numbers.mask(labelling.is_missing(numbers) & ~numbers.isin(list(tags)))
        if self._package is STATA:
            if tags.pop(TAGS["_"], None):  # only SAS has this one
                numbers = numbers.mask(numbers == TAGS["_"])
            whole = {
                c: text for c, text in values.items() if self._can_label([c]) and c != TAGS["_"]
            }
            self._set("variable_value_labels", {tags.get(c, c): text for c, text in whole.items()})
            self._set("variable_format", labelling.format if "%" in str(labelling.format) else None)
        else:
            tags = {code: tag.upper() for code, tag in tags.items()}
        if self._package is XPORT or not numbers.isin(list(tags)).any():
            return numbers
        self._set("missing_user_values", list(tags.values()))
        cells = numbers.astype(object).map(lambda number: tags.get(number, number))
        # pyreadstat takes a column for text if its first 100 values are all of type str.
        if isinstance(cells[first := cells.first_valid_index()], str):
            cells.array[first] = _Tag(cells[first].encode())
        return cells

    def _spss_missing(self, numbers: pd.Series, labelling: Labelling) -> list[Any]:
        """SPSS takes three codes, or a range and one code."""
        codes = sorted(code for code in labelling.missing if not isinstance(code, str))
        if span := labelling.missing_range:
            return [{"lo": span[0], "hi": span[1]}, *codes[:1]]
        if len(codes) <= _MOST_CODES:
            return codes
        if numbers[numbers.between(codes[0], codes[-1])].isin(codes).all():
            return [{"lo": codes[0], "hi": codes[-1]}]
        self._note("SPSS can declare only three of its missing codes.")
        return codes[:_MOST_CODES]

    def _texts(self, column: pd.Series, labelling: Labelling) -> pd.Series:
        if self._package is SPSS:
            values = {code: label for code, label in labelling.values if isinstance(code, str)}
            self._set_spss_labels(values)
            self._set("missing_ranges", [c for c in labelling.missing if isinstance(c, str)])
        texts = ["" if pd.isna(value) else str(value) for value in column]
        if self._package is not STATA and any(len(text.encode()) > _LONGEST_TEXT for text in texts):
            raise FileError(
                f"A {self._package.name} file cannot store the texts of {self._name!r}, which have "
                f"over {_LONGEST_TEXT:,} bytes. Shorten them, or choose another format."
            )
        return pd.Series(texts, dtype=object)

    def _set_spss_labels(self, values: dict[Any, str]) -> None:
        self._set("variable_value_labels", {c: self._fitted(t, 120) for c, t in values.items()})

    def _fitted(self, label: str, most_bytes: int) -> str:
        if (cut := _cut(label, most_bytes)) != label:
            self._note("A label is cut to the length that the format allows.")
        return cut

    def _set(self, setting: str, value: object) -> None:
        if value:
            self.settings[setting][self._stored_name] = value

    def _note(self, message: str) -> None:
        self.notes.append(Note(self._name, "format", message))


def _renumbered(levels: pd.Index, labelling: Labelling) -> Labelling:
    """Labels for the codes from 1 up. The levels that were declared missing still are."""
    missing = {level for code, level in labelling.levels().items() if _declares(labelling, code)}
    return Labelling(
        values=[[code, str(level)] for code, level in enumerate(levels, 1)],
        missing=[code for code, level in enumerate(levels, 1) if level in missing],
    )


def _declares(labelling: Labelling, code: object) -> bool:
    return bool(labelling.is_missing(pd.Series([code]))[0])


def _cut(text: str, most_bytes: int) -> str:
    return text.encode()[:most_bytes].decode(errors="ignore")
