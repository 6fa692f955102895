"""Write files whole or not at all, and never over a confidential input."""

import os
import secrets
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from synthstat.core.errors import FileError

_inputs: set[tuple[int, int, int]] = set()
_outputs: set[tuple[int, int, int]] = set()


def _identity(file: Path) -> tuple[int, int, int]:
    """The same through any link or spelling of the path, until the file is changed."""
    status = file.stat()
    return status.st_dev, status.st_ino, status.st_mtime_ns


def remember_input(file: Path) -> None:
    _inputs.add(_identity(file))


def numbered(path: Path, end: str, count: int) -> list[Path]:
    """Where `count` sets go: several get `_1`, `_2` and so on before the `end` of the name."""
    if count == 1:
        return [path]
    return [path.with_name(f"{path.name.removesuffix(end)}_{i + 1}{end}") for i in range(count)]


def check_writable(file: Path) -> None:
    """A file that this process has read is protected, unless it also wrote that file."""
    try:
        obstacle = _obstacle(Path(os.path.realpath(file)))
    except OSError as error:
        obstacle = f"{error.strerror}. Choose another place"
    if obstacle:
        raise FileError(f"Cannot write {file}: {obstacle}.")


def _obstacle(file: Path) -> str | None:
    if not file.parent.is_dir():
        return f"the folder {file.parent} does not exist. Create it"
    if file.exists() and not file.is_file():
        return "it is not a file. Choose another name"
    if file.exists() and _identity(file) in _inputs - _outputs:
        return "it was read as input, and would be lost. Choose another name"
    if not os.access(file if file.exists() else file.parent, os.W_OK):
        return "permission denied. Choose another place"
    return None


@contextmanager
def replace_all(files: Sequence[Path]) -> Iterator[list[Path]]:
    """Give drafts to write, which take the files' places only once all are complete."""
    targets = [Path(os.path.realpath(file)) for file in files]
    drafts = [
        target.with_name(f".{secrets.token_hex(6)}.part{file.suffix}")
        for file, target in zip(files, targets, strict=True)
    ]
    try:
        yield drafts
        for draft, target in zip(drafts, targets, strict=True):
            if target.exists():
                shutil.copymode(target, draft)
            _outputs.add(_identity(draft.replace(target)))
    except OSError as error:
        raise FileError(f"Cannot write {files[0]}: {error.strerror or error}.") from None
    finally:
        for draft in filter(os.path.exists, drafts):
            draft.unlink()
