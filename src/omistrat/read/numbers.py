"""Text as numbers. Arrow does the work; only what it refuses is looked at field by field."""

import io
import itertools
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from omistrat.cohort.missing import MISSING_NUMBER
from omistrat.linalg import Array
from omistrat.read.fields import clean, to_number

_MISSING = sorted(
    {spell(word) for word in MISSING_NUMBER for spell in (str, str.upper, str.title)} | {"NaN"}
)
# Arrow spends as long on setting up a column as on a few hundred of its values.
_FEWEST_WIDE, _MOST_COLUMNS = 200, 5_000

Labels = list[pa.ChunkedArray]


def parse_block(
    text: str,
    delimiter: str,
    width: int,
    labels: Sequence[int],
    numbers: Sequence[int],
    decimal: str,
) -> tuple[Labels, Array] | None:
    """Some columns of whole lines as text and others as numbers; None unless all is regular."""
    try:
        if len(numbers) >= _FEWEST_WIDE:
            parsed = _parse_wide(text, delimiter, width, labels, numbers, decimal)
            if parsed or width > _MOST_COLUMNS:
                return parsed
        types = dict.fromkeys(numbers, pa.float64()) | dict.fromkeys(labels, pa.string())
        table = _read_csv(text.encode(), delimiter, width, types, decimal)
    except pa.ArrowInvalid:
        return None
    if table.num_rows != text.count("\n"):
        return None
    values = np.empty((len(numbers), table.num_rows))
    for row, column in zip(values, numbers, strict=True):
        row[:] = table[str(column)].to_numpy()
    return [table[str(column)] for column in labels], values.T


def _parse_wide(
    text: str,
    delimiter: str,
    width: int,
    labels: Sequence[int],
    numbers: Sequence[int],
    decimal: str,
) -> tuple[Labels, Array] | None:
    """Long lines whose numbers stand together, and are read as one column."""
    first, after = numbers[0], numbers[-1] + 1
    if after - first > len(numbers):
        return None
    mark, ends, middles = delimiter.encode(), [], []
    for line in io.BytesIO(text.encode()):
        *before, rest = line.split(mark, first)
        middle, *behind = rest.rsplit(mark, width - after)
        ends.append(mark.join([*before, b"", *behind]) + (b"" if behind else b"\n"))
        middles.append(middle + b"\n" if behind else middle)
    if (column := _one_a_line(middles, mark, len(numbers))) is None:
        return None
    moved = [at if at < first else at - len(numbers) + 1 for at in labels]
    around = b"".join(ends).decode()
    outer = parse_block(around, delimiter, width - len(numbers) + 1, moved, (), decimal)
    values = _read_csv(column, delimiter, 1, {0: pa.float64()}, decimal)["0"].to_numpy()
    if outer is None or len(values) != len(middles) * len(numbers):
        return None
    return outer[0], values.reshape(len(middles), len(numbers))


def _one_a_line(lines: list[bytes], mark: bytes, width: int) -> Array | None:
    """The bytes of some lines with a newline for each delimiter, if all have `width` fields."""
    # NumPy counts and replaces a frequent byte ten times as fast as `bytes` does.
    joined = np.frombuffer(bytearray().join(lines), np.uint8)
    is_mark = joined == ord(mark)
    bounds = itertools.pairwise(itertools.accumulate(map(len, lines), initial=0))
    if any(np.count_nonzero(is_mark[start:end]) != width - 1 for start, end in bounds):
        return None
    changes = is_mark.view(np.uint8)
    changes *= ord(mark) ^ ord("\n")
    joined ^= changes
    return joined


def _read_csv(
    data: bytes | Array, delimiter: str, width: int, types: dict[int, pa.DataType], decimal: str
) -> pa.Table:
    named = {str(column): kind for column, kind in types.items()}
    return pyarrow.csv.read_csv(
        pa.BufferReader(pa.py_buffer(data)),
        pyarrow.csv.ReadOptions(
            use_threads=False, block_size=len(data) + 1, column_names=list(map(str, range(width)))
        ),
        pyarrow.csv.ParseOptions(delimiter=delimiter, ignore_empty_lines=False),
        pyarrow.csv.ConvertOptions(
            check_utf8=False,
            column_types=named,
            include_columns=list(named),
            null_values=_MISSING,
            decimal_point=decimal,
        ),
    )


def parse_fields(
    fields: Sequence[str] | Array, decimal: str, *, declared: bool
) -> tuple[Array, Array]:
    """Fields as numbers, with NaN where they are missing; and which of them are neither."""
    encoded = pa.array(fields, pa.string()).dictionary_encode()
    words, codes = encoded.dictionary, encoded.indices.to_numpy()
    plain = pc.match_substring_regex(words, rf"^-?\d+(?:[{decimal}]\d+)?(?:[eE][+-]?\d+)?$")
    is_plain = plain.to_numpy(zero_copy_only=False)
    meanings, is_text = np.empty(len(words)), np.zeros(len(words), dtype=bool)
    meanings[is_plain] = pc.replace_substring(words.filter(plain), ",", ".").cast(pa.float64())
    others = words.filter(pc.invert(plain)).to_pylist()
    found = [to_number(clean(word), decimal, declared=declared) for word in others]
    meanings[~is_plain] = [np.nan if number is None else number for number in found]
    is_text[~is_plain] = [number is None for number in found]
    return meanings[codes], is_text[codes]
