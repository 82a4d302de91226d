"""Tables as people save them: without headers, with packed fields, and with ids that drifted."""

import numpy as np
import pandas as pd
import pytest

from omistrat import Cohort, InputError, read_cohort
from omistrat.cohort.options import SurvivalColumns
from omistrat.cohort.survival import outcome_columns

PATIENTS = [f"P{number:02}" for number in range(40)]
FEATURES = [f"ENSG{number:011}" for number in range(900_000, 900_050)]
GENES = "TP53 KRAS NRAS EGFR PTEN RB1 APC BRAF ATM NF1 IDH1 CDH1 MYC ESR1 GATA3".split()  # noqa: SIM905


@pytest.fixture
def logged(log_view):
    return log_view(PATIENTS, FEATURES)


@pytest.fixture
def other(rng):
    values = rng.normal(size=(len(PATIENTS), len(GENES))).round(3)
    return pd.DataFrame(values, pd.Index(PATIENTS, name="patient"), GENES)


def table(ids=PATIENTS, name="sample", **columns):
    return pd.DataFrame(columns, pd.Index(ids, name=name))


def test_a_list_of_mutations_without_a_header_keeps_its_first_line(write):
    lines = [f"{patient}|{gene}|missense" for patient in PATIENTS for gene in GENES[1:4]]
    cohort = read_cohort(write("calls.txt", "P00|TP53|nonsense", *lines))
    assert cohort.views["calls"]["TP53"].to_dict() == {p: p == "P00" for p in PATIENTS}


def test_changes_of_the_protein_stand_for_classes(write):
    changes = {
        "p.R175H": "missense", "p.Gln61Ter": "nonsense", "p.K7Rfs*12": "frameshift",
        "p.E746_A750del": "in-frame", "p.X12_splice": "splice site", "p.M1?": "start or stop lost",
        "p.L22=": None, "p.G12G": None,
    }  # fmt: skip
    pairs = list(zip(GENES, changes, strict=False))
    lines = [f"{patient}|{gene}|{change}" for patient in PATIENTS for gene, change in pairs]
    listed = read_cohort(write("calls.tsv", "sample|gene|aa", *lines)).mutations["calls"]
    found = dict(zip(listed["gene"], listed["consequence"], strict=True))
    assert found == {gene: changes[change] for gene, change in pairs if changes[change]}


def test_a_clinical_table_without_a_header_keeps_its_first_patient(write, logged, warned, tmp_path):
    write("mrna.tsv", logged.T)
    write("clinical.tsv", *(f"{p}|{50 + n}|{50 + 2 * n}|F" for n, p in enumerate(PATIENTS)))
    cohort = read_cohort(tmp_path)
    assert cohort.clinical.loc["P00"].tolist() == [50, 50, "F"]
    assert "no header" in warned(cohort)


def test_packed_fields_are_spread_and_show_pools(write, logged, warned, tmp_path):
    cells = [f"Organ:Serum | Smoker:{'YN'[n % 2]} | Sex:{'FFM'[n % 3]}" for n in range(35)]
    write("mrna.tsv", logged.T)
    write("clinical.tsv", table(Factors=cells + ["Organ:Mixed | Smoker:NA | Sex:NA"] * 5))
    cohort = read_cohort(tmp_path)
    assert cohort.clinical.loc["P01"].to_dict() == {"Organ": "Serum", "Smoker": "N", "Sex": "F"}
    assert "only='Organ=Serum'" in warned(cohort)
    assert len(read_cohort(tmp_path, only="Organ=Serum")) == 35


@pytest.mark.parametrize(
    ("name", "are_alike", "warns"),
    [("Case_RNA", True, True), ("Case_RNA", False, False), ("plex", True, False)],
)
def test_regions_of_one_tumour_are_noticed(write, logged, rng, warned, name, are_alike, warns):
    owners = np.arange(40) // 4
    path = write("mrna.tsv", (logged + are_alike * rng.normal(size=(10, 50))[owners]).T)
    write("clinical.tsv", table(**{name: owners + 101}))
    assert ("rename it patient" in warned(read_cohort(path.parent))) == warns


