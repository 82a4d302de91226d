"""What is no measurement or no patient is never clustered, and a refusal's cure works."""

import ast
import re

import numpy as np
import pandas as pd
import pytest

from omistrat import InputError, read_cohort
from omistrat.errors import OmistratWarning
from omistrat.read import read_clinical

PATIENTS = [f"P{number:02}" for number in range(20)]
GENES = [f"ENSG{number:011}" for number in range(900_000, 900_050)]


@pytest.fixture
def logged(log_view):
    return log_view(PATIENTS, GENES, level=8, spread=2)


@pytest.fixture
def counts(logged):
    return np.exp2(logged).round().astype(int)


def assert_only_view(cohort, expected):
    (found,) = cohort.views.values()
    pd.testing.assert_frame_equal(found, expected, check_names=False, check_dtype=False)


def test_a_table_of_clinical_columns_and_genes_is_split(write, logged, rng):
    before = {"side": "left", "size": rng.normal(8, 1, 20), "site": "A", "n": rng.poisson(2, 20)}
    table = pd.concat([pd.DataFrame(before, logged.index), logged], axis=1)
    table.insert(30, "mrn", rng.integers(10**5, 10**6, 20))
    path = write("study.tsv", table.assign(age=[">89", *range(50, 69)]))
    cohort = read_cohort(path)
    assert_only_view(cohort, logged)
    assert set(cohort.clinical) == {*before, "mrn", "age"}
    assert cohort.clinical["age"].max() == 89
    assert "size" in read_cohort(path, keep="size").views["study"]


def test_among_counts_a_word_is_no_gene(write, counts, rng):
    table = counts.assign(nodes_positive=rng.poisson(3, 20), w=rng.normal(70, 9, 20))
    for frame in (table, table.T):
        assert_only_view(read_cohort(write("x.tsv", frame)), counts)


def test_an_odd_name_or_odd_values_alone_move_nothing(write, logged):
    table = logged.rename(columns={GENES[0]: "TNF-α"}).assign(**{GENES[-1]: np.arange(20) % 2})
    assert_only_view(read_cohort(write("x.tsv", table)), table)


def test_rows_of_words_above_the_genes_are_clinical(write, logged):
    arms = pd.DataFrame([["x", "y"] * 10], ["arm"], PATIENTS)
    cohort = read_cohort(write("x.tsv", pd.concat([arms, logged.T])))
    assert_only_view(cohort, logged)
    assert cohort.clinical["arm"].tolist() == ["x", "y"] * 10


def test_a_row_of_words_shows_that_the_samples_are_columns(write, warned):
    lines = ["Samples|a|b|c", "Groups|x|x|y", "alanine|1|2|3", "lactate|4|5|6"]
    assert read_cohort(write("x.tsv", *lines)).clinical["Groups"].to_dict()["c"] == "y"
    del lines[1]
    assert "patients_in='x=columns'" in warned(read_cohort(write("x.tsv", *lines)))


def test_a_longer_table_of_the_features_does_not_turn_a_matrix(write, logged, tmp_path):
    otus = logged.iloc[:4].set_axis([f"otu{number}" for number in range(50)], axis=1)
    write("x.tsv", otus.rename_axis(None))
    write("meta.tsv", pd.DataFrame({"phylum": "x"}, otus.columns))
    write("samples.tsv", pd.DataFrame({"site": "gut"}, otus.index))
    with pytest.raises(InputError, match="patients_in='rows'"):
        read_cohort(tmp_path)
    write("samples.tsv", pd.DataFrame({"age": 50}, otus.index))
    assert_only_view(read_cohort(tmp_path), otus)


def test_a_table_of_the_features_is_not_joined_by_its_row_numbers(write, logged, tmp_path):
    write("x.tsv", logged.set_axis(pd.RangeIndex(1, 21, name="patient")))
    write("probes.tsv", pd.DataFrame({"probe": GENES, "arm": "p"}, range(1, 51)))
    assert read_cohort(tmp_path).clinical.shape == (20, 0)


