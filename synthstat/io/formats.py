"""The formats: the names that choose each, how its files begin, and what reads and writes them."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from synthstat.core.errors import FileError, listing
from synthstat.core.notes import Note
from synthstat.io.binary.arrow import read_feather, read_parquet, write_feather, write_parquet
from synthstat.io.binary.r_reader import read_r
from synthstat.io.binary.r_writer import write_r
from synthstat.io.binary.readstat_reader import SAS, SPSS, STATA, XPORT, Package, read_package
from synthstat.io.binary.readstat_writer import write_package
from synthstat.io.binary.workbook_reader import read_workbook
from synthstat.io.binary.workbook_writer import write_ods, write_xlsx
from synthstat.io.options import Options
from synthstat.io.source import Contents, unreadable
from synthstat.io.text.csv_reader import read_text
from synthstat.io.text.csv_writer import write_text

Reader: TypeAlias = Callable[[Path, bytes, Options], Contents]
# Takes the table, the file's name and the draft to write in its place.
Writer: TypeAlias = Callable[[pd.DataFrame, Path, Path], list[Note]]


@dataclass(frozen=True)
class Format:
    name: str
    suffixes: tuple[str, ...]
    opening: bytes | None  # a regular expression
    read: Reader
    write: Writer | None
    has_types: bool = True

    @property
    def keeps_blank_end(self) -> bool:
        """Whether records without any value can be told from the end of the table."""
        return self.read is not read_workbook and self.name != XPORT.name


def _from_bytes(encode: Callable[[pd.DataFrame, Path], tuple[bytes, list[Note]]]) -> Writer:
    def write(frame: pd.DataFrame, file: Path, draft: Path) -> list[Note]:
        content, notes = encode(frame, file)
        draft.write_bytes(content)
        return notes

    return write


def _of_package(package: Package, suffixes: tuple[str, ...], opening: bytes) -> Format:
    read, write = partial(read_package, package), partial(write_package, package)
    return Format(package.name, suffixes, opening, read, write)


TEXT = Format("text", (".csv", ".tsv", ".txt"), None, read_text, _from_bytes(write_text), False)
_ODS_OPENING = rb"PK\x03\x04.{26}mimetype"
_FORMATS = (
    TEXT,
    Format("OpenDocument", (".ods",), _ODS_OPENING, read_workbook, _from_bytes(write_ods), False),
    Format(
        "Excel or zip", (".xlsx",), rb"PK\x03\x04", read_workbook, _from_bytes(write_xlsx), False
    ),
    Format("old Excel", (".xls",), rb"\xd0\xcf\x11\xe0", read_workbook, None, False),
    _of_package(SPSS, (".sav", ".zsav"), rb"\$FL[23]"),
    _of_package(STATA, (".dta",), rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01\0"),
    _of_package(SAS, (".sas7bdat",), rb"\0{12}\xc2\xea\x81\x60"),
    _of_package(XPORT, (".xpt",), rb"HEADER RECORD\*{7}"),
    Format("R", (".rds", ".rda", ".rdata"), rb"RD[XA][23]\n|X\n\0", read_r, _from_bytes(write_r)),
    Format("Parquet", (".parquet",), rb"PAR1[\0-\x1f]", read_parquet, _from_bytes(write_parquet)),
    Format(
        "Feather", (".feather", ".arrow"), rb"ARROW1\0", read_feather, _from_bytes(write_feather)
    ),
)
_NOT_TABLES = {
    rb"\x1f\x8b": "it is compressed. Add '.gz' to its name, or name it '.rds' if it is from R.",
    rb"%PDF-": "it is a PDF document. Export the table as CSV.",
    rb"(?i)\s*<(!doctype|html|table|\?xml)": "it is a web page or XML. Save the table as CSV.",
}


def is_gzipped(file: Path) -> bool:
    return file.suffix.lower() == ".gz"


def ending(file: Path) -> str:
    """The part of the name that chooses the format, as in ".csv" or ".csv.gz"."""
    return file.with_suffix("").suffix + file.suffix if is_gzipped(file) else file.suffix


def format_of(file: Path, to_write: bool = False) -> Format:
    known = {s: one for one in _FORMATS for s in one.suffixes if one.write or not to_write}
    if (suffix := ending(file).lower().removesuffix(".gz")) not in known:
        raise FileError(
            f"Cannot {'write' if to_write else 'read'} {file}: its name must end in one of "
            f"{listing(known, most=len(known))}, with or without '.gz'."
        )
    return known[suffix]


def check_content(file: Path, content: bytes, expected: Format) -> None:
    """Refuse a file whose name promises one format and whose first bytes show another."""
    if not content:
        raise FileError(f"{file} is empty. It needs a header and at least one row.")
    start = content[:200]
    found = next((f for f in _FORMATS if f.opening and re.match(f.opening, start, re.S)), None)
    if found and found.read is not expected.read:
        cause = f"its content is in {found.name} format, which its name does not say."
        raise unreadable(file, f"{cause} Rename it to end in {listing(found.suffixes)}.")
    if found or expected.read is read_r:
        return
    for opening, cause in _NOT_TABLES.items():
        if re.match(opening, start):
            raise unreadable(file, cause)
    if expected is not TEXT and re.fullmatch(rb"[^\0-\x08]*[,;\t|][^\0-\x08]*", start):
        raise unreadable(file, "it is plain text. Rename it to end in '.csv'.")
