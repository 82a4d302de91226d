"""Signs in the values, the ids and the notes of a study outrank what its names suggest."""

import numpy as np
import pandas as pd
import pytest

from omistrat import Cohort, InputError, read_cohort
from omistrat.cohort import Kind

PATIENTS = [f"P{number:02}" for number in range(24)]
GENES = [f"ENSG{number:011}" for number in range(900_000, 900_050)]
DIED = np.arange(24) % 3 == 0
DAYS = 100 + 70 * np.arange(24)


@pytest.fixture
def logged(log_view):
    return log_view(PATIENTS, GENES, level=20)


def clinical(**columns):
    return pd.DataFrame({"age": 40 + np.arange(24), **columns}, pd.Index(PATIENTS, name="patient"))


def only_view(cohort):
    (view,) = cohort.views.values()
    return view


@pytest.mark.parametrize("prefix", ["", "V", "X"])
def test_two_sets_with_made_up_ids_are_not_joined(write, logged, tmp_path, prefix):
    ids = [f"{prefix}{number}" for number in range(1, 13)]
    write("train.tsv", logged[:12].set_axis(ids).T)
    write("valid.tsv", logged[12:].set_axis(ids).T)
    with pytest.raises(InputError, match=r"ids that only count.*ignore='valid'.*keep='valid'"):
        read_cohort(tmp_path)
    assert list(read_cohort(tmp_path, ignore="valid").views) == ["train"]
    assert len(read_cohort(tmp_path, keep="valid").views) == 2


def test_two_assays_of_numbered_patients_are_joined(write, logged, rng, warned, tmp_path):
    numbered = logged.set_axis(range(1, 25))
    write("mrna.tsv", numbered.T)
    write("protein.tsv", (numbered + rng.normal(0, 0.7, logged.shape)).T)
    cohort = read_cohort(tmp_path)
    assert (len(cohort), len(cohort.views), warned(cohort)) == (24, 2, "")
    write("clinical.tsv", clinical()[:20].set_axis(range(1, 21)))
    assert "joined by number" in warned(read_cohort(tmp_path))


@pytest.mark.parametrize("scale", [1, 1e-9])
def test_small_amounts_are_told_from_logarithms(rng, scale):
    ratios = pd.DataFrame(rng.lognormal(0, 0.7, (40, 60))).clip(upper=25)
    assert Cohort({"a": ratios * scale}).kinds["a"] == Kind.LINEAR
    logs = np.log2(1 + ratios * rng.lognormal(0, 3, 60))
    assert Cohort({"a": logs}).kinds["a"] == Kind.CONTINUOUS
    assert Cohort({"methylation": ratios / 25}).kinds["methylation"] == Kind.BETA


@pytest.mark.parametrize("code", [0, -20, 50])
def test_a_detached_whole_number_among_logs_is_missing(write, logged, rng, code):
    gaps = rng.random(logged.shape) < 0.03
    found = only_view(read_cohort(write("a.tsv", logged.mask(gaps, code))))
    assert (found.isna().to_numpy() == gaps).all()


def test_zeros_that_other_logs_run_down_to_are_values(write, logged):
    assert only_view(read_cohort(write("a.tsv", (logged - 19).clip(0)))).notna().all(axis=None)


def test_a_word_among_numbers_can_be_taken_as_missing(write, logged, rng):
    gaps = rng.random(logged.shape) < 0.1
    path = write("a.tsv", logged.astype(object).mask(gaps, "<LOD"))
    with pytest.raises(InputError, match="ignore='<LOD'"):
        read_cohort(path)
    assert (only_view(read_cohort(path, ignore="<LOD")).isna().to_numpy() == gaps).all()


def test_blanks_among_ones_are_zeros(write, logged):
    mutated = logged > 21
    cohort = read_cohort(write("a.tsv", mutated.astype(int).where(mutated)))
    assert (only_view(cohort) == mutated).all(axis=None)


def test_a_column_at_an_end_is_moved_or_named(write, logged, rng, warned):
    fine = rng.normal(20, 0.5, 24)
    assert "RIN" in read_cohort(write("a.tsv", logged.assign(RIN=fine.round(1)))).clinical
    assert "ignore='NPI'" in warned(read_cohort(write("a.tsv", logged.assign(NPI=fine.round(3)))))
    counts = np.exp2(logged - 10).round()
    assert "ECOG" in read_cohort(write("a.tsv", counts.assign(ECOG=np.arange(24) % 3))).clinical


