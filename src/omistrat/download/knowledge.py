"""Current gene knowledge, fetched into the cache where `knowledge` finds it by name."""

import csv
import datetime
import io
import re
import shutil
import tempfile
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from omistrat.download.transfer import DownloadError, fetch_file, request
from omistrat.errors import InputError, check_choice
from omistrat.knowledge import store
from omistrat.knowledge.gene_sets import read_gmt
from omistrat.knowledge.go_files import parse_gaf, parse_obo, with_current_terms
from omistrat.knowledge.networks import MEDIUM_CONFIDENCE, read_network, read_pathway_networks
from omistrat.storage import write_json

_MSIGDB, _STRING = "2025.1.Hs", "v12.0"
# Takes the fetched files, writes the one that `knowledge` reads, and gives the release if known.
Convert = Callable[[list[Path], Path], str]


def _go(files: list[Path], target: Path) -> str:
    terms, edges, merged = parse_obo(files[0])
    store.write_parquet(terms, target.with_name("terms.parquet"))
    store.write_parquet(edges, target.with_name("edges.parquet"))
    store.write_parquet(with_current_terms(parse_gaf(files[1]), merged), target)
    release = re.search(
        r"^data-version: *(?:releases/)?(\S+)", store.read_text(files[0], "OBO"), re.MULTILINE
    )
    return f"GO {release[1]}" if release else ""


def _gmt(files: list[Path], target: Path) -> str:
    read_gmt(files[0])
    shutil.copyfile(files[0], target)
    release = re.search(r"\d{8}|\d{4}\.\d\.Hs", files[0].name)
    return release[0] if release else ""


def _reactome(files: list[Path], target: Path) -> str:
    unzipped = files[0].with_suffix("")
    try:
        with zipfile.ZipFile(files[0]) as archive:
            unzipped.write_bytes(archive.read(unzipped.name))
    except (zipfile.BadZipFile, KeyError) as error:
        raise InputError(f"{files[0].name} is not a zip archive of {unzipped.name}.") from error
    return _gmt([unzipped], target)


def _diseases(files: list[Path], target: Path) -> str:
    columns = {1: "gene", 2: "id", 3: "disease"}
    links = pd.concat(_table(path, header=None, usecols=list(columns)) for path in files)
    by_disease = links.rename(columns=columns).groupby(["disease", "id"])["gene"].unique()
    rows = by_disease.reset_index().itertuples(index=False, name=None)
    lines = ["\t".join([name, key, *sorted(genes)]) + "\n" for name, key, genes in rows]
    target.write_text("".join(lines), encoding="utf-8")
    read_gmt(target)
    return ""


def _string(files: list[Path], target: Path) -> str:
    names = _table(files[0], usecols=["#string_protein_id", "preferred_name"], index_col=0)
    types = {"protein1": "category", "protein2": "category", "combined_score": "int16"}
    with store.parsing(files[1], "STRING's table of protein links"):
        links = pd.read_csv(files[1], sep=" ", usecols=list(types), dtype=types)
    links = links[links["combined_score"] >= 1000 * MEDIUM_CONFIDENCE]
    genes = {
        end: links[end].astype(object).map(names["preferred_name"])
        for end in ("protein1", "protein2")
    }
    store.write_parquet(links.assign(**genes), target)
    store.write_parquet(read_network(target), target)
    return f"STRING {_STRING}"


def _pathway_networks(files: list[Path], target: Path) -> str:
    columns = {"PATHWAY_NAMES": "pathway", "PARTICIPANT_A": "source", "PARTICIPANT_B": "target"}
    edges = _table(files[0], usecols=list(columns)).rename(columns=columns).dropna()
    chemical = edges["source"].str.startswith("CHEBI:") | edges["target"].str.startswith("CHEBI:")
    edges = edges[~chemical].assign(pathway=lambda table: table["pathway"].str.split(";"))
    store.write_parquet(edges.explode("pathway"), target)
    store.write_parquet(read_pathway_networks(target), target)
    return "NCI Pathway Interaction Database in Pathway Commons 12"


