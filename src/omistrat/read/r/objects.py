"""The objects in an ``.rds`` or ``.RData`` file, converted only as far as they are asked for.

Bioconductor's classes drag along functions, byte code and circular environments. Walking to the
few slots that hold data passes all of that by, and nothing in a file is ever run.
"""

import contextlib
import lzma
import warnings
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse
from rdata.parser import CharFlags, RObject, RObjectType, parse_file

from omistrat.errors import InputError
from omistrat.limits import check_memory
from omistrat.read.arrays import precision_for
from omistrat.read.streams import damaged

_NUMBERS = (RObjectType.LGL, RObjectType.INT, RObjectType.REAL)
# A file is held unpacked, and once more as arrays. Numbers seldom pack to more than half.
_MEMORY_A_BYTE = 4


class RValue:
    """An R object, or the absence of one. What it lacks is empty, so paths need no checks."""

    def __init__(self, node: RObject | None = None) -> None:
        while node is not None and node.info.type == RObjectType.REF:
            node = node.referenced_object
        self._node = node
        self._type = RObjectType.NILVALUE if node is None else node.info.type
        self._value: Any = None if node is None else node.value

    def __bool__(self) -> bool:
        # A slot that is NULL holds a special symbol.
        return self._type not in (RObjectType.NILVALUE, RObjectType.NIL, RObjectType.SYM)

    def slot(self, *path: str) -> "RValue":
        """An attribute or an S4 slot, or a slot of that."""
        if not path:
            return self
        attributes = RValue(self._node.attributes if self._node else None)
        return dict(attributes.items()).get(path[0], RValue()).slot(*path[1:])

    def __getitem__(self, name: str) -> "RValue":
        return dict(self.items()).get(name, RValue())

    def items(self) -> Iterator[tuple[str, "RValue"]]:
        """The members of a list or an environment. One without a name has its number."""
        if self._type == RObjectType.VEC:
            names = self.slot("names").texts() or [None] * len(self._value)
            for number, (name, member) in enumerate(zip(names, self._value, strict=True), 1):
                yield name or str(number), RValue(member)
        elif self._type == RObjectType.ENV:
            for chain in (self._value.frame, *(self._value.hash_table.value or ())):
                yield from RValue(chain).items()
        elif self._type == RObjectType.S4:
            yield from self.slot("listData").items()
        link = self
        while link._type == RObjectType.LIST and link._node:
            symbol = RValue(link._node.tag)._value
            yield (_text(symbol) or "") if symbol else "", RValue(link._value[0])
            link = RValue(link._value[1])

    @property
    def class_name(self) -> str:
        """Its first class, or else the one that R implies."""
        implicit = "matrix" if self.slot("dim") else "list" if self.is_list else "vector"
        return next(iter(self.slot("class").texts()), None) or implicit

    def is_a(self, name: str) -> bool:
        """Whether it names this class. An S4 object names only its own, so ask for its slots."""
        return name in self.slot("class").texts()

    @property
    def is_list(self) -> bool:
        """Whether it is a list of any class, a data frame included."""
        return self._type in (RObjectType.VEC, RObjectType.LIST) or bool(self.slot("listData"))

    @property
    def is_frame(self) -> bool:
        """Whether it is a data frame, R's or Bioconductor's."""
        return self.is_list and bool(self.slot("row.names") or self.slot("nrows"))

    @property
    def is_text(self) -> bool:
        """Whether it holds strings."""
        return self._type == RObjectType.STR

    @property
    def is_vector(self) -> bool:
        """Whether it is several strings, numbers, dates or levels, and no matrix."""
        return (self.is_text or self._type in _NUMBERS) and not self.shape and len(self._value) > 2

    @property
    def shape(self) -> tuple[int, ...]:
        """The dimensions of a matrix, dense or sparse; none for anything else."""
        if self.is_a("dgCMatrix") or self.is_a("dgeMatrix"):
            return tuple(map(int, self.slot("Dim").numbers()))
        has_cells = self.is_text or self._type in _NUMBERS
        return tuple(map(int, self.slot("dim").numbers())) if has_cells else ()

    def texts(self) -> list[str | None]:
        """The strings of a character vector."""
        return [_text(string) for string in self._value] if self.is_text else []

    def numbers(self) -> np.ndarray:
        """The values of a vector as floats, with NaN for NA."""
        if self._type not in _NUMBERS:
            return np.empty(0)
        floats = self._value.astype(precision_for(len(self._value)), copy=False)
        filled: np.ndarray = np.ma.filled(floats, np.nan)
        # NA is a signalling NaN, which would make all arithmetic on it warn.
        filled[np.isnan(filled)] = np.nan
        return filled

    def matrix(self) -> Any:
        """The values of a numeric matrix, in R's orientation."""
        if self.is_a("dgCMatrix"):
            arrays = self.slot("x").numbers(), self.slot("i")._value, self.slot("p")._value
            sparse = scipy.sparse.csc_array(arrays, shape=self.shape)
            sparse.check_format()
            return sparse
        return (self.slot("x") or self).numbers().reshape(self.shape, order="F").copy(order="F")

    def axis_names(self, axis: int) -> list[str]:
        """The row (0) or column (1) names of a matrix."""
        both = [names for _, names in (self.slot("dimnames") or self.slot("Dimnames")).items()]
        return both[axis].labels() if both else []

    def labels(self) -> list[str]:
        """Strings, with an empty one for NA."""
        return [text or "" for text in self.texts()]

    def frame(self) -> pd.DataFrame:
        """A data frame or a dense matrix. Rows that R merely counts have a RangeIndex."""
        if self.shape:
            cells = self.matrix() if not self.is_text else self.column()
            cells = np.reshape(cells, self.shape, order="F")
            names = self.axis_names(1) or [f"column_{at + 1}" for at in range(self.shape[1])]
            return pd.DataFrame(cells, self.axis_names(0) or None, names, copy=False)
        columns = [pair for name, member in self.items() for pair in member._columns(name)]
        rows = self.slot("row.names") or self.slot("rownames")
        numbers = rows.numbers()
        # c(NA, -n) is how R stores 1, 2... n. Other numbers are left from taking a subset.
        index = rows.labels() or (
            [str(int(n)) for n in numbers] if len(numbers) and not np.isnan(numbers[0]) else None
        )
        frame = pd.DataFrame({at: cells for at, (_, cells) in enumerate(columns)}, index)
        return frame.set_axis([name for name, _ in columns], axis=1)

    def _columns(self, name: str) -> list[tuple[str, np.ndarray]]:
        """A data frame's member as columns: a `Surv` makes two, and a list of lists none."""
        if len(self.shape) == 2 or self.is_frame:
            return [(f"{name}.{part}", cells.to_numpy()) for part, cells in self.frame().items()]
        if self.is_a("Rle"):
            runs = self.slot("lengths").numbers().astype(int)
            return [(name, np.repeat(self.slot("values").column(), runs))]
        return [(name, self.column())] if self.is_text or self._type in _NUMBERS else []

    def column(self) -> np.ndarray:
        """A vector as cells of a table: factors as their levels, and dates as ISO text."""
        if self.is_text:
            return np.array(self.texts(), dtype=object)
        numbers = self.numbers()
        if self.is_a("factor"):
            levels = np.array([None, *self.slot("levels").texts()], dtype=object)
            cells: np.ndarray = levels[np.nan_to_num(numbers).astype(int)]
            return cells
        if self.is_a("Date") or self.is_a("POSIXct"):
            days = np.floor(numbers / (1 if self.is_a("Date") else 86_400))
            known = np.isfinite(days)
            dates = np.where(known, days, 0).astype(int).astype("datetime64[D]").astype(str)
            return np.where(known, dates.astype(object), np.array(None))
        if self.is_a("integer64"):
            whole = self._value.view(np.int64)
            return np.where(whole == np.iinfo(np.int64).min, np.nan, whole)
        return numbers


def _text(string: RObject) -> str | None:
    if string.value is None:
        return None
    encoding = "latin-1" if string.info.gp & CharFlags.LATIN1 else "utf-8"
    return str(string.value.decode(encoding, errors="replace"))


def load(path: Path) -> RValue:
    """The object of an ``.rds``, or the list of those in an ``.RData``."""
    check_memory(_MEMORY_A_BYTE * path.stat().st_size, path.name, "Save fewer objects in it.")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Of a suffix that belongs to R's other format.
        return RValue(parse_file(path).object)


@contextlib.contextmanager
def refusing_faults(path: Path) -> Iterator[None]:
    """Turn whatever a faulty file makes the parser or a conversion raise into an `InputError`."""
    try:
        yield
    except InputError:
        raise
    except (NotImplementedError, RecursionError) as error:
        raise InputError(
            f"{path.name} is not one of R's files, or holds an object that cannot be read outside "
            f"R ({error}). In R, save just the matrices and tables with saveRDS."
        ) from error
    except (
        AssertionError, AttributeError, EOFError, LookupError, MemoryError, OSError, TypeError,
        ValueError, lzma.LZMAError, zlib.error,
    ) as error:  # fmt: skip
        raise damaged(path, error) from error
