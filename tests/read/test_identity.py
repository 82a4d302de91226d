import numpy as np
import pandas as pd
import pytest

from omistrat import InputError, read_cohort
from omistrat.read import read_clinical


@pytest.fixture
def matrix(write):
    """Writes a view in which each sample's TP53 is its position."""

    def write_matrix(*samples, name="mrna.tsv"):
        values = "|".join(map(str, range(len(samples))))
        return write(name, "gene|" + "|".join(samples), f"TP53|{values}")

    return write_matrix


def tp53(cohort):
    return cohort.views["mrna"]["TP53"].to_dict()


def test_barcodes_of_any_depth_meet_at_the_patient(matrix, write, tmp_path):
    matrix(
        "TCGA.02.0001.01C.01D.0182.01",
        "tcga-02-0002-06a",
        "TCGA-02-0003-03",
        "TCGA-02-0001-11A",
        "TCGA-02-0004-20A",
    )
    matrix("TCGA-02-0001", "TCGA-02-0002-06A-21-A13A-20", name="rppa.tsv")
    write("clinical.tsv", "id|age", "tcga-02-0003|30", "tcga-02-0001|10")
    cohort = read_cohort(tmp_path)
    assert tp53(cohort) == {"TCGA-02-0001": 0, "TCGA-02-0002": 1, "TCGA-02-0003": 2}
    assert list(cohort.views["rppa"].index) == ["TCGA-02-0001", "TCGA-02-0002"]
    assert cohort.normals["mrna"]["TP53"].to_dict() == {"TCGA-02-0001": 3}
    np.testing.assert_array_equal(cohort.clinical["age"], [10, np.nan, 30])


def test_other_barcodes_are_never_trimmed(matrix):
    ids = ["TARGET-20-PADYIR-04A", "TARGET-20-PADYIR-09A", "C3L-00001-01", "007", "7"]
    assert list(read_cohort(matrix(*ids)).patients) == sorted(ids)


@pytest.mark.parametrize(
    ("kept", "other"),
    [
        ("01A", "06A"),
        ("01A", "02B"),
        ("01A-11H-A001-07", "01A-11R-A999-07"),
        ("01A-11R-A001-07", "01A-11T-A999-07"),
        ("01A-11D-A001-08", "01A-11W-A001-08"),
        ("01A-11W-A002-08", "01A-11D-A001-08"),
        ("01B-11R-A001-07", "01A-11R-A001-07"),
    ],
)
def test_replicates_follow_the_rule_in_any_order(matrix, warned, kept, other):
    for order in ((kept, other), (other, kept)):
        cohort = read_cohort(matrix(*(f"TCGA-AA-0001-{tail}" for tail in order)))
        assert tp53(cohort) == {"TCGA-AA-0001": order.index(kept)}
        assert other in warned(cohort)
        assert "replicates=" in warned(cohort)


def test_ids_that_r_mangled_are_repaired_one_to_one(matrix, write, tmp_path):
    matrix("X1001", "S.1", "X7", "p2")
    write("clinical.tsv", "patient|age", "1001|1", "S-1|2", "X7|3", "P2|4")
    assert read_cohort(tmp_path).clinical["age"].to_dict() == {
        "1001": 1,
        "S-1": 2,
        "X7": 3,
        "P2": 4,
    }
    matrix("S.1", "S.1.1")
    write("clinical.tsv", "patient|age", "S-1|1", "S.1|2")
    with pytest.raises(InputError, match=r"could be any of 'S-1', 'S.1'"):
        read_cohort(tmp_path)


def test_a_table_of_samples_gives_patients_and_normals(matrix, write, tmp_path):
    matrix("s1", "s2", "s3", "s4")
    rows = (
        "s1|A|Adjacent normal|Normal",
        "s2|A|Tumor|LumA",
        "s3|B|Primary|Normal",
        "s4|B|Metastasis|LumB",
    )
    write("samples.tsv", "sample|patient|sample_type|subtype", *rows)
    write("clinical.tsv", "patient|age", "A|40", "B|50")
    cohort = read_cohort(tmp_path)
    assert tp53(cohort) == {"A": 1, "B": 2}
    assert list(cohort.normals["mrna"].index) == ["A"]
    assert cohort.clinical[["age", "subtype"]].to_numpy().tolist() == [[40, "LumA"], [50, "Normal"]]
    every = read_cohort(tmp_path, samples="all").clinical
    assert every["tissue"].tolist() == ["normal", "tumour", "tumour", "tumour"]
    assert every[["patient", "age"]].to_numpy().tolist() == [["A", 40]] * 2 + [["B", 50]] * 2


def test_a_grouping_sets_normals_aside_only_when_it_is_clear(matrix, write, tmp_path, warned):
    matrix("a", "b", "c")
    write("clinical.tsv", "patient|group", "a|normal", "b|cancer", "c|cancer")
    assert list(read_cohort(tmp_path).patients) == ["b", "c"]
    write("clinical.tsv", "patient|group", "a|normal", "b|cancer", "c|biopsy")
    assert "tissue='group'" in warned(read_cohort(tmp_path))
    assert list(read_cohort(tmp_path, tissue="group").patients) == ["b", "c"]


def test_cells_of_a_few_patients_stay_apart(matrix, write, tmp_path):
    cells = [f"c{number}" for number in range(40)]
    matrix(*cells)
    write("clinical.tsv", "barcode|patient", *(f"{cell}|{cell[-1] < '5'}" for cell in cells))
    assert len(read_cohort(tmp_path)) == 40


