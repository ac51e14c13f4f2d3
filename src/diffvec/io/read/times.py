"""Turning a time column into timestamps, with one reading for the whole file."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from diffvec.errors import DiffvecError
from diffvec.io.read.cells import NUMBER, NumberStyle, for_each_distinct, matches, try_cast, without_missing
from diffvec.io.read.records import RawTable

UTC = pa.timestamp("us", "UTC")
ZONELESS = pa.timestamp("us")
CLOCK_ONLY = r"^\d\d?:\d\d(:\d\d([.,]\d+)?)?\s*([AaPp][Mm]|Z)?$"
YEAR_LAST = r"^(?P<first>\d\d?)[/.-](?P<second>\d\d?)[/.-](?P<year>\d{4})"
OFFSET = r"[T ]\d.*(Z|[+-]\d\d(:?\d\d)?)$"
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
# Unix times are read from 1979 to 2103, where no two units overlap and no other way to count days or seconds falls.
UNIX_SECONDS = (3e8, 4.2e9)
TO_ISO = (
    *((rf"(?i)^(\d\d?)[ -]{name}[a-z]*[ -](\d{{4}})", rf"\2-{month}-\1") for month, name in enumerate(MONTHS, 1)),
    *((rf"(?i)^{name}[a-z]* (\d\d?),? (\d{{4}})", rf"\2-{month}-\1") for month, name in enumerate(MONTHS, 1)),
    (r"^(\d{4})(\d\d)(\d\d)[T ]?(\d\d)(\d\d)(\d\d)", r"\1-\2-\3 \4:\5:\6"),
    (r"^(\d{4})[/.](\d\d?)[/.](\d\d?)", r"\1-\2-\3"),
    (r"^(\d{4})-(\d)-", r"\1-0\2-"),
    (r"^(\d{4}-\d\d)-(\d)(\D|$)", r"\1-0\2\3"),
    (r"^(.{10}),? +(\d)", r"\1 \2"),
    (r"^(.{10}[T ])(\d):", r"\10\2:"),
    (r"(:\d\d)[.,](\d{1,6})\d*", r"\1.\2"),
    (r"(?i) ?(UTC|GMT|Z)$", "Z"),
    (r" (?:UTC|GMT)?([+-]\d\d(:?\d\d)?)$", r"\1"),
    (r"(?i)^(.{11})12(:[\d:.]+) ?AM", r"\100\2"),
    *((rf"(?i)^(.{{11}}){hour:02}(:[\d:.]+) ?PM", rf"\1{hour + 12}\2") for hour in range(1, 12)),
    (r"(?i) ?[AP]M", ""),
)


@dataclass(frozen=True, kw_only=True)
class TimeStyle:
    """How a file spells its times. `utc` says that those without a zone are UTC."""

    column: str
    type: pa.DataType
    numbers: NumberStyle | None = None
    dayfirst: bool | None = None
    utc: bool = False
    has_values: bool = True

    def parse(self, cells: pa.Array) -> pa.Array:
        """Timestamps, or an error that shows what is not a time."""
        if cells.null_count == len(cells):
            return pa.nulls(len(cells), self.type)
        if self.numbers:
            return _unix_times(self.numbers.parse(cells, self.column), self.column)
        if not pa.types.is_string(cells.type):
            return cells.cast(self.type)
        times = self._parse_iso(cells)
        return for_each_distinct(cells, self._parse_other) if times is None else times

    def _parse_iso(self, cells: pa.Array) -> pa.Array | None:
        times = try_cast(cells, self.type)
        if times is None and self.utc:
            zoneless = try_cast(cells, ZONELESS)
            return None if zoneless is None else zoneless.cast(UTC)
        return times

    def _parse_other(self, cells: pa.Array) -> pa.Array:
        text = without_missing(cells)
        if self.dayfirst is not None:
            text = pc.replace_substring_regex(text, YEAR_LAST, r"\3-\2-\1" if self.dayfirst else r"\3-\1-\2")
        if (times := self._parse_iso(text)) is not None:
            return times
        text = _to_iso(text)
        if self.utc:
            text = pc.replace_substring_regex(text, r"([T ][\d:.]+)$", r"\1Z")
        if (times := self._parse_iso(text)) is not None:
            return times
        raise self._refusal(cells, text)

    def _refusal(self, cells: pa.Array, text: pa.Array) -> DiffvecError:
        while len(text) > 1:
            half = len(text) // 2
            part = slice(half) if self._parse_iso(text[:half]) is None else slice(half, None)
            cells, text = cells[part], text[part]
        if try_cast(text, ZONELESS if self.type.tz else UTC) is not None:
            cause = "mixes times with and without a UTC offset"
            fix = "Give every time an offset, or none."
        elif len(matches(cells, YEAR_LAST)) and self.dayfirst is not None:
            cause = f"has dates that cannot be read {'day' if self.dayfirst else 'month'} first"
            fix = "Check dayfirst=, or mend them."
        else:
            cause = "has values that are not a date and time"
            fix = "Write them like 2024-01-31T09:00:00Z, or name another column with time=."
        return DiffvecError(f"column {self.column!r} {cause}, such as {cells[0].as_py()!r}. {fix}")


def time_style(raw: RawTable, column: str, *, numbers: NumberStyle, dayfirst: bool | None, utc: bool) -> TimeStyle:
    """The reading that fits a column, from its first values or as many as it takes to tell."""
    stored = raw.head[column].type
    if pa.types.is_timestamp(stored):
        return TimeStyle(column=column, type=pa.timestamp(stored.unit, stored.tz or ("UTC" if utc else None)))
    if pa.types.is_date(stored):
        return TimeStyle(column=column, type=UTC if utc else ZONELESS)
    texts = (without_missing(cells.cast(pa.string())).drop_null() for cells in raw.values(column))
    first = next((cells[:1] for cells in texts if len(cells)), None)
    if first is None:
        return TimeStyle(column=column, type=UTC, utc=True, has_values=False)
    is_compact = len(matches(first, r"^(19|20)\d{12}$"))
    if len(matches(numbers.plain(first), NUMBER)) and not (is_compact and pa.types.is_string(stored)):
        return TimeStyle(column=column, type=UTC, numbers=numbers)
    if not pa.types.is_string(stored):
        return TimeStyle(column=column, type=UTC, numbers=NumberStyle())
    if dayfirst is None and len(matches(first, YEAR_LAST)):
        dayfirst = _is_day_first(raw.values(column), column)
    zoned = len(matches(_to_iso(first), OFFSET))
    return TimeStyle(column=column, type=UTC if utc or zoned else ZONELESS, dayfirst=dayfirst, utc=utc)


def _to_iso(text: pa.Array) -> pa.Array:
    for pattern, replacement in TO_ISO:
        text = pc.replace_substring_regex(text, pattern, replacement)
    return text


def _is_day_first(runs: Iterable[pa.Array], column: str) -> bool:
    unclear = None
    for cells in runs:
        dates = matches(cells.unique(), YEAR_LAST)
        parts = pc.extract_regex(dates, YEAR_LAST)
        first, second = (parts.field(name).cast(pa.int8()).to_numpy() for name in ("first", "second"))
        if (first > 12).any() or (second > 12).any():
            return bool((first > 12).any())
        if unclear is None and (first != second).any():
            unclear = dates[int(np.argmax(first != second))].as_py()
    if unclear:
        raise DiffvecError(
            f"the dates in column {column!r}, such as {unclear!r}, could be day first or month first. "
            "Say which with dayfirst=True or dayfirst=False."
        )
    return True


def _unix_times(numbers: pa.Array, column: str) -> pa.Array:
    """Seconds, milliseconds, microseconds or nanoseconds since 1970. Zero is a logger's way to say no time."""
    counts = numbers.to_numpy(zero_copy_only=False)
    micros = np.full(len(counts), np.nan)
    for per_second in (1, 1e3, 1e6, 1e9):
        fits = (counts >= UNIX_SECONDS[0] * per_second) & (counts < UNIX_SECONDS[1] * per_second)
        micros[fits] = np.rint(counts[fits] * (1e6 / per_second))
    missing = np.isnan(counts) | (counts == 0)
    if len(bad := counts[np.isnan(micros) & ~missing]):
        raise DiffvecError(
            f"column {column!r} has {len(bad):,} number(s) that are not Unix times, such as {bad[0]:.15g}. "
            "Write spreadsheet day numbers and elapsed seconds like 2024-01-31T09:00:00Z, "
            "or name another column with time=."
        )
    return pa.array(np.nan_to_num(micros).astype(np.int64), UTC, mask=missing)
