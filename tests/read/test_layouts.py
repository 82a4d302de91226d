"""Programs' tables, lists of mutations and segments, against the values that were written."""

import gzip

import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse

from omistrat import InputError, read_cohort

MAF = "Hugo_Symbol|Variant_Classification|Tumor_Sample_Barcode"


def only_view(cohort):
    (frame,) = cohort.views.values()
    return frame


def assert_values(found, expected):
    assert sorted(found.columns) == sorted(expected.columns)
    assert list(found.index) == list(expected.index)
    np.testing.assert_array_equal(found[expected.columns], expected)


def melted(view, sample, feature, value):
    return view.rename_axis(sample).reset_index().melt(sample, var_name=feature, value_name=value)


def save(frame, path):
    frame.to_csv(path, sep="\t", index=False)
    return path


@pytest.mark.parametrize(
    "names",
    [
        ("SampleID", "Assay", "NPX"),
        ("sample", "feature", "value"),
        ("icgc_donor_id", "gene_id", "normalized_expression_value"),
        ("patient", "marker", "level"),
        ("ID", "Lipid_Name", "Lipid_Level"),
    ],
)
def test_long_tables(view, tmp_path, names):
    table = melted(view, *names).sort_values(names[0])
    assert_values(only_view(read_cohort(save(table, tmp_path / "x.tsv"))), view)


def test_a_long_table_with_positions_and_types_is_no_list_of_variants(view, tmp_path):
    table = melted(view, "sample", "gene", "value").assign(chr=1, start=5, end=9, type="mRNA")
    assert_values(only_view(read_cohort(save(table, tmp_path / "x.tsv"))), view)


def test_a_mofa_table_has_several_views_and_describes_its_samples(view, tmp_path):
    parts = {"rna": view, "protein": view.iloc[:6, :3] + 1}
    table = pd.concat(
        melted(frame, "sample", "feature", "value").assign(view=name)
        for name, frame in parts.items()
    )
    table["group"] = np.where(table["sample"] < "P-3", "a", "b")
    cohort = read_cohort(save(table.sample(frac=1, random_state=0), tmp_path / "mofa.tsv"))
    for name, frame in parts.items():
        assert_values(cohort.views[name], frame)
    assert cohort.clinical["group"].tolist() == [*"aaabbbbb"]


def test_olink_drops_controls_and_asks_about_a_sample_on_two_plates(view, tmp_path):
    table = melted(view, "SampleID", "Assay", "NPX").assign(SampleType="SAMPLE")
    first = table[table["SampleID"] == "P-0"]
    controls = [first.assign(SampleID="NC", SampleType="NEGATIVE_CONTROL", NPX=n) for n in (1, 2)]
    path = save(pd.concat([table, *controls]), tmp_path / "npx.tsv")
    assert_values(only_view(read_cohort(path)), view)
    save(pd.concat([table, first.assign(NPX=first["NPX"] + 2)]), path)
    with pytest.raises(InputError, match=r"P-0.*twice"):
        read_cohort(path)
    mean = only_view(read_cohort(path, replicates="mean"))
    np.testing.assert_allclose(mean.loc["P-0", view.columns], view.loc["P-0"] + 1)


def test_a_gene_that_a_long_table_lists_twice_is_one_feature(view, tmp_path):
    table = melted(view, "sample", "gene", "value")
    again = table[table["gene"] == "MYC"].assign(value=-9.5)
    assert_values(only_view(read_cohort(save(pd.concat([again, table]), tmp_path / "x.tsv"))), view)


def test_a_diann_report_repeats_each_protein_for_its_precursors(write):
    rows = "a|P1;P9|TP53|AAK|500", "a|P1;P9|TP53|CCK|500", "b|P1;P9|TP53|AAK|0", "b|P2|MYC|K|70"
    path = write("report.tsv", "Run|Protein.Group|Genes|Precursor.Id|PG.MaxLFQ", *rows)
    np.testing.assert_array_equal(only_view(read_cohort(path)), [[500, np.nan], [np.nan, 70]])


