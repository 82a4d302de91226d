"""How well `auto` and `compare` recover published subtypes, and what each step earns.

``python -m benchmarks.quality.auto [cohorts] [ablation] [others] [hard] [winners]``
"""

import functools
import sys
from collections.abc import Iterator
from itertools import combinations

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

from benchmarks.harness import data_folder
from omistrat import Cohort, Method, compare, get_method, read_cohort
from omistrat.methods.choice import best_k
from omistrat.partition import Partition
from omistrat.prepare.views import Views

LABELLED = (
    "tcga_brca_2012", "tcga_gbm", "tcga_lgg", "tcga_laml", "tcga_coadread", "tcga_kirc",
    "tcga_sarc", "tcga_cesc", "all_chiaretti", "ccle_lineage", "cll_dietrich", "cptac_colon",
    "dlbcl_genetic", "sarcoma_nakayama", "tcga_esca", "tcga_kipan", "tcga_paad", "tcga_thca",
    "tcga_uvm",
)  # fmt: skip
OTHERS = (
    "tcga_brca", "tcga_brca_large", "metabric", "cptac_brca", "breast_unc_pam50",
    "medulloblastoma_cavalli", "medulloblastoma_kool", "ovarian_consensus", "leukemia_golub",
    "bladder_batch", "sc_buettner", "sc_pbmc", "sc_pollen", "sc_yan",
)  # fmt: skip
VARIANTS: dict[str, dict[str, float]] = {
    "the default": {},
    "no clipping": {"clip": 1000},
    "no feature weights": {"feature_power": 0},
    "equal views": {"view_power": 0},
    "no links beyond the nearest fifth": {"neighbour_cosine": 1},
    "no gaps": {"gap_width": 1000},
    "no mixture": {"em_steps": 0},
    "shrinkage 0.75": {"shrinkage": 0.75},
    "resolution 0.8": {"resolution": 0.8},
    "resolution 1": {"resolution": 1},
}
Record = dict[str, object]


@functools.cache
def as_read(name: str) -> Cohort:
    """A cohort with everyone who has any view."""
    return read_cohort(data_folder() / "cohorts" / name)


def complete(name: str) -> Cohort:
    """Its patients who have every view, sorted by id, as the peers were given them."""
    cohort = as_read(name)
    return cohort.subset(cohort.patients[cohort.presence.all(axis=1)].sort_values())


def published_k(cohort: Cohort) -> int:
    """The number of published classes."""
    return cohort.clinical["subtype"].nunique()


def subtypes(cohort: Cohort, k: int | None, method: str = "auto") -> pd.Series:
    """The subtypes of a fit with default settings."""
    return get_method(method, n_clusters=k).fit(cohort).subtypes_


def agreement(found: pd.Series, cohort: Cohort) -> float:
    """ARI to the published classes, on the patients who have one."""
    truth = cohort.clinical["subtype"].dropna()
    return adjusted_rand_score(truth.astype(str), found[truth.index])


def ari(cohort: Cohort, method: str = "auto") -> float:
    """ARI of a fit at the published k."""
    return agreement(subtypes(cohort, published_k(cohort), method), cohort)


def stability(cohort: Cohort, found: pd.Series, draws: int = 5) -> float:
    """Mean ARI between `found` and refits on random 80% subsamples."""
    rng, size, scores = np.random.default_rng(0), int(0.8 * len(cohort)), []
    for _ in range(draws):
        refit = subtypes(cohort[rng.permutation(len(cohort))[:size]], found.nunique())
        scores.append(adjusted_rand_score(found[refit.index], refit))
    return float(np.mean(scores))


def cohorts() -> Iterator[Record]:
    """The labelled cohorts on which the method was designed."""
    for name in LABELLED:
        cohort, everyone = complete(name), as_read(name)
        found, own = subtypes(cohort, published_k(cohort)), subtypes(cohort, None)
        yield {
            "cohort": name,
            "k": published_k(cohort),
            "ARI": agreement(found, cohort),
            "own k": own.nunique(),
            "ARI at own k": agreement(own, cohort),
            "ARI, all patients": ari(everyone),
            "own k, all patients": agreement(subtypes(everyone, None), everyone),
            "stability": stability(cohort, found),
        }


def ablation() -> Iterator[Record]:
    """One change at a time, and for each cohort the variant that is best on the others."""
    scores = np.array([_variants(complete(name)) for name in LABELLED])
    best = (scores.sum(axis=0) - scores).sum(axis=2).argmax(axis=1)
    left_out = scores[np.arange(len(scores)), best].mean(axis=0)
    labels = [*VARIANTS, "one cohort left out"]
    for label, means in zip(labels, [*scores.mean(axis=0), left_out], strict=True):
        columns = zip(("published k", "own k", "two views"), means, strict=True)
        yield {"variant": label} | {column: f"{mean:.3f}" for column, mean in columns}