@pytest.mark.parametrize(("noise", "views"), [(0.02, 1), (0.4, 2)])
def test_a_view_before_and_after_batch_correction_counts_once(write, logged, rng, noise, views):
    shifts = rng.normal(size=(3, 50))[np.arange(40) % 3]
    write("corrected.tsv", logged.T)
    path = write("raw.tsv", (logged + shifts + rng.normal(0, noise, logged.shape)).T)
    assert len(read_cohort(path.parent).views) == views


def test_a_long_table_may_call_its_samples_anything(write, logged):
    rows = logged.stack().rename_axis(["run", "proteinId"]).rename("intensity").swaplevel()
    view = read_cohort(write("long.tsv", rows.to_frame())).views["long"]
    assert view.to_numpy() == pytest.approx(logged.to_numpy())


def test_a_column_with_one_late_remark_is_text(write, logged):
    wide = pd.concat([logged.add_suffix(f"{n}") for n in range(100)], axis=1).copy()
    cohort = read_cohort(write("mrna.tsv", wide.assign(remark=[""] * 39 + ["second biopsy"])))
    assert cohort.clinical["remark"].dropna().to_dict() == {"P39": "second biopsy"}


@pytest.mark.parametrize("turned", [False, True])
def test_a_flag_among_mutations_is_named(write, rng, warned, turned):
    flags = table(**{gene: rng.integers(2, size=40) for gene in GENES})
    flags.insert(4, "RAS", flags["KRAS"] | flags["NRAS"])
    flags.insert(6, "del_17p", rng.integers(2, size=40))
    flags.insert(9, "WGD", rng.integers(2, size=40))
    path = write("mutation.tsv", flags.T if turned else flags)
    assert "clustered with them: 'WGD'." in warned(read_cohort(path))
    assert not warned(read_cohort(path, ignore="WGD"))


@pytest.mark.parametrize("stripped", ["clinical", "protein"])
def test_ids_get_their_leading_zeros_back(write, logged, other, warned, tmp_path, stripped):
    ids = [f"{7 * number:03}" for number in range(1, 41)]
    for name, frame in {"mrna": logged, "protein": other, "clinical": table(age=range(40))}.items():
        own = [text.lstrip("0") for text in ids] if name == stripped else ids
        write(f"{name}.tsv", frame.set_axis(pd.Index(own, name="patient")))
    cohort = read_cohort(tmp_path)
    assert cohort.clinical["age"].to_dict() == dict(zip(ids, range(40), strict=True))
    assert cohort.presence.all(axis=None)
    assert "'14' is taken as '014'" in warned(cohort)


def test_numbered_rows_are_not_taken_for_ids_without_zeros(write, logged, warned, tmp_path):
    ids = [f"{number:03}" for number in range(1, 41)]
    write("mrna.tsv", logged.set_axis(ids).T)
    write("clinical.tsv", table(range(1, 41), "id", sample=ids[::-1], age=range(40)))
    cohort = read_cohort(tmp_path)
    assert (cohort.clinical.loc["040", "age"], warned(cohort)) == (0, "")


def test_a_view_is_matched_by_a_part_of_its_ids(write, logged, other, warned, tmp_path):
    write("mrna.tsv", logged.T)
    write("protein.tsv", other.T.add_suffix("_1_BM"))
    cohort = read_cohort(tmp_path)
    assert cohort.views["protein"].to_numpy() == pytest.approx(other.to_numpy())
    assert "'P00_1_BM' is 'P00'" in warned(cohort)
    write("protein.tsv", other.T.add_suffix("_N"))
    assert list(read_cohort(tmp_path).views) == ["mrna"]


