import gzip

import numpy as np
import pandas as pd
import pytest

from omistrat import InputError, limits, read_cohort
from omistrat.read import ReadOptions, arrays
from omistrat.workflows.settings.inputs import InputSettings


def only_view(*arguments, **options):
    (frame,) = read_cohort(*arguments, **options).views.values()
    return frame


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (
            ["gene|A|B", "TP53|1|low", "ESR1|2|3", "MYC|2|3"],
            r"x.tsv: row 'TP53', column 'B'.*'low'",
        ),
        (["gene|A|B", "TP53|1|2", "ESR1|Inf|3"], "'ESR1' of 'A' is infinite"),
        (["gene|A|B", "TP53|1,234|12", "ESR1|2|3"], "'1,234'.*decimal="),
        (["gene;A;B", "TP53;1.234;12", "ESR1;2;3"], "'1.234'.*decimal="),
        (["gene;A;B", "TP53;1,5;2.5", "ESR1;2;3"], "'2.5'.*decimal="),
        (["gene|A|B|note", "TP53|1|2|ok", "ESR1|2|3|ok"], "'note'.*ignore='note'"),
        (["gene|A|B", "TP53|1|2", "ESR1|2|3", "MYC|2|3", "AR|2"], "line 5.*cut short"),
        (["gene|A|B", "TP53|1|2", "ESR1|2|3|4", "MYC|2|3", "AR|2|1"], "line 3.*4 cells"),
        (["gene|A||C|D", "TP53|1|2|3|4", "ESR1|2|3|4|5"], "column 3 has values and no name"),
        (["TP53|1.5|2.5", "ESR1|2|3"], "has no header"),
        (["TP53|ESR1", "1.5|2.5", "2.5|3"], "where ids belong"),
        (["gene|A|A", "TP53|1|2", "ESR1|2|3"], "'A' twice.*replicates="),
        (["|a|b", "c|1|2", "d|2|3"], "patients_in='rows'"),
        (["gene|A|B"], "no rows"),
        ([], "empty"),
    ],
)
def test_a_faulty_matrix_is_refused_with_the_place_and_the_cure(write, lines, message):
    with pytest.raises(InputError, match=message):
        read_cohort(write("x.tsv", *lines))


@pytest.mark.parametrize(
    ("lines", "options", "expected"),
    [
        (["gene|A|B", "TP53|1,234|12"], {"decimal": "."}, [1234, 12]),
        (["gene|A|B", "TP53|1,234|12"], {"decimal": ","}, [1.234, 12]),
        (["gene;A;B", "TP53;1.234,5;12"], {}, [1234.5, 12]),
        (["gene|A|B|note", "TP53|1|2|ok"], {"ignore": "note"}, [1, 2]),
        (["gene|A|B", "kind|x|y", "TP53|1|2"], {"ignore": "kind"}, [1, 2]),
        (["gene|A|A|B", "TP53|1|1|2"], {}, [1, 2]),
        (["gene|A|A|B", "TP53|1|3|2"], {"replicates": "mean"}, [2, 2]),
        (["gene|A|A|B", "TP53|1|3|2"], {"replicates": "last"}, [3, 2]),
        (["gene|A|B", "TP53|TRUE|false"], {}, [1, 0]),
        (["#gene|A|B", "TP53|1|2"], {}, [1, 2]),
        (["gene|A|B|Total", "TP53|1|2|3", "Total|1|2|3"], {}, [1, 2]),
        (["Gene Symbol|Locus ID|Cytoband|A|B", "TP53|7157|17p13|1|2"], {}, [1, 2]),
        (["Geneid|Chr|Start|End|Strand|Length|A|B", "TP53|17|1|9|+|8|1|2"], {}, [1, 2]),
        (["A|B|gene", "1.5|2|TP53"], {}, [1.5, 2]),
        (["sample|gene|value", "B|TP53|2", "A|TP53|1"], {}, [1, 2]),
        (["gene|A|B", "TP53|1|5", "TP53|4|3", "TP53|0|0"], {}, [4, 3]),
        (["gene|A|B", "TP53|1|5", "TP53|4|NA"], {"repeated_features": "mean"}, [2.5, 5]),
        (["gene|A|B", "TP53|1|5", "TP53|1|5"], {"repeated_features": "sum"}, [2, 10]),
    ],
)
def test_what_is_clear_or_settled_is_read(write, lines, options, expected):
    frame = only_view(write("x.tsv", *lines), **options)
    assert frame.to_dict() == {"TP53": dict(zip("AB", expected, strict=True))}