@pytest.mark.parametrize(
    ("header", "annotation", "decoy"),
    [
        (r"Protein.Group|Genes|First.Protein.Description|N.Sequences|D:\x\a.d|/y/b.raw.dia",
         "{}|G|text|7", "Cont_P9|G|text|7"),
        ("Majority.protein.IDs|Q.value|Reverse|LFQ.intensity.a|LFQ.intensity.b",
         "{};X|0.1|", "P9|0.1|+"),
        ("Protein|Protein ID|Entry Name|Protein Probability|a Intensity|b Intensity",
         "sp|{}|E|1", "contam_sp|P9|E|1"),
        ("Protein|Protein ID|Entry Name|Protein Probability|a Razor Intensity|b Razor Intensity",
         "sp|{}|E|1", None),
        (r"Genes|N.Sequences|D:\x\a.d|D:\x\b.d", "{}|7", None),
        ("gene|a_rpkm|b_rpkm|a_raw|b_raw", "{}|0.5|0.7", None),
        ("PG.ProteinGroups|PG.Genes|[1] a.raw.PG.Quantity|[2] b.raw.PG.Quantity", "{}|G", None),
        ("Master|Accession|Contaminant|# PSMs|Abundance: a|Abundance: b",
         "yes|{}|False|7", "yes|P9|True|7"),
        ("Code Class|Name|Accession|a.RCC|b.RCC", "Endogenous|{}|NM", "Positive|POS_A|ERCC"),
    ],
)  # fmt: skip
def test_samples_among_columns_of_annotation(write, header, annotation, decoy):
    rows = [f"{annotation.format('P1')}|500|600", f"{annotation.format('P2')}|70|80"]
    path = write("x.tsv", header, *rows, *([f"{decoy}|9|9"] if decoy else []))
    expected = {"P1": {"a": 500, "b": 600}, "P2": {"a": 70, "b": 80}}
    assert only_view(read_cohort(path)).to_dict() == expected


def test_lists_from_the_api_of_cbioportal(write, tmp_path):
    header = "hugoGeneSymbol|sampleId|patientId"
    write("cna.tsv", f"{header}|alteration", "MYC|s1|p1|2", "RB1|s2|p2|-2")
    write("snv.tsv", f"{header}|mutationType", "TP53|s1|p1|Splice_Site", "RB1|s2|p2|Silent")
    views = read_cohort(tmp_path).views
    assert views["cna"].to_dict() == {"MYC": {"p1": 2, "p2": 0}, "RB1": {"p1": 0, "p2": -2}}
    assert read_cohort(tmp_path / "snv.tsv").views["snv"].to_dict() == {"TP53": {"p1": 1, "p2": 0}}


def test_silac_labels_are_measures_and_not_patients(write):
    names = ["", " L", " H", " a", " L a", " H a", " b", " L b", " H b"]
    header = "|".join(["Majority protein IDs", *(f"Intensity{name}" for name in names)])
    path = write("combined/proteinGroups.txt", header, "P1|1000|400|600|300|100|200|700|300|400")
    write("combined/msms.txt", "Raw file|Scan number|Sequence", "a|1|AAK")
    for measure, expected in (("Intensity", [300, 700]), ("Intensity H", [200, 400])):
        found = only_view(read_cohort(path.parent, measure=measure))
        assert found["P1"].to_dict() == dict(zip("ab", expected, strict=True))


def test_olink_s_wide_export(write):
    path = write(
        "npx.txt",
        "Study|NPX Manager||||",
        "Panel|Onc|Onc|Onc|Onc|Onc",
        "Assay|IL8|Inc Ctrl 1|MMP1|Plate ID|QC Warning",
        "Uniprot ID|P10145||P03956||",
        "OlinkID|OID1|OID2|OID3||",
        "a|1.5|9|-2|plate1|Pass",
        "CONTROL_SAMPLE_AS 1|1|9|1|plate1|Pass",
        "b|2.5|9||plate2|Pass",
        "LOD|0.1|0|0.2||",
    )
    cohort = read_cohort(path)
    expected = pd.DataFrame({"IL8": [1.5, 2.5], "MMP1": [-2, np.nan]}, ["a", "b"])
    assert_values(only_view(cohort), expected)
    assert cohort.clinical["Plate ID"].tolist() == ["plate1", "plate2"]


def test_metabolon(write):
    about = "||SAMPLE NAME|a|b", "||RUN DAY|1|2"
    rows = "BIOCHEMICAL|COMP_ID|Group HMDB|x|x", "citrate|15|HMDB1|500.5|7", "urate|16||9|"
    cohort = read_cohort(write("metabolites.txt", *about, *rows))
    expected = pd.DataFrame({"citrate": [500.5, 7], "urate": [9, np.nan]}, ["a", "b"])
    assert_values(only_view(cohort), expected)
    assert cohort.clinical["RUN DAY"].tolist() == [1, 2]