def test_logged_and_unlogged_features_in_one_view_are_noticed(logged, rng, warned):
    amounts = pd.DataFrame(rng.lognormal(rng.normal(9, 1, 30), 0.7, (40, 30)), PATIENTS)
    mixed = logged.join(amounts.add_prefix("protein "))
    assert "50 features from 'ENSG00000900000'" in warned(Cohort({"both": mixed}))
    ranked = pd.DataFrame(rng.lognormal(np.linspace(0, 9, 80), np.linspace(0.1, 1, 80), (40, 80)))
    assert "seem logged" not in warned(Cohort({"array": ranked}))


def test_views_of_other_cohorts_are_passed_over_if_not_asked_for(write, logged, tmp_path):
    write("first.tsv", logged[:20].T)
    write("second.tsv", logged[20:].T)
    with pytest.raises(InputError, match="shares no patient id"):
        read_cohort(tmp_path)
    write("weights.tsv", "term|a1|a2|a3", "b1|1.5|2.5|3.1", "b2|0.5|1.5|2.2", "b3|0.1|0.7|0.3")
    assert list(read_cohort(tmp_path, views="second").patients) == PATIENTS[20:]


def test_the_time_named_for_survival_outranks_a_duration(write, logged, rng, tmp_path):
    days = 100 + 30 * np.arange(40)
    write("mrna.tsv", logged.T)
    columns = {"os_time": days, "os_code": np.arange(40) % 2, "duration": rng.permutation(days)}
    write("clinical.tsv", table(**columns))
    assert set(read_cohort(tmp_path).survival.columns) == {"os_time", "os_code"}


@pytest.fixture
def follow_up(rng):
    return table(futime=rng.integers(30, 3000, 40), fustat=rng.integers(0, 2, 40))


def test_a_header_may_start_as_geos_lines_do(write, logged, follow_up, tmp_path):
    write("mrna.tsv", logged.T)
    write("time.txt", follow_up.rename_axis("!Sample_geo_accession"))
    assert read_cohort(tmp_path).survival.table["time"].tolist() == follow_up["futime"].tolist()


@pytest.mark.parametrize("name", ["a_risk.txt", "z_risk.txt"])
@pytest.mark.parametrize("options", [{}, {"samples": "all"}])
def test_follow_up_in_two_units_is_never_mixed(write, logged, follow_up, warned, name, options):
    write("mrna.tsv", logged.T)
    write(name, follow_up.assign(futime=follow_up["futime"] / 365))
    cohort = read_cohort(write("time.txt", follow_up[:25]).parent, **options)
    np.testing.assert_allclose(cohort.survival.table["time"], follow_up["futime"])
    assert "multiplied by 365" in warned(cohort)


def test_a_later_follow_up_is_no_other_unit(write, logged, follow_up, warned, tmp_path):
    write("mrna.tsv", logged.T)
    write("time.txt", follow_up)
    write("update.txt", follow_up.assign(futime=follow_up["futime"] + 200))
    assert "multiplied" not in warned(read_cohort(tmp_path))


def test_a_class_keeps_one_spelling_where_a_table_fills_gaps(write, logged, tmp_path):
    write("mrna.tsv", logged.T)
    full = table(sex=["male", "female"] * 20, stage=["Ia", "Ib", "II", "II"] * 10)
    write("clinical.tsv", full[:24])
    write("samples.tsv", table(sex=["M", "F"] * 20, stage=["I", "I", "II", "II"] * 10))
    clinical = read_cohort(tmp_path).clinical
    assert clinical["sex"].tolist() == full["sex"].tolist()
    assert clinical["stage"].tolist()[24:] == ["I", "I", "II", "II"] * 4


