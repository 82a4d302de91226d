"""The bundled cohort: 769 breast tumours of The Cancer Genome Atlas."""

from pathlib import Path

from omistrat.cohort import Cohort
from omistrat.read import read_cohort

DEMO_FOLDER = Path(__file__).parent / "tcga-breast"
DEMO_CAVEAT = (
    "This cohort's mRNA and methylation features were picked for how well they separate PAM50, "
    "so any agreement with PAM50 is flattered. It is a demonstration, not a measure of quality."
)


def load_demo() -> Cohort:
    """mRNA, methylation and miRNA of 769 TCGA breast tumours, with survival and PAM50.

    The mRNA and methylation features were picked against PAM50, which flatters agreement with it.

    Examples
    --------
    >>> len(load_demo())
    769
    """
    cohort = read_cohort(DEMO_FOLDER)
    cohort.ledger.record("pam50", "selected", "columns", DEMO_CAVEAT, ["pam50"])
    return cohort
