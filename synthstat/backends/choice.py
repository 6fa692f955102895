"""Choose the backend for some options, and for some data."""

from synthstat.backends.base import Backend, Feature
from synthstat.backends.native import Native
from synthstat.backends.partitioned import Partitioned
from synthstat.backends.private import Private, is_private
from synthstat.backends.synthpop import Synthpop
from synthstat.core.errors import PlanError, suggestion
from synthstat.io.partitions import as_folder
from synthstat.plan import Settings

_BY_NAME: dict[str, type[Backend]] = {"native": Native, "r": Synthpop}


def backend_named(given: object) -> type[Backend]:
    if isinstance(given, type) and issubclass(given, Backend):
        return given
    if not isinstance(given, str) or given not in _BY_NAME:
        raise PlanError(f"There is no backend {given!r}. {suggestion(given, _BY_NAME)}")
    return _BY_NAME[given]


def backend_for_settings(asked: type[Backend], settings: Settings) -> type[Backend]:
    if not is_private(settings):
        return asked
    if asked is not Native:
        raise PlanError(
            f'A private method cannot honour backend="{asked.name}". Use the native backend.'
        )
    return Private


def backend_for_data(backend: Backend, data: object) -> Backend:
    if not as_folder(data):
        return backend
    backend.require(Feature.PARTITIONS)
    return Partitioned(backend.settings, backend.workers)