def test_an_endpoint_as_one_word_pairs_time_and_event(write, logged, follow_up, tmp_path):
    write("mrna.tsv", logged.T)
    time, died = (follow_up[name].to_numpy() for name in follow_up)
    clinical = table(
        survival_time_pfs=time // np.arange(1, 41),
        event_occurred_pfs=died | (np.arange(40) % 3 == 0),
        survival_time_os=time,
        event_occurred_os=died,
    )
    write("clinical.tsv", clinical)
    survival = read_cohort(tmp_path).survival
    assert (survival.endpoint, survival.columns) == ("OS", tuple(clinical.columns[2:]))
    assert outcome_columns(clinical, SurvivalColumns()) == list(clinical.columns)
    write("clinical.tsv", clinical.iloc[:, 1:3])
    assert read_cohort(tmp_path).survival is None


def test_an_event_value_that_was_given_is_not_asked_for(write, logged, follow_up, warned, tmp_path):
    write("mrna.tsv", logged.T)
    write("clinical.tsv", follow_up.set_axis(["OS", "OS_SOR"], axis=1))
    assert "censored, pass" in warned(read_cohort(tmp_path).survival)
    assert "censored, pass" not in warned(read_cohort(tmp_path, event_value="0").survival)


def test_words_after_a_short_alias_make_no_gene(write, logged, rng, tmp_path):
    write("mrna.tsv", logged.T)
    names = ["All_Mutations", "All_TMB", "NonSyn_Mutations", "NonSyn_TMB"]
    write("burden.tsv", table(**{name: rng.gamma(2, 9, 40).round(2) for name in names}))
    cohort = read_cohort(tmp_path)
    assert (list(cohort.views), list(cohort.clinical)) == (["mrna"], names)


def test_patients_without_a_header_are_not_htseqs_genes(write, logged, tmp_path):
    write("mrna.tsv", logged.T)
    write("clinical.tsv", *(f"{p}|{'FM'[n % 2]}|{40 + n}" for n, p in enumerate(PATIENTS)))
    cohort = read_cohort(tmp_path)
    assert list(cohort.views) == ["mrna"]
    assert cohort.clinical.loc["P00"].tolist() == ["F", 40]


def test_nsolvers_flag_is_no_sample(write, logged):
    frame = (2**logged.T).round(2).rename_axis("Probe Name")
    frame.insert(0, "Positive Flag", "false")
    frame.insert(0, "Class Name", "Endogenous")
    cohort = read_cohort(write("counts.txt", frame))
    assert list(cohort.views["counts"].index) == PATIENTS
    assert not any(entry.unit == "samples" for entry in cohort.ledger)


def test_flags_with_one_stem_are_no_family_of_features(write, other, rng):
    stage = rng.integers(1, 5, len(other))
    flags = pd.DataFrame({f"inss_{n}": (stage == n) * 1 for n in (2, 3, 4)}, other.index)
    cohort = read_cohort(write("study.tsv", flags.join(other)))
    assert list(cohort.views["study"]) == GENES
    assert list(cohort.clinical) == list(flags)


def test_ids_stand_above_commented_classes(write, logged):
    rows = ["|".join([name, *map(str, values)]) for name, values in logged.items()]
    header = ["|".join(["#NAME", *PATIENTS]), "#CLASS" + "|a|b" * 20, "#SITE" + "|x|x|y|y" * 10]
    cohort = read_cohort(write("modules.txt", *header, *rows))
    assert list(cohort.patients) == PATIENTS
    assert cohort.views["modules"].shape == logged.shape
    assert cohort.clinical.loc["P01"].tolist() == ["b", "x"]


def test_a_part_of_an_id_matches_without_its_leading_zeros(write, logged, tmp_path):
    tubes = [f"{4100 + n:06}" if n % 4 == 0 else str(810_000 + n) for n in range(40)]
    write("mrna.tsv", logged.set_axis([f"run_plate1_{tube}" for tube in tubes]).T)
    write("clinical.tsv", table(list(map(int, tubes)), age=range(30, 70)))
    assert read_cohort(tmp_path).clinical["age"].count() == 40


