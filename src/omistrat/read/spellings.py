"""One spelling for each id, where files differ in letter case or in what a program made of it."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache

from omistrat.errors import InputError, examples
from omistrat.read.barcodes import parse_barcode

_NOT_IN_R_NAMES = re.compile(r"[^\w.]")
# As featureCounts and affy head their columns.
_FILE = re.compile(
    r"(?i)(?:.*[/\\])?(.+?)(?:[._]?aligned|[._](?:sorted\w*|out|markdup|dedup))*"
    r"\.(?:bam|sam|cram|cel|rcc|mzml)(?:\.gz)?"
)
_WHOLE_FLOAT = re.compile(r"(\d+)\.0")
_WITH_REMARK = re.compile(r"(\S+) \([^()]*\)")
_QUOTED = re.compile(r"b?'(.+)'")
_BEFORE_NUMBER = re.compile(r"(?<=[a-z])\.(?=\d)")
_NEEDS_X = re.compile(r"[\d_]|\.\d|[^\w.]")


def r_name(text: str) -> str:
    """An id as R's `make.names` spells it."""
    return _NOT_IN_R_NAMES.sub(".", f"X{text}" if _NEEDS_X.match(text) else text)


def _plain(text: str) -> str:
    # Between two numbers a mark matters: P1-11 is not P11-1.
    return _BEFORE_NUMBER.sub("", r_name(_bare(text)).lower().replace("_", "."))


def _bare(text: str) -> str:
    """An id without its file's folder and ending, a float's ``.0``, a remark, or quotes."""
    matches = (each.fullmatch(text) for each in (_FILE, _WHOLE_FLOAT, _WITH_REMARK, _QUOTED))
    return next((match[1] for match in matches if match), text)


@lru_cache(maxsize=2**14)
def id_key(text: str) -> str:
    """What two spellings of one id share. A TCGA barcode is known by its patient."""
    barcode = parse_barcode(text)
    return barcode.patient if barcode else _plain(text)


def common_spellings(files: Mapping[str, Iterable[str]]) -> dict[str, str]:
    """The spelling to use for each id in `files`, which holds every file's ids by its name.

    Two ids are one only if the match is one to one. The spelling that no program touched wins, and
    then the one in most files.
    """
    spelled, groups = {}, defaultdict[str, dict[str, set[str]]](lambda: defaultdict(set))
    went_through_r = dict.fromkeys(files, True)
    for source, ids in files.items():
        for text in set(ids):
            barcode = parse_barcode(text)
            spelled[text] = barcode.text if barcode else text
            if not barcode:
                went_through_r[source] &= r_name(text) == text
                groups[_plain(text)][source].add(text)
    for group in groups.values():
        counts = Counter(text for texts in group.values() for text in texts)
        if len(counts) == 1:
            continue
        if all(len(texts) == 1 for texts in group.values()):
            best = min(counts, key=lambda t: (_bare(t) != t, r_name(t) == t, -counts[t], t))
            spelled.update(dict.fromkeys(counts, best))
        else:
            _check_distinct(group, went_through_r)
    return spelled


def _check_distinct(group: Mapping[str, set[str]], went_through_r: Mapping[str, bool]) -> None:
    """Ids that one file keeps apart must be spelled exactly in the others."""
    fullest = max(group, key=lambda source: len(group[source]))
    for source, texts in group.items():
        merged_by_r = went_through_r[source] and any(
            r_name(other) in texts for other in group[fullest] - texts
        )
        if merged_by_r or not texts <= group[fullest]:
            raise InputError(
                f"{source} has the id {examples(sorted(texts))}, which could be any of "
                f"{examples(sorted(group[fullest]))} in {fullest}. Spell the ids alike in both; "
                "in R, read and write with check.names = FALSE."
            )