def _table(path: Path, **options: Any) -> pd.DataFrame:
    """A file's first table: Pathway Commons puts a second after a blank line."""
    expected = "a table separated by tabs"
    text = re.split(r"\n\r?\n", store.read_text(path, expected), maxsplit=1)[0]
    with store.parsing(path, expected):
        table: pd.DataFrame = pd.read_csv(
            io.StringIO(text),
            sep="\t",
            dtype=str,
            quoting=csv.QUOTE_NONE,
            keep_default_na=False,
            na_values=[""],
            **options,
        )
    return table


@dataclass(frozen=True)
class Source:
    """Where a knowledge base is. With `listed`, its one address lists files by that pattern."""

    addresses: tuple[str, ...]
    convert: Convert
    licence: str
    listed: str | None = None


SOURCES = {
    "go": Source(
        (
            "current.geneontology.org/ontology/go-basic.obo",
            "current.geneontology.org/annotations/gaf/HUMAN-uniprot.gaf.gz",
        ),
        _go,
        "CC BY 4.0",
    ),
    "hallmark": Source(
        (
            f"data.broadinstitute.org/gsea-msigdb/msigdb/release/{_MSIGDB}/h.all.v{_MSIGDB}.symbols.gmt",
        ),
        _gmt,
        "CC BY 4.0",
    ),
    "reactome": Source(
        ("reactome.org/download/current/ReactomePathways.gmt.zip",), _reactome, "CC0"
    ),
    "wikipathways": Source(
        ("data.wikipathways.org/current/gmt/",),
        _gmt,
        "CC0",
        r"wikipathways-\d{8}-gmt-Homo_sapiens\.gmt",
    ),
    "diseases": Source(
        tuple(
            f"download.jensenlab.org/human_disease_{channel}_filtered.tsv"
            for channel in ("knowledge", "textmining")
        ),
        _diseases,
        "CC BY 4.0",
    ),
    "string": Source(
        tuple(
            f"stringdb-downloads.org/download/protein.{part}.{_STRING}/9606.protein.{part}.{_STRING}.txt.gz"
            for part in ("info", "links")
        ),
        _string,
        "CC BY 4.0",
    ),
    "pathway-networks": Source(
        ("download.baderlab.org/PathwayCommons/PC2/v12/PathwayCommons12.pid.hgnc.txt.gz",),
        _pathway_networks,
        "freely distributed by the US National Cancer Institute",
    ),
}


def download_knowledge(name: str, *, server: str | None = None, refresh: bool = False) -> Path:
    """Fetch one of `SOURCES`, unless it is in the cache already, and give its file.

    An earlier copy is replaced only by one that could be read. A mirror at `server` holds each
    file under its host's name, as ``wget -x`` lays them out.
    """
    store.refuse_licensed(name)
    check_choice("knowledge base", name, SOURCES)
    if not refresh and (present := store.downloaded(name)):
        return present
    source, folder = SOURCES[name], store.knowledge_folder() / name
    urls = _urls(source, f"{server.rstrip('/')}/" if server else "https://")
    fetched = folder.with_name(f".{name}-files")
    files = [fetch_file(url, fetched / url.rpartition("/")[2]) for url in urls]
    with tempfile.TemporaryDirectory(prefix=f".{name}-", dir=folder.parent) as scratch:
        new = Path(scratch, name)
        new.mkdir()
        try:
            release = source.convert(files, new / store.FILES[name])
        except InputError as error:
            raise DownloadError(f"{urls[0]} did not give what was expected. {error}") from error
        finally:
            shutil.rmtree(fetched)
        today = datetime.date.today().isoformat()
        record = {"release": release or f"as of {today}", "licence": source.licence, "from": urls}
        write_json(record | {"downloaded": today}, new / "source.json")
        if folder.exists():
            folder.rename(Path(scratch, "old"))
        new.rename(folder)
    return folder / store.FILES[name]


def _urls(source: Source, prefix: str) -> list[str]:
    urls = [prefix + address for address in source.addresses]
    if source.listed is None:
        return urls
    names = re.findall(source.listed, request("GET", urls[0]).text)
    if not names:
        raise DownloadError(f"{urls[0]} lists no file of human gene sets. Try again later.")
    return [urls[0] + max(names)]