def test_a_patient_s_visits_are_no_features(write, view, tmp_path):
    write("mrna.tsv", view)
    rows = [f"P-{p}|2020-0{p + 1}-{day}|{day}.5" for p in range(8) for day in range(10, 22)]
    write("psa.tsv", "patient|drawn|psa", *rows)
    assert list(read_cohort(tmp_path).views) == ["mrna"]


def test_somascan(write):
    about = "SeqId|1-1|2-1|3-1", "EntrezGeneSymbol|TP53||TP53", "Organism|Human|Mouse|Human"
    rows = "a|Sample|60||500|9|70", "c|Buffer|||1|1|1", "b|Sample|70||600|9|80"
    header = "SampleId|SampleType|Age||||"
    lines = ["^HEADER", "!Version|1.2", "^TABLE_BEGIN", *(f"|||{row}" for row in about), header]
    cohort = read_cohort(write("plasma.adat", *lines, *rows))
    assert cohort.views["plasma"].to_dict("list") == {"TP53_1-1": [500, 600], "TP53_3-1": [70, 80]}
    assert cohort.clinical["Age"].tolist() == [60, 70]
    with pytest.raises(InputError, match="cut short"):
        read_cohort(write("plasma.adat", *lines, "a|Sample|60||500"))


def test_gistic_lesions_are_calls_or_changes_and_never_both(write):
    path = write(
        "all_lesions.conf_90.txt",
        "Unique Name|Descriptor|q values|Amplitude Threshold|a|b|",
        "Amplification Peak  1|8q24 |0.01|0: t<0.1|2|0|",
        "Deletion Peak  1|9p21|0.02|0: t>-0.1|0|1|",
        "Amplification Peak  1 - CN values|8q24|0.01|Actual|1.5|0.25|",
        "Deletion Peak  1 - CN values|9p21|0.02|Actual|0|-0.5|",
    )
    expected = {"Amplification Peak 1 8q24": [2, 0], "Deletion Peak 1 9p21": [0, -1]}
    assert only_view(read_cohort(path)).to_dict("list") == expected
    changes = only_view(read_cohort(path, measure="CN values"))
    assert changes.to_numpy().tolist() == [[1.5, 0], [0.25, -0.5]]


@pytest.mark.parametrize(
    ("file", "header", "row"),
    [
        ("{}ReadsPerGene.out.tab", ["N_unmapped|5|5|5", "N_ambiguous|1|1|1"], "{}|{:.0f}|1|2"),
        ("{}/ReadsPerGene.out.tab", ["N_unmapped|5|5|5"], "{}|{:.0f}|1|2"),
        ("{0}/{0}.genes.results", ["gene_id|length|expected_count|TPM"], "{}|9|{}|7"),
        ("{}_featureCounts.txt", ["# x", "Geneid|Chr|Start|End|Strand|Length|x.bam"],
         "{}|1|2|3|+|2|{}"),
        ("counts_{}.tsv", [], "{0}|{0}|chr1|{1:.0f}"),
        ("{}.txt", ["gene_id|count"], "{}|{}"),
        ("rcc/{}.RCC", ["<Code_Summary>", "CodeClass,Name,Accession,Count", "Positive,POS_A,E,9"],
         "Endogenous1,{},NM_1,{}"),
    ],
)  # fmt: skip
def test_a_file_for_each_sample(write, view, tmp_path, file, header, row):
    counts = (view.abs() * 1000).round()
    for patient, values in counts.iterrows():
        write(file.format(patient), *header, *(row.format(*pair) for pair in values.items()))
    assert_values(read_cohort(tmp_path).views["mrna"], counts)


def test_files_are_named_after_the_part_that_the_clinical_table_knows(write, warned, tmp_path):
    write("clinical.tsv", "patient|age", "P_7|70", "P_12|60")
    for lane, patient in enumerate(("P_7", "P_12")):
        write(f"star/run{lane}_{patient}_L{lane}.counts", f"TP53|{500 + lane}", "MYC|3")
    cohort = read_cohort(tmp_path)
    assert cohort.views["mrna"]["TP53"].to_dict() == {"P_12": 501, "P_7": 500}
    assert "'run0_P_7_L0.counts' is 'P_7'" in warned(cohort)

    write("mrna.tsv", "gene|P_7|P_12", "TP53|1.5|2.5")
    assert only_view(read_cohort(tmp_path))["TP53"].tolist() == [2.5, 1.5]


