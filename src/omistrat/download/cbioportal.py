"""Studies from cBioPortal's data hub."""

from pathlib import Path
from urllib.parse import quote

from omistrat.download.folder import fetch_cached, safe_name
from omistrat.download.transfer import DownloadError, get_json, unpack
from omistrat.errors import unknown_name, warn
from omistrat.progress import stage
from omistrat.read.portals.cbioportal import panels_without_genes
from omistrat.result_folder import whole_folder

SERVER = "https://datahub.assets.cbioportal.org"
PORTAL = "https://www.cbioportal.org"


def download_cbioportal(
    study: str, out: str | Path, *, server: str = SERVER, refresh: bool = False
) -> Path:
    """Download and unpack a study, such as ``brca_metabric``, ready for `read_cohort`.

    Parameters
    ----------
    study
        The study's id.
    out
        The folder to make. The gene lists of the study's sequencing panels are added to it.
    server
        The address of the data hub, or of a mirror.
    refresh
        Whether to download again what is in the cache.

    Examples
    --------
    >>> download_cbioportal("brca_metabric", "metabric")  # doctest: +SKIP
    """
    server, name = server.rstrip("/"), f"{safe_name(study.strip().lower())}.tar.gz"
    out = Path(out).expanduser()
    with whole_folder(out, "download") as folder:
        try:
            archive = fetch_cached(f"{server}/{name}", name, refresh=refresh)
        except DownloadError as error:
            if not error.not_found:
                raise
            studies = get_json(f"{server}/study_list.json")
            raise unknown_name("cBioPortal study", study, studies) from error
        with stage("Unpacking"):
            unpack(archive, folder.parent / "unpacked")
        descriptions = sorted((folder.parent / "unpacked").rglob("meta_study.txt"))
        if not descriptions:
            raise DownloadError(f"{name} holds no meta_study.txt, so it is not a study.")
        for path in descriptions[0].parent.iterdir():
            path.rename(folder / path.name)
        _add_panels(folder, PORTAL if server == SERVER else server)
    return out


def _add_panels(folder: Path, portal: str) -> None:
    """An archive names each sample's gene panel, and only the portal's API lists its genes."""
    for panel in panels_without_genes(folder):
        try:
            reply = get_json(f"{portal}/api/gene-panels/{quote(safe_name(panel))}")
            genes = "\t".join(gene["hugoGeneSymbol"] for gene in reply["genes"])
        except (DownloadError, KeyError, TypeError):
            warn(f"{portal} did not list the genes of {panel}, so they will be inferred.")
            return
        text = f"stable_id: {panel}\ngene_list: {genes}\n"
        (folder / f"data_gene_panel_{panel}.txt").write_text(text, encoding="utf-8")
