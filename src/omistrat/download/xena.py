"""Datasets from the UCSC Xena hubs."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn
from urllib.parse import quote

from omistrat.download.folder import copy_into, fetch_cached, safe_name
from omistrat.download.transfer import DownloadError
from omistrat.errors import InputError, check_choice, warn
from omistrat.result_folder import whole_folder

# A TCGA cohort's datasets of each view, the usual platform first.
TCGA_DATASETS = {
    "mrna": ("HiSeqV2",),
    "mirna": ("miRNA_HiSeq_gene", "miRNA_GA_gene"),
    "methylation": ("HumanMethylation450", "HumanMethylation27"),
    "cnv": ("Gistic2_CopyNumber_Gistic2_all_thresholded.by_genes",),
    "protein": ("RPPA", "RPPA_RBN"),
}
_DEFAULT_VIEWS = ("mrna", "mirna", "cnv")
# Where the hub's catalogue has many samples on another platform: the samples on each, most first.
_SPLIT_VIEWS = {
    ("BRCA", "mirna"): {"miRNA_HiSeq_gene": 832, "miRNA_GA_gene": 333},
    ("BRCA", "methylation"): {"HumanMethylation450": 888, "HumanMethylation27": 345},
    ("COAD", "mrna"): {"HiSeqV2": 329, "GAV2": 193},
    ("COAD", "mirna"): {"miRNA_HiSeq_gene": 261, "miRNA_GA_gene": 170},
    ("COAD", "methylation"): {"HumanMethylation450": 337, "HumanMethylation27": 203},
    ("COADREAD", "methylation"): {"HumanMethylation450": 443, "HumanMethylation27": 276},
    ("GBM", "mrna"): {"HT_HG-U133A": 539, "HiSeqV2": 172},
    ("GBM", "methylation"): {"HumanMethylation27": 288, "HumanMethylation450": 155},
    ("KIRC", "mirna"): {"miRNA_HiSeq_gene": 311, "miRNA_GA_gene": 259},
    ("KIRC", "methylation"): {"HumanMethylation450": 480, "HumanMethylation27": 418},
    ("OV", "mrna"): {"HT_HG-U133A": 593, "HiSeqV2": 308},
    ("OV", "methylation"): {"HumanMethylation27": 616, "HumanMethylation450": 10},
    ("READ", "mrna"): {"HiSeqV2": 105, "GAV2": 72},
    ("READ", "mirna"): {"miRNA_HiSeq_gene": 92, "miRNA_GA_gene": 64},
    ("READ", "methylation"): {"HumanMethylation450": 106, "HumanMethylation27": 73},
    ("UCEC", "mrna"): {"GAV2": 381, "HiSeqV2": 201},
}
# Five samples, in a cohort of 600.
_NEARLY_EMPTY = {("GBM", "mirna")}


def download_xena(
    datasets: str | Sequence[str],
    out: str | Path,
    *,
    hub: str = "tcga",
    views: Sequence[str] | None = None,
    refresh: bool = False,
) -> Path:
    """Download Xena datasets into a folder, ready for `read_cohort`.

    Parameters
    ----------
    datasets
        Dataset ids as Xena's data pages show them, or one TCGA code, such as ``BRCA``, for its
        `views` and its curated survival.
    out
        The folder to make.
    hub
        A name such as ``tcga``, ``gdc``, ``pancanatlas`` or ``toil``, or a hub's address.
    views
        Any of mrna, mirna, methylation, cnv and protein, each from the platform with the most
        samples. By default, those of mrna, mirna and cnv that the cohort has.
    refresh
        Whether to download again what is in the cache.

    Examples
    --------
    >>> download_xena("BRCA", "brca", views=["mrna", "protein"])  # doctest: +SKIP
    """
    address = hub.rstrip("/") if "://" in hub else f"https://{safe_name(hub)}.xenahubs.net"
    ids = [datasets] if isinstance(datasets, str) else list(datasets)
    code = ids[0].upper().removeprefix("TCGA-") if len(ids) == 1 else ""
    out = Path(out).expanduser()
    with whole_folder(out, "download") as folder:
        if re.fullmatch(r"[A-Z]{2,8}", code):
            files = _tcga_cohort(address, code, views, refresh)
        else:
            files = _named_datasets(address, ids, refresh)
        for cached in files:
            copy_into(cached, folder / cached.name)
    return out


def _named_datasets(address: str, datasets: list[str], refresh: bool) -> list[Path]:
    ids = [dataset.removesuffix(".gz") for dataset in datasets]
    named = {safe_name(dataset.rpartition("/")[2]): dataset for dataset in ids}
    if len(named) < len(set(ids)):
        raise InputError("Two of these datasets have the same file name. Download them apart.")
    return [
        _fetch(address, dataset, name, refresh) or _refuse(address, dataset)
        for name, dataset in named.items()
    ]


def _tcga_cohort(address: str, code: str, views: Sequence[str] | None, refresh: bool) -> list[Path]:
    for view in views or ():
        check_choice("Xena view", view, TCGA_DATASETS)
    files, absent = [], []
    for view in dict.fromkeys(views or _DEFAULT_VIEWS):
        is_wanted = bool(views) or (code, view) not in _NEARLY_EMPTY
        if is_wanted and (file := _tcga_view(address, code, view, refresh)):
            files.append(file)
        else:
            absent.append(view)
    if absent and (views or not files):
        _refuse(address, _tcga_id(code, TCGA_DATASETS[absent[0]][0]))
    if survival := _fetch(address, f"survival/{code}_survival.txt", "clinical.tsv", refresh):
        files.append(survival)
    else:
        absent.append("survival")
    if absent:
        warn(f"Xena has little or no {' or '.join(absent)} data of {code}, so that is left out.")
    return files


def _tcga_view(address: str, code: str, view: str, refresh: bool) -> Path | None:
    """One platform only: values from two would cluster by platform."""
    sizes = _SPLIT_VIEWS.get((code, view), {})
    for platform in dict.fromkeys([*sizes, *TCGA_DATASETS[view]]):
        if file := _fetch(address, _tcga_id(code, platform), f"{view}.tsv", refresh):
            for other in sizes.keys() - {platform}:
                warn(
                    f"{view} is {platform}, with {sizes.get(platform)} samples. {other} has "
                    f"{sizes[other]}; to get it, download the dataset {_tcga_id(code, other)}."
                )
            return file
    return None


def _tcga_id(code: str, platform: str) -> str:
    return f"TCGA.{code}.sampleMap/{platform}"


def _fetch(address: str, dataset: str, name: str, refresh: bool) -> Path | None:
    """A hub serves some datasets gzipped, and the others only plain. None if it has neither."""
    url = f"{address}/download/{quote(dataset)}"
    for suffix in (".gz", ""):
        try:
            return fetch_cached(url + suffix, name + suffix, refresh=refresh)
        except DownloadError as error:
            if not error.not_found:
                raise
    return None


def _refuse(address: str, dataset: str) -> NoReturn:
    raise DownloadError(
        f"{address} has no dataset {dataset!r}. Check the id and `hub=` on Xena's data pages, "
        "or change `views=`."
    )
