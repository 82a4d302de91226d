"""`omistrat download`."""

import os
import shlex
import subprocess
from pathlib import Path
from typing import Annotated, Any

import typer

from omistrat.cli.console import out as console
from omistrat.cli.console import progress_bars
from omistrat.errors import InputError
from omistrat.flags import with_flags

download = typer.Typer(help="Fetch a public cohort or a knowledge base.", no_args_is_help=True)

Out = Annotated[Path | None, typer.Option(help="The folder to make.")]
Server = Annotated[str | None, typer.Option(help="The address of a mirror.")]
Refresh = Annotated[bool, typer.Option("--refresh", help="Download again what is in the cache.")]

_KNOWLEDGE = {
    "go": "The current Gene Ontology, with human annotations.",
    "hallmark": "MSigDB's hallmark gene sets.",
    "reactome": "Reactome's pathways, as gene sets.",
    "wikipathways": "WikiPathways, as gene sets.",
    "diseases": "Disease genes from the Jensen lab's DISEASES.",
    "string": "STRING's human protein interactions.",
    "pathway-networks": "A graph for each NCI signalling pathway, for pathway kernels.",
}


def _views(choices: str, default: str) -> Any:
    return typer.Option(help=f"Any of {choices}.", metavar="A,B", show_default=default)


@download.command()
def tcga(
    project: Annotated[str, typer.Argument(help="Such as BRCA.")],
    views: Annotated[
        str | None, _views("mrna, mirna, methylation, cnv, mutation, protein", "mrna,mirna")
    ] = None,
    out: Out = None,
    server: Server = None,
) -> None:
    """A TCGA project, from the Genomic Data Commons."""
    from omistrat.download.gdc import download_tcga

    name = f"tcga-{project.lower().removeprefix('tcga-')}"
    _download(download_tcga, project, out or Path(name), views=_split(views), server=server)


@download.command()
def cbioportal(
    study: Annotated[str, typer.Argument(help="Such as brca_metabric.")],
    out: Out = None,
    server: Server = None,
    refresh: Refresh = False,
) -> None:
    """A study from cBioPortal."""
    from omistrat.download.cbioportal import download_cbioportal

    _download(download_cbioportal, study, out or Path(study), server=server, refresh=refresh)


@download.command()
def xena(
    datasets: Annotated[list[str], typer.Argument(help="Dataset ids, or a TCGA code: BRCA.")],
    hub: Annotated[str, typer.Option(help="tcga, gdc, pancanatlas, toil, or an address.")] = "tcga",
    views: Annotated[
        str | None, _views("mrna, mirna, methylation, cnv, protein", "mrna,mirna,cnv")
    ] = None,
    out: Out = None,
    refresh: Refresh = False,
) -> None:
    """Datasets from a UCSC Xena hub."""
    from omistrat.download.xena import download_xena

    name = f"xena-{datasets[0].lower()}" if datasets[0].isalpha() else "xena-cohort"
    _download(
        download_xena, datasets, out or Path(name), hub=hub, views=_split(views), refresh=refresh
    )


@download.command()
def knowledge(server: Server = None, refresh: Refresh = False) -> None:
    """Every knowledge base below."""
    for name in _KNOWLEDGE:
        _download_knowledge(name, server, refresh)


def _knowledge_command(name: str) -> Any:
    def command(server: Server = None, refresh: Refresh = False) -> None:
        _download_knowledge(name, server, refresh)

    return command


for _name, _help in _KNOWLEDGE.items():
    download.command(_name, help=_help)(_knowledge_command(_name))
for _name in ("kegg", "disgenet"):  # Known, so that the refusal can explain the licence.
    download.command(_name, hidden=True)(_knowledge_command(_name))


def _download_knowledge(name: str, server: str | None, refresh: bool) -> None:
    from omistrat.download.knowledge import download_knowledge

    with progress_bars():
        path = download_knowledge(name, server=server, refresh=refresh)
    console.print(f"Ready: {name}, in {path.parent}", soft_wrap=True)


def _split(names: str | None) -> list[str] | None:
    return [name.strip().lower() for name in names.split(",")] if names else None


def _download(client: Any, what: Any, folder: Path, **options: Any) -> None:
    from omistrat.read.assemble import read_silently
    from omistrat.read.options import ReadOptions

    word = subprocess.list2cmdline([folder]) if os.name == "nt" else shlex.quote(str(folder))
    with progress_bars():
        client(what, folder, **{name: value for name, value in options.items() if value})
        try:
            read_silently(folder, ReadOptions())
            message = f"Ready: omistrat run {word}"
        except InputError as error:
            message = (
                f"Downloaded to {word}, but it needs a word from you. {with_flags(str(error))}"
            )
    console.print(message, soft_wrap=True)
