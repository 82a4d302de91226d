"""The verdict's error rate, its power, its steadiness over seeds, and the truth of confidence.

``python -m benchmarks.quality.verdict [errors] [weak] [power] [small_group] [seeds] [confidence]``
"""

import argparse
from collections.abc import Callable
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import expit

from benchmarks.harness import data_folder, markdown
from omistrat import Cohort, get_method, read_cohort
from omistrat.datasets.gradients import simulate_gradients
from omistrat.evaluate.confounders import assess_confounders
from omistrat.evaluate.copies import find_copies
from omistrat.evaluate.folds import make_splits
from omistrat.evaluate.stability import assess_stability
from omistrat.evaluate.structure import assess_finer_groups, assess_structure
from omistrat.methods.structure import grade_boundaries
from omistrat.parallel import using_jobs

Frames = dict[str, pd.DataFrame]
Rng = np.random.Generator

WIDTHS = (200, 120)
SHAPES = {
    "Gaussian": ["gaussian"],
    "skewed": ["gamma", "exponential"],
    "bounded": ["uniform"],
    "heavy-tailed": ["student", "lognormal"],
}
KINDS = (*SHAPES, "purity", "counts")
NUISANCES = ("none", "plate", "sex", "arms", "duplicates", "lacking views")
SEX_GENES = (
    "RPS4Y1", "DDX3Y", "KDM5D", "EIF1AY", "USP9Y", "UTY", "ZFY", "NLGN4Y", "TXLNGY", "PRKY",
    "TMSB4Y", "TTTY15", "XIST",
)  # fmt: skip


def without_subtypes(kind: str, size: int, rng: Rng) -> Frames:
    """Two views on a log scale, along one to ten gradients that are weak or strong."""
    views = simulate_gradients(
        size,
        widths=WIDTHS,
        n_gradients=rng.choice([1, 2, 3, 5, 10]),
        strength=0.2 if kind == "purity" else rng.choice([0.4, 1]),
        gradients=rng.choice(SHAPES.get(kind, ["gaussian"])),
        seed=rng.integers(2**31),
    ).views
    if kind == "purity":
        purity = rng.beta(*rng.choice([(1, 1), (2, 2), (5, 2)]), (size, 1))
        for name, frame in views.items():
            tumour, normal = rng.normal(0, 2, (2, frame.shape[1]))
            views[name] = np.log2(purity * 2**tumour + (1 - purity) * 2**normal) + frame / 2
    return {name: frame.add_prefix("f") for name, frame in views.items()}


