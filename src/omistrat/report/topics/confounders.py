"""Do the subtypes follow something that is not the biology of the tumours?"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from omistrat.errors import keyword
from omistrat.evaluate.confounders import ALL_BUT_EQUAL, LARGELY, Confounder, ConfounderSummary
from omistrat.findings import Findings
from omistrat.report.keys import FitSummary
from omistrat.report.page import Page
from omistrat.report.references import References
from omistrat.report.topic import Sentences, Statement, Topic
from omistrat.report.words import capitalised, clipped, listed, listed_subtypes, sentences

_PARTLY_SHARED = 0.2
_FOLLOWS_PURITY = 0.6
_NAME_IT = f"If there were batches, name their column with {keyword('batch')}."


class _Keys(FitSummary, ConfounderSummary):
    """What this topic reads."""


def _statement(findings: Findings[_Keys]) -> Statement:
    """What the subtypes follow. Purity is the chief confounder of bulk tumours, so it leads."""
    statement = _about_columns(findings)
    if (purity := _about_purity(findings)) is None:
        return statement
    others = "Nothing else stands out." if statement.tone == "good" else statement.detail
    detail = sentences(purity, others)
    if statement.tone in ("good", "neutral"):
        return replace(statement, answer="Some overlap with purity.", detail=detail, tone="warning")
    return replace(statement, detail=detail)


def _about_columns(findings: Findings[_Keys]) -> Statement:
    """Whether the subtypes follow anything technical, all but equal a column, or rest on a view."""
    say = partial(Statement, "Confounders", question="Are they confounded?", section="confounders")
    called_out = findings.summary["confounders"]
    technical, columns, views = (
        [each for each in called_out if each["cause"] == cause]
        for cause in ("technical", "column", "one view")
    )
    detail = sentences(
        *_follow(technical, "largely follows", "largely follow"),
        "Rule that out before reading biology into them." if technical else None,
        *_follow(columns, "all but equals", "all but equal"),
        "If the column is technical, that is an artefact; if it is biology, it was found again."
        if columns
        else None,
        *(
            f"Only {clipped(each['name'])} shows the gap{_around(each)}, as a batch in it would."
            for each in views
        ),
    )
    if technical:
        return say("Possibly confounded.", detail, "bad")
    if views or any(each["subtype"] is None for each in columns):
        return say("Possibly confounded.", detail, "warning")
    if columns:
        return say("A subtype matches a column.", detail, "warning")
    table = findings.tables.get("confounders")
    if table is None:
        return say("Not checked.", f"Nothing in the data tells of a batch or sex. {_NAME_IT}")
    suspect = table[table["cause"] == "technical"]
    partly = suspect["name"][(suspect["effect"] >= _PARTLY_SHARED) & ~(suspect["p_value"] > 0.01)]
    if len(partly):
        detail = f"They partly follow {listed(partly, 4)}, which may have shaped them."
        return say("Some overlap.", detail, "warning")
    if not table["recorded"].any():
        detail = f"No clinical column could be checked. {_NAME_IT}"
        return say("No sign of it in the omics.", detail)
    others = table["name"][table["cause"] == "column"]
    detail = sentences(
        f"They overlap little with {listed(suspect['name'], 4)}." if len(suspect) else None,
        f"No other column equals them ({listed(others, 3)})." if len(others) else None,
        "A batch that nobody recorded can still hide.",
    )
    return say("No sign of it.", detail, "good")


def _about_purity(findings: Findings[_Keys]) -> str | None:
    continua = findings.tables.get("continua")
    if continua is None or "purity_correlation" not in continua:
        return None
    row = continua.to_dict("records")[continua["purity_correlation"].abs().fillna(0).argmax()]
    if not (strength := abs(row["purity_correlation"])) >= _FOLLOWS_PURITY:
        return None
    pair = listed_subtypes([row["subtype_a"], row["subtype_b"]])
    return (
        f"The position between {pair} follows tumour purity (r = {strength:.2f}); "
        f"{keyword('remove_purity')} shows what remains without it."
    )


def _follow(called_out: list[Confounder], one: str, all_of_them: str) -> Iterator[str]:
    """A sentence for all that the subtypes follow together, and for each subtype's own."""
    for subtype in list(dict.fromkeys(each["subtype"] for each in called_out))[:3]:
        own = [each for each in called_out if each["subtype"] == subtype]
        names = listed((f"“{c['name']}”" if c["cause"] == "column" else c["name"] for c in own), 8)
        if subtype is None:
            yield f"The subtypes {all_of_them} {names}."
        else:
            yield f"{capitalised(listed_subtypes([subtype]))} {one} {names}."


def _around(view: Confounder) -> str:
    return "" if view["subtype"] is None else f" around {listed_subtypes([view['subtype']])}"


def _section(page: Page[_Keys]) -> None:
    """Every column and every measure of the samples, by its overlap with the subtypes."""
    if page.summary["k"] == 1:
        return
    section = page.section("confounders", "Confounders", _statement(page.findings).detail)
    section.table(
        "confounders",
        "What was checked",
        "Effects are shared information, from 0 to 1: with all the subtypes (overall), or with "
        f"the one named. What is technical is called out from {LARGELY}, and any other column "
        f"from {ALL_BUT_EQUAL}. A view's level and spread count as technical only where they make "
        "up much of the subtypes' difference.",
        folded=False,
    )


def _methods(findings: Findings[_Keys], cite: References) -> Sentences:
    if checked := findings.summary["confounders_checked"]:
        yield (
            "Confounding was checked by the chance-adjusted mutual information of the subtypes "
            f"with {listed(checked, 20)}."
        )


CONFOUNDERS = Topic(answer=_statement, section=_section, methods=_methods)
