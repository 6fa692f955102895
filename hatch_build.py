"""Compile the numerical code while the package is built."""

import os
import subprocess
import sys
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class Precompile(BuildHookInterface):  # type: ignore[misc]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        # The builder's own settings for numba must not end up in a wheel.
        plain = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
        command = [sys.executable, "-m", "synthstat.kernels.precompile"]
        if subprocess.run(command, cwd=self.root, env=plain).returncode:
            self.app.display_warning("The kernels were not compiled. A first run will do that.")