def test_numbers_that_describe_the_genes_are_no_samples(write, counts, rng):
    table = counts.T.assign(effective_size=rng.integers(500, 9000, 50), q=rng.random(50))
    table.insert(9, "Remarks", "seen")
    table.insert(0, "band", "1p36")
    table.insert(0, "rank", rng.integers(100, 900, 50))
    assert_only_view(read_cohort(write("x.tsv", table)), counts)


def test_a_few_columns_about_patients_are_no_view(write, logged, rng, tmp_path):
    write("mrna.tsv", logged)
    write("extra.tsv", pd.DataFrame(rng.random((20, 3)), PATIENTS, ["ki67", "tmb", "ploidy"]))
    cohort = read_cohort(tmp_path)
    assert (list(cohort.views), list(cohort.clinical)) == (["mrna"], ["ki67", "tmb", "ploidy"])
    assert list(read_cohort(tmp_path, keep="extra").views) == ["extra", "mrna"]


def test_a_list_with_many_lines_a_patient_is_neither_view_nor_table(write, logged, rng, tmp_path):
    write("mrna.tsv", logged)
    lines = pd.DataFrame(rng.random((80, 3)), np.repeat(PATIENTS, 4), ["from", "to", "dose"])
    write("drugs.tsv", lines)
    for options in ({}, {"replicates": "first"}):
        cohort = read_cohort(tmp_path, **options)
        assert (list(cohort.views), list(cohort.clinical)) == (["mrna"], [])


@pytest.mark.parametrize("code", [-999, 9999, -np.inf])
def test_a_placeholder_in_a_view_is_missing(write, logged, rng, code):
    gaps = rng.random(logged.shape) < 0.01
    path = write("x.tsv", logged.mask(gaps, code).T)
    with pytest.warns(OmistratWarning, match=f"{code:g} .* missing in {gaps.sum()} cells"):
        assert_only_view(read_cohort(path), logged.mask(gaps))


@pytest.mark.parametrize("samples", ["tumour", "all"])
def test_pooled_runs_are_no_patients_but_a_patient_with_an_age_is(write, logged, samples, tmp_path):
    table = logged.rename(index={"P00": "QC1", "P01": "RefPool_2", "P02": "REF-3"})
    write("x.tsv", table.assign(SampleType=["Sample"] * 19 + ["Blank"]))
    write("clinical.tsv", "patient|age|treatment_type", "REF-3|50|standard", "P03||standard")
    assert list(read_cohort(tmp_path, samples=samples).patients) == [*PATIENTS[3:19], "REF-3"]
    assert "QC1" in read_cohort(tmp_path, keep="QC1").patients


@pytest.mark.parametrize("stem", ["TCGA-ZZ-A7{}", "case{}"])
def test_ids_that_end_in_any_letter_have_no_normals(write, logged, stem):
    ids = [stem.format(f"{number}{letter}") for number in range(4) for letter in "ABCNT"]
    assert len(read_cohort(write("x.tsv", logged.set_axis(ids).T))) == 20


def test_ids_that_look_paired_are_other_patients_if_their_ages_differ(write, logged, tmp_path):
    ids = [f"{number}{letter}" for number in range(10) for letter in "NT"]
    write("x.tsv", logged.set_axis(ids).T)
    assert len(read_cohort(tmp_path)) == 10
    write("clinical.tsv", pd.DataFrame({"age": range(50, 70)}, ids))
    assert len(read_cohort(tmp_path)) == 20


def test_views_of_other_aliquots_are_joined_in_every_command(write, logged, warned, tmp_path):
    patients = [f"TCGA-ZZ-{number:04}" for number in range(19)]
    rna = [f"{each}-01A-11R" for each in patients] + [f"{patients[0]}-11A-11R"]
    dna = [f"{each}-01A-11D" for each in patients[:-1]] + [f"{patients[-1]}-06A-11D"]
    write("mrna.tsv", logged.set_axis(rna).T)
    write("cnv.tsv", logged.iloc[::-1].iloc[:19].set_axis(dna).T)
    write("rppa.tsv", logged.iloc[1:].set_axis(patients).T)
    assert f"sample types of '{patients[-1]}' differ" in warned(read_cohort(tmp_path))
    every = read_cohort(tmp_path, samples="all")
    assert (len(every), every.presence.all(axis=1).sum()) == (21, 18)


