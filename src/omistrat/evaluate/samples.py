"""Checks of the samples themselves: failed, outlying, of another sex, or swapped between views."""

import itertools
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any, Literal, NamedTuple, TypedDict

import numpy as np
import pandas as pd

from omistrat.cohort import Cohort, as_cohort
from omistrat.evaluate.sample_profiles import SampleProfiles
from omistrat.findings import Findings
from omistrat.knowledge.assays import assay_of
from omistrat.linalg import Array
from omistrat.parallel import one_blas_thread
from omistrat.prepare.sex import recorded_sex, sex_by_view
from omistrat.stats.matching import Link, Mismatches, find_mismatches

Check = Literal["swap", "mismatch", "sex", "failed", "outlier"]

_FEWEST_SAMPLES = 10
_FEWEST_SHARED = 30
_OUTLYING_Z = 5.0
_OUTLYING_RATIO = 1.5
_MAD_TO_SD = 1.4826
_NAMED = 4
_HEADINGS = {
    "swap": "Probably swapped",
    "mismatch": "Unlike the patient's other views",
    "sex": "Not of the recorded sex",
    "failed": "Probably failed",
    "outlier": "Outlying",
}


class SampleCounts(TypedDict):
    """How many patients are flagged, in all and by each check, and what could be checked.

    `swap_power` gives, for each view that was compared with others, the share of swaps between
    random patients that would have been noticed.
    """

    flagged: int
    counts: dict[Check, int]
    views: list[str]
    swap_power: dict[str, float]
    sex_checked: bool


class SampleSummary(TypedDict):
    """The keys that `check_samples` gives."""

    sample_checks: SampleCounts


class _Flag(NamedTuple):
    patient: str
    check: Check
    view: str
    partner: str | None
    probability: float
    detail: str


@one_blas_thread()
def check_samples(cohort: Any) -> Findings[SampleSummary]:
    """Find samples that deserve a second look. Nothing is changed or left out.

    A swap shows as a view that the patient's other views do not predict, and that fits another
    patient's. The views' principal components are linked by canonical correlation, in
    cross-validation, and a patient is flagged when a mix-up is more likely than not.

    Parameters
    ----------
    cohort
        A `Cohort`, or named views with patients in rows.

    Returns
    -------
    Findings
        The table ``sample_checks``, if anything is flagged, has these columns:

        patient, view
        check
            ``swap`` (with `partner`), ``mismatch`` (with nobody in particular), ``sex``,
            ``failed`` or ``outlier``.
        probability
            The chance that a swapped or mismatched sample is not this patient's.
        detail
            The finding in words.

    Examples
    --------
    >>> from omistrat import simulate_cohort
    >>> check_samples(simulate_cohort()).summary["sample_checks"]["flagged"]
    0
    """
    cohort = as_cohort(cohort).canonical()
    large = [name for name, frame in cohort.views.items() if len(frame) >= _FEWEST_SAMPLES]
    profiles = {name: found for name in large if (found := SampleProfiles.of(cohort, name))}
    # A genome may be quiet or shattered, and a tumour may resist every drug, without any fault.
    dense = [n for n in profiles if assay_of(cohort, n) in ("abundance", "methylation", "miRNA")]
    flags = [flag for name in dense for flag in _poor_samples(name, profiles[name])]
    components = {
        name: found.components.drop([f.patient for f in flags if f.view == name])
        for name, found in profiles.items()
    }
    swaps, power = _swaps(components, cohort.patients)
    sexes = _contradicted_sexes(cohort)
    flags = [*swaps, *(sexes or []), *flags]
    table = pd.DataFrame(flags, columns=list(_Flag._fields))
    counts: SampleCounts = {
        "flagged": table["patient"].nunique(),
        "counts": dict(
            Counter(check for check, _ in sorted({(f.check, f.patient) for f in flags}))
        ),
        "views": dense,
        "swap_power": power,
        "sex_checked": sexes is not None,
    }
    return Findings({"sample_checks": counts}, {"sample_checks": table} if flags else {})


def describe_checks(findings: Findings[SampleSummary]) -> list[str]:
    """A sentence for each kind of finding of `check_samples`, which names the first patients."""
    if (table := findings.tables.get("sample_checks")) is None:
        return []
    lines = []
    for check, own in table.groupby("check", sort=False):
        names = [
            " with ".join(sorted([patient, partner])) if check == "swap" else patient
            for patient, partner in zip(own["patient"], own["partner"], strict=True)
        ]
        places = own["view"].groupby(np.array(names), sort=False).first()
        named = ", ".join(f"{name} ({view})" for name, view in places.head(_NAMED).items())
        more = f" and {len(places) - _NAMED:,} more" if len(places) > _NAMED else ""
        lines.append(f"{_HEADINGS[str(check)]}: {named}{more}.")
    return lines