def null_cohort(kind: str, nuisance: str, size: int, rng: Rng) -> Cohort:
    """A cohort with no subtypes and no clinical table, so that nothing records the nuisance."""
    views, kinds = without_subtypes(kind, size, rng), {}
    first, second = views.values()
    half = rng.random((size, 1)) < 0.5
    if nuisance == "plate":
        views["view2"] = second + half * rng.standard_normal(WIDTHS[1]) * second.std().to_numpy()
    elif nuisance == "sex":
        genes = 7 * (half ^ (np.array(SEX_GENES) == "XIST")) + rng.standard_normal((size, 13))
        views["view1"] = first.join(pd.DataFrame(genes, first.index, SEX_GENES))
    if kind == "counts":
        for name, frame in views.items():
            means = 2 ** (frame / 2 + rng.normal(6, 2, frame.shape[1]))
            means *= rng.lognormal(0, 0.4, (size, 1)) * rng.gamma(10, 0.1, frame.shape)
            views[name] = pd.DataFrame(rng.poisson(means), frame.index, frame.columns)
            kinds[name] = "counts"
    if nuisance == "arms":
        events = (rng.random((size, 39)) < expit(rng.normal(-1.5, 1, 39))) * rng.choice([-1, 1], 39)
        calls = np.repeat(events, rng.integers(2, 12, 39), axis=1)
        kinds["cnv"] = rng.choice(["calls", "continuous"])
        noise = rng.normal(0, 0.2, calls.shape) * (kinds["cnv"] == "continuous")
        views["cnv"] = pd.DataFrame(calls + noise, first.index)
    elif nuisance == "duplicates":
        again = rng.choice(first.index, size // 10)
        ids = [f"again{number}" for number in range(len(again))]
        noise = 0 if kind == "counts" else rng.choice([0, 0.1])
        for name, frame in views.items():
            copies = frame.loc[again].set_axis(ids)
            views[name] = pd.concat([frame, copies + rng.normal(0, noise, copies.shape)])
    elif nuisance == "lacking views":
        lacks = rng.choice([*views, "none"], size)
        views = {name: frame[lacks != name] for name, frame in views.items()}
    return Cohort(views, kinds=kinds)


def errors(method: str, draws: int = 20, seed: int = 2) -> pd.DataFrame:
    """The share of cohorts of 40 to 500 patients with distinct subtypes and no confounder."""
    rows = []
    for number, (kind, nuisance, _) in enumerate(product(KINDS, NUISANCES, range(draws))):
        rng = np.random.default_rng([seed, number])
        cohort = null_cohort(kind, nuisance, round(40 * 12.5 ** rng.random()), rng)
        cohort = find_copies(cohort).once(cohort)
        fit = get_method(method).fit(cohort)
        graded = grade_boundaries(fit.views_, fit.subtypes_)
        claimed, gaps = graded.structure["significant"], graded.structure["gaps"]
        if claimed:
            claimed = not assess_confounders(fit.subtypes_, cohort, gaps=gaps).summary[
                "confounders"
            ]
        row = {"kind": kind, "nuisance": nuisance, "claimed": claimed, "finer group": np.nan}
        if nuisance == "none":
            finer = assess_finer_groups(fit.views_, fit.subtypes_, graded, cohort)
            row["finer group"] = float(bool(finer.summary["finer_groups"]))
        rows.append(row | {"patients": "40 to 99" if len(cohort) < 100 else "100 to 500"})
    table = pd.DataFrame(rows).assign(all="all")
    figures = {"cohorts": ("claimed", "size"), "claimed": ("claimed", "mean")}
    figures["finer group"] = ("finer group", "mean")
    parts = [
        table.groupby(by, sort=False).agg(**figures)
        for by in ("kind", "nuisance", "patients", "all")
    ]
    return pd.concat(parts).rename_axis("without subtypes").reset_index()


def weak(method: str, draws: int = 100) -> pd.DataFrame:
    """The same for 50 or 80 patients in 2 to 4 clusters, where ten gradients barely show."""
    rows = []
    for strength in (0, 0.1, 0.2):
        claimed = []
        for number in range(draws):
            cohort = simulate_gradients(
                (50, 80)[number % 2],
                widths=(80, 70),
                n_gradients=10,
                strength=strength,
                seed=1000 + number,
            )
            fit = get_method(method, n_clusters=2 + number % 3).fit(cohort)
            claimed.append(assess_structure(fit).summary["structure"]["significant"])
        rows.append({"strength": strength, "claimed": np.mean(claimed)})
    return pd.DataFrame(rows)


def real(name: str) -> Cohort:
    """A cohort with everyone who has any view."""
    return read_cohort(data_folder() / "cohorts" / name)


def complete(cohort: Cohort) -> pd.Index:
    """The patients who have every view."""
    return cohort.patients[cohort.presence.all(axis=1)].sort_values()


def power(method: str, draws: int = 100, seed: int = 1) -> pd.DataFrame:
    """The share of random draws of patients in which a boundary is distinct."""
    rows = []
    for name in ("tcga_lgg", "tcga_brca"):
        cohort, row = real(name), {"cohort": name}
        for size in (30, 50, 80, 150):
            rng, found = np.random.default_rng([seed, size]), []
            for _ in range(draws * (4 if size == 50 else 1)):
                drawn = cohort.subset(rng.choice(complete(cohort), size, replace=False))
                fit = get_method(method).fit(drawn)
                found.append(assess_structure(fit).summary["structure"]["significant"])
            row[f"{size} patients"] = np.mean(found)
        rows.append(row)
    return pd.DataFrame(rows)


def small_group(method: str, draws: int = 20, seed: int = 2027) -> pd.DataFrame:
    """Basal tumours among luminal A ones: the best overlap of any distinct group with them."""
    cohort, rows = real("tcga_brca"), []
    known = cohort.clinical["subtype"].sort_index()
    for count in (10, 0):
        rng, overlaps, any_group = np.random.default_rng([seed, count]), [], []
        for _ in range(draws):
            basal = set(rng.choice(known.index[known == "Basal"], count, replace=False))
            luminal = rng.choice(known.index[known == "LumA"], 200 - count, replace=False)
            drawn = cohort.subset([*sorted(basal), *luminal])
            fit = get_method(method).fit(drawn)
            graded = grade_boundaries(fit.views_, fit.subtypes_)
            finer = assess_finer_groups(fit.views_, fit.subtypes_, graded, drawn).tables
            groups = [
                set(g.index) for _, g in fit.subtypes_.groupby(fit.subtypes_.map(graded.groups))
            ]
            groups += [set(g["patient"]) for t in finer.values() for _, g in t.groupby("group")]
            overlaps.append(max(len(each & basal) / len(each | basal) for each in groups))
            any_group.append(len(groups) > 1)
        found = np.mean(np.array(overlaps) >= 0.7)
        rows.append(
            {"basal of 200": count, "any group": np.mean(any_group), "Jaccard ≥ 0.7": found}
        )
    return pd.DataFrame(rows)


def seeds(method: str, draws: int = 10) -> pd.DataFrame:
    """The real cohorts whose k, or whose verdict, differs between seeds."""
    rows = []
    for folder in sorted(path for path in (data_folder() / "cohorts").iterdir() if path.is_dir()):
        cohort, answers = real(folder.name), []
        views = get_method(method).prepare_cohort(cohort).views
        for seed in range(draws):
            labels = get_method(method).divide(views, seed).partition.labels
            labels = pd.Series(pd.factorize(labels)[0], views.patients)
            structure = grade_boundaries(views, labels).structure
            answers.append(
                (labels.nunique(), structure["significant"], len(structure["distinct_groups"]))
            )
        ks, verdicts, groups = (sorted(set(each)) for each in zip(*answers, strict=True))
        rows.append({"cohort": folder.name, "k": ks, "distinct": verdicts, "groups": groups})
    table = pd.DataFrame(rows)
    same = (table["k"].str.len() == 1) & (table["distinct"].str.len() == 1)
    print(f"\nThe same k and verdict on {same.sum()} of {len(same)} cohorts.")
    return table.astype(str)


def confidence(method: str, draws: int = 8, seed: int = 2027) -> pd.DataFrame:
    """A third of 180 patients keep one view. Right is their subtype in the fit with every view."""
    rows = []
    for name, k in (("tcga_brca_large", 4), ("tcga_lgg", 3), ("tcga_kirc", 3)):
        whole, rng = real(name), np.random.default_rng(seed)
        for _ in range(draws):
            drawn = rng.permutation(complete(whole))[:180]
            cohort, lacking, others = whole.subset(drawn), drawn[:60], drawn[60:]
            truth = get_method(method, n_clusters=k).fit(cohort).subtypes_
            for kept in cohort.views:
                views = {n: f if n == kept else f.drop(lacking) for n, f in cohort.views.items()}
                partial = Cohort(views, kinds=cohort.kinds)
                fit = get_method(method, n_clusters=k).fit(partial)
                refitted = assess_stability(fit, partial, make_splits(partial.patients, repeats=1))
                found = refitted.findings.tables["confidence"].set_index("patient")
                meaning = pd.crosstab(found["subtype"][others], truth[others]).idxmax(axis=1)
                right = found["subtype"][lacking].map(meaning) == truth[lacking]
                rows.append((name, kept, found["confidence"][lacking].mean(), right.mean()))
    table = pd.DataFrame(rows, columns=["cohort", "view", "confidence", "accuracy"])
    return table.groupby(["cohort", "view"], sort=False).mean().reset_index()


if __name__ == "__main__":
    parts: dict[str, Callable[..., pd.DataFrame]] = {
        part.__name__: part for part in (errors, weak, power, small_group, seeds, confidence)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; by default all")
    parser.add_argument("--method", default="auto")
    parser.add_argument("--draws", type=int, help="in place of each part's own number")
    arguments = parser.parse_args()
    draws = [arguments.draws] if arguments.draws else []
    with using_jobs(1):
        for wanted in arguments.parts or parts:
            print(f"\n{markdown(parts[wanted](arguments.method, *draws).round(3))}", flush=True)