def test_many_views_of_one_patient_are_refused_as_absurd(write, tmp_path):
    for number in range(25):
        write(f"s{number}.tsv", "gene|signal|noise", "TP53|1|2", "ESR1|3|4", "MYC|5|6")
    with pytest.raises(InputError, match="25 views of at most 2 patients"):
        read_cohort(tmp_path)


@pytest.mark.parametrize(
    "rescaled",
    [
        lambda counts: counts,
        lambda counts: np.log2(counts + 1),
        lambda counts: (counts.T / counts.sum(axis=1)).T * 1e6,
        lambda counts: (counts.T / np.linspace(1, 3, 20)).T / np.linspace(1, 30, 50),
    ],
)
def test_one_assay_on_two_scales_counts_once(write, counts, tmp_path, rescaled):
    write("counts.tsv", counts.T)
    write("other.tsv", rescaled(counts).T)
    with pytest.warns(OmistratWarning, match="other: .* copy of counts.* left out"):
        assert list(read_cohort(tmp_path).views) == ["counts"]
    assert list(read_cohort(tmp_path, ignore="counts").views) == ["other"]
    assert list(read_cohort(tmp_path, views="other").views) == ["other"]
    assert list(read_cohort(tmp_path, keep="other").views) == ["counts", "other"]


def test_two_assays_of_the_same_genes_both_count(write, logged, rng, tmp_path):
    write("mrna.tsv", logged.T)
    write("protein.tsv", (logged + rng.normal(0, 0.25, logged.shape)).T)
    assert list(read_cohort(tmp_path).views) == ["mrna", "protein"]


def test_copies_with_patients_of_their_own_are_refused(write, logged, tmp_path):
    write("a.tsv", logged[:15].T)
    write("b.tsv", logged[3:].T)
    with pytest.raises(InputError, match="each has patients that the other lacks"):
        read_cohort(tmp_path)


@pytest.mark.parametrize("summary", ["sum", "mean", "median"])
def test_a_summary_is_known_by_its_values(write, logged, summary):
    table = pd.concat([logged, logged.agg([summary]).set_axis(["P99"]).round(3)])
    table["ENSG00000999999"] = table.agg(summary, axis=1).round(3)
    view = read_cohort(write("v.tsv", table), features="keep").views["v"]
    assert (list(view.index), list(view.columns)) == (PATIENTS, GENES)


@pytest.mark.parametrize(("noise", "kept"), [(0.1, 20), (0.5, 25)])
@pytest.mark.parametrize("by_id", [True, False])
def test_runs_of_one_pool_are_known_by_their_values(write, logged, rng, noise, kept, by_id):
    ids = [f"{'LTR' if by_id else 'P'}{number}" for number in range(30, 35)]
    runs = pd.DataFrame(rng.normal(logged.mean(), noise, (5, len(GENES))), ids, GENES)
    table = pd.concat([logged, runs])
    table = table if by_id else table.assign(Art=["Probe"] * 20 + ["Gemisch"] * 5)
    assert len(read_cohort(write("v.tsv", table))) == kept


@pytest.mark.parametrize("code", [-666, -32768, 1e6])
def test_any_code_that_recurs_far_out_is_missing(write, logged, rng, code):
    holes = rng.random(logged.shape) < 0.02
    view = read_cohort(write("v.tsv", logged.mask(holes, code)), features="keep").views["v"]
    assert np.array_equal(view.isna(), holes)


def test_a_ceiling_is_a_value(write, counts):
    capped = counts.clip(upper=int(counts.stack().quantile(0.9)))
    assert not read_cohort(write("v.tsv", capped)).views["v"].isna().any(axis=None)


