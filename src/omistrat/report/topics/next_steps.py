"""What to do next, as commands that run in the result folder."""

from collections.abc import Iterator

from omistrat.findings import Findings
from omistrat.flags import flag
from omistrat.report.topic import NextStep, Topic
from omistrat.report.words import listed_subtypes


def _again(command: str, findings: Findings, out: str, **options: object) -> str:
    """The same command with other options. A cohort in memory left no record of its files."""
    data = "" if findings.summary["settings"]["data"] else " DATA"
    flags = " ".join(flag(name, value) for name, value in (options | {"out": out}).items())
    return f"omistrat {command}{data} --config run.toml {flags}"


def _figures(command: str, findings: Findings) -> NextStep:
    again = _again(command, findings, "paper", figure_format="pdf,png", public=True)
    return NextStep("Get figures for a paper, and a report without patient-level data.", again)


def _after_run(findings: Findings) -> Iterator[NextStep]:
    summary, settings = findings.summary, findings.summary["settings"]
    numbered = summary["method"] is not None and not settings["names"]
    if summary["k"] == 1:
        yield NextStep("Split the patients regardless.", _again("run", findings, "split", k=2))
        return
    technical = [each["name"] for each in summary["confounders"] if each["cause"] == "technical"]
    checked = findings.tables["confounders"] if technical else None
    batches = (
        []
        if checked is None
        else list(checked["name"][checked["recorded"] & checked["name"].isin(technical)])
    )
    if numbered and batches and not settings["batch"]:
        again = _again("run", findings, "corrected", batch=batches[0])
        yield NextStep(
            f"If {batches[0]} is technical, see which subtypes remain without it.", again
        )
    yield NextStep(
        "Assign new patients, or test the subtypes in another cohort.",
        "omistrat predict model.omistrat NEW_DATA --out assigned",
    )
    if numbered:
        names = ",".join(f"{each}=NAME{each}" for each in summary["subtypes"])
        yield NextStep(
            "Name the subtypes. The same name merges them.",
            _again("run", findings, "named", names=names),
        )
    if numbered and not settings["only"]:
        largest = summary["subtypes"][0]
        again = _again("run", findings, "divided", only=f"subtypes.tsv:subtype={largest}")
        yield NextStep(f"Divide {listed_subtypes([largest])} further.", again)
    yield _figures("run", findings)


def _after_predict(findings: Findings) -> Iterator[NextStep]:
    if findings.summary["n_patients"] > 1:
        data = "DATA --labels subtypes.tsv --out tested"
        yield NextStep(
            "Test and explain the assigned subtypes in these patients.", f"omistrat run {data}"
        )
    if not findings.summary["settings"]["reference"]:
        again = _again("predict", findings, "rescaled", reference="COHORT")
        yield NextStep("On another platform, scale by a fixed cohort from that platform.", again)


def _after_outcome(findings: Findings) -> Iterator[NextStep]:
    yield NextStep(
        "Try every learner on the same folds.",
        _again("outcome", findings, "learners", learner="all"),
    )
    yield _figures("outcome", findings)


def _after_diff(findings: Findings) -> Iterator[NextStep]:
    by = flag("labels", findings.summary["diff"]["by"])
    yield NextStep(
        "See whether the groups are distinct, and train their classifier.",
        f"omistrat run DATA {by} --out groups",
    )
    yield _figures("diff", findings)


AFTER_RUN = Topic(next_steps=_after_run)
AFTER_PREDICT = Topic(next_steps=_after_predict)
AFTER_OUTCOME = Topic(next_steps=_after_outcome)
AFTER_DIFF = Topic(next_steps=_after_diff)
