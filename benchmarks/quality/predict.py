"""The classifier on other platforms, on other tissues, and cut down to a panel.

``python -m benchmarks.quality.predict [platforms] [tissues] [panels]``
"""

import functools
import sys
from collections.abc import Iterator

import numpy as np
import pandas as pd

import omistrat
from benchmarks.harness import data_folder, markdown
from omistrat import Cohort, SubtypeModel
from omistrat.predict.train import train_model

# The pairs on which the weight of another platform's features was set.
TUNED_PAIRS = (
    ("pair_crc_tcga_rnaseq", "pair_crc_cptac_rnaseq"),
    ("pair_crc_tcga_rnaseq", "pair_crc_tcga_agilent"),
    ("pair_crc_tcga_rnaseq", "pair_crc_nanostring"),
    ("pair_crc_tcga_rnaseq", "pair_crc_cptac_protein"),
    ("pair_crc_cptac_rnaseq", "pair_crc_tcga_rnaseq"),
    ("pair_crc_cptac_rnaseq", "pair_crc_tcga_agilent"),
    ("pair_crc_nanostring", "pair_crc_cptac_rnaseq"),
    ("pair_glioma_freije", "pair_glioma_nutt"),
    ("pair_glioma_nutt", "pair_glioma_freije"),
)
OTHER_PAIRS = (
    ("medulloblastoma_kool", "medulloblastoma_cavalli"),
    ("medulloblastoma_cavalli", "medulloblastoma_kool"),
    ("medulloblastoma_kool", "medulloblastoma_gse109401"),
    ("tcga_brca_large", "metabric"),
    ("metabric", "tcga_brca_large"),
    ("tcga_brca", "metabric"),
    ("tcga_brca", "breast_unc_pam50"),
    ("ovarian_karlan", "ovarian_consensus"),
)
_MIRNA = ("brca", "luad", "kirc", "lgg", "laml", "coadread", "thca", "prad", "lihc", "ucec")
# A view of one cohort, and the cohorts of other organs that it is applied to.
ORGANS = (
    *(
        (f"tcga_{own}", "mirna", [f"tcga_{other}" for other in _MIRNA if other != own])
        for own in _MIRNA[:4]
    ),
    ("tcga_coadread", "mrna", ["tcga_stad", "tcga_blca"]),
    ("tcga_brca", "mrna", ["cptac_colon", "cptac_ucec", "tcga_cesc", "tcga_uvm", "tcga_gbm"]),
)
LABELLED = (
    "tcga_brca",
    "tcga_lgg",
    "tcga_gbm",
    "tcga_kirc",
    "tcga_coadread",
    "tcga_laml",
    "tcga_cesc",
    "cptac_colon",
    "all_chiaretti",
    "leukemia_golub",
    "medulloblastoma_kool",
    "sarcoma_nakayama",
)
Record = dict[str, object]


@functools.cache
def cohort_of(name: str, view: str | None = None) -> Cohort:
    folder = data_folder() / "cohorts" / name
    files = [*folder.glob(f"{view}.tsv.gz"), folder / "clinical.tsv"] if view else folder
    return omistrat.read_cohort(files).canonical()


def expression_of(name: str) -> Cohort:
    """A cohort's expression or else its proteins, as the view mrna."""
    cohort = cohort_of(name, "protein" if name.endswith("protein") else "mrna")
    return Cohort({"mrna": next(iter(cohort.views.values()))}, cohort.clinical)


def labels_of(cohort: Cohort) -> pd.Series:
    """Published labels, spelled alike in all cohorts."""
    labels = cohort.clinical["subtype"].dropna().str.lower()
    return labels.str.replace(r"\W|inal|like|enriched", "", regex=True)


@functools.cache
def labelled_model(name: str) -> SubtypeModel:
    cohort = expression_of(name)
    return train_model(cohort, labels_of(cohort), assess=False).model