@pytest.mark.parametrize("values", [10**7 + 13 * np.arange(20), np.arange(20), np.arange(20) % 2])
def test_a_record_number_or_a_flag_among_counts_is_clinical(write, counts, values):
    assert list(read_cohort(write("v.tsv", counts.assign(NR=values))).clinical) == ["NR"]


@pytest.mark.parametrize("order", [1, -1])
def test_a_death_in_any_row_or_table_counts(write, order):
    header = "patient|vital_status|days_to_death|days_to_last_follow_up"
    rows = ["A|Alive||80", "A|Dead|160|", "B|Alive||50", "B|Alive||90"][::order]
    expected = {"vital_status": ["Dead", "Alive"], "days_to_last_follow_up": [80, 90]}
    one = read_clinical(write("c.tsv", header, *rows), replicates="first")
    two = read_clinical([write("a.tsv", header, *rows[::2]), write("b.tsv", header, *rows[1::2])])
    samples = (f"s{number}|{row}" for number, row in enumerate(rows[:2] if order > 0 else rows[2:]))
    of_samples = read_clinical(write("s.tsv", f"sample|{header}", *samples))
    for table in (one, two):
        assert table[list(expected)].to_dict("list") == expected
    for table in (one, two, of_samples):
        assert table.loc["A", ["vital_status", "days_to_death"]].tolist() == ["Dead", 160]


def test_a_baseline_row_is_joined_with_its_follow_ups(write):
    table = read_clinical(
        write(
            "c.tsv",
            "record_id|form|age|date_of_diagnosis|last_followup_date|vital_status",
            "A||53|13/01/2015||",
            "A|2|||01/02/2016|Dead",
            "A|1|||04/03/2015|Alive",
        )
    )
    assert table.loc["A"].tolist() == [2, 53, "13/01/2015", "01/02/2016", "Dead"]


def test_a_stray_quote_swallows_no_row_and_a_quoted_note_may_have_lines(write):
    rows = ['A|1|"atypical', "B|2|x", 'C|3|margin 5"', 'D|4|"two', 'lines"', 'E|5|"open']
    table = read_clinical(write("c.tsv", "patient|age|note", *rows))
    assert table["note"].tolist() == ["atypical", "x", 'margin 5"', "two lines", "open"]


def test_a_line_break_in_a_header_is_no_new_row(write, tmp_path):
    write("x.tsv", 'gene|A|"B', '(repeat)"|C', "TP53|1|2|3")
    write("clinical.tsv", 'patient|"age', '(years)"', "A|1", "B|2", "C|3")
    assert read_cohort(tmp_path).clinical.to_dict() == {"age (years)": {"A": 1, "B": 2, "C": 3}}


def cures(message):
    """The first option with a value on each line of a refusal."""
    options = {}
    for line in message.splitlines():
        name, value = re.search(r"`(\w+)=([^`]+)`", line).groups()
        value = ast.literal_eval(value)
        if name == "ignore":
            value = [*options.get(name, []), *([value] if isinstance(value, str) else value)]
        options[name] = value
    return options


def test_one_refusal_names_every_fault_and_its_cures_work_together(write, counts, tmp_path):
    table = counts.T.astype(object)
    table.iloc[3, [1, 5]] = "failed"
    table.iloc[4, 2] = "1,234"
    table.iloc[7, 7] = np.inf
    table.insert(9, "P99", "lost")
    table.insert(15, "", np.arange(50))
    table.insert(18, "P01", table["P00"], allow_duplicates=True)
    write("mrna.tsv", table)
    rows = [f"{patient}|{10 + at}|{at % 2}|x" for at, patient in enumerate(PATIENTS)]
    write("clinical.tsv", "patient|os_days|os_event|arm", *rows, "P00|10|0|y")
    with pytest.raises(InputError) as refusal:
        read_cohort(tmp_path)
    message = str(refusal.value)
    for fault in ("'failed'", "'1,234'", "infinite", "'P99'", "column 17", "twice", "'arm'"):
        assert fault in message
    cohort = read_cohort(tmp_path, **cures(message))
    assert (cohort.views["mrna"].shape, len(cohort.survival.table)) == ((20, 48), 20)