def test_whole_features_among_compounds_stay_and_a_last_class_goes(write, logged, rng):
    names = ["".join(rng.choice(list("aeioulmnrst"), 7)) for _ in GENES]
    amounts = np.exp2(logged - 6).set_axis(names, axis=1)
    amounts[names[15:36:10]] = amounts[names[15:36:10]].round()
    assert only_view(read_cohort(write("a.tsv", amounts))).shape == (24, 50)
    cohort = read_cohort(write("a.tsv", amounts.round().assign(y=np.arange(24) % 3)))
    assert list(cohort.clinical) == ["y"]


def test_an_odd_id_is_dropped_only_if_its_values_are_no_patients(write, logged, warned):
    table = logged.rename(index={"P23": "guest"})
    table.loc["SRM1950"] = logged.mean()
    cohort = read_cohort(write("a.tsv", table))
    assert set(cohort.patients) == {*PATIENTS[:-1], "guest"}
    assert "ignore='guest'" in warned(cohort)


@pytest.mark.parametrize("spellings", [("{}_Ca", "{}_Adj"), ("T_{}", "N_{}"), ("{}_T1", "{}_N1")])
def test_normal_tissue_is_paired_with_a_tumour_under_any_label(write, logged, spellings):
    ids = [spelling.format(patient) for spelling in spellings for patient in PATIENTS[:12]]
    cohort = read_cohort(write("a.tsv", logged.set_axis(ids).T))
    assert (len(cohort), len(cohort.normals["a"])) == (12, 12)


def test_pairs_under_unknown_labels_are_named(write, logged, warned):
    ids = [f"{patient}_{label}" for label in ("tumeur", "sain") for patient in PATIENTS[:12]]
    assert "12 pairs of ids" in warned(read_cohort(write("a.tsv", logged.set_axis(ids).T)))


def test_a_group_without_ages_is_set_aside_or_named(write, logged, warned, tmp_path):
    write("a.tsv", logged)
    table = clinical().where(pd.Series(~DIED, PATIENTS), axis=0)
    write("clinical.tsv", table.assign(group=np.where(DIED, "normal liver", "HCC")))
    assert len(read_cohort(tmp_path)) == 16
    write("clinical.tsv", table.assign(tissu=np.where(DIED, "sain", "tumeur")))
    assert "only='tissu=tumeur'" in warned(read_cohort(tmp_path))
    assert len(read_cohort(tmp_path, only="tissu=tumeur")) == 16


@pytest.mark.parametrize(
    "labels", [["Tumor"] * 18 + ["Normal"] * 6, ["Tumor", *[""] * 17, "Normal", *[""] * 5]]
)
def test_groups_above_the_header_become_clinical(write, logged, labels):
    lines = logged.T.rename_axis("gene").to_csv(sep="|").splitlines()
    cohort = read_cohort(write("a.tsv", "|".join(["", *labels]), *lines))
    assert list(cohort.patients) == PATIENTS[:18]
    assert only_view(cohort).shape == (18, 50)


@pytest.mark.parametrize(
    ("above", "below"),
    [
        (["ID|Person|Outcome|Outcome", "patient|age|os_days|os_status (0=dead)"], []),
        (["patient|age|OS|", "||days|status (0=dead)"], []),
        (["patient|age|Overall survival|Status", "|(years)|(days)|0=dead"], []),
        (["# os_event: 0 = dead, 1 = alive", "patient|age|os_days|os_event"], []),
        (["patient|age|os_days|os_event"], ["", "os_event (dead=0, alive=1)"]),
    ],
)
def test_a_coding_is_found_in_any_row_of_the_header_or_in_a_note(write, logged, above, below):
    rows = clinical(days=DAYS, lives=1 - DIED).to_csv(sep="|", header=False).splitlines()
    cohort = read_cohort([write("a.tsv", logged), write("clinical.tsv", *above, *rows, *below)])
    assert cohort.survival.table.to_dict("list") == {"time": list(DAYS), "event": list(DIED)}


def test_a_coding_is_found_in_a_codebook(write, logged, tmp_path):
    write("a.tsv", logged)
    write("clinical.tsv", clinical(os_days=DAYS, os_event=2 - DIED))
    write("codes.tsv", "variable|meaning", "age|In years", "os_event|1: deceased; 2: living")
    assert list(read_cohort(tmp_path).survival.table["event"]) == list(DIED)


@pytest.mark.parametrize(
    "columns",
    [
        {"os_event": 1 - DIED, "cancer_death": DIED * (DAYS > 200)},
        {"os_event": 1 - DIED, "state": np.where(DIED, "D", "A")},
        {"not_dead": 1 - DIED},
        {"lebt": 1 - DIED},
    ],
)
def test_a_flag_of_the_living_is_refused(write, logged, columns):
    files = [write("a.tsv", logged), write("clinical.tsv", clinical(os_days=DAYS, **columns))]
    with pytest.raises(InputError, match="event_value="):
        read_cohort(files)
    assert list(read_cohort(files, event_value="0").survival.table["event"]) == list(DIED)


