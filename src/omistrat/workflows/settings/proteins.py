"""Options for protein-sequence features."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, model_validator

from omistrat.errors import keyword
from omistrat.options import File, option
from omistrat.prepare.choices import ProteinForm
from omistrat.workflows.settings.base import Settings

FETCH = "fetch"


def _as_file(value: Any) -> Any:
    return value if value in (None, FETCH) else Path(value).expanduser().absolute()


def _as_model(value: Any) -> Any:
    if value is None:
        return None
    folder = Path(value).expanduser()
    return str(folder.absolute()) if folder.is_dir() else str(value)


class ProteinSettings(Settings):
    """Where the embeddings of a view's proteins come from, and how they join expression."""

    protein_sequences: Annotated[Path | str | None, BeforeValidator(_as_file)] = option(
        None,
        "Join expression with embeddings of these sequences: a FASTA file, or `fetch` to download "
        "them by RefSeq or UniProt id.",
        "Proteins",
    )
    protein_embeddings: File | None = option(
        None, "Or a table of embeddings, with a row for each protein.", "Proteins"
    )
    protein_form: ProteinForm = option(
        "mean", "Mean-pooled, or the first token with one component a protein.", "Proteins"
    )
    protein_model: Annotated[str | None, BeforeValidator(_as_model)] = option(
        None,
        "A Hugging Face name, which is downloaded, or a folder. By default ESM-2 (8M), and "
        "ProtGPT2 for the published form.",
        "Proteins",
    )
    protein_precision: Literal["auto", "float32"] = option(
        "auto", "With auto, bfloat16 where the hardware has it.", "Proteins"
    )
    protein_view: str | None = option(None, "The view of proteins, if it is unclear.", "Proteins")

    @model_validator(mode="after")
    def _check_protein_source(self) -> Self:
        sequences, embeddings = keyword("protein_sequences"), keyword("protein_embeddings")
        if self.protein_sequences and self.protein_embeddings:
            raise ValueError(f"Give {sequences} or {embeddings}, not both.")
        if self.protein_model and not self.protein_sequences:
            raise ValueError(
                f"{keyword('protein_model')} needs {sequences}: a FASTA file, or fetch."
            )
        if (self.protein_view or self.protein_form != "mean") and not self.uses_proteins:
            raise ValueError(f"Protein features need {sequences} or {embeddings}.")
        return self

    @property
    def uses_proteins(self) -> bool:
        """Whether sequence features are asked for."""
        return bool(self.protein_sequences or self.protein_embeddings)