@pytest.mark.parametrize(
    "files",
    [
        {"x.tsv": ["|a|b", "c|1|2", "d|2|3"]},
        {"x.tsv": ["gene|A|B", "TP53|1|2"], "y.tsv": ["gene|C|D", "TP53|1|2"]},
        {"x.tsv": ["gene|A|B", "TP53|1|2"], "clinical.tsv": ["patient|age", "Z|1"]},
        {"x.tsv": ["gene|A|B", "TP53|1|2"], "c.tsv": ["id|os_days|os_event", "A|1,200|1", "B|7|0"]},
        {"x.tsv": ["gene|A|B", "TP53|1|2"], "c.tsv": ["id|os_years|os_event", "A|900|1", "B|7|0"]},
        {"x.tsv": ["gene|A|B", "TP53|1|2"], "c.tsv": ["id|os_days|os_event", "A|9|0", "B|7|0"]},
        {"x.tsv": ["gene|A|B", "TP53|1|2"], "x.txt": ["gene|A|B", "TP53|1|2"]},
    ],
)
def test_the_cure_that_a_refusal_names_works(write, files, tmp_path):
    for name, lines in files.items():
        write(name, *lines)
    with pytest.raises(InputError) as refusal:
        read_cohort(tmp_path)
    assert len(read_cohort(tmp_path, **cures(str(refusal.value)))) == 2


@pytest.mark.parametrize(("age", "kept"), [(np.nan, 15), (60, 20)])
def test_normal_tissue_under_any_name_has_no_age(write, logged, warned, tmp_path, age, kept):
    write("mrna.tsv", logged)
    columns = {"cn": ["cancer"] * 15 + ["normal"] * 5, "age": [50] * 15 + [age] * 5}
    write("clinical.tsv", pd.DataFrame(columns, logged.index))
    cohort = read_cohort(tmp_path)
    assert len(cohort) == kept
    assert "'cn' holds cancer, normal" in warned(cohort)


def test_ids_in_quotes_are_matched(write, logged, tmp_path):
    write("mrna.tsv", logged.rename(index=repr))
    write("clinical.tsv", pd.DataFrame({"age": range(40, 60)}, logged.index))
    assert list(read_cohort(tmp_path).clinical["age"].items())[3] == ("P03", 43)


def test_numbers_about_the_features_are_passed_over(write, logged, rng, tmp_path):
    view = logged.rename(columns=lambda name: f"m{name[-2:]}")
    write("v.tsv", view)
    write("about.tsv", pd.DataFrame(rng.random((50, 4)), view.columns, list("abcd")))
    assert list(read_cohort(tmp_path).views) == ["v"]


def test_a_few_traits_of_one_first_word_are_clinical(write, logged, rng, tmp_path):
    write("v.tsv", logged)
    names = ["toxin in vivo", "toxin in vitro", "toxin released"]
    write("traits.tsv", pd.DataFrame(rng.random((20, 3)), logged.index, names))
    assert list(read_cohort(tmp_path).clinical) == names


def test_accessions_beside_the_names_tell_the_orientation(write, logged):
    table = logged.T.rename(index=lambda name: f"m{name[-2:]}")
    table.insert(0, "code", [f"HMDB{number:07}" for number in range(50)])
    assert list(read_cohort(write("v.tsv", table)).patients) == PATIENTS


def test_a_uniform_subtype_or_normal_tissue_is_no_pool(write, logged, rng, tmp_path):
    logged.iloc[15:] = rng.normal(logged.mean(), 0.1, (5, len(GENES)))
    write("a.tsv", logged)
    write("clinical.tsv", pd.DataFrame({"tissue": ["tumour"] * 15 + ["normal"] * 5}, logged.index))
    assert len(read_cohort(tmp_path).normals["a"]) == 5
    write("clinical.tsv", pd.DataFrame({"subtype": ["x"] * 15 + ["y"] * 5}, logged.index))
    write("b.tsv", pd.DataFrame(rng.normal(size=logged.shape), logged.index, GENES))
    assert len(read_cohort(tmp_path)) == 20


