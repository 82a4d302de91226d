"""What column names and ids give away about what they hold."""

import re
from collections.abc import Iterable, Sequence
from typing import TypeVar

import pandas as pd

from omistrat.cohort.endpoints import find_endpoints, survival_names
from omistrat.names import squash

SUBTYPES_FILE = "subtypes.tsv"
# All as `squash` leaves them.
SYMBOL_COLUMNS = (
    "hugosymbol", "genesymbol", "symbol", "hgncsymbol", "externalgenename", "ucscrefgenename",
    "prgenesymbol", "genesymbols", "genename", "genenames", "gene", "genes",
)  # fmt: skip
ENTREZ_COLUMNS = (
    "entrezgeneid",
    "entrezid",
    "entrez",
    "entrezgene",
    "ncbigeneid",
    "geneid",
    "locusid",
)
ANNOTATION_COLUMNS = frozenset({
    *SYMBOL_COLUMNS, *ENTREZ_COLUMNS, "name", "description", "genedescription", "genetitle",
    "genetype", "biotype", "genebiotype", "cytoband", "chr", "chrom", "chromosome", "seqnames",
    "start", "end", "chromstart", "chromend", "position", "genomiccoordinate", "strand", "length",
    "genelength", "width", "ensembl", "ensemblid", "ensemblgeneid", "transcriptid", "transcriptids",
    "refseq", "accession", "uniprot", "uniprotid", "probe", "probeid", "probesetid", "proteinname",
    "proteinnames", "proteinid", "phosphosite", "phosphosites", "entitystableid", "gweight",
})  # fmt: skip
PATIENT_COLUMNS = (
    "casessubmitterid", "casesubmitterid", "bcrpatientbarcode", "patientbcrpatientbarcode",
    "patient", "patientid", "patientidentifier", "participant", "participantid", "subject",
    "subjectid", "donor", "donorid", "caseid", "patientno", "patientnumber",
)  # fmt: skip
SAMPLE_COLUMNS = ("sample", "sampleid", "samples", "samplename", "samplebarcode", "barcode")
ID_COLUMNS = (*SAMPLE_COLUMNS, *PATIENT_COLUMNS, "submitterid", "recordid", "id")
TISSUE_COLUMNS = (
    "tissue", "tissuetype", "sampletype", "sampletypesamples", "tissuetypesamples", "definition",
    "tumornormal", "tumournormal", "tumordescriptor", "specimentype",
)  # fmt: skip

_CLINICAL_COLUMN = re.compile(
    r"age(?:at\w+|years|inyears)?|sex|gender|race|ethnicity|bmi|batch|plate|subtype\w*|pam50\w*"
    r"|(?:ajcc|pathologic|clinical|tumou?r|figo)*(?:stage|grade)|histology|diagnosis|smoking\w*"
    r"|(?:vital)?status|daysto\w+|yearstobirth|(?:er|pr|her2)status|tissue|sampletype|purity"
    r"|casessubmitterid|casesubmitterid|group|condition|class|label|cluster|treatment|response|outcome|cohort"
)
_FEATURE_ID = re.compile(
    r"(?i)ENS[A-Z]*[GTP]\d{6}|cg\d{6}|ch\.\w+\.\d|rs\d{3}|hsa[-._](?:mir|let)|MIMAT\d|[NX][MPR]_\d"
    r"|.+_at$|HMDB\d|ILMN_\d|A_\d\d_P\d|[^|]+\|\d+$|chr[\dXY]+[:._]\d"
)
_SAMPLE_ID = re.compile(
    r"(?i)(?:TCGA|TARGET|C3[LN]|GTEX)[-._]|GSM\d{3}|[SED]RR\d{5}|[ACGT]{12,}|\w\w[-.]\w{4}\.\d\dTCGA"
)
_SAMPLE_SIZE = 300
_END_COLUMNS = 100
_MOST_SEARCHED = 3_000
_LONG_NUMBER = re.compile(r"\d{3}")

Item = TypeVar("Item")


def clinical_names(names: Sequence[str]) -> set[str]:
    """The names that belong in a clinical table. EFS is a gene, unless it has a time beside it."""
    words = [name for name in names if not _LONG_NUMBER.search(name)]
    paired = {column for endpoint in find_endpoints(words) for column in endpoint.columns}
    alone = {
        name for name in survival_names(words) if len(name) > 4 or squash(name) in ("os", "time")
    }
    return paired | alone | {name for name in words if _CLINICAL_COLUMN.fullmatch(squash(name))}


def at_ends(columns: Sequence[Item]) -> list[Item]:
    """The columns at either end of a header, where all that is no measurement usually stands."""
    return [*columns[:_END_COLUMNS], *columns[_END_COLUMNS:][-_END_COLUMNS:]]


def searched(columns: Sequence[Item]) -> list[Item]:
    """Every column, or only those `at_ends` of a header too wide for anyone to have edited."""
    return list(columns) if len(columns) <= _MOST_SEARCHED else at_ends(columns)


def is_gdc_header(names: Sequence[str]) -> bool:
    """Whether these are the columns of a clinical table from the GDC, of any year."""
    oldest = {"case_id", "submitter_id", "project_id"}
    return bool({"cases.submitter_id", "case_submitter_id"} & set(names)) or oldest <= set(names)


def first_named(names: Iterable[str], wanted: Iterable[str]) -> str | None:
    """The name that squashes to the earliest of `wanted`."""
    by_key = {squash(name): name for name in reversed(list(names))}
    return next((by_key[key] for key in wanted if key in by_key), None)


def spread(ids: Sequence[str] | pd.Index, about: int = _SAMPLE_SIZE) -> list[str]:
    """Some ids from all over a list."""
    return list(ids[:: max(1, len(ids) // about)])


def is_feature_id(name: str) -> bool:
    """Whether a name is the accession of a gene, a transcript, a protein or a probe."""
    return bool(_FEATURE_ID.match(name))


def is_sample_id(name: str) -> bool:
    """Whether a name is the barcode or the accession of a sample or a cell."""
    return bool(_SAMPLE_ID.match(name))


def are_feature_ids(ids: Sequence[str] | pd.Index) -> bool:
    """Whether most ids are accessions of genes, transcripts, proteins or probes."""
    return _mostly(_FEATURE_ID, ids)


def are_sample_ids(ids: Sequence[str] | pd.Index) -> bool:
    """Whether most ids are barcodes or accessions of samples or cells."""
    return _mostly(_SAMPLE_ID, ids)


def _mostly(pattern: re.Pattern[str], ids: Sequence[str] | pd.Index) -> bool:
    sample = spread(ids)
    return sum(bool(pattern.match(text)) for text in sample) > len(sample) / 2
