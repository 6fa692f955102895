"""From a column of text to typed values. A type must suit every cell."""

import re
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from synthstat.core.errors import DataError, PlanError, listing
from synthstat.core.notes import Note
from synthstat.core.types import Array
from synthstat.io.options import Options
from synthstat.io.parsing import dates
from synthstat.io.parsing.arrow_strings import (
    HEAD,
    SAMPLE,
    Texts,
    all_match,
    among,
    as_texts,
    cleaned_with_range,
    distinct,
    matches,
    only,
)
from synthstat.io.parsing.numbers import Numerals, resemble_numbers
from synthstat.personal.headings import is_named_like_class, mentions

_ERROR_CODES = ("#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!")
USUAL_CODES = ("NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "<NA>", *_ERROR_CODES)

_LONGEST_CODE = 4
_TRUTHS = (("false", "true"), ("0", "1"), ("no", "yes"), ("n", "y"), ("f", "t"))
_MOSTLY = 0.8
_MANY = 4


class TextColumn:
    """Where texts recur, only the distinct ones are looked at. `rows` number the cells.

    After `parse`, `spelling` has this column's entry for each part of a `Layout`.
    """

    def __init__(self, name: str, cells: Texts, rows: Array, options: Options) -> None:
        self.name, self._rows, self._options = name, rows, options
        self.notes: list[Note] = []
        self.spelling: dict[str, object] = {}
        self.guessed_code: str | None = None
        self._wanted, codes = options.type_of(name), options.codes_of(name)
        self._may_guess = codes is None
        texts, self._positions = distinct(cells)
        self._texts, self._bytes = cleaned_with_range(texts)
        gaps = ["", *(USUAL_CODES if codes is None else codes)]
        self._is_gap = among(self._texts, gaps, self._bytes)
        self._present = only(self._texts, ~self._is_gap)

    @cached_property
    def _has_empty_cells(self) -> bool:
        """A text then means something other than a gap, unless a type is asked for."""
        return self._wanted is None and bool(among(self._texts, [""], self._bytes).any())

    @cached_property
    def numerals(self) -> Numerals:
        texts = as_texts([]) if self._wanted not in (None, "number", "date") else self._uncoded
        return Numerals(texts, required=self._wanted == "number")

    def parse(self, decimal: str) -> pd.Series:
        readers = {"number": self._numbers, "boolean": self._truths, "date": self._dates}
        if self._wanted is None:
            found = (read(decimal) for read in readers.values())
            values = next((values for values in found if values is not None), None)
        else:
            is_text = self._wanted == "text"
            values = None if is_text else readers.get(self._wanted, self._dates)(decimal)
        if values is None:
            values = self._labels()
        self._record_gaps()
        return self._expanded(values)

    @cached_property
    def _code(self) -> str | None:
        """The one short text without digits, which would be a gap among numbers or dates."""
        if not self._may_guess or self._options.is_categorical(self.name) or self._has_empty_cells:
            return None
        texts = self._present
        length = pc.binary_length if self._bytes.stop <= 128 else pc.utf8_length
        short = pa.chunked_array([only(texts, length(texts).to_numpy() <= _LONGEST_CODE).unique()])
        codes = only(short, matches(short, r"\PN*") & ~matches(short, "(?i:[-+]?inf)"))
        is_alone = len(codes) == 1 and self._wanted is None and len(texts.unique()) == 1
        return codes[0].as_py() if len(codes) == 1 and not is_alone else None

    @cached_property
    def _uncoded(self) -> Texts:
        if self._code is None:
            return self._present
        return only(self._present, ~among(self._present, [self._code]))

    def _accept_code(self) -> None:
        if self._code is not None:
            self._is_gap = self._is_gap | among(self._texts, [self._code])
            self.guessed_code = self._code

    def _numbers(self, decimal: str) -> pd.Series | None:
        if self._wanted and len(self.numerals.marks) == 1 and not self._options.decimal:
            (decimal,) = self.numerals.marks
        values = self.numerals.values(decimal)
        if self._wanted is None and (values is None or self._would_merge(values, decimal)):
            return None
        self._accept_code()
        if values is None:
            fit = self.numerals.fit(decimal)
            raise self._misfit(fit, "too long to be exact" if fit.all() else "not a number")
        if values.dtype.kind == "f" and (places := self.numerals.places(decimal)) is not None:
            self.spelling["decimals"] = places
        if self._wanted is None and dates.may_be_dates(self.name, values):
            self._note(
                "may_be_dates",
                "Its numbers may be dates that lost their format, such as a spreadsheet's serial "
                "numbers. They are read as numbers; set its type to 'date' or 'number' in `types`.",
            )
        return values

    def _would_merge(self, values: pd.Series, decimal: str) -> bool:
        """Codes such as 250.0 and 250.00 differ, though a few amounts may be spelt in two ways."""
        if values.dtype.kind != "f" or self.numerals.places(decimal):
            return False
        spelt = pd.Series(values[:SAMPLE].to_numpy(), self._uncoded[:SAMPLE].to_pylist())
        spelt = spelt[~spelt.index.duplicated() & spelt.index.str.contains(decimal, regex=False)]
        is_named = is_named_like_class(self.name) or mentions(self.name, "code|diag|section|item")
        return bool(len(spelt)) and bool(spelt.duplicated().mean() > (0 if is_named else 0.25))

    def _truths(self, _: str) -> pd.Series | None:
        if not (self._wanted or all_match(self._present[:HEAD], "(?i:true|false)")):
            return None
        lower = pc.utf8_lower(self._present)
        for pair in _TRUTHS if self._wanted else _TRUTHS[:1]:
            if among(lower, list(pair)).all():
                first = self._present[0].as_py() if len(lower) else "True"
                case = next((c for c in (str.upper, str.lower) if c(first) == first), str.title)
                self.spelling["truth"] = list(map(case, pair))
                return pd.Series(among(lower, [pair[1]]))
        if self._wanted:
            known = among(lower, [text for pair in _TRUTHS for text in pair])
            raise self._misfit(known, "neither true nor false")
        return None

    def _dates(self, decimal: str) -> pd.Series | None:
        found = self._read_dates(decimal)
        if self._wanted is None and (found is None or found.values.hasnans):
            return None
        self._accept_code()
        if found is None or found.values.hasnans:
            fit = dates.resemble_dates(self._uncoded) if found is None else found.values.notna()
            raise self._misfit(np.asarray(fit), "not a date in the spelling of the others")
        if found.pattern:
            self.spelling["date_format"] = found.pattern
        if found.has_short_years and mentions(self.name, "dob|born|birth\\w*"):
            message = "Its years have two digits, and are read as the last 100."
            self._note("short_years", f"{message} If that is wrong, give a pattern in `types`.")
            is_future = found.values > pd.Timestamp.now()
            return found.values.mask(is_future, found.values - pd.DateOffset(years=100))
        if found.has_short_years:
            self._note(
                "short_years",
                f"Its years have two digits, and are read as 1930 to 2029, in {found.pattern}. If "
                "that is wrong, export four digits, set `date_order` or give a pattern in `types`.",
            )
        return found.values

    def _read_dates(self, decimal: str) -> dates.Dates | None:
        if self._wanted not in (None, "date"):
            try:
                found = dates.by_pattern(self._uncoded, str(self._wanted))
            except (ValueError, re.error):
                raise PlanError(
                    f"`types` gives {self._wanted!r} for {self.name!r}, which is not a pattern "
                    "for dates. Give one such as '%d/%m/%Y'."
                ) from None
            if not (self._options.like and found.values.hasnans):  # the pattern is another file's
                return found
        if self._wanted == "date" and (numbers := self.numerals.values(decimal)) is not None:
            return dates.from_numbers(numbers)
        like = self._options.like
        pattern = self._options.for_column(like.date_format, self.name, "") if like else ""
        likely_order = {"%d": "dmy", "%m": "mdy"}.get(pattern[:2])
        try:
            return dates.read_dates(self._uncoded, self._options.date_order, likely_order)
        except dates.UnclearOrder as cause:
            raise DataError(
                f"The column {self.name!r} has dates of which {cause}. Set `date_order` to 'dmy' "
                "or 'mdy', or give it a pattern such as '%d/%m/%Y', or 'text', in `types`."
            ) from None

    def _labels(self) -> pd.Series:
        if self._may_guess and self._has_empty_cells and all_match(self._present, "[A-Z][A-Z0-9]"):
            self._is_gap = self._is_gap & ~among(self._texts, ["NA"])  # Namibia
            self._present = only(self._texts, ~self._is_gap)
        if self._may_guess:
            self._doubt_codes()
        if self._wanted is None and not self._options.is_categorical(self.name):
            self._doubt_text()
        return pd.Series(self._present.to_pandas(), dtype=pd.Series([""]).dtype)

    def _doubt_codes(self) -> None:
        """A code may be real if labels are shaped like it, or if gaps are also spelt otherwise."""
        spellings = only(self._texts, self._is_gap).unique().to_pylist()
        codes = [code for code in spellings if code and not code.startswith("#")]
        if codes and (
            len(spellings) > 1
            or matches(self._present[:SAMPLE], "[A-Z][A-Z0-9]").any()
            or not {"NA", "NaN", "nan", "<NA>", "NULL"}.issuperset(codes)
        ):
            message = f"{listing(codes)} is read as missing. If it is a real value, set `missing`."
            self._note("missing_code", message)

    def _doubt_text(self) -> None:
        counts = self._counts[~self._is_gap][:SAMPLE]
        for what, resemble, remedy in (
            ("date", dates.resemble_dates, "`date_order`"),
            ("number", resemble_numbers, "`decimal`"),
        ):
            if not resemble(self._present[:HEAD]).any():
                continue
            share = counts[resemble(self._present[:SAMPLE])].sum()
            is_mostly = share == counts.sum() or share >= max(_MANY, _MOSTLY * counts.sum())
            if is_mostly and not (what == "number" and self.numerals.are_codes):
                fit = resemble(self._present)
                cause = "" if fit.all() else f", as row {self._first_row(~fit)} has something else"
                self._note(
                    "read_as_text",
                    f"It looks like {what}s, but is read as text{cause}. List any codes in "
                    f"`missing`, set {remedy}, or set its type to {what!r} or 'text' in `types`.",
                )
                return

    def _record_gaps(self) -> None:
        if self._is_gap.any():
            gaps = np.flatnonzero(self._is_gap)
            commonest = gaps[0] if len(gaps) == 1 else gaps[self._counts[gaps].argmax()]
            self.spelling["missing"] = self._texts[commonest].as_py()
            if self._may_guess and among(only(self._texts, self._is_gap), _ERROR_CODES).any():
                message = "Its spreadsheet errors are read as missing. To keep them, set `missing`."
                self._note("missing_code", message)

    @cached_property
    def _counts(self) -> Array:
        if self._positions is None:
            return np.ones(len(self._texts), int)
        return np.bincount(self._positions, minlength=len(self._texts))

    def _expanded(self, values: pd.Series) -> pd.Series:
        """From a value for each text that is not a gap, to one for each cell."""
        if self._is_gap.any() and values.dtype.kind == "f":  # the same as below, but quicker
            numbers = np.full(len(self._is_gap), np.nan)
            numbers[~self._is_gap] = values
            values = pd.Series(numbers, copy=False)
        elif self._is_gap.any():
            values = values.convert_dtypes() if values.dtype.kind in "iub" else values
            places = np.where(self._is_gap, -1, (~self._is_gap).cumsum() - 1)
            values = pd.Series(values.array.take(places, allow_fill=True), dtype=values.dtype)
        if self._positions is None:
            return values if values.dtype.kind in "iuf" else values.copy()  # Arrow's is read-only
        return pd.Series(values.array.take(self._positions), dtype=values.dtype, copy=False)

    def _first_row(self, among_present: Array) -> int:
        first = np.flatnonzero(~self._is_gap)[among_present.argmax()]
        return self._rows[first if self._positions is None else (self._positions == first).argmax()]

    def _misfit(self, fit: Array, what: str) -> DataError:
        which = "Some cell" if fit.all() else f"Row {self._first_row(~fit)}"
        return DataError(
            f"{which} of the column {self.name!r} is {what}. Correct it, list it in `missing`, or "
            "give the column another type in `types`."
        )

    def _note(self, kind: str, message: str) -> None:
        self.notes.append(Note(self.name, kind, message))