def test_a_table_of_nothing_but_annotation_is_passed_over(write, logged, rng, warned, tmp_path):
    write("v.tsv", logged)
    about = {"kind": "x", "code": range(50), "remark": "y", "sure": rng.random(50) > 0.5}
    write("about.tsv", pd.DataFrame(about, [f"{number}_at" for number in range(50)]))
    cohort = read_cohort(tmp_path)
    assert list(cohort.views) == ["v"]
    assert "describe features" in warned(cohort)


def test_deaths_without_a_known_time_are_announced(write, logged, warned, tmp_path):
    write("v.tsv", logged)
    columns = {"Monate": range(20), "Zustand": ["lebt", "verstorben"] * 10}
    write("clinical.tsv", pd.DataFrame(columns, logged.index))
    assert "could be paired among 'Zustand'" in warned(read_cohort(tmp_path))


def test_the_first_of_a_series_of_genes_holds_no_ids(write):
    path = write("v.tsv", "GENE1|GENE2|GENE3", "0.77|0.1|0.2", "-0.08|0.3|0.4")
    with pytest.raises(InputError, match="'GENE1', holds values"):
        read_cohort(path)


@pytest.fixture
def intensities(counts, rng):
    return (counts * rng.uniform(5e3, 1e4, counts.shape)).round()


@pytest.mark.parametrize("mark", [0, np.nan])
def test_whole_intensities_are_no_counts(write, intensities, rng, mark, warned):
    seen = rng.random(intensities.shape) > 0.2
    cohort = read_cohort(write("a.tsv", intensities.where(seen, mark)))
    assert cohort.kinds == {"a": "linear"}
    assert_only_view(cohort, intensities.where(seen))
    assert ("undetected" in warned(cohort)) == (mark == 0)


@pytest.mark.parametrize("cure", [{"keep": "a"}, {"kind": {"a": "counts"}}])
def test_zeros_among_intensities_can_be_kept(write, intensities, rng, cure):
    written = intensities.where(rng.random(intensities.shape) > 0.2, 0)
    cohort = read_cohort(write("a.tsv", written), **cure)
    assert cohort.kinds == cure.get("kind", {"a": "linear"})
    assert_only_view(cohort, written)


def test_whole_numbers_that_never_run_down_to_one_are_in_doubt(write, counts, warned):
    heights = counts * np.geomspace(1, 1000, len(GENES)).round() + 20
    cohort = read_cohort(write("a.tsv", heights))
    assert cohort.kinds == {"a": "linear"}
    assert "kind={'a': 'counts'}" in warned(cohort)


@pytest.mark.parametrize("depth", [1e-4, 0.02, 1])
def test_counts_keep_their_zeros_however_many(write, counts, rng, depth):
    drawn = counts.apply(lambda gene: rng.poisson(gene * depth * rng.lognormal(0, 2, len(gene))))
    cohort = read_cohort(write("a.tsv", drawn))
    assert cohort.kinds == {"a": "counts"}
    assert_only_view(cohort, drawn)


@pytest.mark.parametrize("in_rows", [True, False])
def test_words_that_stand_alone_all_over_the_genes_are_features(write, logged, in_rows):
    names = {GENES[7]: "Fibronectin", GENES[20]: "Annexin", GENES[41]: "Transglutaminase"}
    named = logged.rename(columns=names)
    assert_only_view(read_cohort(write("a.tsv", named if in_rows else named.T)), named)


def test_features_that_were_rounded_to_whole_numbers_stay(write, logged, rng):
    levels = np.geomspace(0.1, 120, len(GENES))
    amounts = (logged * 0 + rng.lognormal(0, 0.3, logged.shape)) * levels
    amounts = amounts.assign(Ala=rng.uniform(200, 600, 20)).map(lambda value: float(f"{value:.3g}"))
    assert_only_view(read_cohort(write("a.tsv", amounts)), amounts)


