"""One study in many disguises reads as the clean one or is refused, and never in a third way."""

import numpy as np
import pandas as pd
import pytest

from omistrat import InputError, read_cohort

GENES = """TP53 ESR1 EGFR MYC KRT5 GATA3 FOXA1 CDH1 PTEN RB1 AR MET ERBB2 PGR MKI67 BRCA1 BRCA2 KRAS
NRAS BRAF PIK3CA AKT1 CCND1 CDK4 CDK6 MDM2 ATM CHEK2 NOTCH1 SMAD4 APC CTNNB1 VHL IDH1 IDH2 KIT
PDGFRA FGFR2 FGFR3 ALK""".split()  # noqa: SIM905
PATIENTS = [f"P{number:02}" for number in range(36)]
TIMES = ["os_days", "OS.time", "survival_times", "Follow-up (days)", "futime", "surv_days_total"]
EVENTS = ["os_event", "OS", "event_observed", "Status", "dead", "vital_status", "death_flag"]
ALIVE_FLAGS = ["alive", "is_alive", "censored", "OS_censor", "overall_survival", "survived"]
WORDS = [("Dead", "Alive"), ("DECEASED", "LIVING"), ("Died of disease", "Alive with disease")]
SEEDS = range(80)


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def survival_columns(rng, time, dead):
    """Survival in one of the field's conventions. A flipped code leaves some trace of the flip."""
    said = np.where(dead, *pick(rng, WORDS))
    style = pick(rng, ["pair", "named flip", "witnessed flip", "1/2", "portal", "dates"])
    if style == "portal":
        for_living = pick(rng, [np.nan, -999, 99999])
        columns = {
            "days_to_death": np.where(dead, time, for_living),
            "days_to_last_follow_up": np.where(dead, pick(rng, [np.nan, 1]), time),
        }
        status = pick(rng, [said, dead * 1, 1 - dead, None])
        return columns if status is None else columns | {"vital_status": status}
    if style == "dates":
        start = pd.Timestamp("2010-01-15") + pd.to_timedelta(rng.integers(0, 900, len(time)), "D")
        layout = pick(rng, ["%Y-%m-%d", "%d/%m/%Y"])
        end = (start + pd.to_timedelta(time, "D")).strftime(layout)
        for_living = pick(rng, ["", "9999-12-31", "1900-01-01", "0000-00-00", "31/12/2099"])
        return {
            "date_of_diagnosis": start.strftime(layout),
            "date_of_death": np.where(dead, end, for_living),
            "last_followup_date": end,
        }
    witness = pick(
        rng,
        [
            {"state_at_review": said},
            {"cause_of_death": np.where(dead, "cancer", "")},
            {"year_of_death": np.where(dead, 2010 + time // 365, np.nan)},
        ],
    )
    events = {
        "pair": {pick(rng, EVENTS): pick(rng, [dead * 1, said, np.where(dead, "yes", "no")])},
        "named flip": {pick(rng, ALIVE_FLAGS): 1 - dead} | pick(rng, [witness, {}]),
        "witnessed flip": {pick(rng, EVENTS): 1 - dead} | witness,
        "1/2": {pick(rng, EVENTS): pick(rng, [1 + dead, 2 - dead])} | pick(rng, [witness, {}]),
    }
    return {pick(rng, TIMES): time} | events[style]


def write_disguised(rng, folder):
    """Write a study, and return its clean view and survival."""
    shape = len(PATIENTS), len(GENES)
    names = pick(rng, [GENES, [g.lower() for g in GENES], [f"M{n}" for n in range(len(GENES))]])
    values = rng.normal(rng.normal(8, 2, shape[1]), 1, shape).round(3)
    view = pd.DataFrame(pick(rng, [values, values - 8]).round(3), PATIENTS, names)
    time, dead = rng.integers(30, 3000, shape[0]), rng.permutation(shape[0]) < rng.integers(8, 28)
    age = rng.integers(35, 89, shape[0]).astype(str).astype(object)
    age[0] = pick(rng, [">89", "90+", "999", "61"])
    clinical = pd.DataFrame(survival_columns(rng, time, dead), PATIENTS).assign(
        **{
            "age": age,
            pick(rng, ["nodes_positive", "npos", "N+"]): rng.poisson(3, shape[0]),
            pick(rng, ["chemotherapy", "ct", "Rx"]): rng.permutation(shape[0]) % 2,
            pick(rng, ["study_no", "MRN"]): rng.integers(10_000, 99_000, shape[0]),
            "side": rng.choice(["left", "right"], shape[0]),
        }
    )
    gaps = rng.random(shape) < pick(rng, [0, 0.02])
    written = view.mask(gaps, pick(rng, [-999, -9999, 9999, -np.inf, np.nan]))
    if rng.random() < 0.3:
        pooled = [view.mean() + rng.normal(0, 0.1, shape[1]) for _ in range(3)]
        name = pick(rng, ["QC{}", "Pool_{}", "PooledRef{}"])
        written = pd.concat([written, pd.DataFrame(pooled, map(name.format, range(3))).round(3)])

    def save(frame, name, *, turned=False):
        frame = frame.iloc[rng.permutation(len(frame)), rng.permutation(frame.shape[1])]
        frame = frame.T.rename_axis("gene") if turned else frame.rename_axis("patient")
        sep, encoding = pick(rng, [",", "\t", ";"]), pick(rng, ["utf-8", "utf-16", "cp1252"])
        frame.to_csv(folder / name, sep=sep, encoding=encoding)

    if rng.random() < 0.5:
        save(written.join(clinical), "mrna.csv")
    else:
        save(written, "mrna.csv", turned=rng.random() < 0.5)
        save(clinical, pick(rng, ["clinical.csv", "table_s1.csv"]))
    survival = pd.DataFrame({"time": time * 1.0, "event": dead}, PATIENTS)
    return view.mask(gaps), survival


def read_or_refuse(seed, folder):
    """Whether the study was read; if so, it is asserted to be the clean one."""
    view, survival = write_disguised(np.random.default_rng(seed), folder)
    try:
        cohort = read_cohort(folder)
    except InputError:
        return False
    (found,) = cohort.views.values()
    pd.testing.assert_frame_equal(found, view, check_like=True, check_names=False)
    assert cohort.clinical["age"].dtype.kind in "if"
    assert cohort.clinical["age"].max() <= 90
    pd.testing.assert_frame_equal(cohort.survival.table, survival, check_names=False)
    return True


@pytest.mark.parametrize("seeds", np.array_split(SEEDS, 2), ids=["first", "second"])
def test_the_result_is_the_clean_one_or_a_refusal(seeds, tmp_path_factory):
    read = [read_or_refuse(seed, tmp_path_factory.mktemp(f"seed{seed}-")) for seed in seeds]
    # Only a code that nothing explains is refused, which is a sixth of the disguises.
    assert np.mean(read) > 0.7
