"""How often `diff` calls anything where nothing differs, and how often it finds what was planted.

``python -m benchmarks.quality.diff [RUNS]``
"""

import sys
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.harness import data_folder, markdown
from omistrat import Cohort, diff, explain
from omistrat.knowledge.gene_sets import GeneSets
from omistrat.knowledge.genes import gene_keys
from omistrat.knowledge.go_files import as_gene_sets
from omistrat.limits import ALPHA
from omistrat.stats.multiple_testing import benjamini_hochberg

# Values, groups, and the further arguments of the tests.
Study = tuple[pd.DataFrame, np.ndarray, dict[str, Any]]


@cache
def view(cohort: str, name: str) -> pd.DataFrame:
    path = data_folder() / "cohorts" / cohort / f"{name}.tsv.gz"
    return pd.read_csv(path, sep="\t", index_col=0).T


@cache
def go() -> GeneSets:
    return as_gene_sets("go")


def halves(rng: np.random.Generator, size: int) -> np.ndarray:
    return rng.permutation(size) % 2


def unequal_depth(rng: np.random.Generator, unlogged: bool = False) -> Study:
    counts = view("tcga_brca_tumour_normal", "mrna_counts")
    counts = counts.loc[counts.index.str.endswith("-11")].iloc[:, ::5].astype(int)
    groups = halves(rng, len(counts))
    thinned = rng.binomial(counts, np.where(groups, 0.4, 1)[:, None])
    values = pd.DataFrame(thinned * rng.uniform(0.97, 1.03, counts.shape), None, counts.columns)
    if unlogged:
        return 1000 * values.loc[:, counts.min() > 50], groups, {}
    return values, groups, {"kind": "counts"}


def tumours(rng: np.random.Generator, size: int, cohort: str = "tcga_brca") -> Study:
    values = view(cohort, "mrna")
    return values.iloc[rng.choice(len(values), size, replace=False)], halves(rng, size), {}


def few_against_many(rng: np.random.Generator, few: int, many: int) -> Study:
    return tumours(rng, few + many)[0], np.arange(few + many) < few, {}


def few_counts(rng: np.random.Generator, few: int) -> Study:
    counts = view("tcga_brca_tumour_normal", "mrna_counts")
    counts = counts.loc[counts.index.str.endswith("-01")].iloc[:, ::5]
    return counts, rng.permutation(len(counts)) < few, {}


def regions(rng: np.random.Generator, both: int) -> Study:
    """Twelve real tumours of one to five regions. `both` of them have regions in either group."""
    values = view("tcga_brca", "mrna")
    patients = np.repeat(np.arange(12), [5, 4, 4, 3, 4, 2, 1, 2, 3, 1, 4, 5])
    own, other = (values.to_numpy()[rng.choice(len(values), n)] for n in (12, len(patients)))
    share = rng.uniform(0.1, 0.9, values.shape[1])
    mixed = np.sqrt(share) * own[patients] + np.sqrt(1 - share) * other
    groups = np.where(patients < both, np.arange(len(patients)) % 2, halves(rng, 12)[patients])
    return pd.DataFrame(mixed, columns=values.columns), groups, {"patients": patients}


STUDIES: dict[str, Callable[[np.random.Generator], Study]] = {
    "estimated counts, one group at 40% depth (20 normal breasts)": unequal_depth,
    "intensities, one group at 40% (the same)": partial(unequal_depth, unlogged=True),
    "12 patients of 1-5 regions, groups between patients": partial(regions, both=0),
    "the same, 5 patients in both groups": partial(regions, both=5),
    "20 breast tumours": partial(tumours, size=20),
    "100 breast tumours": partial(tumours, size=100),
    "100 gliomas": partial(tumours, size=100, cohort="tcga_lgg"),
    "6 gliomas, whose logs have a floor": partial(tumours, size=6, cohort="tcga_lgg"),
}
LOPSIDED: dict[str, Callable[[np.random.Generator], Study]] = {
    "5 breast tumours against 60": partial(few_against_many, few=5, many=60),
    "3 against 20": partial(few_against_many, few=3, many=20),
    "1 against 40": partial(few_against_many, few=1, many=40),
    "5 against 15, as counts": partial(few_counts, few=5),
    "3 against 17, as counts": partial(few_counts, few=3),
}


def false_calls(runs: int) -> Iterator[dict[str, object]]:
    for name, make in STUDIES.items():
        called = np.zeros(2)
        for seed in range(runs):
            values, groups, options = make(np.random.default_rng(seed))
            genes = explain.differential_expression(values, groups, **options)
            sets = explain.camera(values, groups, go(), max_size=200, alpha=ALPHA, **options)
            called += (genes["p_adjusted"] < ALPHA).any(), len(sets) > 0
        yield {"no difference": name, "any gene": called[0] / runs, "any set": called[1] / runs}


def small_groups(runs: int) -> Iterator[dict[str, object]]:
    """With and without `permute`: false calls, and a twentieth of the genes made to differ.

    Those are raised by two standard deviations in the small group, or lose 3 in 4 reads on a side.
    """
    for name, make in LOPSIDED.items():
        called, found = np.zeros(3), np.zeros(2)
        for seed in range(runs):
            values, groups, _ = make(rng := np.random.default_rng(seed))
            tests = [partial(explain.differential_expression, permute=p) for p in (True, False)]
            sets = explain.camera(values, groups, go(), max_size=200, alpha=ALPHA)
            called += [
                *((t(values, groups)["p_adjusted"] < ALPHA).any() for t in tests),
                len(sets) > 0,
            ]
            if seed % 10:
                continue
            planted, values = values.columns[::20], values.copy()
            if "counts" in name:
                side = groups[:, None] ^ (np.arange(len(planted)) % 2 > 0)
                values[planted] = rng.binomial(values[planted].astype(int), np.where(side, 0.25, 1))
            else:
                values[planted] += np.outer(groups, 2 * values[planted].std())
            for place, test in enumerate(tests):
                table = test(values, groups)
                found[place] += (table["p_adjusted"][table["feature"].isin(planted)] < ALPHA).mean()
        columns = ("any gene", "by limma", "any set", "planted found", "found by limma")
        shares = [*called / runs, *found / len(range(0, runs, 10))]
        yield {"groups": name} | dict(zip(columns, shares, strict=True))


