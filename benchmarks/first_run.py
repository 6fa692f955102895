"""Install commits of this repository afresh, and time the demo's first run against later ones."""

import argparse
import os
import subprocess
import tempfile
import time
import venv
from pathlib import Path
from statistics import median

REPOSITORY = Path(__file__).resolve().parents[1]


def seconds(command: list[str | Path], folder: Path) -> float:
    fresh = os.environ | {"MPLCONFIGDIR": str(folder / "fonts"), "PYTHONPATH": ""}
    start = time.perf_counter()
    subprocess.run(command, cwd=folder, env=fresh, check=True, capture_output=True)
    return time.perf_counter() - start


def measure(commit: str, folder: Path) -> None:
    venv.create(folder / "env", with_pip=True)
    python = [folder / "env" / "bin" / "python", "-m"]
    install = seconds([*python, "pip", "install", f"git+{REPOSITORY.as_uri()}@{commit}"], folder)
    first, *later = (seconds([*python, "synthstat", "demo"], folder) for _ in range(4))
    print(
        f"{commit:10} install {install:5.1f} s, first demo {first:4.1f} s, "
        f"later {median(later):4.1f} s, difference {first - median(later):4.1f} s",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commits", nargs="+", help="such as: main 6f84386")
    for commit in parser.parse_args().commits:
        with tempfile.TemporaryDirectory() as folder:
            measure(commit, Path(folder))


if __name__ == "__main__":
    main()
