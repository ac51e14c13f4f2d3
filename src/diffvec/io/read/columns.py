"""Choosing the column that plays each role in a file."""

from collections.abc import Sequence

import pyarrow as pa

from diffvec.errors import DiffvecError
from diffvec.io.read.records import RawTable, ReadOptions
from diffvec.names import matching, normalise


def candidates(columns: Sequence[str], role: str, options: ReadOptions) -> list[str]:
    """The columns that the role's option names, or else those with a known name."""
    wanted = getattr(options, role, None)
    if wanted is None:
        return matching(columns, role)
    if wanted in columns:
        return [wanted]
    return [column for column in columns if normalise(column) == normalise(str(wanted))]


def find_roles(raw: RawTable, options: ReadOptions) -> dict[str, str]:
    """The column for each role that the file has. A time and a position are required."""
    columns = [name for name in raw.head.schema.names if name != raw.geometry]
    required = ["time"] if raw.geometry else ["time", "x", "y"]
    roles = {}
    for role in ("time", "track", "x", "y", "speed", "course"):
        found = candidates(columns, role, options)
        named = getattr(options, role, None)
        if role == "time" and not found and named is None:
            found = [name for name in columns if name in raw.datetimes or pa.types.is_timestamp(raw.head[name].type)]
        if len(found) == 1:
            roles[role] = found[0]
        elif found and role in (*required, "track"):
            raise DiffvecError(f"the columns {found} could each be the {role}. Choose one with {role}=.")
        elif named is not None and role in (*required, "track"):
            raise DiffvecError(f"there is no column {named!r} for {role}=. The columns are {columns}.")
        elif role in required:
            raise DiffvecError(f"no {role} column was recognised among {columns}. Name it with {role}=.")
    return roles


def names_degrees(column: str) -> bool:
    """Whether a coordinate column's name says that it holds longitude or latitude."""
    return any(word in normalise(column) for word in ("lon", "lng", "lat"))
