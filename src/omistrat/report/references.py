"""The papers that a methods paragraph cites, numbered as they come up."""

_PAPERS = {
    "ari": "Hubert and Arabie, J. Classif. 2, 193-218 (1985).",
    "benjamini": "Benjamini and Hochberg, J. R. Stat. Soc. B 57, 289-300 (1995).",
    "combat": "Johnson, Li and Rabinovic, Biostatistics 8, 118-127 (2007).",
    "cox": "Cox, J. R. Stat. Soc. B 34, 187-220 (1972).",
    "ease": "Hosack et al., Genome Biol. 4, R70 (2003).",
    "efron": "Efron, J. Am. Stat. Assoc. 72, 557-565 (1977).",
    "go": "Ashburner et al., Nat. Genet. 25, 25-29 (2000); The Gene Ontology Consortium, "
    "Nucleic Acids Res., doi:10.1093/nar/gkaf1292.",
    "golub": "Golub et al., Science 286, 531-537 (1999).",
    "gsea": "Subramanian et al., PNAS 102, 15545-15550 (2005).",
    "gsva": "Hänzelmann, Castelo and Guinney, BMC Bioinformatics 14, 7 (2013).",
    "jaccard": "Hennig, Comput. Stat. Data Anal. 52, 258-271 (2007).",
    "kaplan": "Kaplan and Meier, J. Am. Stat. Assoc. 53, 457-481 (1958).",
    "limma": "Smyth, Stat. Appl. Genet. Mol. Biol. 3, article 3 (2004).",
    "lin": "Lin, ICML 1998, 296-304.",
    "logrank": "Mantel, Cancer Chemother. Rep. 50, 163-170 (1966).",
    "resnik": "Resnik, IJCAI 1995, 448-453.",
    "smote": "Chawla et al., J. Artif. Intell. Res. 16, 321-357 (2002).",
    "ssgsea": "Barbie et al., Nature 462, 108-112 (2009).",
    "tmm": "Robinson and Oshlack, Genome Biol. 11, R25 (2010).",
    "umap": "McInnes, Healy and Melville, arXiv:1802.03426 (2018).",
    "voom": "Law et al., Genome Biol. 15, R29 (2014).",
    "wang": "Wang et al., Bioinformatics 23, 1274-1281 (2007).",
    "westfall": "Westfall and Young, Resampling-Based Multiple Testing (Wiley, 1993).",
}


class References:
    """Call it with a key for the mark to put in the text: ``" [3]"``."""

    def __init__(self) -> None:
        self.cited: list[str] = []

    def __call__(self, key: str | None) -> str:
        """Nothing, for a step that has no paper here."""
        return self.mark(_PAPERS[key]) if key in _PAPERS else ""

    def mark(self, paper: str) -> str:
        """The mark of a paper that is given in full."""
        if paper not in self.cited:
            self.cited.append(paper)
        return f" [{self.cited.index(paper) + 1}]"
