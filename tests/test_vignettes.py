import os
import re
import runpy
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from synthstat.backends.synthpop import installation

ROOT = Path(__file__).parent.parent
build = SimpleNamespace(**runpy.run_path(str(ROOT / "vignettes" / "build.py")))
IN_R = [page for page in build.PAGES if "```r\n" in page.read_text("utf-8")]
VARYING = {
    "10-panel": r"[\d. -]+",  # processors round differently, which breaks a tie in its models
    "11-register": r"(?m)^(?!.*(True|\[)).*$",  # Faker's lists change, so only its checks count
}


def check(page, folder):
    printed, stored = build.run(page, folder), page.read_text("utf-8")
    if varying := VARYING.get(page.stem):
        printed, stored = (re.sub(varying, "#", text) for text in (printed, stored))
    # The stored pages were built with synthpop, and one of them prints less without it.
    assert printed == stored or ('backend="r"' in stored and "'synthpop':" not in printed)
    drawn = [f"figures/{path.name}" for path in (folder / "figures").iterdir()]
    assert drawn and all((build.FOLDER / path).exists() for path in drawn)


@pytest.mark.parametrize("page", sorted(set(build.PAGES) - set(IN_R)), ids=lambda page: page.stem)
def test_a_vignette_runs(page, tmp_path):
    check(page, tmp_path)


@pytest.mark.r
@pytest.mark.parametrize("page", IN_R, ids=lambda page: page.stem)
def test_a_vignette_runs_in_r(page, tmp_path, monkeypatch):
    programs = installation.r_home() / "bin"
    monkeypatch.setenv("PATH", str(programs), prepend=os.pathsep)
    monkeypatch.setenv("R_LIBS", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("RETICULATE_PYTHON", sys.executable)
    package = ROOT / "r_scripts" / "synthstat"
    subprocess.run([programs / "R", "CMD", "INSTALL", package], check=True, capture_output=True)
    check(page, tmp_path)


@pytest.mark.parametrize("page", build.PAGES, ids=lambda page: page.stem)
def test_its_notebook_is_current(page):
    assert build.notebook_of(page).read_text("utf-8") == build.notebook(page)
