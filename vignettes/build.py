"""Run the vignettes, and refresh their printed output, pictures and notebooks.

The Markdown pages are the source. A block of code may be followed by a `text` block, which gets
what it prints, and by an image, which gets what it draws.
"""

import contextlib
import io
import json
import re
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

FOLDER = Path(__file__).resolve().parent
PAGES = sorted(FOLDER.glob("[0-9]*.md"))
CELL = re.compile(
    r"```(?P<language>python|r)\n(?P<code>.*?)```\n"
    r"(?:\n```text\n.*?```\n)?"
    r"(?P<image>\n!\[[^\n]*?\]\((?P<path>[^)]+)\)\n)?",
    re.DOTALL,
)
KERNELS = {
    "python": {"name": "python3", "display_name": "Python 3", "language": "python"},
    "r": {"name": "ir", "display_name": "R", "language": "R"},
}
END = "-- end of cell --"


def run(page: Path, pictures: Path) -> str:
    """The page with fresh output. Pictures go under the folder `pictures`."""
    text = page.read_text("utf-8")
    cells = list(CELL.finditer(text))
    (pictures / "figures").mkdir(exist_ok=True)
    jobs = [(cell["code"], cell["path"] and pictures / cell["path"]) for cell in cells]
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        printed = iter(_run_r(jobs) if cells[0]["language"] == "r" else _run_python(jobs))

    def refreshed(cell: re.Match[str]) -> str:
        lines = "\n".join(line.rstrip() for line in next(printed).strip("\n").splitlines())
        output = f"\n```text\n{lines}\n```\n" if lines else ""
        return f"```{cell['language']}\n{cell['code']}```\n{output}{cell['image'] or ''}"

    return CELL.sub(refreshed, text)


def _run_python(jobs: list[tuple[str, Path | None]]) -> list[str]:
    import matplotlib.pyplot as plt

    from synthstat import SynthstatWarning

    plt.switch_backend("agg")
    names: dict[str, object] = {}
    printed = []
    for code, picture in jobs:
        quiet = warnings.catch_warnings(action="ignore", category=SynthstatWarning)
        with quiet, contextlib.redirect_stdout(io.StringIO()) as output:
            exec(code, names)
        printed.append(output.getvalue())
        if picture:
            plt.figure(plt.get_fignums()[-1]).savefig(picture, dpi=72, bbox_inches="tight")
        plt.close("all")
    return printed


def _run_r(jobs: list[tuple[str, Path | None]]) -> list[str]:
    script = [
        f"png({json.dumps(str(picture))}, 640, 400)\n{code}invisible(dev.off())"
        if picture
        else code
        for code, picture in jobs
    ]
    Path("cells.R").write_text(f'\ncat("{END}\\n")\n'.join(script), encoding="utf-8")
    done = subprocess.run(["Rscript", "cells.R"], capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return done.stdout.split(END)


def notebook(page: Path) -> str:
    """Without output, so that a learner starts afresh."""
    text, cells, start = page.read_text("utf-8"), [], 0
    found = list(CELL.finditer(text))
    for cell in [*found, None]:
        if prose := text[start : cell.start() if cell else None].strip():
            moved = re.sub(r"\]\((?=\.\./|figures/)", "](../", prose)
            linked = re.sub(r"\]\((\d[\w-]+)\.md\)", r"](\1.ipynb)", moved)
            cells.append({"cell_type": "markdown", "metadata": {}, "source": linked})
        if cell:
            blank = {"metadata": {}, "execution_count": None, "outputs": []}
            cells.append({"cell_type": "code", **blank, "source": cell["code"].strip()})
            start = cell.end()
    metadata = {"kernelspec": KERNELS[found[0]["language"]]}
    content = {"cells": cells, "metadata": metadata, "nbformat": 4, "nbformat_minor": 4}
    return json.dumps(content, indent=1, ensure_ascii=False) + "\n"


def notebook_of(page: Path) -> Path:
    return FOLDER / "notebooks" / f"{page.stem}.ipynb"


if __name__ == "__main__":
    for page in [Path(name).resolve() for name in sys.argv[1:]] or PAGES:
        page.write_text(run(page, FOLDER), encoding="utf-8")
        notebook_of(page).write_text(notebook(page), encoding="utf-8")
