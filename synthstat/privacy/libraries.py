"""The libraries of the extra `dp`, loaded on first use."""

import threading
from functools import cache
from importlib import import_module
from typing import Any

from synthstat.core.errors import PlanError

_LOADING = threading.Lock()


@cache
def library(name: str) -> Any:
    try:
        with _LOADING:
            return import_module(name)
    except ImportError as error:
        raise PlanError(
            f"Differential privacy needs the extra `dp`, and {name} cannot be loaded. "
            'In a clone of synthstat, run: pip install ".[dp]"'
        ) from error


@cache
def opendp() -> Any:
    dp = library("opendp.prelude")
    dp.enable_features("contrib")  # OpenDP offers its noise mechanisms only under this flag
    return dp
