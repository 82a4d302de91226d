"""Where knowledge lives: in the package, in the download cache, or in a user's own file."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from omistrat.errors import InputError, examples
from omistrat.storage import cache_folder, sha256

BUNDLED = Path(__file__).with_name("data")
GENE_SET_NAMES = ("hallmark", "reactome", "wikipathways", "diseases")
CELL_TYPES = "cell-types"
# The file that stands for each download, inside the folder of its name.
FILES = {
    "go": "annotations.parquet",
    **{name: f"{name}.gmt" for name in GENE_SET_NAMES},
    "string": "string.parquet",
    "pathway-networks": "pathway-networks.parquet",
}
_BUNDLED_HALLMARK = BUNDLED / "hallmark.gmt"
_OWN_COPY_ONLY = {"kegg": "KEGG", "disgenet": "DisGeNET"}


def knowledge_folder() -> Path:
    """The folder of downloaded knowledge."""
    return cache_folder() / "knowledge"


def downloaded(name: str) -> Path | None:
    """The file of a download, or None if it has not been made."""
    path = knowledge_folder() / name / FILES[name]
    return path if path.is_file() else None


def refuse_licensed(name: str) -> None:
    """Refuse the names of sources that may not be fetched on a user's behalf."""
    if source := _OWN_COPY_ONLY.get(name.lower()):
        raise InputError(
            f"The licence of {source} does not let omistrat fetch it. Get your own copy, and give "
            "the path of that file in place of the name."
        )


def locate(source: str | Path, what: str, names: tuple[str, ...]) -> Path:
    """The file meant by a path, or by one of the downloads in `names`."""
    if isinstance(source, str) and source.lower() in names:
        if source.lower() == CELL_TYPES:
            return BUNDLED / f"{CELL_TYPES}.gmt"
        if path := downloaded(source.lower()):
            return path
        if source.lower() == "hallmark":
            return _BUNDLED_HALLMARK
        raise InputError(
            f"{source} has not been downloaded. Run `omistrat download {source.lower()}` once, "
            f"or give the path of your own {what}."
        )
    path = Path(source).expanduser()
    if path.is_file():
        return path
    refuse_licensed(str(source))
    by_name = f", or one of {examples(names, 10)}" if names else ""
    raise InputError(f"There is no file {str(source)!r}. Give the path of the {what}{by_name}.")


def is_ours(path: Path) -> bool:
    """Whether a file is bundled or downloaded, and so is about human genes."""
    return path.parent == BUNDLED or path.parent.parent == knowledge_folder()


def provenance(name: str, path: Path) -> dict[str, str]:
    """A file's name, checksum and, if omistrat made it, release and licence."""
    record = path.with_name("source.json")
    recorded = is_ours(path) and path.stem != CELL_TYPES and record.is_file()
    source = json.loads(record.read_text("utf-8")) if recorded else {}
    if path == _BUNDLED_HALLMARK:
        source = {"release": "MSigDB 7.5.1", "licence": "CC BY 4.0"}
    return {
        "name": name,
        "file": path.name,
        "release": source.get("release", ""),
        "licence": source.get("licence", ""),
        "sha256": sha256(path),
    }


@contextmanager
def parsing(path: Path, expected: str) -> Iterator[None]:
    """Turn a parser's complaint into an error that names the file and its expected form."""
    try:
        yield
    except InputError:
        raise
    except (OSError, EOFError, ValueError) as error:
        raise InputError(
            f"{path.name} cannot be read ({error}). It should be {expected}."
        ) from error


def read_text(path: Path, expected: str) -> str:
    """The text of a UTF-8 file, which may be compressed as its suffix says."""
    with parsing(path, f"{expected}, as UTF-8 text"), pa.input_stream(str(path)) as stream:
        return str(stream.read(), "utf-8-sig")


def write_parquet(table: pd.DataFrame, path: Path) -> None:
    """Write a table small, and free of any one pandas version's types."""
    columns = pa.Table.from_pandas(table, preserve_index=False).replace_schema_metadata()
    unique_text = [
        c for c in table if table[c].dtype.kind == "O" and table[c].nunique() > len(table) / 2
    ]
    pq.write_table(
        columns,
        path,
        compression="zstd",
        compression_level=15,
        use_dictionary=[column for column in table if column not in unique_text],
        column_encoding=dict.fromkeys(unique_text, "DELTA_BYTE_ARRAY"),
    )


def read_parquet(path: Path) -> pa.Table:
    """Read a table."""
    with parsing(path, "a Parquet table; if omistrat downloaded it, fetch it with `refresh=True`"):
        return pq.ParquetFile(path).read(use_threads=False)
