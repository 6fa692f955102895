"""Keep a fitted model in a file, and open it again. The file holds data, and never code."""

import json
import zipfile
import zlib
from io import BytesIO
from pathlib import Path
from typing import Any

from synthstat.backends.base import Fitted
from synthstat.core.errors import FileError, SynthstatError
from synthstat.core.version import __version__
from synthstat.io.atomic import check_writable, replace_all
from synthstat.io.source import check_expansion, content_of
from synthstat.saving.graph import Reader, Writer
from synthstat.saving.stripping import Stripper, require_savable

__all__ = ["check_destination", "load_model", "require_savable", "save_model"]

FORMAT, VERSION = "synthstat-model", 1
_CONFIDENTIAL = "Confidential. This model describes real people. Keep it as safe as their data."
_PRIVATE = "This model is differentially private, as 'privacy' says."
_DAMAGE = (
    ArithmeticError,
    AttributeError,
    EOFError,
    LookupError,
    RuntimeError,
    TypeError,
    ValueError,
)


def check_destination(file: Path) -> None:
    check_writable(file)
    if file.exists() and not _is_model(file):
        raise FileError(f"Cannot write {file}: it holds something else. Choose another name.")


def save_model(file: Path, fitted: Fitted, seed: int, calls: int) -> None:
    require_savable(fitted.plan, fitted.backend.name)
    check_destination(file)
    privacy, writer = fitted.plan.privacy, Writer(Stripper(fitted))
    graph = writer.document((fitted, seed, calls))
    manifest = {
        "format": FORMAT,
        "version": VERSION,
        "confidential": privacy is None,
        "statement": _PRIVATE if privacy else _CONFIDENTIAL,
        "privacy": fitted.info.to_json().get("privacy"),
        "synthstat": __version__,
    }
    with (
        replace_all([file]) as (draft,),
        zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED) as archive,
    ):
        archive.writestr("manifest.json", json.dumps(manifest, indent=2))
        archive.writestr("model.json", json.dumps(graph))
        archive.writestr("arrays.bin", bytes(writer.arrays))


def load_model(file: Path) -> tuple[Fitted, int, int]:
    content = content_of(file)
    try:
        with zipfile.ZipFile(BytesIO(content)) as archive:
            check_expansion(file, len(content), sum(part.file_size for part in archive.infolist()))
            if _manifest(archive)["version"] > VERSION:
                raise FileError(f"{file} comes from a later synthstat. Upgrade to open it.")
            reader = Reader(json.loads(archive.read("model.json")), archive.read("arrays.bin"))
        fitted, seed, calls = reader.root()
        if isinstance(fitted, Fitted):
            return fitted, int(seed), int(calls)
    except (zipfile.BadZipFile, zlib.error, *_DAMAGE) as error:
        if isinstance(error, FileError):
            raise
    raise FileError(f"{file} is damaged, or is no model from `Synthesizer.save`. Copy it again.")


def _manifest(archive: zipfile.ZipFile) -> dict[str, Any]:
    manifest = json.loads(archive.read("manifest.json"))
    return manifest if manifest["format"] == FORMAT else {}


def _is_model(file: Path) -> bool:
    try:
        with zipfile.ZipFile(file) as archive:
            return bool(_manifest(archive))
    except (OSError, zipfile.BadZipFile, SynthstatError, *_DAMAGE):
        return False
