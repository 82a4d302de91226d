"""Numbers and lists as a sentence has them."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, TypeGuard

import pandas as pd

from omistrat.limits import ALPHA
from omistrat.report.keys import FitSummary
from omistrat.subtypes import Subtype, subtype_number

ARI_SCALE = "(adjusted Rand index: 1 is identical, 0 is chance)"
_ENDPOINTS = {
    "OS": "Overall survival",
    "DSS": "Disease-specific survival",
    "PFI": "Progression-free interval",
    "PFS": "Progression-free survival",
    "DFI": "Disease-free interval",
    "DFS": "Disease-free survival",
    "RFS": "Relapse-free survival",
    "DMFS": "Distant-metastasis-free survival",
}


def known(value: Any) -> TypeGuard[Any]:
    """Whether a summary holds a value: neither None nor NaN."""
    return not pd.isna(value)


def number(value: float) -> str:
    """Three significant digits, with an exponent only for the very small and the very large."""
    if value == 0 or 1e-3 <= abs(value) < 1e9:
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}".replace("1e+03", "1,000")
    return f"{value:.1e}".replace("e-0", "e-").replace("e+0", "e+")


def p_text(p_value: float) -> str:
    """``"p = 0.03"``. Rounding never carries a value across 0.05."""
    if p_value < 1e-300:
        return "p < 1e-300"
    digits = next((d for d in range(2, 8) if float(f"{p_value:.{d}g}") != ALPHA), 2)
    return f"p = {number(p_value) if p_value < 1e-3 else f'{p_value:.{digits}g}'}"


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """``"1 view"``, ``"1,200 patients"``."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def clipped(value: object, limit: int = 80) -> str:
    """Text that a very long name cannot swamp."""
    text = str(value)
    return text if len(text) <= limit else f"{text[: limit - 1]}…"


def listed(items: Iterable[object], limit: int = 6, word: str = "and") -> str:
    """``"a, b and c"``, or ``"a, b and 5 more"``."""
    names = [clipped(item) for item in items]
    if len(names) > limit:
        names = [*names[: limit - 1], f"{len(names) - limit + 1:,} more"]
    return f" {word} ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def percent(share: float) -> str:
    """A whole percentage that is 0% or 100% only if it is exactly so."""
    if 0 < share < 0.005 or 0.995 <= share < 1:
        return "<1%" if share < 0.5 else ">99%"
    return f"{share:.0%}"


def sentences(*parts: str | None) -> str:
    """The parts that are not empty, joined."""
    return " ".join(part for part in parts if part)


def capitalised(text: str) -> str:
    """With its first letter in upper case, and the rest as it is."""
    return text[:1].upper() + text[1:]


def uncapitalised(text: str) -> str:
    """For the middle of a sentence. An abbreviation keeps its capitals."""
    return (
        text[0].lower() + text[1:]
        if re.match(r"(?!Gauss|Ward|Bayes)[A-Z][a-z]*[ ,]", text)
        else text
    )


def folds(design: Mapping[str, Any]) -> str:
    """``"5-fold cross-validation (2 repeats)"``."""
    repeats = f" ({design['repeats']} repeats)" if design["repeats"] > 1 else ""
    return f"{design['folds']}-fold cross-validation{repeats}"


def k_criterion(summary: FitSummary) -> str:
    """What a method chose k by."""
    return summary.get("k_criterion", "score").replace("_", " ")


def endpoint_name(endpoint: str | None) -> str:
    """A survival endpoint in words."""
    return _ENDPOINTS.get(endpoint or "", "Survival")


def tested(test: Mapping[str, Any]) -> str:
    """The p-value of a test's summary; a bound where no permutation reached the statistic."""
    text = p_text(test["p_value"])
    return text.replace("=", "≤") if test.get("at_limit") else text


def listed_subtypes(subtypes: Iterable[Subtype]) -> str:
    """Within a sentence: ``"subtype 3"``, ``"subtypes 1 and 2"``, ``"Basal and HER2"``."""
    subtypes = list(subtypes)
    numbered = all(subtype_number(each) is not None for each in subtypes)
    noun = f"subtype{'s' * (len(subtypes) > 1)} " if numbered else ""
    return noun + listed(subtypes, 12)
