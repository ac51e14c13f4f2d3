"""Turning cells into numbers and ids, and finding the type that fits a whole column."""

from collections.abc import Iterable
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from diffvec.errors import DiffvecError
from diffvec.io.read.records import Converter

MISSING = r"(?i)^(|na|n/a|nan|nat|null|none|<na>|\\N|-+|#n/a|#[a-z/0]+[!?])$"
NUMBER = r"(?i)^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)$"
# Numbers that are labels: a leading zero or plus sign, or more digits than a float holds.
LABEL = r"^(-?0\d|\+\d+$)"
LONG_INTEGER = r"^-?\d{16,}$"


def matches(cells: pa.Array, pattern: str) -> pa.Array:
    """The cells that match a regular expression."""
    return cells.filter(pc.match_substring_regex(cells, pattern))


def try_cast(cells: pa.Array, to: pa.DataType) -> pa.Array | None:
    """The cells as another type, or None if any does not fit."""
    try:
        # Arrow is slow to fail on many cells, so a few go first.
        cells[:64].cast(to)
        return cells.cast(to)
    except pa.ArrowInvalid:
        return None


def for_each_distinct(cells: pa.Array, convert: Converter) -> pa.Array:
    """`convert(cells)`, at the cost of the distinct values only."""
    encoded = cells.dictionary_encode()
    return convert(encoded.dictionary).take(encoded.indices)


def without_missing(cells: pa.Array) -> pa.Array:
    """Text with `n/a`, spreadsheet errors and their like as nulls."""
    return pc.if_else(pc.match_substring_regex(cells, MISSING), None, cells)


@dataclass(frozen=True)
class NumberStyle:
    """A file's decimal mark. Unless the caller `stated` it, the other mark is never taken to group thousands."""

    decimal: str = "."
    stated: bool = False

    def parse(self, cells: pa.Array, column: str) -> pa.Array:
        """Floats, or an error that shows what is not a number."""
        if not pa.types.is_string(cells.type):
            return cells.cast(pa.float64(), safe=False)
        if self.decimal == "." and (numbers := try_cast(cells, pa.float64())) is not None:
            return numbers
        plain = self.plain(cells)
        bad = cells.filter(pc.invert(pc.match_substring_regex(plain, NUMBER)))
        if len(bad):
            unclear = len(matches(bad, r"^[+-]?[\d.,]+$")) and not self.stated
            fix = "Say which mark is the decimal one with decimal='.' or decimal=','." if unclear else "Mend them."
            raise DiffvecError(
                f"column {column!r} has {len(bad):,} value(s) that are not numbers with {self.decimal!r} as the "
                f"decimal mark, such as {bad[0].as_py()!r}. {fix}"
            )
        return plain.cast(pa.float64())

    def plain(self, cells: pa.Array) -> pa.Array:
        """Numbers respelled as Arrow reads them. What is not a number stays unreadable."""
        cells = pc.replace_substring(without_missing(cells), "\N{MINUS SIGN}", "-")
        other = "," if self.decimal == "." else "."
        group = rf"[ '\x{{a0}}\x{{202f}}{other if self.stated else ''}]"
        grouped = pc.match_substring_regex(cells, rf"^[+-]?\d{{1,3}}({group}\d{{3}})+([{self.decimal}]\d*)?$")
        if grouped.true_count:
            cells = pc.if_else(grouped, pc.replace_substring_regex(cells, group, ""), cells)
        return cells if self.decimal == "." else pc.replace_substring(pc.replace_substring(cells, ".", "?"), ",", ".")


def number_style(coordinates: list[pa.Array], others: Iterable[pa.Array], *, degrees: bool) -> NumberStyle:
    """The decimal mark that a file's coordinates use, or failing that its other columns."""
    for columns in (coordinates, others):
        texts = [cells[:1000] for cells in columns if pa.types.is_string(cells.type)]
        cells = pa.concat_arrays([pa.array([], pa.string()), *texts])
        commas = matches(cells, r"^[+-]?[\d. ]+,\d+([eE][+-]?\d+)?$")
        if len(matches(cells, r"^[+-]?[\d, ]+\.\d+([eE][+-]?\d+)?$")):
            return NumberStyle(".")
        could_be_thousands = len(matches(commas, r"^[+-]?\d{1,3},\d{3}$")) == len(commas)
        if len(commas) and (not could_be_thousands or (degrees and columns is coordinates)):
            return NumberStyle(",")
    return NumberStyle(".")


class TypeSurvey:
    """The narrowest type that loses nothing of a text column, over all the cells it is shown."""

    def __init__(self, style: NumberStyle) -> None:
        self._style = style
        self._fits = [pa.bool_(), pa.int64(), pa.float64()]
        self._only_missing = True
        self.has_values = False

    @property
    def type(self) -> pa.DataType:
        return self._fits[0] if self._fits and not self._only_missing else pa.string()

    def see(self, cells: pa.Array) -> None:
        """Rule out the types that these cells do not fit."""
        if self._fits and cells.null_count < len(cells):
            self.has_values = True
            plain = self._style.plain(cells.unique()).drop_null()
            self._fits = [to for to in self._fits if _fits(plain, to)]
            self._only_missing = self._only_missing and not len(plain)

    def convert(self, cells: pa.Array) -> pa.Array:
        """The cells as the surveyed type."""
        if self.type == pa.string():
            return cells
        if self._style.decimal == "." and (typed := try_cast(cells, self.type)) is not None:
            return typed
        return for_each_distinct(cells, lambda distinct: self._style.plain(distinct).cast(self.type))


def _fits(plain: pa.Array, to: pa.DataType) -> bool:
    if to == pa.bool_():
        return len(matches(plain, "(?i)^(true|false)$")) == len(plain)
    unfit = f"{LABEL}|[xX]" if to == pa.int64() else f"{LABEL}|{LONG_INTEGER}"
    return try_cast(plain, to) is not None and not len(matches(plain, unfit))


def as_ids(cells: pa.Array, *, mmsi: bool) -> pa.Array:
    """Ids as text, spelled alike whether a file held them as text, integers or floats."""

    def spell(ids: pa.Array) -> pa.Array:
        if pa.types.is_floating(ids.type):
            ids = pc.if_else(pc.is_nan(ids), None, ids)
            whole = try_cast(ids, pa.int64())
            ids = ids if whole is None else whole
        ids = ids.cast(pa.string())
        if mmsi:
            separator = r"[,. \x{a0}\x{202f}]"
            ids = pc.replace_substring_regex(ids, rf"^(\d{{1,3}}){separator}(\d{{3}}){separator}(\d{{3}})$", r"\1\2\3")
            ids = without_missing(ids)
        return pc.replace_substring_regex(ids, r"^(\d+)\.0$", r"\1")

    if isinstance(cells.type, pa.BaseExtensionType):
        cells = pa.array([value and str(value) for value in cells.to_pylist()], pa.string())
    return for_each_distinct(cells, spell)
