"""Protein sequences by RefSeq or UniProt accession, fetched once and kept."""

import os
import re
import sqlite3
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import dataclass
from time import sleep, time

from omistrat.download import transfer
from omistrat.download.transfer import DownloadError, request
from omistrat.errors import InputError, examples
from omistrat.progress import stage
from omistrat.read.fasta import parse_fasta
from omistrat.storage import cache_folder

NCBI_URL = "https://eutils.ncbi.nlm.nih.gov/entrez/eutils/efetch.fcgi"
UNIPROT_URL = "https://rest.uniprot.org/uniprotkb/accessions"
# NCBI allows three requests a second, and UniProt is asked no faster.
SECONDS_BETWEEN_REQUESTS = 0.4

_BAD_REQUEST = 400
_MOST_REFUSED = 10
# An accession that a service did not know is asked for again after this long.
_SECONDS_UNKNOWN = 24 * 3600
_FASTA_LINE = re.compile(r">.*|[A-Z*]*")
# NCBI says with status 200, sometimes with a space after each letter, that an id is at fault.
_FAULTY_ID = re.compile(r"failedtounderstandid|failedtoretrievesequence|cannotprocessidlist")


def _ask_ncbi(accessions: list[str]) -> str:
    form = {"db": "protein", "rettype": "fasta", "retmode": "text", "tool": "omistrat"}
    key = {"api_key": os.environ["NCBI_API_KEY"]} if "NCBI_API_KEY" in os.environ else {}
    return request("POST", NCBI_URL, data=form | key | {"id": ",".join(accessions)}).text


def _ask_uniprot(accessions: list[str]) -> str:
    query = {"accessions": ",".join(accessions), "format": "fasta", "size": len(accessions)}
    return request("GET", UNIPROT_URL, params=query).text


@dataclass(frozen=True)
class _Service:
    name: str
    accession: str
    at_once: int
    ask: Callable[[list[str]], str]


_SERVICES = (
    _Service("RefSeq", r"[ANXYW]P_\d+(\.\d+)?", 200, _ask_ncbi),
    _Service(
        "UniProt",
        r"([OPQ]\d[A-Z\d]{3}\d|[A-NR-Z]\d([A-Z][A-Z\d]{2}\d){1,2})(-\d+)?",
        100,
        _ask_uniprot,
    ),
)


def fetch_sequences(ids: Iterable[str]) -> dict[str, str]:
    """The sequence of each id that is an accession which RefSeq or UniProt knows.

    Only accessions are sent. Each sound reply is cached as it arrives, so an interrupted call
    resumes.
    """
    listed = sorted(set(ids))
    wanted = {s: [name for name in listed if re.fullmatch(s.accession, name)] for s in _SERVICES}
    if not any(wanted.values()):
        raise InputError(
            f"Sequences are fetched by RefSeq (NP_000537) or UniProt (P04637) accession, and the "
            f"features are {examples(listed)}. Give `protein_sequences=` a FASTA file instead."
        )
    path = cache_folder() / "proteins" / "sequences.sqlite"
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path, timeout=60)) as cache:
        cache.execute("CREATE TABLE IF NOT EXISTS replies (id PRIMARY KEY, residues, time)")
        current = "SELECT id, residues FROM replies WHERE residues != '' OR time > ?"
        known: dict[str, str] = dict(cache.execute(current, [time() - _SECONDS_UNKNOWN]))
        for service, accessions in wanted.items():
            lacking = [name for name in accessions if name not in known]
            if not lacking:
                continue
            with stage(f"Fetching sequences from {service.name}", len(lacking)) as advance:
                for start in range(0, len(lacking), service.at_once):
                    batch = lacking[start : start + service.at_once]
                    found = _fetch(service, batch, [])
                    # UniProt answers for a canonical isoform, F1Q0X3-1, without its number.
                    rows = {n: found.get(n) or found.get(n.removesuffix("-1"), "") for n in batch}
                    with cache:
                        dated = [(*row, time()) for row in rows.items()]
                        cache.executemany("REPLACE INTO replies VALUES (?, ?, ?)", dated)
                    known |= rows
                    advance(len(batch))
    return {name: known[name] for name in listed if known.get(name)}


def _fetch(service: _Service, accessions: list[str], refused: list[str]) -> dict[str, str]:
    try:
        return parse_fasta(_fasta_lines(service, accessions), f"The reply of {service.name}")
    except DownloadError as error:
        if error.status != _BAD_REQUEST or len(refused) >= _MOST_REFUSED:
            raise
    # One withdrawn accession can fail its whole batch, so halve the batch until it stands alone.
    if len(accessions) == 1:
        refused += accessions
        return {}
    half = len(accessions) // 2
    return _fetch(service, accessions[:half], refused) | _fetch(service, accessions[half:], refused)


def _fasta_lines(service: _Service, accessions: list[str]) -> list[str]:
    """A reply that is FASTA throughout. Any prose in it is an error, whatever its status."""
    for attempt in range(transfer.ATTEMPTS):
        sleep(SECONDS_BETWEEN_REQUESTS + transfer.BACKOFF_SECONDS * (2**attempt - 1))
        lines = [line.strip() for line in service.ask(accessions).splitlines()]
        prose = " ".join(line for line in lines if not _FASTA_LINE.fullmatch(line))
        if not prose:
            return lines
        said = f"{service.name} answered {prose[:200]!r} in place of sequences. Try again later."
        if _FAULTY_ID.search("".join(prose.lower().split())):
            raise DownloadError(said, _BAD_REQUEST)
    raise DownloadError(said)
