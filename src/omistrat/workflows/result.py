"""What a command found, and its result folder."""

import os
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Generic, cast

import pandas as pd
from typing_extensions import TypeVar

from omistrat.cohort import Cohort, Ledger
from omistrat.errors import InputError, warn
from omistrat.findings import Findings
from omistrat.progress import stage
from omistrat.read import to_anndata, to_mudata
from omistrat.report.keys import RecordSummary
from omistrat.result_folder import RECORD, DestinationError, claim_folder, files_in, whole_folder
from omistrat.storage import as_builtin, write_json, write_table, write_text
from omistrat.workflows.inputs import with_survival_of
from omistrat.workflows.record import changed_inputs, checksums, run_toml, versions, without_folders
from omistrat.workflows.settings.base import ResultSettings

Summary_co = TypeVar("Summary_co", bound=RecordSummary, default=Any, covariant=True)
AnyResult = TypeVar("AnyResult", bound="Result")


@dataclass(frozen=True, repr=False, eq=False)
class Result(Generic[Summary_co]):
    """What `analyse`, `compare`, `assign`, `outcome` and `diff` all return.

    Attributes
    ----------
    settings
        The options, as they were resolved for ``run.toml``.
    cohort
        The patients that were analysed.
    """

    findings: Findings
    settings: ResultSettings
    cohort: Cohort
    checksums: dict[str, str]

    @property
    def summary(self) -> Summary_co:
        """As in ``summary.json``."""
        return cast(Summary_co, as_builtin(self.findings.summary | {"notes": self.findings.notes}))

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """Every table by name, as in ``tables/``."""
        return self.findings.tables

    def save(self, folder: str | os.PathLike[str], *, overwrite: bool = False) -> Path:
        """Write the result folder: whole or not at all, and over results only with `overwrite`."""
        from omistrat.report.write import write_report

        folder, inputs = Path(folder).expanduser(), list(map(Path, self.checksums))
        with (
            stage("Writing the report"),
            whole_folder(
                folder, self.settings.command, overwrite=overwrite, inputs=inputs
            ) as scratch,
        ):
            (scratch / "tables").mkdir()
            for name, table in self.tables.items():
                home = scratch if name == "subtypes" else scratch / "tables"
                write_table(table, home / f"{name}.tsv")
            write_json(self.summary, scratch / "summary.json")
            self._save_more(scratch)
            write_report(self.settings.command, self.findings, scratch, self.cohort, self.settings)
            files = [RECORD, *(path.as_posix() for path in files_in(scratch))]
            write_text(run_toml(self.settings, self.checksums, files), scratch / RECORD)
        return folder

    def _save_more(self, folder: Path) -> None:
        """Write what only this command's results have."""

    def __repr__(self) -> str:
        from omistrat.report.verdict import verdict

        statements = verdict(self.settings.command, self.findings)
        return "\n".join(f"{each.topic}: {each.answer}" for each in statements)

    def _repr_html_(self) -> str:
        from omistrat.report.notebook import summary_html

        return summary_html(self.settings.command, self.findings)


class SubtypeResult(Result[Summary_co]):
    """A result that gives each patient a subtype."""

    @property
    def subtypes(self) -> pd.DataFrame:
        """As in ``subtypes.tsv``, indexed by patient."""
        return self.tables["subtypes"].set_index("patient")

    def to_anndata(self, view: str | None = None) -> Any:
        """One view as an AnnData, with the clinical table and the subtypes in `obs`."""
        return to_anndata(self.cohort, self.subtypes, view)

    def to_mudata(self) -> Any:
        """Every view as a MuData, with the clinical table and the subtypes in `obs`."""
        return to_mudata(self.cohort, self.subtypes)


def conclude(
    make: Callable[[Findings, ResultSettings, Cohort, dict[str, str]], AnyResult],
    findings: Findings,
    settings: ResultSettings,
    cohort: Cohort,
    *,
    ledger: Ledger | None = None,
) -> AnyResult:
    """Add what every result records, `make` the result, and save it if the settings name a folder.

    `ledger` holds what happened after reading, such as a method's `ledger_`.
    """
    settings = with_survival_of(cohort, settings)
    digests = checksums(cohort, settings)
    whole_ledger = cohort.ledger + (ledger or Ledger())
    summary = {
        "title": _title(settings),
        "n_patients": len(cohort),
        "kinds": {name: kind.value for name, kind in cohort.kinds.items()},
        "logged": {each.source: each.logged for each in whole_ledger if each.logged},
    }
    record = Findings(
        summary | {"settings": without_folders(settings.model_dump()), "versions": versions()},
        {"views": cohort.describe(), "ledger": whole_ledger.to_frame()},
        {"cohort": list(settings.note)} if settings.note else {},
    )
    everything = (record | changed_inputs(digests, settings)).revised(findings)
    result = make(everything, settings, cohort, digests)
    if settings.out:
        result = _saved(result, Path(settings.out))
    # After saving, so that a program that makes errors of warnings loses nothing.
    assumed = [f"{each.source}: {each.reason}" for each in whole_ledger if each.action == "assumed"]
    for message in assumed + everything.notes.get("input", []):
        warn(message)
    return result


def _saved(result: AnyResult, folder: Path) -> AnyResult:
    """Save finished work: where it was meant to go, or else somewhere."""
    try:
        result.save(folder, overwrite=result.settings.overwrite)
    except DestinationError:
        # Another run took the folder meanwhile.
        other = result.save(claim_folder(folder.absolute()))
        warn(f"{folder} was taken while this ran, so the results are in {other}.")
        return replace(result, settings=result.settings.resolved(out=other))
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}. {_rescue(result)}") from error
    return result


def _rescue(result: Result) -> str:
    try:
        folder = Path(tempfile.mkdtemp(prefix="omistrat-"))
        return f"The results are in {result.save(folder)} instead; move them from there."
    except OSError:
        return f"Nor could the results be saved in {tempfile.gettempdir()}."


def _title(settings: ResultSettings) -> str | None:
    """The name of the data's one file or folder, or of the folder that its files share."""
    return Path(os.path.commonpath(settings.data_paths)).name if settings.data else None