def test_an_icgc_download(write, tmp_path):
    write(
        "donor.tsv",
        "icgc_donor_id|donor_vital_status|donor_survival_time|donor_interval_of_last_followup",
        "DO1|deceased|50|40",
        "DO2|alive||90",
    )
    specimens = {"SP1|DO1": "Primary tumour", "SP2|DO1": "Normal - solid", "SP3|DO2": "Primary"}
    header = "icgc_specimen_id|icgc_donor_id"
    write("specimen.tsv", f"{header}|specimen_type", *(f"{k}|{v}" for k, v in specimens.items()))
    rows = [f"{ids}|TP53|0.5|{100 * at}" for at, ids in enumerate(specimens, 1)]
    write("exp_seq.tsv", f"{header}|gene_id|normalized_read_count|raw_read_count", *rows)
    cohort = read_cohort(tmp_path)
    assert cohort.views["exp_seq"].to_dict() == {"TP53": {"DO1": 100, "DO2": 300}}
    assert cohort.normals["exp_seq"].to_dict() == {"TP53": {"DO1": 200}}
    assert cohort.survival.table["time"].tolist() == [50, 90]


def test_10x_samples_are_stacked_though_they_share_a_barcode(write, tmp_path):
    for number, prefix in enumerate(("GSM1_", "GSM2_"), 1):
        with gzip.open(tmp_path / f"{prefix}matrix.mtx.gz", "wb") as file:
            scipy.io.mmwrite(file, scipy.sparse.coo_array([[300 * number], [7]]))
        write(f"{prefix}features.tsv", "ENSG00000141510|TP53", "ENSG00000091831|ESR1")
        write(f"{prefix}barcodes.tsv", "AAAA-1")
    cohort = read_cohort(tmp_path)
    assert cohort.views["rna"]["TP53"].to_dict() == {"GSM1_AAAA-1": 300, "GSM2_AAAA-1": 600}
    assert cohort.clinical["library"].tolist() == ["GSM1", "GSM2"]


def test_geo_finds_the_specimen_in_either_channel(write):
    path = write(
        "series_matrix.txt",
        "!Sample_source_name_ch1|mix|mix|tumour",
        "!Sample_characteristics_ch1|age: 0|age: 0|age: 70; stage: I",
        "!Sample_source_name_ch2|tumour|tumour|mix",
        "!Sample_characteristics_ch2|age: 50|age: 60|age: 0",
        "!series_matrix_table_begin",
        "ID_REF|GSM1|GSM2|GSM3",
        "1_at|1.5|2|3",
    )
    assert read_cohort(path).clinical["age"].tolist() == [50, 60, 70]


def test_geo_counts_are_joined_to_their_series_by_title(write, tmp_path):
    top = "!Sample_title|b|a", "!Sample_characteristics_ch1|age: 50|age: 60"
    series = write("series.txt", *top, "!series_matrix_table_begin", "ID_REF|GSM1|GSM2")
    counts = write("counts.tsv", "gene|a|b", "TP53|500|7", "MYC|9|900")
    for cohort in (read_cohort(tmp_path), read_cohort(counts, clinical=series)):
        assert cohort.clinical["age"].to_dict() == {"a": 60, "b": 50}
    titles = "!Sample_title|Tumour of b [RNA]|Primary tumour of a [RNA]"
    write("series.txt", titles, top[1], "!series_matrix_table_begin", "ID_REF|GSM1|GSM2")
    assert read_cohort(tmp_path).clinical["age"].to_dict() == {"a": 60, "b": 50}


CLASSES = {
    "Missense_Mutation": "missense", "nonsynonymous SNV": "missense", "stopgain": "nonsense",
    "missense_variant&splice_region_variant": "missense", "splicing": "splice site",
    "nonframeshift deletion": "in-frame", "Frame_Shift_Ins": "frameshift",
    "Nonstop_Mutation": "start or stop lost", "synonymous SNV": None, "5'Flank": None,
    "splice_donor_region_variant": None, "ncRNA_splicing": None, "IGR": None, "weird": "other",
}  # fmt: skip