@pytest.mark.parametrize(
    ("lines", "patient"),
    [
        (["gene|1001", "TP53|1.5", "ESR1|2"], "1001"),
        (["|1001", "TP53|1.5", "ESR1|2"], "1001"),
        (['"P1"', '"TP53"|1.5', '"ESR1"|2'], "P1"),
        (["Our patient", "gene|P1", "TP53|1.5", "ESR1|2"], "P1"),
        (["TP53|1.5", "ESR1|2"], "x"),
        (["id|TP53|ESR1", "#12|1.5|2"], "#12"),
        (["TP53|ESR1", "P1|1.5|2"], "P1"),
    ],
)
def test_one_patient(write, lines, patient):
    frame = only_view(write("x.tsv", *lines))
    assert frame.to_dict("index") == {patient: {"TP53": 1.5, "ESR1": 2}}


def test_defaults_for_doubtful_genes_are_announced(write, warned):
    path = write("x.tsv", "gene|A|B", "1-Mar|1|2", "1-Mar|3|4", "AR|1|5", "AR|2|5")
    cohort = read_cohort(path, ignore="typo")
    assert list(cohort.views["x"]) == ["1-Mar", "1-Mar (2)", "AR"]
    for words in ("into dates", "repeated_features=", "'typo'"):
        assert words in warned(cohort)


@pytest.mark.parametrize(
    ("lines", "names"),
    [
        (["gene|A", "ENSG00000141510.17|1", "ENSG00000999999.1|2"], ["TP53", "ENSG00000999999"]),
        (
            ["gene|A", "ENSG00000182378.15_PAR_Y|1", "ENSG00000182378.15|2"],
            ["ENSG00000182378_PAR_Y", "PLCXD1"],
        ),
        (["gene|A", "TP53¦7157|1", "?¦100130426|2"], ["TP53", "100130426"]),
        (["gene|A", "EGFR¦EGFR_pY1068|1", "EGFR¦EGFR|2"], ["EGFR|EGFR_pY1068", "EGFR|EGFR"]),
        (["Entrez_Gene_Id|A", "7157|1", "2099|2"], ["TP53", "ESR1"]),
        (["Hugo_Symbol|Entrez_Gene_Id|A", "TP53|7157|1", "|99|2"], ["TP53", "99"]),
    ],
)
def test_gene_ids_become_symbols_and_nothing_is_merged(write, lines, names):
    assert list(only_view(write("x.tsv", *lines))) == names


def test_features_are_kept_as_written_or_averaged_by_gene(write):
    path = write("x.tsv", "gene|A", "NM_000546.5|1", "P53|3", "ENSG00000091831.2|5")
    assert only_view(path, features="symbols").loc["A"].to_dict() == {"TP53": 2, "ESR1": 5}
    assert "ENSG00000091831.2" in only_view(path, features="keep")


def test_probes_are_averaged_by_gene(write):
    path = write("m.tsv", "probe|A", "cg000001|0.2", "cg000002|0.4", "cg000003|0.9")
    with pytest.raises(InputError, match="probe_genes="):
        read_cohort(path, features="symbols")
    lines = (
        "IlmnID|CHR|UCSC_RefGene_Name",
        "cg000001|17|TP53;TP53",
        "cg000002|17|TP53",
        "cg000003|1|",
    )
    found = only_view(path, probe_genes=write("manifest.tsv", *lines))
    assert found.loc["A"].to_dict() == {"TP53": pytest.approx(0.3)}


