"""The Python half of the R package. It uses only synthstat's public interface.

reticulate's own conversion of data frames loses missing integers, logicals and dates, so a table
crosses as its names and, for each column, a type, an array of doubles and any levels.
"""

import inspect
import warnings
from operator import attrgetter
from typing import Any

import numpy as np
import pandas as pd

import synthstat as ss

Parcel = dict[str, Any]

# The facts that `from_frames` does not take.
_FACTS = (
    *("effective_n", "weights", "balanced", "groups", "time"),
    *("has_options", "is_thinned", "partly_made_up"),
)
_SECONDS = {"date": 86_400, "time": 1}
_NA_INTEGER64 = -(2**63)
_EXACT = 2**53  # a double holds every whole number up to here


def guarded(name: str, arguments: list[Any]) -> Parcel:
    """Call a function of this module. Our own errors go back as text, without a traceback."""
    try:
        with warnings.catch_warnings(action="ignore", category=ss.SynthstatWarning):
            return {"value": globals()[name](*arguments)}
    except ss.SynthstatError as error:
        return {"error": str(error)}


def synthesize(options: Parcel) -> Parcel:
    synthesis = ss.synthesize(**_unpack(options))
    assert synthesis.plan
    plan = synthesis.plan.to_frame()
    return _from_synthesis(synthesis) | {
        "order": list(plan.index),
        "methods": list(plan["method"]),
        "predictors": list(plan["predictors"]),
    }


def run(path: str, options: Parcel) -> Parcel:
    """Call any public function, such as "rules.audit". The reply names the kind of its result."""
    result = _public(path)(**_unpack(options or {}))
    if isinstance(result, ss.Synthesis):
        return {"release": _from_synthesis(result)}
    if isinstance(result, pd.DataFrame):
        return {"frame": _from_frame(result.reset_index() if any(result.index.names) else result)}
    if not hasattr(result, "to_frame"):
        return {"files": list(map(str, result))}
    details = result.to_dict()
    return {
        "table": _from_frame(result.to_frame().reset_index()),
        "headline": repr(result).partition("\n")[0],
        "figures": {name: v for name, v in details.items() if isinstance(v, float)},
        "records": _from_frame(result.records) if hasattr(result, "records") else None,
        "notes": _notes(getattr(result, "notes", ())),
    }


def save_model(options: Parcel, path: str) -> None:
    given = _unpack(options)
    data, seed = given.pop("data"), given.pop("seed")
    ss.Synthesizer(**given).fit(data, seed=seed).save(path)


def sample_model(path: str, options: Parcel) -> Parcel:
    return _from_synthesis(ss.Synthesizer.load(path).sample(**_unpack(options)))


def _from_synthesis(synthesis: ss.Synthesis) -> Parcel:
    def sent(made: Any) -> Parcel:
        if not isinstance(made, pd.DataFrame):
            return {"linked": {name: sent(table) for name, table in made.items()}}
        return _from_frame(made)

    stored = synthesis.to_json()
    return {
        "sets": list(map(sent, synthesis)),
        "privacy": synthesis.privacy and vars(synthesis.privacy),
        "n": synthesis.n,
        "k": synthesis.k,
        "proper": synthesis.proper,
        "kept": stored["kept"],
        "cont_na": {str(name): list(codes) for name, codes in synthesis.cont_na.items()},
        "facts": {name: stored[name] for name in _FACTS if stored.get(name)},
        "notes": _notes(synthesis.notes),
    }


def report(options: Parcel, methods: Parcel, files: list[str]) -> Parcel:
    """`methods` has, by candidate, the name of each column's method in the order of visit."""
    given = _unpack(options)
    named = given.pop("synthetic").items()
    candidates = {name: made.with_json({"methods": methods.get(name)}) for name, made in named}
    result = ss.report(synthetic=candidates, **given)
    if files:
        result.save(*files)
    table = _from_frame(result.to_frame().reset_index())
    return {"table": table, "text": repr(result), "met": result.thresholds_met}