def test_classes_of_mutation_and_an_unknown_one(write, warned):
    rows = [f"G{at}|{name}|TCGA-AA-0001-01A" for at, name in enumerate(CLASSES)]
    cohort = read_cohort(
        path := write("m.maf", MAF, *rows, "G0|Nonsense_Mutation|TCGA-AA-0001-11A")
    )
    listed = cohort.mutations["m"]
    expected = {f"G{at}": name for at, name in enumerate(CLASSES.values()) if name}
    assert dict(zip(listed["gene"], listed["consequence"], strict=True)) == expected
    assert set(listed["patient"]) == {"TCGA-AA-0001"}
    assert sorted(cohort.views["m"]) == sorted(expected)
    assert "non-silent: 'weird'" in warned(cohort)
    assert "G13" not in read_cohort(path, ignore="weird").views["m"]


def test_calls_that_were_refuted_do_not_count(write):
    rows = "TP53|Splice_Site|a|Somatic", "TP53|Splice_Site|b|Wildtype", "MYC|Silent|b|Somatic"
    cohort = read_cohort(write("m.maf", f"{MAF}|Mutation_Status", *rows))
    assert cohort.views["m"].to_dict() == {"TP53": {"a": 1, "b": 0}}


@pytest.mark.parametrize("barcode", ["{}", "TUMOR"])
def test_a_maf_for_each_sample(write, tmp_path, barcode):
    for sample, genes in {"a1": ["TP53"], "b2": ["TP53", "MYC"], "c3": []}.items():
        write(f"{sample}.maf", MAF, *(f"{g}|Splice_Site|{barcode.format(sample)}" for g in genes))
    found = read_cohort(tmp_path).views["mutation"]
    assert found.loc[["a1", "b2", "c3"]].to_dict("list") == {"MYC": [0, 1, 0], "TP53": [1, 1, 0]}


def test_two_callers_are_two_views(write, tmp_path):
    for caller in ("mutect", "varscan"):
        write(f"{caller}.maf", MAF, "TP53|Splice_Site|a", f"{caller}|Splice_Site|b")
    assert list(read_cohort(tmp_path).views) == ["mutect", "varscan"]


def test_segments_become_bins_weighted_by_overlap(write, tmp_path):
    write(
        "cn.seg",
        "ID|chrom|loc.start|loc.end|num.mark|seg.mean",
        "a|chr1|1|1250000|9|1",
        "a|chr1|1250001|200000000|9|-1",
        "a|chrY|1|9000000|9|-3",
        "b|1|500001|2.0e+08|9|0.5",
        "b|23|1|1000000|9|0.25",
    )
    bins = read_cohort(tmp_path).views["cn"]
    assert bins.shape == (2, 201)
    assert bins.iloc[:, :3].to_dict("list") == {
        "chr1:1-1000000": [1, 0.5],
        "chr1:1000001-2000000": [-0.5, 0.5],
        "chr1:2000001-3000000": [-1, 0.5],
    }
    np.testing.assert_array_equal(bins["chrX:1-1000000"], [np.nan, 0.25])


def test_segments_with_two_alleles_or_an_unknown_measure(write):
    rows = [f"a|{chromosome}|1|1000000|{chromosome}|1" for chromosome in range(1, 5)]
    cohort = read_cohort(write("cn.tsv", "Trial.ID|chr|startpos|endpos|nMajor|nMinor", *rows))
    assert (only_view(cohort).loc["a"].tolist(), cohort.kinds["cn"]) == ([2, 3, 4, 5], "copies")
    with pytest.raises(InputError, match="rename that column"):
        read_cohort(write("cn.tsv", "Trial.ID|chr|startpos|endpos|level|markers", *rows))


def test_a_list_of_records_is_not_taken_for_a_matrix(write):
    path = write("x.tsv", "gene|a|b", *(f"TP53|{at}.5|1" for at in range(20)))
    with pytest.raises(InputError, match="list of records"):
        read_cohort(path)
    assert only_view(read_cohort(path, repeated_features="mean"))["TP53"].tolist() == [10, 1]


def test_segments_of_a_few_loci_are_read_only_when_named(write, view, tmp_path):
    path = write("cn.tsv", "Sample|Chromosome|Start.bp|End.bp|Seg.CN", "P-0|1|1|3000000|0.5")
    write("mrna.tsv", view)
    assert list(read_cohort(tmp_path).views) == ["mrna"]
    assert only_view(read_cohort(path)).shape == (1, 3)
    write("cn.tsv", "Sample|Chromosome|Start.bp|End.bp|Seg.CN", "P-0|1|9|3|0.5")
    with pytest.raises(InputError, match="no stretch of chromosome 1"):
        read_cohort(path)


