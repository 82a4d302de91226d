"""Which drugs each subtype responds to."""

import re
from collections.abc import Collection, Iterator
from typing import Any, TypedDict

import pandas as pd

from omistrat.cohort import Cohort, as_cohort
from omistrat.errors import InputError
from omistrat.explain.labels import aligned, circular_views
from omistrat.explain.lesions import DISCRETE_KINDS
from omistrat.explain.scores import compare_scores
from omistrat.explain.tables import filled_tables, labelled, stacked
from omistrat.findings import Findings
from omistrat.knowledge.assays import DRUG_MEASURE, views_of
from omistrat.prepare.transform import transformed_view

CLINICAL = "clinical"
_RISES_WITH_RESPONSE = re.compile(
    r"sensitivity|inhibition|kill|(?<![a-z])(?:s?dss|aac|p(?:ic|ec|gi)_?50)(?![a-z])", re.IGNORECASE
)
_DOSE = r"^(.+?)[_:@ ](?:c|d|dose)?[\d.]+ ?(?:[nuµm]M)?$"
_NAMED, _DRAWN = 5, 6


class DrugSummary(TypedDict, total=False):
    """The keys that drug response gives: the drugs that each subtype is most sensitive to."""

    drugs: dict[str, list[str]]


def drug_response(
    cohort: Any, subtypes: Any, *, built_from: Collection[str] | None = None
) -> pd.DataFrame:
    """Compare each subtype's response to each drug with that of the other patients.

    Responses are taken from a view named for them (``drug``, ``viability``, ``ic50``, ``dss``),
    and from clinical columns such as ``cisplatin_ic50``. Features that name doses of one drug
    (``ibrutinib_1``, ``ibrutinib_2``) are averaged. Lower values count as a stronger response, as
    they do for viability, IC50 and AUC, unless the name says sensitivity, inhibition, DSS or AAC.

    Parameters
    ----------
    cohort, subtypes, built_from
        As for `find_markers`.

    Returns
    -------
    subtype, view, drug, patients, median
    effect, auc
        As for markers, but positive and above one half where the subtype responds more.
    notable, p_value, p_adjusted

    Examples
    --------
    >>> viability = pd.DataFrame({"ibrutinib": [0.5, 0.6, 0.4, 0.9, 1.1, 1.0]})
    >>> drug_response({"drug": viability}, list("aaabbb")).set_index("subtype")["auc"].to_dict()
    {'a': 1.0, 'b': 0.0}
    """
    cohort = as_cohort(cohort)
    found = describe_drugs(cohort, aligned(subtypes, cohort.patients), built_from)
    if "drug_response" not in found.tables:
        raise InputError(
            "No response to drugs could be compared between subtypes. Give a view named drug, or "
            "clinical columns with names such as cisplatin_ic50."
        )
    return found.tables["drug_response"]


def describe_drugs(
    cohort: Cohort, labels: pd.Series, built_from: Collection[str] | None
) -> Findings[DrugSummary]:
    """``drug_response``, and ``drug_values``: each patient's value for the most telling drugs."""
    circular, tables, notes = circular_views(cohort, built_from), [], []
    responses = dict(_responses(cohort))
    for view, values in responses.items():
        table = compare_scores(values, labels, "drug", testable=view not in circular)
        if table.empty:
            continue
        rises = table["drug"].map(f"{view} {{}}".format).str.contains(_RISES_WITH_RESPONSE)
        table["effect"] = table["effect"].where(rises, -table["effect"])
        table["auc"] = table["auc"].where(rises, 1 - table["auc"])
        tables.append(labelled(table, subtype=table["subtype"], view=view))
        if not rises.all():
            notes.append(
                f"In {view}, a lower value is taken for a stronger response, as with viability or "
                "IC50. If it is the other way round, put 'sensitivity' in the name."
            )
    if not tables:
        return Findings()
    table = stacked(tables).sort_values(
        ["subtype", "effect", "drug"], ascending=[True, False, True]
    )
    table = table.reset_index(drop=True)
    sensitive = table[table["notable"] & (table["effect"] > 0)].groupby("subtype")["drug"]
    # Each subtype's best drug comes before any subtype's second.
    turns = table.assign(turn=table.groupby("subtype").cumcount(), lag=-table["effect"])
    turns = turns[(turns["notable"] & (turns["effect"] > 0)) | (turns["turn"] == 0)]
    drawn = turns.sort_values(["turn", "lag"]).drop_duplicates(["view", "drug"]).head(_DRAWN)
    each_patient = stacked(
        labelled(_by_patient(responses[view][drug], labels), view=view, drug=drug)
        for view, drug in zip(drawn["view"], drawn["drug"], strict=True)
    )
    return Findings(
        {"drugs": {str(subtype): list(drugs)[:_NAMED] for subtype, drugs in sensitive}},
        filled_tables(drug_response=table, drug_values=each_patient),
        {"drugs": notes},
    )


def _responses(cohort: Cohort) -> Iterator[tuple[str, pd.DataFrame]]:
    for view in views_of(cohort, "drug response"):
        if cohort.kinds[view] not in DISCRETE_KINDS:
            yield view, _over_doses(transformed_view(cohort, view).sort_index(axis=1))
    numbers = cohort.clinical.drop(columns=cohort.outcome_columns).select_dtypes("number")
    # In a clinical table, DSS is disease-specific survival.
    named = [
        n for n in sorted(numbers.columns) if DRUG_MEASURE.search(n.lower().replace("dss", ""))
    ]
    if named and CLINICAL not in cohort.views:
        yield CLINICAL, numbers[named].astype(float)


def _over_doses(values: pd.DataFrame) -> pd.DataFrame:
    """Numbered compounds (``drug_1``, ``drug_2``) share one name, and doses come in like series."""
    drugs = values.columns.str.extract(_DOSE, expand=False)
    doses = drugs.value_counts()
    if drugs.isna().any() or len(doses) < 2 or (doses == doses.median()).mean() <= 0.5:
        return values
    return values.T.groupby(drugs).mean().T if doses.median() > 1 else values


def _by_patient(values: pd.Series, labels: pd.Series) -> pd.DataFrame:
    table = pd.DataFrame({"subtype": labels, "value": values}).dropna().sort_index()
    return table.infer_objects().rename_axis("patient").reset_index()