def _variants(cohort: Cohort) -> list[tuple[float, float, float]]:
    """Each variant's ARI at the published k, at its own, and in the mean over pairs of views."""
    k, views = published_k(cohort), get_method("auto").prepare_cohort(cohort).views
    sets = list(combinations(views, 2)) or [tuple(views)]
    pairs = [Views(views.patients, {name: views[name] for name in names}) for names in sets]
    integrated: dict[tuple[str, int], dict] = {}

    def divided(method: Method, part: Views, ks: list[int]) -> tuple[dict, dict]:
        shared = integrated.setdefault((repr(method.integrate), id(part)), {})
        return method.cluster(part, ks, 0, shared)

    def score(partition: Partition) -> float:
        return agreement(pd.Series(partition.labels, views.patients), cohort)

    found = []
    for method in (get_method("auto", **parameters) for parameters in VARIANTS.values()):
        graphs, partitions = divided(method, views, method.candidate_ks(len(cohort)))
        own = best_k(method.rate(views, graphs, partitions, 0))
        in_pairs = np.mean([score(divided(method, pair, [k])[1][k]) for pair in pairs])
        found.append((score(partitions[k]), score(partitions[own]), float(in_pairs)))
    return found


def others() -> Iterator[Record]:
    """Cohorts of other sizes and platforms, beside this package's own NEMO and k-means."""
    for name in OTHERS:
        cohort = complete(name)
        yield {"cohort": name} | {each: ari(cohort, each) for each in ("auto", "nemo", "kmeans")}


def hard() -> Iterator[Record]:
    """Mutations alone, and how well the best subtype matches ten basal tumours among luminal A."""
    mutations = as_read("tcga_lgg").only_views(["mutation"])
    found = subtypes(mutations, None)
    yield {"case": "glioma, mutations", "k": found.nunique(), "ARI": f"{ari(mutations):.2f}"}
    breast, rng = complete("tcga_brca"), np.random.default_rng(0)
    classes = breast.clinical["subtype"]
    for _ in range(10):
        basal = rng.choice(classes.index[classes.str.contains("Basal")], 10, replace=False)
        luminal = rng.choice(classes.index[classes.str.contains("LumA")], 190, replace=False)
        found = subtypes(breast.subset([*basal, *luminal]), None)
        held = found[basal].value_counts()
        jaccard = (held / (10 + found.value_counts() - held)).max()
        yield {"case": "ten basal", "k": found.nunique(), "Jaccard": jaccard}


def winners() -> Iterator[Record]:
    """`compare` with five folds on up to 350 patients, beside `auto` and another ranking."""
    for name in LABELLED:
        cohort = complete(name)
        cohort = cohort[np.sort(np.random.default_rng(0).permutation(len(cohort))[:350])]
        result = compare(Cohort(dict(cohort.views), kinds=cohort.kinds), repeats=1, jobs=1)
        rows = result.tables["comparison"].query("not lopsided")
        rival = rows.loc[(rows["jaccard"] + rows["silhouette"]).idxmax()]
        labels = result.tables["comparison_subtypes"].set_index("patient")
        yield {
            "cohort": name,
            "winner": "{method}, k={k}".format(**result.summary["compare"]["best"]),
            "ARI": agreement(result.subtypes["subtype"], cohort),
            "auto": agreement(subtypes(cohort, None), cohort),
            "by Jaccard and silhouette": agreement(
                labels["{method}, k={k}".format(**rival)], cohort
            ),
        }


def print_table(records: Iterator[Record]) -> None:
    """Print a Markdown table whose last row holds the mean of each fractional column."""
    table = pd.DataFrame(records)
    means = {table.columns[0]: "**mean**"} | table.select_dtypes(float).mean().to_dict()
    rows = table.to_dict("records") + [means] * (len(means) > 1)
    print("\n| " + " | ".join(table.columns) + " |\n" + "| --- " * table.shape[1] + "|")
    for row in rows:
        cells = ("" if pd.isna(cell := row.get(column)) else cell for column in table.columns)
        print(
            "| " + " | ".join(f"{c:.3f}" if isinstance(c, float) else str(c) for c in cells) + " |"
        )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (cohorts, ablation, others, hard, winners)}
    for wanted in sys.argv[1:] or parts:
        print_table(parts[wanted]())
