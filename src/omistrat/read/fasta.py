"""Protein sequences in FASTA."""

import gzip
import re
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from omistrat.errors import InputError

_RESIDUES = re.compile(r"[A-Z]+")
_GENE = re.compile(r"\b(?:GN|gene|gene_symbol)[=:]([^\s\]]+)")
_SUFFIX = re.compile(r"\.\d+$")
_DATABASE_TAGS = {"sp", "tr", "ref", "gi", "gb", "emb", "dbj", "pdb", ""}


def read_fasta(path: str | Path) -> dict[str, str]:
    r"""The sequences of a FASTA file, gzipped or not, under every name that their headers give.

    Parameters
    ----------
    path
        A file of unaligned proteins.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = Path(folder, "proteins.fasta")
    ...     _ = path.write_text(">sp|P04637|P53_HUMAN GN=TP53\nMEEPQ\n")
    ...     read_fasta(path)["TP53"]
    'MEEPQ'
    """
    path = Path(path).expanduser()
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig") as lines:
            sequences = parse_fasta(lines, path.name)
    except (OSError, EOFError, zlib.error, UnicodeDecodeError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"{path} cannot be read ({reason}). Give a FASTA file.") from error
    if not sequences:
        raise InputError(f"{path.name} holds no sequence. Give a FASTA file of proteins.")
    return sequences


def parse_fasta(lines: Iterable[str], source: str) -> dict[str, str]:
    """Sequences by name. ``>sp|P04637|P53_HUMAN GN=TP53`` gives its three names, and the whole.

    An accession also stands without its version. Where records share a name, the first keeps it.
    """
    own: dict[str, str] = {}
    further: dict[str, str] = {}
    for header, sequence in _records(lines, source):
        word = header.split()[0] if header.split() else ""
        own.setdefault(word, sequence)
        for name in (*word.split("|"), *_GENE.findall(header)):
            if name not in _DATABASE_TAGS:
                further.setdefault(name, sequence)
                further.setdefault(without_version(name), sequence)
    return further | own


def without_version(accession: str) -> str:
    """``NP_000537`` of ``NP_000537.3``."""
    return _SUFFIX.sub("", accession)


def _records(lines: Iterable[str], source: str) -> Iterator[tuple[str, str]]:
    header: str | None = None
    parts: list[str] = []
    for number, line in enumerate(lines, 1):
        if line.startswith(">"):
            if header is not None and parts:
                yield header, "".join(parts)
            header, parts = line[1:], []
        elif (text := "".join(line.split()).upper().rstrip("*")) and not text.startswith(";"):
            if header is None or not _RESIDUES.fullmatch(text):
                raise InputError(
                    f"{source}, line {number}: {line.strip()[:40]!r} is neither a header that "
                    "starts with > nor amino acids under one. Give unaligned proteins as FASTA."
                )
            parts.append(text)
    if header is not None and parts:
        yield header, "".join(parts)