def test_row_numbers_are_not_taken_for_numbered_patients(matrix, write, tmp_path):
    matrix("1", "2", "3")
    write("clinical.tsv", "|patient|age", "1|3|30", "2|1|10", "3|2|20")
    assert read_cohort(tmp_path).clinical["age"].tolist() == [10, 20, 30]
    write("clinical.tsv", "|pid|age", "1|3|30", "2|1|10", "3|2|20")
    with pytest.raises(InputError, match="id_column="):
        read_cohort(tmp_path)
    assert read_cohort(tmp_path, id_column="pid").clinical["age"].tolist() == [10, 20, 30]


def test_repeated_rows_must_agree_or_follow_each_other(write):
    header = "patient|os_days|os_event|sex"
    found = read_clinical(write("c.tsv", header, "A|90|1|", "A|10|0|male", "B|5|0|x", "B|5|0|"))
    assert found.to_numpy().tolist() == [[90, 1, "male"], [5, 0, "x"]]
    for rows in (("A|10|1|male", "A|90|0|male"), ("A|10|1|male", "A|10|1|female")):
        with pytest.raises(InputError, match=r"several rows for 'A'.*replicates='first'"):
            read_clinical(write("c.tsv", header, *rows))
        assert len(read_clinical(write("c.tsv", header, *rows, "B|1|0|"), replicates="first")) == 2


def test_clinical_cells_are_typed(matrix, write, tmp_path):
    matrix("a", "b", "c")
    rows = "a|50|01|None|Female", "b|'--|02|[Not Available]|FEMALE", "c|unknown|10|chemo|Female"
    write("clinical.tsv", "patient|age|plate|therapy|sex", "units|years|||", *rows)
    expected = {
        "age": [50, np.nan, np.nan],
        "plate": ["01", "02", "10"],
        "therapy": ["None", np.nan, "chemo"],
        "sex": ["Female"] * 3,
    }
    found = read_cohort(tmp_path).clinical.reset_index(drop=True)
    pd.testing.assert_frame_equal(found, pd.DataFrame(expected), check_dtype=False)


def test_a_clinical_table_may_be_given_or_lie_on_its_side(matrix, write, tmp_path):
    path = matrix("a", "b")
    write("clinical.tsv", "field|a|b", "age|40|50", "sex|male|female")
    assert read_cohort(tmp_path).clinical["age"].tolist() == [40, 50]
    given = pd.DataFrame({"id": ["b", "a"], "age": [1, 2]})
    for table in (given, given.set_index("id"), write("other/x.tsv", given)):
        assert read_cohort(tmp_path, clinical=table).clinical["age"].tolist() == [2, 1]
    assert read_cohort(path).clinical.shape == (2, 0)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (["a|5|0", "b|6|0", "c|7|0"], "clinical.tsv.*no deaths.*endpoint='none'"),
        (["a|-5|1", "b|-6|0", "c|7|0"], "clinical.tsv.*'os_time' holds negative times.*'a'"),
        (["a|5|1", "b|6|2", "c|7|2"], "clinical.tsv.*'os_event'.*event_value="),
        (["a|1,350|1", "b|6|0", "c|7|0"], "clinical.tsv.*decimal="),
        (["a|soon|1", "b|6|0", "c|7|0"], "clinical.tsv.*'a' has 'soon'"),
    ],
)
def test_faulty_survival_is_refused_with_its_file(matrix, write, tmp_path, rows, message):
    matrix("a", "b", "c")
    write("clinical.tsv", "patient|os_time|os_event", *rows)
    with pytest.raises(InputError, match=message):
        read_cohort(tmp_path)
    assert read_cohort(tmp_path, endpoint="none", decimal=".").survival is None


@pytest.mark.parametrize(
    ("tumour", "normal"),
    [("P{}_T", "P{}_N"), ("{}T", "{}N"), ("P{}", "P{}.N"), ("Tumor_{}", "Normal_{}")],
)
def test_normal_tissue_is_known_by_its_paired_ids(write, warned, tumour, normal):
    tumours, normals = [tumour.format(n) for n in (1, 2, 3)], [normal.format(n) for n in (1, 2)]
    path = write("mrna.tsv", "|".join(["gene", *tumours, *normals]), "TP53|1.5|2.5|3.5|4.5|5.5")
    cohort = read_cohort(path)
    assert list(cohort.patients) == tumours
    assert cohort.normals["mrna"]["TP53"].to_dict() == {tumours[0]: 4.5, tumours[1]: 5.5}
    assert "samples='all'" in warned(cohort)
    assert len(read_cohort(path, samples="all")) == 5


def test_an_n_alone_is_no_normal_tissue(write, tmp_path):
    write("mrna.tsv", "gene|1N|2N|3B|1", "TP53|1.5|2.5|3.5|4.5")
    write("clinical.tsv", "sample|tissue", "1N|Y", "2N|N", "3B|N", "1|Y")
    assert len(read_cohort(tmp_path)) == 4
    write("clinical.tsv", "sample|tissue", "1N|T", "2N|T", "3B|N", "1|T")
    assert list(read_cohort(tmp_path).patients) == ["1", "1N", "2N"]


def test_tables_that_disagree_are_announced(write, warned, tmp_path):
    write("mrna.tsv", "gene|A|B", "TP53|1.5|2.5")
    write("clinical.tsv", "patient|age|os_days|os_event", "A|50|10|1", "B|NA|20|0")
    write("survival.tsv", "patient|age|os_days|os_event", "A|50|10|1", "B|60|99|0")
    cohort = read_cohort(tmp_path)
    assert cohort.survival.table["time"].tolist() == [10, 99]
    assert "other values of 'os_days' than survival.tsv" in warned(cohort)