def false_genes(runs: int) -> Iterator[dict[str, object]]:
    """The designs that come nearest to the nominal rate, measured more closely."""
    for name in [name for name in STUDIES if "patients" in name or "floor" in name]:
        called = 0
        for seed in range(runs):
            values, groups, options = STUDIES[name](np.random.default_rng(seed))
            table = explain.differential_expression(values, groups, **options)
            called += (table["p_adjusted"] < ALPHA).any()
        yield {"no difference": name, "runs": runs, "any gene": called / runs}
    for size in (20, 60):
        called = 0
        for seed in range(runs):
            values = tumours(rng := np.random.default_rng(seed), size)[0]
            table = explain.differential_expression(values, rng.permutation(size) % 4)
            least = table.groupby("contrast")["p_adjusted"].min()
            called += benjamini_hochberg(least.to_numpy()).min() < ALPHA
        yield {"no difference": f"{size} in four groups", "runs": runs, "any gene": called / runs}


def false_sets_in_a_diff(runs: int) -> Iterator[dict[str, object]]:
    """Whole runs on breast tumours, with every default collection and both gene-set tables."""
    for size, groups in ((20, 2), (20, 4), (60, 2), (60, 4)):
        called = np.zeros(4)
        for seed in range(runs):
            values = tumours(rng := np.random.default_rng(seed), size)[0]
            clinical = pd.DataFrame({"group": rng.permutation(size) % groups}, values.index)
            result = diff(Cohort({"mrna": values}, clinical), by="group", jobs=1)
            found = ["enrichment" in result.tables, "gsea" in result.tables]
            called += [result.summary["diff"]["significant"] > 0, *found, any(found)]
        shares = dict(zip(("any gene", "enrichment", "gsea", "either"), called / runs, strict=True))
        yield {"tumours": size, "groups": groups, "runs": runs} | shares


def planted_sets(runs: int) -> Iterator[dict[str, object]]:
    """One GO set raised in half of 100 breast tumours, by so many standard deviations."""
    genes = pd.Index(gene_keys(view("tcga_brca", "mrna").columns))
    sets = go().among(genes.unique()).sized(15, 200)
    for shift in (0.5, 0.75, 1):
        found = np.zeros(2)
        for seed in range(runs):
            values, groups, _ = tumours(rng := np.random.default_rng(seed), 100)
            term = rng.choice(sets.terms)
            values = values + np.outer(groups, shift * values.std() * genes.isin(sets[term]))
            t = explain.differential_expression(values, groups).set_index("feature")["t"]
            tables = (
                explain.camera(values, groups, sets, alpha=ALPHA),
                explain.gsea(t, sets, alpha=ALPHA),
            )
            found += [len(table) > 0 and term in set(table["term"]) for table in tables]
        yield {"shift": shift, "CAMERA": found[0] / runs, "random sets": found[1] / runs}


def planted_genes(runs: int) -> Iterator[dict[str, object]]:
    """A twentieth of the genes raised by 1.5 standard deviations, in tumours of several regions."""
    for both in (0, 5):
        found = np.zeros(2)
        for seed in range(runs):
            values, groups, options = regions(np.random.default_rng(seed), both)
            raised = values.columns[::20]
            values[raised] += np.outer(groups, 1.5 * values[raised].std())
            first = ~pd.Series(options["patients"]).duplicated().to_numpy()
            tables = (
                explain.differential_expression(values, groups, **options),
                explain.differential_expression(values[first], groups[first]),
            )
            found += [(t.set_index("feature")["p_adjusted"][raised] < ALPHA).mean() for t in tables]
        yield {"in both groups": both, "mixed": found[0] / runs, "one region each": found[1] / runs}


def scales() -> Iterator[dict[str, object]]:
    logs = view("tcga_brca_tumour_normal_113", "mrna").iloc[:, ::5]
    for size in (10, 40, 200):
        values = logs.sample(size, random_state=0)
        values = values.loc[:, values.std() > 0]
        forms = (values, values * np.log10(2), (values - values.mean()) / values.std())
        tables = (
            explain.differential_expression(f, values.index.str.endswith("11")) for f in forms
        )
        log2, log10, z = (set(t["feature"][t["p_adjusted"] < ALPHA]) for t in tables)
        differ = {"differ as log10": len(log2 ^ log10), "as z-scores": len(log2 ^ z)}
        yield {"samples": size, "significant as log2": len(log2)} | differ


if __name__ == "__main__":
    runs = int(sys.argv[1]) if sys.argv[1:] else 200
    null = false_calls(runs), false_genes(5 * runs), false_sets_in_a_diff(runs)
    planted = planted_genes(runs // 10), planted_sets(runs // 10)
    for rows in (scales(), *null, small_groups(2 * runs), *planted):
        print(markdown(pd.DataFrame(rows)), end="\n\n", flush=True)