def test_a_column_that_only_the_dead_have_is_held_against_survival(write, logged, warned):
    def read(table, **options):
        return read_cohort([write("a.tsv", logged), write("clinical.tsv", table)], **options)

    table = clinical(followup_days=DAYS // (1 + DIED), status=np.where(DIED, "dead", "alive"))
    table["dag"] = np.where(DIED, DAYS, np.nan)
    assert "`death_time='dag'` and `last_seen='followup_days'`" in warned(read(table).survival)
    cured = read(table, death_time="dag", last_seen="followup_days")
    assert list(cured.survival.table["time"]) == list(DAYS)
    table = clinical(os_days=DAYS, os_event=DIED * (DAYS > 100), dag=table["dag"])
    assert "of the living only for 'P00'" in warned(read(table).survival)


def test_forms_that_complete_each_other_are_merged(write, logged):
    later = clinical(form="last", os_days=DAYS, os_event=DIED).drop(columns="age")
    table = pd.concat([clinical(form="first"), later])
    cohort = read_cohort([write("a.tsv", logged), write("clinical.tsv", table)])
    assert (cohort.clinical["age"].count(), cohort.survival.table["event"].sum()) == (24, 8)


def test_bounds_in_words_leave_a_column_numeric(write, logged):
    table = clinical().assign(age=["over 89", "under 18", *range(40, 62)])
    cohort = read_cohort([write("a.tsv", logged), write("clinical.tsv", table)])
    assert list(cohort.clinical["age"][:3]) == [89, 18, 40]


def test_a_list_of_mutations_is_known_by_what_it_holds(write):
    changes = [("TTN", "Silent"), ("TP53", "Missense"), ("KRAS", "stop_gained")]
    rows = [f"{patient}|{gene}|{effect}" for patient in PATIENTS for gene, effect in changes]
    found = only_view(read_cohort(write("a.tsv", "Probe|Gen|Klasse", *rows)))
    assert found.sum().to_dict() == {"KRAS": 24, "TP53": 24}


def test_a_molten_table_is_read(write, logged):
    rows = logged.rename_axis("id").reset_index().melt("id").set_index("id")
    assert only_view(read_cohort(write("a.tsv", rows))).shape == (24, 50)


def test_a_sheet_is_left_out_by_the_name_that_a_refusal_gives(logged, tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        logged.iloc[:5, :12].to_excel(book, sheet_name="one")
        logged.iloc[5:8, :12].to_excel(book, sheet_name="two")
    with pytest.raises(InputError, match=r"ignore='a.xlsx \[two\]'"):
        read_cohort(tmp_path)
    assert len(read_cohort(tmp_path, ignore="a.xlsx [two]")) == 5


@pytest.mark.parametrize(
    "derive", [lambda x: x.corr(), lambda x: x.T.corr(), lambda x: x.describe()]
)
def test_statistics_beside_a_view_are_passed_over(write, logged, warned, derive):
    cohort = read_cohort([write("a.tsv", logged), write("side.tsv", derive(logged))])
    assert only_view(cohort).shape == (24, 50)
    assert warned(cohort)


def test_a_high_copy_number_or_one_silent_gene_is_no_code(write, logged, rng):
    copies = logged * 0 + rng.choice([0, 1, 2, 3, 8], logged.shape)
    for table in (copies, logged.assign(**{GENES[0]: 20 * DIED})):
        assert only_view(read_cohort(write("a.tsv", table))).notna().all(axis=None)


@pytest.mark.parametrize("last", ["103", "S3"])
def test_a_commented_header_may_hold_numbered_samples(write, last):
    lines = ["# From a biom file", f"#OTU ID|101|102|{last}", "a|1.0|5.0|7.0", "b|0.0|9.0|2.0"]
    cohort = read_cohort(write("a.tsv", *lines), patients_in="columns")
    assert list(cohort.patients) == ["101", "102", last]


def test_skewed_logs_are_not_logged_again(rng):
    logs = pd.DataFrame(4 + 4 * rng.lognormal(0, 0.4, (80, 40)))
    assert Cohort({"a": logs}).kinds["a"] == Kind.CONTINUOUS


def test_a_frequent_mutation_under_an_odd_name_stays(write, rng):
    mutated = pd.DataFrame(rng.random((60, 50)) < 0.1, [f"P{n:02}" for n in range(60)], GENES)
    table = mutated.assign(RAS=rng.random(60) < 0.7).astype(int).rename_axis("patient")
    assert "RAS" in only_view(read_cohort(write("a.tsv", table)))


def test_an_odd_name_in_its_alphabetical_place_is_a_feature(write, logged, warned):
    assert not warned(read_cohort(write("a.tsv", logged.rename(columns={GENES[0]: "EARS"}))))


def test_another_sites_ids_are_doubted_only_if_the_clinical_table_lacks_them(
    write, logged, warned, tmp_path
):
    write("a.tsv", logged.rename(index={"P23": "CPT0814"}))
    assert not warned(read_cohort(tmp_path))
    write("clinical.tsv", clinical())
    assert "ignore='CPT0814'" in warned(read_cohort(tmp_path))


@pytest.mark.parametrize("spellings", [("N{}", "R{}"), ("P{}_N", "P{}_Y"), ("P{}_NT", "P{}_TR")])
def test_n_is_no_normal_tissue_without_a_tumour_beside_it(write, logged, spellings):
    ids = [spelling.format(number) for spelling in spellings for number in range(12)]
    assert len(read_cohort(write("a.tsv", logged.set_axis(ids).T))) == 24


def test_a_run_finds_its_patient_through_its_specimen(write, logged, warned, tmp_path):
    specimens = [str(7000 + number) for number in range(20)]
    runs = [f"plate1_{name}" for name in specimens] + [f"plate2_{name}" for name in specimens[:3]]
    write("a.tsv", logged.set_axis([*runs, "plate2_9999"]))
    write(
        "clinical.tsv", clinical()[:20].reset_index().set_axis(pd.Index(specimens, name="sample"))
    )
    cohort = read_cohort(tmp_path)
    assert cohort.clinical["age"].dropna().to_dict() == clinical()["age"][:20].to_dict()
    assert "match no row: 'plate2_9999'" in warned(cohort)


def test_samples_that_share_a_part_of_their_ids_are_named(write, logged, warned, tmp_path):
    people = [*PATIENTS[:21], *PATIENTS[:3]]
    ids = pd.Index([f"{name}_{number}" for number, name in enumerate(people)], name="sample")
    write("a.tsv", logged.set_axis(ids).T)
    write("clinical.tsv", pd.DataFrame({"proband": people, "sex": "F"}, ids))
    assert "share their 'proband'" in warned(read_cohort(tmp_path))
    write("clinical.tsv", pd.DataFrame({"patient": people, "sex": "F"}, ids))
    assert len(read_cohort(tmp_path)) == 21


def test_flags_that_spell_out_a_clinical_column_are_not_clustered(write, rng):
    names = [f"del_{number}" for number in range(50)]
    lesions = pd.DataFrame(rng.random((60, 50)) < 0.2, [f"P{n:02}" for n in range(60)], names)
    driver = pd.Series(rng.choice(["BRAF", "NRAS", "none"], 60), lesions.index, name="subtype")
    genes = pd.get_dummies(driver)[["BRAF", "NRAS"]]
    dummies = pd.get_dummies(driver).set_axis(["del_50", "del_51", "del_52"], axis=1)
    dummies = dummies.join(pd.get_dummies(driver, prefix="any") | (rng.random((60, 3)) < 0.1))
    table = pd.concat([genes, lesions, dummies], axis=1).astype(int).join(driver)
    cohort = read_cohort(write("a.tsv", table.rename_axis("patient")))
    assert list(only_view(cohort)) == ["BRAF", "NRAS", *names]
    assert set(cohort.clinical) == {"subtype", *dummies}


def test_cohorts_that_are_read_as_views_are_named(write, logged, rng, warned, tmp_path):
    write("east.tsv", logged[:12])
    write("west.tsv", logged[12:])
    write("protein.tsv", logged + rng.normal(0, 2, logged.shape))
    assert "same features as east and none of its patients" in warned(read_cohort(tmp_path))
    assert not warned(read_cohort(tmp_path, views="protein"))


def test_a_table_of_segments_for_each_sample_makes_one_view(rng, tmp_path):
    levels = rng.normal(size=12).round(2)
    with pd.ExcelWriter(tmp_path / "segments.xlsx") as workbook:
        for name, level in zip(PATIENTS, levels, strict=False):
            table = {"Chromosome": [1, 2], "Start": 1, "End": 2_000_000, "Segment_Mean": level}
            pd.DataFrame(table).to_excel(workbook, sheet_name=name, index=False)
    found = read_cohort(tmp_path).views["cnv"]
    assert list(found.index) == PATIENTS[:12]
    np.testing.assert_allclose(found, np.tile(levels[:, None], 4))