def test_empty_wells_are_blanks(write, logged):
    named = logged.rename({"P00": "plate1_Empty", "P01": "EmptyVector_1"})
    assert set(read_cohort(write("a.tsv", named)).patients) == set(named.index[1:])


def test_the_letters_of_a_barcode_make_no_control(write, logged):
    named = logged.set_axis([f"TCGA-A1-A0{number:02}" for number in range(19)] + ["TCGA-QC-A9QC"])
    assert_only_view(read_cohort(write("a.tsv", named)), named)


def test_ids_that_spell_out_their_tissue_need_no_partner(write, logged, warned):
    ids = [f"ER.{'NORMAL' if number < 6 else 'TUMOR'}.{number}" for number in range(20)]
    path = write("a.tsv", logged.set_axis(ids))
    cohort = read_cohort(path)
    assert set(cohort.patients) == set(ids[6:])
    assert set(cohort.normals["a"].index) == set(ids[:6])
    assert "by their ids" in warned(cohort)
    assert len(read_cohort(path, samples="all")) == 20


def test_decimals_that_only_add_up_like_counts_are_in_doubt(write, rng, warned):
    drawn = rng.poisson(rng.lognormal(6, 3.5, (2000, 1)).clip(max=1e6), (2000, 20))
    genes = pd.Index([f"g{number}" for number in range(2000)], name="gene")
    cohort = read_cohort(write("a.tsv", pd.DataFrame(drawn / 1.0371, genes, PATIENTS)))
    assert "kind={'a': 'linear'}" in warned(cohort)


def test_compounds_are_not_counted_though_one_is_zero(write, counts):
    heights = counts * np.geomspace(1, 1000, len(GENES)).round() + 20
    heights.iloc[0, 0] = 0
    assert read_cohort(write("genes.tsv", heights)).kinds == {"genes": "counts"}
    heights.columns = [f"{a}{b}cose" for a in "abcdefghij" for b in "klmno"]
    assert read_cohort(write("a.tsv", heights)).kinds == {"a": "linear"}


@pytest.mark.parametrize("form", ["{measure} {}", "{}.{measure}"])
def test_columns_of_one_sample_on_unlike_scales_are_measures(write, logged, intensities, form):
    measures = {"Peak area": intensities, "Cover (%)": logged.round() * 4}
    parts = [
        frame.rename(lambda patient, name=name: form.format(patient, measure=name))
        for name, frame in measures.items()
    ]
    path = write("a.tsv", pd.concat(parts).T.assign(score=3.5))
    with pytest.raises(InputError, match=r"several measures.*'Peak area'.*keep='a'"):
        read_cohort(path)
    assert_only_view(read_cohort(path, measure="peak area"), intensities)
    assert len(read_cohort(path, keep="a", ignore="score")) == 40


def test_columns_of_one_patient_on_one_scale_are_samples(write, counts):
    both = pd.concat([counts.rename("pre_{}".format), (3 * counts).rename("post_{}".format)])
    assert len(read_cohort(write("a.tsv", both.T))) == 40


def test_a_column_of_classes_before_the_ids_is_annotation(write, logged):
    families = pd.Index(["DG"] * 30 + ["CE"] * 20, name="family")
    table = logged.T.rename_axis("feature").reset_index().set_axis(families)
    assert_only_view(read_cohort(write("a.tsv", table)), logged)


def test_clinical_columns_of_one_name_are_both_kept(write, logged):
    ages = pd.DataFrame({"years": range(50, 70), "old": [0] * 10 + [1] * 10}, logged.index)
    cohort = read_cohort(
        write("a.tsv", pd.concat([ages.set_axis(["age"] * 2, axis=1), logged], axis=1))
    )
    assert cohort.clinical.max().to_dict() == {"age": 69, "age (2)": 1}
    assert_only_view(cohort, logged)


def test_views_that_share_both_axes_tell_no_orientation(write, tmp_path, rng):
    for name in ("protein.tsv", "phospho.tsv"):
        write(name, pd.DataFrame(rng.normal(size=(200, 6)), range(1001, 1201), list("ABCDEF")))
    with pytest.raises(InputError, match="cannot tell whether"):
        read_cohort(tmp_path)
    assert len(read_cohort(tmp_path, patients_in="columns")) == 6