@pytest.fixture
def profile(write):
    def write_profile(name, assay, datatype, *lines):
        fields = f"genetic_alteration_type: {assay}", f"datatype: {datatype}", f"stable_id: {name}"
        write(f"{name}.meta", *fields, f"data_filename: data_{name}.txt")
        write(f"data_{name}.txt", *lines)

    return write_profile


def test_cbioportal_prefers_values_to_outliers_and_counts_to_fpkm(profile, tmp_path):
    for name in ("outliers", "fpkm", "read_counts", "tpm"):
        datatype = "DISCRETE" if name == "outliers" else "CONTINUOUS"
        profile(name, "MRNA_EXPRESSION", datatype, "Hugo_Symbol|a|b", "TP53|1|0")
    assert list(read_cohort(tmp_path).views) == ["read_counts"]
    profile("array", "MRNA_EXPRESSION", "CONTINUOUS", "Hugo_Symbol|a|b|c", "TP53|1|0|2.5")
    assert list(read_cohort(tmp_path).views) == ["array"]


def test_a_gene_off_a_sample_s_panel_is_missing(profile, write, warned, tmp_path):
    calls = "TP53|Splice_Site|a", "TP53|Splice_Site|c", "MYC|Splice_Site|c", "RB1|Splice_Site|d"
    profile("mutations", "MUTATION_EXTENDED", "MAF", MAF, *calls, "TP53|Silent|b")
    rows = "SAMPLE_ID|mutations", "a|SMALL", "b|SMALL", "c|LARGE", "d|NA"
    profile("gene_panel_matrix", "GENE_PANEL_MATRIX", "GENE_PANEL_MATRIX", *rows)
    inferred = read_cohort(tmp_path)
    nan = np.nan
    expected = [[nan, nan, 1], [nan, nan, 0], [1, nan, 1], [0, 1, 0]]
    np.testing.assert_array_equal(inferred.views["mutations"], expected)
    assert "different gene panels" in warned(inferred)
    assert inferred.clinical["gene_panel"].tolist()[:3] == ["SMALL", "SMALL", "LARGE"]

    write("data_gene_panel_1.txt", "stable_id: SMALL", "gene_list: TP53|RB1")
    write("data_gene_panel_2.txt", "stable_id: LARGE", "gene_list: TP53|RB1|MYC")
    listed = read_cohort(tmp_path)
    expected = [[nan, 0, 1], [nan, 0, 0], [1, 0, 1], [0, 1, 0]]
    np.testing.assert_array_equal(listed.views["mutations"], expected)
    assert "gene panels" not in warned(listed)


def test_a_study_without_its_meta_files(write, tmp_path):
    write("data_clinical_patient.txt", "PATIENT_ID|AGE", "p1|50", "p2|60")
    write("data_clinical_sample.txt", "PATIENT_ID|SAMPLE_ID", "p1|a", "p2|b")
    write("data_timeline_status.txt", "PATIENT_ID|STATUS", "p1|x", "p1|y")
    write("data_mutations.txt", MAF, "TP53|Splice_Site|a", "MYC|Splice_Site|b")
    write("data_gene_panel_matrix.txt", "SAMPLE_ID|mutations", "a|SMALL", "b|NA")
    write("data_mrna.txt", "Hugo_Symbol|a|b", "TP53|1.5|2.5")
    cohort = read_cohort(tmp_path)
    np.testing.assert_array_equal(cohort.views["data_mutations"], [[np.nan, 1], [1, 0]])
    assert cohort.views["data_mrna"]["TP53"].to_dict() == {"p1": 1.5, "p2": 2.5}


@pytest.mark.parametrize("name", ["counts.csv", "counts.rds", "counts.tsv.gz"])
def test_a_file_that_git_has_not_fetched(write, name):
    path = write(name, "version https://git-lfs.github.com/spec/v1", "oid sha256:22", "size 9")
    with pytest.raises(InputError, match="git lfs pull"):
        read_cohort(path.parent)


def test_mouse_genes_keep_their_names(write, view, warned):
    genes = ["Actb", "Gapdh", "Cd14", "Spi1", "Mup1", "Ear2"]
    path = write("mrna.tsv", view.iloc[:, :6].set_axis(genes, axis=1))
    cohort = read_cohort(path, features="symbols")
    assert list(cohort.views["mrna"]) == genes
    assert "Mouse genes" in warned(cohort)
