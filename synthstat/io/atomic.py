"""Write files all together or not at all, and never over a confidential input.

Drafts are written in a hidden work folder beside their targets, which a lock marks as in use. Once
all are complete, the files that they replace move into that folder and the drafts move out of it.
A failure undoes these moves. After a kill, the next write to the same folder tidies up.
"""

import hashlib
import os
import shutil
import stat
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import NamedTuple

from synthstat.core.errors import FileError
from synthstat.core.memory import require_sets

_WORK_FOLDERS = f".{'[0-9a-f]' * 12}.part*"
_PATIENCE = 30  # seconds to wait for another run that writes under the same name

_inputs: set[tuple[int, int, int]] = set()
_outputs: set[tuple[int, int, int]] = set()


class _Batch(NamedTuple):
    """Files that replace others. `work` has the work folder for each folder of a target."""

    name: Path
    targets: list[Path]
    work: dict[Path, Path]
    superseded: Callable[[], Iterable[Path]]

    def place(self, stage: str, target: Path) -> Path:
        return self.work[target.parent] / stage / target.name


_landing: ContextVar[tuple[list[_Batch], ExitStack]] = ContextVar("landing")


def _identity(file: Path) -> tuple[int, int, int]:
    """The same through any link or spelling of the path, until the file is changed."""
    status = file.stat()
    return status.st_dev, status.st_ino, status.st_mtime_ns


def remember_input(file: Path) -> None:
    _inputs.add(_identity(file))


def is_own_output(file: Path) -> bool:
    """Tell whether this process wrote the file as it is now."""
    return _identity(file) in _outputs


def numbered(path: Path, end: str, count: int) -> list[Path]:
    """Where `count` sets go: several get `_1`, `_2` and so on before the `end` of the name."""
    if require_sets(count) == 1:
        return [path]
    return [path.with_name(f"{path.name.removesuffix(end)}_{i + 1}{end}") for i in range(count)]


def check_writable(file: Path) -> None:
    """A file that this process has read is protected, unless it also wrote that file."""
    try:
        obstacle = _obstacle(_real(file))
    except OSError as error:
        obstacle = f"{error.strerror}. Choose another place"
    if obstacle:
        raise FileError(f"Cannot write {file}: {obstacle}.")


def _obstacle(file: Path) -> str | None:
    if not file.parent.is_dir():
        return f"the folder {file.parent} does not exist. Create it"
    with suppress(FileNotFoundError):
        if not stat.S_ISREG(file.stat().st_mode):
            return "it is not a file. Choose another name"
        if _identity(file) in _inputs and not is_own_output(file):
            return "it was read as input, and would be lost. Choose another name"
        if not os.access(file, os.W_OK) and file.exists():
            return "it is read-only. Choose another name"
    if not os.access(file.parent, os.W_OK):
        return "permission denied. Choose another place"
    return None


@contextmanager
def all_or_none() -> Iterator[None]:
    """Hold back every file that is written within the block, and land them together at its end.

    Write a file before those that describe it. Files land in the opposite order, so that not even
    a kill leaves data without their sidecar or report.
    """
    if _landing.get(None):
        yield
        return
    with ExitStack() as stack:
        batches: list[_Batch] = []
        stack.callback(_landing.reset, _landing.set((batches, stack)))
        yield
        _land(batches)


@contextmanager
def replace_all(
    files: Sequence[Path], superseded: Callable[[], Iterable[Path]] = list, name: Path | None = None
) -> Iterator[list[Path]]:
    """Give drafts to write, which take the files' places only once all are complete.

    Runs that write under the same `name`, by default the last file's, take turns. `superseded` is
    called in this run's turn. It gives further files in the folder of `name` that are to be
    removed, or raises an error to stop the landing.
    """
    targets, name = list(map(_real, files)), name or files[-1]
    with all_or_none():
        batches, stack = _landing.get()
        with _blamed_on(files[0] if files else name):
            folders = dict.fromkeys([_real(name.parent), *(target.parent for target in targets)])
            work = {to: stack.enter_context(work_folder(to / name.name)) for to in folders}
            batch = _Batch(name, targets, work, superseded)
            drafts = [batch.place("new", target) for target in targets]
            yield drafts
            for draft, target in zip(drafts, targets, strict=True):
                with draft.open("r+b") as stream:
                    os.fsync(stream.fileno())  # a network drive may say only now that it is full
                if target.exists():
                    shutil.copymode(target, draft)
        batches.append(batch)