def test_a_fraction_is_no_id_whatever_its_name(write, logged):
    named = logged.rename(columns={GENES[9]: "glcm3_Id"})
    assert_only_view(read_cohort(write("a.tsv", named)), named)


def test_a_few_dozen_unknown_names_beside_a_view_are_in_doubt(write, logged, rng, tmp_path, warned):
    names = [
        first + last for first in ("liver", "leg", "arm") for last in ("fat", "mass", "ca", "fe")
    ]
    write("mrna.tsv", logged)
    write("mice.tsv", pd.DataFrame(rng.normal(5, 1, (20, 12)), logged.index, names))
    assert "clinical='mice.tsv'" in warned(read_cohort(tmp_path))
    assert list(read_cohort(tmp_path, clinical=tmp_path / "mice.tsv").views) == ["mrna"]


def test_a_first_column_that_never_varies_holds_no_ids(write, logged):
    table = logged.rename_axis("Sample Id").reset_index()
    table.index = pd.Index(["crc_2017"] * len(table), name="Study ID")
    assert_only_view(read_cohort(write("a.tsv", table)), logged)


def test_genes_beside_a_column_from_the_gdc_are_a_view(write, logged):
    table = logged.assign(case_submitter_id=logged.index, gender="male")
    assert_only_view(read_cohort(write("a.tsv", table)), logged)


def test_two_sheets_of_one_template_do_not_make_samples_of_its_annotation(
    write, logged, rng, tmp_path
):
    about = pd.DataFrame({"pathway": "x", "PUBCHEM": rng.integers(1e4, 1e7, 50)}, GENES)
    write("plasma.tsv", about.join(logged.T))
    write("urine.tsv", about.join((logged * 0 + rng.normal(8, 1, logged.shape)).T))
    cohort = read_cohort(tmp_path)
    assert list(cohort.patients) == PATIENTS
    assert len(cohort.views) == 2


def test_a_questionnaire_is_clinical_however_long(write, logged, rng, tmp_path):
    answers = [
        lambda: rng.choice(["yes", "no"], 20),
        *[lambda: rng.integers(1, 4, 20), lambda: rng.lognormal(3, 1, 20)] * 5,
    ]
    names = ("".join(rng.choice(list("abcdefghij"), 8)) for _ in range(55))
    table = {name: answers[at % 11]() for at, name in enumerate(names)}
    write("mrna.tsv", logged.join(logged.add_suffix("1")))
    write("survey.tsv", pd.DataFrame(table, logged.index))
    cohort = read_cohort(tmp_path)
    assert list(cohort.views) == ["mrna"]
    assert set(cohort.clinical.columns) == set(table)


def test_scattered_words_on_another_level_are_clinical(write, logged, rng):
    table = logged.copy()
    for place, name in ((7, "purity"), (20, "ploidy"), (41, "stroma")):
        table.insert(place, name, rng.uniform(1, 2, 20))
    assert_only_view(read_cohort(write("a.tsv", table)), logged)


def test_annotation_lacks_the_profile_of_samples_with_any_names(write, logged, rng):
    named = logged.set_axis([f"{a}{b}ose" for a in "abcd" for b in "klmno"])
    about = pd.DataFrame({"locus": "x", "score": rng.normal(8, 2, 50)}, GENES)
    about["set"] = 1.5 + (logged.mean() > 8)
    assert_only_view(read_cohort(write("a.tsv", about.join(named.T))), named)


def test_a_long_table_under_other_names_is_told_how_to_be_read(write, logged):
    rows = logged.stack().rename_axis(["code", "lipid"]).rename("amount").reset_index()
    path = write("a.tsv", rows.assign(age=50, sex="f").set_index("code"))
    write("mrna.tsv", logged)
    with pytest.raises(InputError, match="name its columns sample, feature and value"):
        read_cohort(path.parent, clinical=path)
