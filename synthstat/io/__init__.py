"""Read and write tables. The file's extension chooses the format."""

from synthstat.io.reading import FilePath, load, read_together, read_with_notes
from synthstat.io.source import Contents
from synthstat.io.writing import WriteOptions, destinations, write_sets

__all__ = [
    "Contents",
    "FilePath",
    "WriteOptions",
    "destinations",
    "load",
    "read_together",
    "read_with_notes",
    "write_sets",
]