@pytest.mark.parametrize("in_rows", [True, False])
@pytest.mark.parametrize("clue", ["clinical", "view", "known", "option", "symbols", "barcodes"])
def test_each_clue_alone_settles_the_orientation(write, view, clue, in_rows):
    square = view.iloc[:, :8] if clue == "symbols" else view.iloc[:, :8].add_prefix("f_")
    if clue == "barcodes":
        square.index = [f"GSM10{number}" for number in range(8)]
    files, options = [write("x.tsv", square if in_rows else square.T)], {}
    if clue == "clinical":
        files.append(write("clinical.tsv", pd.DataFrame({"age": 50}, square.index)))
    elif clue == "view":
        files.append(write("y.tsv", square.add_prefix("g")))
    elif clue == "known":
        options = {"known_features": square.columns}
    elif clue == "option":
        options = {"patients_in": f"x={'rows' if in_rows else 'columns'}"}
    np.testing.assert_array_equal(read_cohort(files, **options).views["x"], square)


def test_survival_inside_a_matrix_is_never_clustered(write, view):
    extra = {"subtype": "a", "age": 50, "OS.time": np.arange(8.0), "OS": [0, 1] * 4, "EFS": 0.5}
    cohort = read_cohort(write("x.tsv", view.assign(**extra)))
    assert list(cohort.views["x"]) == [*view.columns, "EFS"]
    assert cohort.survival.table["event"].sum() == 4


def test_a_folder_passes_over_what_is_not_data(write, view, tmp_path):
    write("mrna.tsv", view)
    write("outcomes.tsv", pd.DataFrame({"time": range(8), "status": [0, 1] * 4}, view.index))
    write("notes.txt", "These are the data of our study, as sent.", "Ask us, if in doubt, please.")
    write("README.md", "# Study")
    write("results/subtypes.tsv", "patient|subtype", "P-0|1")
    cohort = read_cohort(tmp_path)
    assert list(cohort.views) == ["mrna"]
    assert list(cohort.survival.columns) == ["time", "status"]
    assert {e.source for e in cohort.ledger if e.unit == "files"} == {
        "notes.txt",
        "README.md",
        "results/",
    }


def test_faulty_files_are_named(write, view, tmp_path):
    with pytest.raises(InputError, match=r"absent.tsv does not exist"):
        read_cohort(tmp_path / "absent.tsv")
    mrna, other = write("mrna.tsv", view), write("other.tsv", view.add_prefix("Q", axis=0))
    with pytest.raises(InputError, match=r"mrna.tsv shares no patient id.*other.tsv has 'QP-0'"):
        read_cohort([mrna, other])
    with pytest.raises(InputError, match=r"clinical.tsv shares no patient id"):
        read_cohort([mrna, write("clinical.tsv", "patient|age", "Z|50")])
    with pytest.raises(InputError, match="would both be the view 'mrna'"):
        read_cohort([mrna, write("mrna.txt", view)])
    for name in ("a.tsv.gz", "a.xlsx", "a.parquet"):
        (tmp_path / name).write_bytes(gzip.compress(mrna.read_bytes())[:-20])
        with pytest.raises(InputError, match=f"{name} is damaged"):
            read_cohort(tmp_path / name)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8", "utf-8-sig"])
def test_each_file_is_decoded_by_itself(tmp_path, encoding):
    (tmp_path / "x.tsv").write_text("gene\tZoë\nTNF-α\t1\n≥5\t2\n", encoding="utf-8")
    (tmp_path / "clinical.csv").write_text("patient,site\nZoë,Hôpital €\n", encoding=encoding)
    cohort = read_cohort(tmp_path)
    assert list(cohort.views["x"]) == ["TNF-α", "≥5"]
    assert cohort.clinical.to_dict() == {"site": {"Zoë": "Hôpital €"}}