def draft_of(file: Path) -> Path:
    """Give the place of a file that is written, but held back by `all_or_none`."""
    target = _real(file)
    return next(b.place("new", target) for b in _landing.get()[0] if target in b.targets)


@contextmanager
def work_folder(beside: Path) -> Iterator[Path]:
    """Give a hidden folder for the one run that may write `beside`. Drafts go into its `new`."""
    for other in beside.parent.glob(_WORK_FOLDERS):
        with suppress(OSError, FileError):  # it is in use, or is another user's
            if other.is_dir() and not other.is_symlink():
                with _taken(other, beside, patience=0):
                    continue
            other.unlink()
    token = hashlib.sha256(os.fsencode(beside.name.casefold())).hexdigest()[:12]
    with _taken(work := beside.with_name(f".{token}.part"), beside, _PATIENCE):
        (work / "new").mkdir()
        yield work


@contextmanager
def _taken(work: Path, blamed: Path, patience: float) -> Iterator[None]:
    """Lock a work folder and empty it. At the end, remove it."""
    from filelock import FileLock, Timeout

    def remove() -> None:
        with suppress(OSError):  # the next run has taken it over
            (work / "lock").unlink(missing_ok=True)
            work.rmdir()

    lock = None
    while lock is None:
        with suppress(FileExistsError):
            work.mkdir()
        try:
            lock = FileLock(work / "lock").acquire(patience)
        except (FileNotFoundError, FileExistsError):
            if work.is_symlink() or work.is_file():
                raise
            continue  # the run before has just removed the folder
        except Timeout:
            cause = "another run is writing it. Try again."
            raise FileError(f"Cannot write {blamed}: {cause}") from None
    with ExitStack() as stack:
        if os.name == "nt":  # where an open file cannot be removed
            stack.callback(remove)
        stack.enter_context(lock)
        stack.callback(remove)
        _recover(work)
        try:
            yield
        finally:
            with suppress(OSError):
                _recover(work)


def _land(batches: Sequence[_Batch]) -> None:
    leaving = [
        (batch, file)
        for batch in batches
        for file in [*(_real(old.parent) / old.name for old in batch.superseded()), *batch.targets]
    ]
    coming = [(batch, target) for batch in batches for target in batch.targets]
    if len(leaving) == len(coming) == 1:  # which the system replaces in one step
        batch, target = coming[0]
        with _blamed_on(target):
            _outputs.add(_identity(batch.place("new", target).replace(target)))
        return
    with ExitStack() as undo:

        def move(source: Path, to: Path, blamed: Path) -> None:
            with _blamed_on(blamed):
                to.parent.mkdir(exist_ok=True)
                source.replace(to)
            undo.callback(to.replace, source)

        for batch, file in leaving:
            if os.path.lexists(file):
                move(file, batch.place("old", file), file)
        # In this order, no kill lets `_recover` put the data of one run beside another's report.
        folders = [work for batch in batches for work in batch.work.values()]
        for work in (work for work in folders if (work / "old").exists()):
            move(work / "old", work / "gone", work.parent)
        for work in reversed(folders):
            move(work / "new", work / "due", work.parent)
        for batch, target in reversed(coming):
            move(batch.place("due", target), target, target)
        undo.pop_all()
    _outputs.update(_identity(target) for _, target in coming)


def _recover(work: Path) -> None:
    """Empty a work folder. A landing that was cut short is finished if it was due, else undone."""
    for file in [*work.glob("old/*"), *work.glob("due/*")]:
        if not os.path.lexists(work.parent / file.name):
            file.replace(work.parent / file.name)
    for stage in filter(Path.is_dir, list(work.iterdir())):
        shutil.rmtree(stage)


@contextmanager
def _blamed_on(file: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        is_locked = isinstance(error, PermissionError) and file.exists()
        remedy = " If another program has it open, close it." if is_locked else ""
        raise FileError(f"Cannot write {file}: {error.strerror or error}.{remedy}") from None


def _real(file: Path) -> Path:
    return Path(os.path.realpath(file))