def platforms() -> Iterator[Record]:
    """An unassigned patient counts as wrong. The reference is the new cohort itself."""
    for group, pairs in (("tuned", TUNED_PAIRS), ("other", OTHER_PAIRS)):
        records = []
        for source, target in pairs:
            model, new = labelled_model(source), expression_of(target)
            truth = labels_of(new)[lambda labels, model=model: labels.isin(model.subtypes)]
            record: Record = {"trained on": source, "applied to": target}
            for suffix, used in (("", model), (", reference", model.for_platform(new))):
                answers = used.predict(new).loc[truth.index]
                record[f"accuracy{suffix}"] = (answers["subtype"] == truth).fillna(False).mean()
                record[f"confidence{suffix}"] = answers["confidence"].mean()
                record[f"unassigned{suffix}"] = answers["subtype"].isna().mean()
            records.append(record)
        yield from records
        yield {"trained on": f"mean, {group}"} | pd.DataFrame(records).mean(
            numeric_only=True
        ).to_dict()


def tissues() -> Iterator[Record]:
    """The share unassigned, by a model of three quarters of a cohort in four k-means clusters."""

    def trained(cohort: Cohort) -> tuple[SubtypeModel, Cohort]:
        held_out = np.random.default_rng(0).random(len(cohort)) < 0.25
        subtypes = omistrat.get_method("kmeans", n_clusters=4).fit(cohort[~held_out]).subtypes_
        return train_model(cohort, subtypes, assess=False).model, cohort[held_out]

    def unassigned(model: SubtypeModel, cohort: Cohort) -> float:
        return float(model.predict(cohort)["subtype"].isna().mean())

    folder = data_folder() / "cohorts" / "tcga_brca_tumour_normal_113"
    paired = pd.read_csv(folder / "mrna.tsv.gz", sep="\t", index_col=0).T
    is_normal = paired.index.str.endswith("11")
    normal, tumours = (Cohort({"mrna": paired[rows]}) for rows in (is_normal, ~is_normal))
    for name, view, others in ORGANS:
        model, held_out = trained(cohort_of(name, view))
        shares = pd.Series({other: unassigned(model, cohort_of(other, view)) for other in others})
        yield {
            "model": f"{name} {view}",
            "held out": unassigned(model, held_out),
            "other organs": shares.mean(),
            "under 0.9": ", ".join(f"{n} {s:.2f}" for n, s in shares[shares < 0.9].items()),
            "normal": unassigned(model, normal) if (name, view) == ("tcga_brca", "mrna") else None,
        }
    model, held_out = trained(tumours)
    yield {
        "model": "113 paired breast tumours",
        "held out": unassigned(model, held_out),
        "normal": unassigned(model, normal),
    }
    # Same units and disease, but another assay or pipeline: these should be assigned.
    for name, other in (("tcga_brca", "breast_vdx"), ("tcga_coadread", "pair_crc_tcga_rnaseq")):
        model, _ = trained(cohort_of(name, "mrna"))
        yield {"model": f"{name} on {other}", "held out": unassigned(model, expression_of(other))}


def panels() -> Iterator[Record]:
    """Cross-validated accuracy for the published labels, from expression."""
    records = []
    for name in LABELLED:
        cohort = expression_of(name)
        summary = train_model(cohort, labels_of(cohort), panel=30).findings.summary["model"]
        records.append(
            {
                "cohort": name,
                "all genes": summary["accuracy_of_all_features"],
                "30 genes": summary["accuracy"],
                "confidence": summary["mean_confidence"],
                "unassigned": summary["unassigned"],
            }
        )
    yield from records
    yield {"cohort": "mean"} | pd.DataFrame(records).mean(numeric_only=True).to_dict()


if __name__ == "__main__":
    measures = {measure.__name__: measure for measure in (platforms, tissues, panels)}
    for name in sys.argv[1:] or measures:
        print(markdown(pd.DataFrame(measures[name]())), end="\n\n", flush=True)
