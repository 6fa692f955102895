"""How a file was read, in words that show no value of a record."""

from collections.abc import Iterator

import pandas as pd

from synthstat.core.errors import listing
from synthstat.core.notes import Note
from synthstat.core.types import Name
from synthstat.io.formats import TEXT, format_of
from synthstat.io.labels import labels_of
from synthstat.io.layout import Layout
from synthstat.io.reading import FilePath, as_path
from synthstat.io.sidecar.writer import SUFFIX

_LINE_ENDS = {"\n": "LF", "\r\n": "CRLF", "\r": "CR"}


def how_read(path: FilePath, data: pd.DataFrame) -> Iterator[Note]:
    name: Name
    file, layout = as_path(path), Layout.of(data) or Layout()
    if file.suffix.lower() != SUFFIX and format_of(file) is TEXT:
        dialect = (
            f"Encoding {layout.encoding}, delimiter {layout.delimiter!r}, "
            f"decimal mark {layout.decimal!r}, line ends {_LINE_ENDS[layout.newline]}."
        )
        yield Note(None, "dialect", dialect)
    for name, pattern in layout.date_format.items():
        yield Note(name, "dates", f"Dates are spelt {pattern}.")
    for name, code in layout.missing.items():
        if code:
            yield Note(name, "gaps", f"Gaps are spelt {code!r}.")
    for name, labelling in labels_of(data).items():
        if labelling.values:
            is_categorical = isinstance(data[name].dtype, pd.CategoricalDtype)
            use = "are its levels" if is_categorical else "are kept for writing"
            yield Note(name, "labels", f"Its value labels {use}.")
        declared = [listing(labelling.missing)] if labelling.missing else []
        if span := labelling.missing_range:
            declared.append(f"{span[0]:g} to {span[1]:g}")
        if declared:
            yield Note(name, "declared", f"Declared missing: {', '.join(declared)}.")
