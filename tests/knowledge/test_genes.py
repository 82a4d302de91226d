import pytest

from omistrat.knowledge.genes import count_foreign, describe_genes, gene_keys, to_symbols
from omistrat.knowledge.store import BUNDLED, read_parquet


@pytest.mark.parametrize(
    "written",
    [
        "TP53", "tp53", " TP53 ", "p53", 7157, "7157", 7157.0, "ENSG00000141510",
        "ENSG00000141510.17", "ENSG00000141510.17|TP53", "NP_000537.3", "NM_000546", "P04637",
        "P04637-2", "sp|P04637|P53_HUMAN", "TP53|7157", "?|7157", "TP53_7157", "TP53 (7157)",
        "TP53_E63_R", "TP53_1",
    ],
)  # fmt: skip
def test_every_way_to_write_a_gene(written):
    assert to_symbols([written]).tolist() == ["TP53"]


def test_old_symbols_mixed_case_and_names_that_r_has_changed():
    found = to_symbols(["MLL3", "C10ORF82", "HLA.A", "SEPT9", "MLL3"])
    assert found.tolist() == ["KMT2C", "C10orf82", "HLA-A", "SEPTIN9", "KMT2C"]


@pytest.mark.parametrize(
    "written", ["PR", "cg18239753", "1007_s_at", "met_0001", "x_7157", "", "²"]
)
def test_ambiguous_and_unknown_ids_are_not_guessed(written):
    assert to_symbols([written]).isna().all()
    assert gene_keys([written]).tolist() == [written]


def test_every_current_symbol_stays_itself():
    symbols = read_parquet(BUNDLED / "genes.parquet")["symbol"].to_pylist()
    assert to_symbols(symbols).tolist() == symbols


def test_column_numbers_are_not_entrez_ids():
    assert to_symbols(range(500)).isna().all()
    assert to_symbols([1, 2, 9, 10, 12, 13, 14, 15, 16, 18]).notna().all()


def test_no_ids():
    assert to_symbols([]).empty
    assert count_foreign([]) == 0


def test_another_species_is_told_by_the_whole_list():
    mouse = ["Actb", "Gapdh", "Esr1", "Cd3e", "Col1a1", "Krt8", "0610007P14Rik"]
    assert count_foreign(mouse) == 7
    assert count_foreign(["ENSMUSG00000059552.3", "ENSMUSG00000029580"]) == 2
    assert count_foreign([gene.upper() for gene in mouse]) == 0
    assert count_foreign([f"Feature{number}" for number in range(9)]) == 0


def test_mouse_genes_are_never_taken_for_the_human_genes_whose_aliases_they_are():
    assert to_symbols(["MUP1", "MCPT1", "EAR2"]).tolist() == ["SLC25A19", "CPT1B", "NR2F6"]
    lookalikes = ["Spi1", "Cd14", "Actb", "Gapdh", "Mup1", "Mcpt1", "Ear2", "Ly6a"]
    assert to_symbols(lookalikes).dropna().tolist() == ["SPI1", "CD14", "ACTB", "GAPDH"]
    shouted = [gene.upper() for gene in [*lookalikes, "Gm12345", "H2-K1", "0610007P14Rik"]]
    assert count_foreign(shouted)
    assert to_symbols(["Her2"]).tolist() == ["ERBB2"]


def test_descriptions():
    assert describe_genes(["MIR21", "TP53", "?"])["type"].fillna("").tolist() == [
        "ncRNA",
        "protein-coding",
        "",
    ]


def test_the_bundle_is_small():
    assert sum(path.stat().st_size for path in BUNDLED.iterdir()) < 10e6
