"""Choose the backend for some options, and for some data."""

from collections.abc import Mapping

from synthstat.backends.base import Backend, Feature
from synthstat.backends.grouped import Grouped, grouping_of
from synthstat.backends.native import Native
from synthstat.backends.partitioned import Partitioned
from synthstat.backends.private import Private, is_private
from synthstat.backends.synthpop import Synthpop
from synthstat.core.data.grouping import Grouping
from synthstat.core.data.table import is_table
from synthstat.core.errors import PlanError, listing, suggestion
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
    settings = backend.settings
    if as_folder(data):
        backend.require(Feature.PARTITIONS)
        return Partitioned(settings, backend.workers)
    if backend.privacy:  # whose plan must not depend on the data
        return backend
    if not settings.links and isinstance(data, Mapping) and any(map(is_table, data.values())):
        raise PlanError(
            "A dictionary of tables needs `links` that say how they hang together, such as "
            '[ss.Link("people", "homes", on="hhid")].'
        )
    grouping = Grouping() if settings.links else grouping_of(data, settings)
    if not grouping.groups and not settings.links:
        if settings.time is not None:
            raise PlanError("`time` orders the rows of a unit. Name the unit's key in `groups`.")
        return backend
    if Feature.GROUPS not in backend.supports:
        raise PlanError(
            f"The rows seem to form groups by {listing(grouping.groups)}. "
            f"{backend.refusal(Feature.GROUPS)} If each row is to count as a person of its own, "
            "pass `groups=[]`."
        )
    return Grouped(settings, backend.workers, grouping)
