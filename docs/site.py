"""A MkDocs hook. It gives the site the repository's layout, so that one link serves in both."""

from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

ROOT = Path(__file__).resolve().parent.parent
SOURCES = ["*.md", "docs/*.md", "docs/*.png", "vignettes/*.md", "vignettes/*/*.*"]


def on_files(files: Files, config: MkDocsConfig) -> Files:
    of_theme = [file for file in files if file.src_dir != config.docs_dir]
    paths = [path.relative_to(ROOT) for pattern in SOURCES for path in sorted(ROOT.glob(pattern))]
    ours = [File(path.as_posix(), str(ROOT), config.site_dir, False) for path in paths]
    return Files([*of_theme, *ours])