def call(path: str, arguments: list[Any]) -> Any:
    """Call a function that takes and returns plain numbers."""
    return np.asarray(_public(path)(*arguments)).tolist()


def _notes(notes: Any) -> list[list[str]]:
    return [[str(note.column or ""), note.kind, note.message] for note in notes]


def public_functions() -> list[str]:
    """List what the R package must have a wrapper for."""
    parts = ("", "datasets.", "privacy.", "risk.", "rules.", "sdc.", "utility.")
    paths = [part + name for part in parts for name in _public(f"{part}__all__")]
    return [path for path in paths if inspect.isfunction(_public(path))]


def _public(path: str) -> Any:
    return attrgetter(path)(ss)


def _unpack(item: Any) -> Any:
    """Build the tables and the synthstat objects that R has described."""
    if isinstance(item, list):
        return [_unpack(element) for element in item]
    if not isinstance(item, dict):
        return item
    if ".table" in item:
        return pd.concat(map(_to_series, item["columns"]), axis=1, keys=item[".table"])
    if ".series" in item:
        return _to_series(item[".series"])
    if ".object" in item:
        built = _public(item[".object"])(**_unpack(item["arguments"] or {}))
        return built.with_json(item["facts"]) if item.get("facts") else built
    return {... if key == ".others" else key: _unpack(value) for key, value in item.items()}


def _to_series(column: Parcel) -> pd.Series:
    kind, values = column["type"], np.array(column["values"], dtype=float)
    if kind == "integer64":
        whole = values.view(np.int64)
        return pd.Series(pd.arrays.IntegerArray(whole, whole == _NA_INTEGER64))
    values[np.isnan(values)] = np.nan  # arithmetic on R's NA raises a warning
    if "levels" in column:
        codes = np.nan_to_num(values).astype(int) - 1
        labels = pd.Series(pd.Categorical.from_codes(codes, column["levels"], kind == "ordered"))
        return labels.astype(object) if kind == "character" else labels
    if kind in _SECONDS:
        times = pd.Series(np.rint(values * _SECONDS[kind] * 1e6).astype("datetime64[us]"))
        return (
            times.dt.tz_localize("UTC").dt.tz_convert(column["zone"]) if kind == "time" else times
        )
    return pd.Series(values).astype({"logical": "boolean", "integer": "Int32"}.get(kind, float))


def _from_frame(frame: pd.DataFrame) -> Parcel:
    return {"names": list(map(str, frame)), "columns": [_from_series(frame[n]) for n in frame]}


def _from_series(series: pd.Series) -> Parcel:
    if isinstance(series.dtype, pd.CategoricalDtype) and series.cat.categories.dtype.kind in "mM":
        series = series.astype(series.cat.categories.dtype)
    kind = series.dtype.kind
    if kind == "M":
        zone = series.dt.tz
        seconds = (series - pd.Timestamp(0, tz=zone)).dt.total_seconds()
        is_date = zone is None and not (seconds % _SECONDS["date"]).any()
        kind = "date" if is_date else "time"
        return {"type": kind, "values": seconds.to_numpy(), "zone": str(zone or "UTC")}
    if kind == "m":
        return {"type": "duration", "values": series.dt.total_seconds().to_numpy()}
    if kind in "iu" and not series.dropna().between(-_EXACT, _EXACT).all():
        if series.max() >= 2**63:
            return _from_series(series.astype("string"))
        whole = series.astype("Int64").to_numpy("i8", na_value=_NA_INTEGER64)
        return {"type": "integer64", "values": whole.view(float)}
    if kind in "biuf":
        values = series.to_numpy(float, na_value=np.nan)
        return {"type": "logical" if kind == "b" else "double", "values": values}
    labels = pd.Categorical(series)
    is_factor = isinstance(series.dtype, pd.CategoricalDtype)
    return {
        "type": "ordered" if labels.ordered else "factor" if is_factor else "character",
        "values": np.where(labels.codes < 0, np.nan, labels.codes + 1.0),
        "levels": labels.categories.tolist(),
    }