@pytest.mark.parametrize("are_alike", [True, False])
@pytest.mark.parametrize("have_rows", [True, False])
def test_undescribed_samples_that_keep_together_are_named(
    write, logged, rng, warned, tmp_path, are_alike, have_rows
):
    logged.iloc[:6] += are_alike * rng.normal(0, 2, len(FEATURES))
    write("mrna.tsv", logged.T)
    clinical = table(organ="blood", sex=["F", "M"] * 20, smoker=[*"YNNN"] * 10)
    clinical.iloc[:6, 1:] = None
    write("clinical.tsv", clinical if have_rows else clinical[6:])
    cohort = read_cohort(tmp_path)
    assert len(cohort) == 40
    assert (f"ignore={PATIENTS[:6]}" in warned(cohort)) == are_alike


def test_a_batch_that_keeps_together_in_one_view_is_patients(write, logged, other, rng, warned):
    logged.iloc[:6] += rng.normal(0, 2, len(FEATURES))
    write("mrna.tsv", logged.T)
    write("cnv.tsv", other)
    path = write("clinical.tsv", table(organ="blood", sex="F", smoker=[*"YN"] * 20)[6:])
    assert "most like each other" not in warned(read_cohort(path.parent))


@pytest.mark.parametrize("by_sample", [True, False])
def test_a_long_table_of_any_names_is_oriented_by_its_ids(write, other, tmp_path, by_sample):
    wide = other.rename(columns=lambda gene: f"acid {gene}").rename_axis(index="tube", columns="x")
    (wide if by_sample else wide.T).stack().rename("amount_um").to_csv(tmp_path / "acids.csv")
    with pytest.raises(InputError, match="patients_in"):
        read_cohort(tmp_path)
    given = read_cohort(tmp_path, patients_in="rows" if by_sample else "columns")
    write("clinical.tsv", table(age=range(30, 70)))
    for cohort in (given, read_cohort(tmp_path)):
        assert cohort.views["acids"].to_dict() == wide.to_dict()


def test_a_constant_first_column_holds_no_ids(write, other):
    study = other.set_axis(range(20_000, 20_040)).rename_axis("studyid").reset_index()
    cohort = read_cohort(write("study.tsv", study.assign(visit="T0").set_index("visit")))
    assert list(cohort.patients) == [str(number) for number in range(20_000, 20_040)]
    assert list(cohort.views["study"]) == GENES


@pytest.mark.parametrize(("visits", "warns"), [(2, True), (10, False)])
def test_ids_that_differ_in_a_numbered_visit_are_pairs(write, logged, warned, visits, warns):
    ids = [f"{570 + number // visits}_T{number % visits}" for number in range(40)]
    cohort = read_cohort(write("mrna.tsv", logged.set_axis(ids).T))
    assert ("pairs of ids" in warned(cohort)) == warns


def test_a_column_that_misspells_a_few_ids_is_no_rival(write, logged, tmp_path):
    write("mrna.tsv", logged.T)
    titles = ["P00_again", *PATIENTS[1:]]
    write("clinical.tsv", table(titles, name="title", label=PATIENTS, age=range(30, 70)))
    assert read_cohort(tmp_path).clinical["age"].tolist() == list(range(30, 70))


def test_a_list_of_mutations_may_number_its_cases(write):
    lines = [f"{case}|7|{gene}|non_synonymous" for case in range(1, 9) for gene in GENES[:case]]
    view = read_cohort(write("calls.tsv", "Case|Chrom|Symbol|Effect", *lines)).views["calls"]
    assert view.sum(axis=1).to_dict() == {str(case): case for case in range(1, 9)}


def test_the_edges_of_a_network_are_no_long_table(write, other):
    edges = other.corr().rename_axis(index="from", columns="to").stack().rename("weight")
    with pytest.raises(InputError, match="list of records"):
        read_cohort(write("edges.tsv", edges.to_frame()))


def test_a_header_of_one_cell_is_refused(write):
    with pytest.raises(InputError, match=r"notes\.csv"):
        read_cohort(write("notes.csv", "names", *(f"acid {number};" for number in range(30))))