def _poor_samples(view: str, profiles: SampleProfiles) -> Iterator[_Flag]:
    reasons: dict[str, tuple[Check, str]] = {}
    typical = profiles.isolation.median()
    if typical > 0:
        ratios = profiles.isolation / typical
        logs = np.log(np.maximum(ratios.to_numpy(), 1e-9))
        far = logs > max(
            _OUTLYING_Z * _MAD_TO_SD * np.median(np.abs(logs)), np.log(_OUTLYING_RATIO)
        )
        for patient, ratio in ratios[far].items():
            detail = f"It lies {ratio:.1f} times as far from its neighbours as a typical sample."
            reasons[str(patient)] = "outlier", detail
    signal = 1 - profiles.missing - profiles.at_floor
    for patient in signal.index[signal < signal.median() / 2]:
        detail = (
            f"Only {signal[patient]:.0%} of the variable features are measured and above its "
            f"lowest value, against {signal.median():.0%} in a typical sample."
        )
        reasons[patient] = "failed", detail
    for patient, (check, detail) in sorted(reasons.items()):
        yield _Flag(patient, check, view, None, np.nan, detail)


def _swaps(
    components: Mapping[str, pd.DataFrame], patients: pd.Index
) -> tuple[list[_Flag], dict[str, float]]:
    values = {name: frame.reindex(patients).to_numpy() for name, frame in components.items()}
    judged = _judge(values, np.ones(len(patients), bool))
    chances = _by_patient(judged, "probability", patients)
    if (doubtful := chances.max(axis=1).to_numpy() > 0.5).any():
        # Swapped samples blur the links that they are judged by.
        judged = _judge(values, ~doubtful)
        chances = _by_patient(judged, "probability", patients)
    evidence = _by_patient(judged, "evidence", patients)
    flags = []
    for row in np.flatnonzero(chances.max(axis=1) > 0.5).tolist():
        rows, found = judged[str(chances.iloc[row].idxmax())]
        other = found.partner[np.searchsorted(rows, row)]
        partner = patients[other] if other >= 0 else None
        # The view at fault disagrees with all the others, and each of those only with it.
        own = evidence.iloc[row].dropna()
        of_both = own + evidence.iloc[other] if partner else own
        view, chance = str(of_both.idxmin()), chances.iloc[row].max()
        rest = ", ".join(own.index.drop(view))
        detail = f"Its {view} does not go with its other views ({rest})"
        detail += f", but {partner}'s does." if partner else "."
        if len(own) == 2:
            detail += " With two views, either may be the wrong one."
        check: Check = "swap" if partner else "mismatch"
        flags.append(_Flag(patients[row], check, view, partner, round(chance, 3), detail))
    flags.sort(key=lambda f: (f.partner is None, min(f.patient, f.partner or f.patient), f.patient))
    return flags, {name: round(found.power, 2) for name, (_, found) in judged.items()}


def _judge(values: Mapping[str, Array], trusted: Array) -> dict[str, tuple[Array, Mismatches]]:
    """For each view that others predict: the rows of those who can be judged, and how they fare."""
    has = {name: ~np.isnan(each[:, 0]) for name, each in values.items()}
    links: dict[str, dict[str, Link]] = {name: {} for name in values}
    for first, second in itertools.combinations(values, 2):
        if (has[first] & has[second] & trusted).sum() >= _FEWEST_SHARED:
            link = Link.fit(values[first], values[second], trusted)
            if len(link.correlations):
                links[first][second], links[second][first] = link, link.reversed()
    judged = {}
    for name, own in links.items():
        if own:
            rows = np.flatnonzero(has[name] & np.any([has[other] for other in own], axis=0))
            judged[name] = rows, find_mismatches(list(own.values()), rows)
    return judged


def _by_patient(
    judged: Mapping[str, tuple[Array, Mismatches]],
    field: Literal["probability", "evidence"],
    patients: pd.Index,
) -> pd.DataFrame:
    columns = {
        name: pd.Series(getattr(found, field), patients[rows])
        for name, (rows, found) in judged.items()
    }
    return pd.DataFrame(columns, patients, dtype=float)


def _contradicted_sexes(cohort: Cohort) -> list[_Flag] | None:
    """None if there is nothing to compare."""
    if (recorded := recorded_sex(cohort)) is None or (shown := sex_by_view(cohort)).empty:
        return None
    flags = []
    for view, sexes in shown.items():
        for patient in sexes.index[sexes.notna() & recorded.notna() & (sexes != recorded)]:
            detail = f"Recorded as {recorded[patient]}, but its {view} looks {sexes[patient]}."
            if sexes[patient] == "female":
                detail += " A tumour can also lose its Y."
            flags.append(_Flag(patient, "sex", str(view), None, np.nan, detail))
    return flags