def test_another_encoding_can_be_named_for_one_file(tmp_path):
    (tmp_path / "x.tsv").write_text("gene\tA\nTNF-α\t1\n", encoding="utf-8")
    (tmp_path / "clinical.csv").write_text("patient,sex\nA,男\n", encoding="gbk")
    cohort = read_cohort(tmp_path, per_file={"clinical.csv": {"encoding": "gbk"}})
    assert (list(cohort.views["x"]), cohort.clinical["sex"].tolist()) == (["TNF-α"], ["男"])


def test_a_stray_cell_far_from_a_table_is_refused_before_the_sheet_is_held(view, tmp_path):
    with pd.ExcelWriter(tmp_path / "x.xlsx") as book:
        view.to_excel(book, sheet_name="Data")
        book.sheets["Data"]["Z1048576"] = "oops"
    with pytest.raises(InputError, match=r"Z1048576.*stray cell"):
        read_cohort(tmp_path)


def test_limits_are_refused(write, view, monkeypatch, tmp_path):
    path = write("x.tsv", view.T)
    view.T.to_parquet(tmp_path / "x.parquet")
    with monkeypatch.context() as patch:
        patch.setattr(limits, "MAX_FEATURES", 10)
        for file in (path, tmp_path / "x.parquet"):
            with pytest.raises(InputError, match="over 10 rows"):
                read_cohort(file)
    for module in (limits, arrays):
        monkeypatch.setattr(module, "usable_memory", lambda: 2**30)
    with pytest.raises(InputError, match="rows of 800 would fit"):
        arrays.check_shape("x.tsv", 900_000, 800)


@pytest.mark.parametrize(
    ("name", "filling", "message"),
    [
        ("x", b"1", "a line of over 64 MB"),
        ("x", b"\n", "millions of lines"),
        ("x", b"g\t1\t2\n", "1,000,000 rows"),
        ("x", b"g" * 9000 + b"\t1\t2\n", "unpacks to over 1 GB"),
        ("clinical", b"g" * 90 + b"\t1\t2\n", "too many for a clinical table"),
    ],
    ids=["one line", "empty lines", "rows", "bytes", "clinical"],
)
def test_a_decompression_bomb_is_refused_from_its_start(
    tmp_path, monkeypatch, name, filling, message
):
    if "unpacks" in message:
        monkeypatch.setattr(limits, "MAX_DECOMPRESSED_BYTES", 2**30)
    start = gzip.compress(b"id\tA\tB\n" + b"a\t1\t2\n" * 300)
    member = gzip.compress(filling * (2**21 // len(filling)))
    path = tmp_path / f"{name}.tsv.gz"
    with path.open("wb") as file:
        file.write(start + member * 40)
        # Reading on would end in another error, since the rest of these 10 GB is not gzip.
        file.write(b"x" * len(member) * 5000)
    with pytest.raises(InputError, match=message):
        read_cohort(path)


def test_a_huge_matrix_is_single_precision_in_every_form(write, view, monkeypatch, tmp_path):
    monkeypatch.setattr(arrays, "MOST_DOUBLES", 50)
    view.to_parquet(tmp_path / "y.parquet")
    cohort = read_cohort([write("x.tsv", view), tmp_path / "y.parquet"])
    for frame in cohort.views.values():
        np.testing.assert_array_equal(frame, view.astype(np.float32), strict=True)
    assert "single precision" in str(cohort.ledger)


def test_every_reading_option_is_on_the_command_line():
    for_callers = {"known_features", "check_survival"}
    assert set(ReadOptions.model_fields) - set(InputSettings.model_fields) == for_callers
    with pytest.raises(InputError, match="Did you mean 'replicates'"):
        read_cohort([], replicate="mean")
