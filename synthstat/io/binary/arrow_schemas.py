"""One Arrow schema for the pieces of a table, whose own types may differ."""

import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import pyarrow as pa

from synthstat.core.errors import FileError, listing
from synthstat.io.binary.arrow import _METADATA

_PANDAS = b"pandas"


def common_schema(schemas: Sequence[pa.Schema]) -> pa.Schema:
    """The narrowest types that hold all, with the metadata of the first where it is true of all."""
    fields = [_common_field(name, schemas) for name in schemas[0].names]
    metadata = dict(schemas[0].metadata or {})
    if described := schemas[0].pandas_metadata:
        each = [_descriptions(schema) for schema in schemas]
        found = (_common_description(field, schemas, each) for field in fields)
        columns = list(filter(None, found))
        metadata[_PANDAS] = json.dumps(described | {"columns": columns, "index_columns": []})
    if _METADATA in metadata:
        ours = [json.loads((s.metadata or {}).get(_METADATA, "{}")) for s in schemas]
        # A value that is not among the levels would be read as a gap.
        ours[0]["levels"] = {
            name: levels
            for name, levels in ours[0].get("levels", {}).items()
            if all(one.get("levels", {}).get(name) == levels for one in ours)
        }
        metadata[_METADATA] = json.dumps(ours[0])
    return pa.schema(fields, metadata)


def reads_alike(one: pa.Schema, other: pa.Schema) -> bool:
    """Whether Arrow and pandas would give the same types for both."""
    dtypes = [
        {name: column["numpy_type"] for name, column in _descriptions(schema).items()}
        for schema in (one, other)
    ]
    return bool(one.equals(other)) and dtypes[0] == dtypes[1]


def in_schema(table: pa.Table, schema: pa.Schema) -> pa.Table:
    """Arrow's own error would quote the value that does not fit."""
    columns = []
    for field in schema:
        try:
            columns.append(_in_type(table[field.name], field.type))
        except pa.ArrowException:
            raise _conflict(field.name, [table[field.name].type, field.type]) from None
    return pa.Table.from_arrays(columns, schema=schema)


def in_types_of(table: pa.Table, stored: pa.Schema) -> pa.Table:
    """Undo what a trip through pandas does to types, wherever the values allow that."""
    for position, own in enumerate(table.schema):
        wanted = stored.field(own.name).type
        if _is_variant(own.type, wanted):
            with suppress(pa.ArrowException):
                column = _in_type(table[position], wanted)
                table = table.set_column(position, own.with_type(wanted), column)
    return table


def _is_variant(own: pa.DataType, wanted: pa.DataType) -> bool:
    if pa.types.is_null(own):
        return not pa.types.is_dictionary(wanted)  # which an identifier loses
    families = (
        pa.types.is_integer,
        pa.types.is_decimal,
        pa.types.is_time,
        pa.types.is_timestamp,
        lambda one: one in (pa.string(), pa.large_string()),
    )
    return any(has(own) and has(wanted) for has in families)


def _in_type(column: pa.ChunkedArray, wanted: pa.DataType) -> Any:
    """Gaps fit any type, whichever they were stored in."""
    if column.type != wanted and column.null_count == len(column):
        return pa.nulls(len(column), wanted)
    return column.cast(wanted)


def _common_field(name: str, schemas: Sequence[pa.Schema]) -> pa.Field:
    types = list(dict.fromkeys(schema.field(name).type for schema in schemas))
    alike = [pa.schema({name: one}) for one in types]
    try:
        return pa.unify_schemas(alike, promote_options="permissive").field(0)
    except pa.ArrowException:
        raise _conflict(name, [one for one in types if not pa.types.is_null(one)]) from None


def _conflict(name: str, types: Sequence[pa.DataType]) -> FileError:
    return FileError(
        f"The column {name!r} has the types {listing(list(map(str, types)))}, which Parquet cannot "
        "store together. Give it one type throughout."
    )


def _descriptions(schema: pa.Schema) -> dict[str, Any]:
    columns = (schema.pandas_metadata or {}).get("columns", ())
    return {column.get("field_name", column["name"]): column for column in columns}


def _common_description(
    field: pa.Field, schemas: Sequence[pa.Schema], each: Sequence[dict[str, Any]]
) -> Any:
    """What pandas noted of a narrower type, or of a piece without gaps, would make it misread."""
    fitting = [
        described[field.name]
        for schema, described in zip(schemas, each, strict=True)
        if field.name in described and schema.field(field.name).type == field.type
    ]
    return max(fitting, key=_is_nullable, default=None)


def _is_nullable(description: dict[str, Any]) -> bool:
    return str(description["numpy_type"]).startswith(("Int", "UInt", "boolean"))
