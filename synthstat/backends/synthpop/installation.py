"""Find R and rpy2, and say exactly what to do where one is missing or they do not match."""

import os
import re
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path

from synthstat.core.errors import RError

_FROM_CONDA = "conda install -c conda-forge r-base rpy2"
GET_R = f"Install R from https://cran.r-project.org, or run: {_FROM_CONDA}"
GET_SYNTHPOP = (
    "Run: Rscript -e \"install.packages('synthpop', repos = 'https://cloud.r-project.org')\""
)
_GET_RPY2 = "Run: python -m pip install rpy2"
_PIN_FOR_OLD_R = "python -m pip install rpy2==3.6.6 rpy2-rinterface==3.6.5"


def r_home() -> Path | None:
    """By R_HOME; else the R beside this Python, as in a conda environment; else the R on PATH."""
    if named := os.environ.get("R_HOME"):
        return Path(named) if Path(named, "library", "base").is_dir() else None
    program = shutil.which("R", path=Path(sys.executable).parent) or shutil.which("R")
    if program is None:
        return None
    answer = subprocess.run([program, "RHOME"], capture_output=True, text=True, check=False)
    lines = answer.stdout.strip().splitlines()
    return Path(lines[-1]) if lines and answer.returncode == 0 else None


def r_version(home: Path) -> str | None:
    description = home / "library" / "base" / "DESCRIPTION"
    text = description.read_text(errors="replace") if description.is_file() else ""
    found = re.search(r"^Version: (\S+)", text, re.MULTILINE)
    return found[1] if found else None


def rpy2_version() -> str | None:
    try:
        return metadata.version("rpy2")
    except metadata.PackageNotFoundError:
        return None


def fix_for_r() -> str:
    if os.environ.get("R_HOME"):
        return (
            "R_HOME names a folder that holds no R. Unset it, or set it to what `R RHOME` prints."
        )
    return GET_R


def fix_for_rpy2(version_of_r: str | None, is_installed: bool) -> str:
    if version_of_r and tuple(map(int, version_of_r.split(".")[:2])) < (4, 5):
        needs = "needs an older rpy2, and R's headers (r-base-dev on Debian)"
        return f"R {version_of_r} {needs}. Run: {_PIN_FOR_OLD_R}"
    if not is_installed:
        return _GET_RPY2 if version_of_r else f"Install R first. Then r{_GET_RPY2[1:]}"
    return (
        "rpy2 may be built for another R. Run: python -m pip install --force-reinstall "
        f"--no-cache-dir rpy2 rpy2-rinterface; or take both from one source: {_FROM_CONDA}"
    )


class StartFailure(RError):
    def __init__(self, cause: str) -> None:
        home = r_home()
        self.fix = fix_for_rpy2(r_version(home) if home else None, is_installed=True)
        super().__init__(f"rpy2 cannot start R ({cause}). {self.fix}")


def worker_environment() -> dict[str, str]:
    home, instead = r_home(), "The native backend needs no R."
    if home is None:
        raise RError(f'backend="r" needs R, which was not found. {fix_for_r()}\n{instead}')
    if rpy2_version() is None:
        fix = fix_for_rpy2(r_version(home), is_installed=False)
        raise RError(f'backend="r" needs rpy2, which is not installed. {fix}\n{instead}')
    locale = "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8"
    environment = {**os.environ, "R_HOME": str(home), "LANGUAGE": "en"}
    if sys.platform != "win32":
        environment["LC_ALL"] = locale
    # Under reticulate this tells rpy2 that R is already running, which in the worker it is not.
    environment.pop("R_SESSION_INITIALIZED", None)
    if (home.parent.parent / "conda-meta").is_dir():  # conda's R needs conda's C++ library
        libraries = [str(home.parent), os.environ.get("LD_LIBRARY_PATH", "")]
        environment["LD_LIBRARY_PATH"] = os.pathsep.join(filter(None, libraries))
    return environment
